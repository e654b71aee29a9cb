/*
 * row_moves.h
 *	  Moves imported rows between the ledger and ledger_overlaps.
 */
#ifndef BATCHRECON_LEDGER_ROW_MOVES_H
#define BATCHRECON_LEDGER_ROW_MOVES_H

#include "utils/array.h"

#include "common/call.h"

/* A list of entry_ids.  All zeros is an empty one. */
typedef struct EntryIds
{
	ArrayBuildState *ids;
} EntryIds;

extern void entry_ids_add(EntryIds *list, int64 first, int64 last);
extern SqlValue entry_ids_value(const EntryIds *list);

extern int64 rows_set_aside(SqlValue imports, const EntryIds *rows, SqlValue counted_import);
extern int64 rows_put_back(SqlValue imports, const EntryIds *rows, const EntryIds *except);

#endif
