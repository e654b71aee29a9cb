/*
 * row_moves.h
 *	  Moves imported rows between the ledger and ledger_overlaps.
 */
#ifndef BATCHRECON_LEDGER_ROW_MOVES_H
#define BATCHRECON_LEDGER_ROW_MOVES_H

#include "utils/array.h"

#include "common/call.h"

/* Some of one partner's imported rows.  All zeros is none. */
typedef struct RowList
{
	ArrayBuildState *entry_ids;
	int64 first_import;
	int64 last_import;
} RowList;

extern void row_list_add(RowList *list, int64 import_id, int64 first_entry_id, int64 last_entry_id);

extern int64 rows_set_aside(SqlValue partner, const RowList *rows, SqlValue counted_import);
extern int64 rows_put_back(SqlValue partner, const RowList *rows, const RowList *except);

#endif
