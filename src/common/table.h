/*
 * table.h
 *	  Our tables, opened and read without the planner or the executor.
 */
#ifndef BATCHRECON_TABLE_H
#define BATCHRECON_TABLE_H

#include "executor/tuptable.h"
#include "storage/lockdefs.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

#include "common/call.h"

#define MAX_TABLE_COLUMNS 64
#define MAX_TABLE_INDEXES 4

typedef struct Column
{
	const char *name;
	Oid type;
} Column;

/* Declare one static.  It need not name every column of the table. */
typedef struct Table
{
	const char *name;
	const Column *columns;
	int ncolumns;
	const char *index_names[MAX_TABLE_INDEXES]; /* those that are scanned; the key's first */

	/* Optional: what follows USING in each one's definition.  Any other is then refused. */
	const char *index_definitions[MAX_TABLE_INDEXES];
	bool refuses_children; /* rows in a child table would be overlooked */

	/* For table_writer.c. */
	bool has_key;			  /* the first index is unique, on columns that never change */
	bool indexed_by_page;	  /* the first is BRIN, on a value that one writer's rows share */
	bool plain_triggers_only; /* refuse all but AFTER row triggers; updates need this */
	void (*describe_row)(void *values); /* an errdetail() in place of a row that fails a check */

	/* Looked up, and kept until the catalog changes. */
	bool valid;
	uint64 version; /* how often it has been looked up */
	Oid relid;
	Oid indexes[MAX_TABLE_INDEXES];
	int positions[MAX_TABLE_COLUMNS]; /* of each column in a slot */
	bool has_other_defaults;		  /* some column that it does not name has one */
	struct TableWriter *idle_writer;  /* kept by table_writer.c for the next call */
	struct Table *next;
} Table;

extern Relation table_open_ours(Table *table, LOCKMODE lock);
extern bool table_names(const Table *table, int position);
extern void table_read(const Table *table, HeapTuple row, TupleDesc shape, SqlValue *values);
extern void table_write(const Table *table, const SqlValue *values, TupleTableSlot *slot);
extern void table_rewrite(const Table *table, HeapTuple old, const SqlValue *values,
						  TupleTableSlot *slot);

extern bool index_probe(IndexScanDesc scan, Datum key, TupleTableSlot *slot);
extern bool table_probe(Relation heap, Relation index, Snapshot snapshot, Datum key,
						TupleTableSlot *slot);
extern List *table_rows_where(Relation heap, Oid index, Snapshot snapshot, ScanKey keys, int nkeys);
extern void table_visit(Table *table, SqlValue key, RowVisitor visit, void *state);
extern void table_scan(Table *table, RowVisitor visit, void *state);
extern HeapTuple copy_row(TupleTableSlot *slot);

#endif
