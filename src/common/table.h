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
#define MAX_TABLE_INDEXES 3

typedef struct Column
{
	const char *name;
	Oid type;		 /* InvalidOid for an array of a type of ours */
	bool never_null; /* NOT NULL on any other column is an addition */
} Column;

/* Declare one static.  What is looked up is kept until the catalog changes. */
typedef struct Table
{
	const char *name;
	const Column *columns;
	int ncolumns;
	const char *index_names[MAX_TABLE_INDEXES]; /* the primary key first */
	bool written_whole;							/* by table_write() */

	bool valid;
	Oid relid;
	Oid indexes[MAX_TABLE_INDEXES];
	int positions[MAX_TABLE_COLUMNS]; /* of each column in a slot */
	bool has_additions;				  /* any other index, a constraint or a trigger */
	struct Table *next;
} Table;

extern Relation table_open_ours(Table *table, LOCKMODE lock);
extern bool table_owns_index(const Table *table, Oid index);
extern void table_read(const Table *table, HeapTuple row, TupleDesc shape, SqlValue *values);
extern void table_write(const Table *table, const SqlValue *values, TupleTableSlot *slot);

extern bool index_probe(IndexScanDesc scan, Datum key, TupleTableSlot *slot);
extern bool table_probe(Relation heap, Relation index, Snapshot snapshot, Datum key,
						TupleTableSlot *slot);

#endif
