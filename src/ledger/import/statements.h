/*
 * statements.h
 *	  Keeps the balances of bank statements, and finds the gaps between them.
 */
#ifndef BATCHRECON_LEDGER_STATEMENTS_H
#define BATCHRECON_LEDGER_STATEMENTS_H

#include "common/table_writer.h"
#include "ledger/readers/bank.h"

extern Table ledger_statements;

extern void statement_store(TableWriter *writer, const char *partner, int64 import_id, int position,
							const Statement *statement);
extern void statements_find_gaps(SqlValue partner, SqlValue import_id);
extern void statements_remove(SqlValue partner, SqlValue import_id);

#endif
