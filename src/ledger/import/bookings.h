/*
 * bookings.h
 *	  Keeps one entry in the ledger for each booking that a bank reports several times.
 */
#ifndef BATCHRECON_LEDGER_BOOKINGS_H
#define BATCHRECON_LEDGER_BOOKINGS_H

#include "common/table_writer.h"
#include "ledger/readers/bank.h"
#include "ledger/import/row_moves.h"

/* The ledger rows that a bank's entry gave. */
typedef struct EntryRows
{
	int64 count;
	int64 first_entry_id;
	int64 last_entry_id;
	bool some_known;
} EntryRows;

extern Table ledger_bank_entries;

extern void bank_entry_store(TableWriter *writer, int64 import_id, int message,
							 const BankEntry *entry, const EntryRows *rows);
extern int64 bookings_merge(SqlValue partner, SqlValue import_id, bool has_known_rows);
extern void bookings_remove(SqlValue import_id, RowList *best, RowList *others);

#endif
