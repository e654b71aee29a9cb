/*
 * table.h
 *	  Our tables, opened without the planner or the executor.
 */
#ifndef BATCHRECON_TABLE_H
#define BATCHRECON_TABLE_H

#include "executor/tuptable.h"
#include "storage/lockdefs.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

#include "common/call.h"

#define MAX_TABLE_COLUMNS 40
#define MAX_TABLE_INDEXES 2

typedef struct Column
{
	const char *name;
	Oid type; /* InvalidOid for an array of a type of ours */
} Column;

/* Declare one static.  What is looked up is kept until the catalog changes. */
typedef struct Table
{
	const char *name;
	const Column *columns;
	int ncolumns;
	const char *index_names[MAX_TABLE_INDEXES]; /* the primary key first */

	bool valid;
	Oid relid;
	Oid indexes[MAX_TABLE_INDEXES];
	int positions[MAX_TABLE_COLUMNS]; /* of each column in a slot */
	struct Table *next;
} Table;

static inline SqlValue
table_get(const Table *table, const TupleTableSlot *slot, int column)
{
	int position = table->positions[column];

	return (SqlValue){slot->tts_values[position], slot->tts_isnull[position]};
}

static inline void
table_put(const Table *table, TupleTableSlot *slot, int column, SqlValue value)
{
	int position = table->positions[column];

	slot->tts_values[position] = value.value;
	slot->tts_isnull[position] = value.isnull;
}

extern Relation table_open_ours(Table *table, LOCKMODE lock);
extern bool table_probe(Relation heap, Relation index, Snapshot snapshot, Datum key,
						TupleTableSlot *slot);

#endif
