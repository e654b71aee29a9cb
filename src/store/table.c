/*
 * table.c
 *	  Our tables, opened without the planner or the executor.
 */
#include "postgres.h"

#include "access/table.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "common/owner.h"
#include "compat.h"
#include "store/table.h"

static Table *known_tables;

static void
forget_tables(Datum arg, Oid relid)
{
	for (Table *table = known_tables; table; table = table->next)
		if (!OidIsValid(relid) || relid == table->relid)
			table->valid = false;
}

static void
watch_table(Table *table)
{
	if (known_tables == NULL)
		CacheRegisterRelcacheCallback(forget_tables, (Datum) 0);
	for (Table *known = known_tables; known; known = known->next)
		if (known == table)
			return;
	table->next = known_tables;
	known_tables = table;
}

static int
find_column(const Table *table, const Column *column)
{
	AttrNumber number = get_attnum(table->relid, column->name);

	if (number <= 0 ||
		(OidIsValid(column->type) && get_atttype(table->relid, number) != column->type))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of batchrecon.%s is missing or has another type",
					   column->name, table->name),
				errhint("The extension's own columns cannot be changed."));
	return number - 1;
}

/* Locks the table by name, and looks up its columns and indexes under that lock. */
static Relation
open_by_name(Table *table, LOCKMODE lock)
{
	Relation relation = table_openrv(makeRangeVar("batchrecon", pstrdup(table->name), -1), lock);

	watch_table(table);
	table->relid = RelationGetRelid(relation);
	for (int i = 0; i < table->ncolumns; i++)
		table->positions[i] = find_column(table, &table->columns[i]);
	for (int i = 0; i < MAX_TABLE_INDEXES && table->index_names[i]; i++)
		table->indexes[i] = extension_relid(table->index_names[i]);
	table->valid = true;
	return relation;
}

Relation
table_open_ours(Table *table, LOCKMODE lock)
{
	if (table->valid)
	{
		/* Taking the lock brings in any news that the table has changed. */
		LockRelationOid(table->relid, lock);
		if (table->valid)
			return table_open(table->relid, NoLock);
	}
	return open_by_name(table, lock);
}

/* Finds a row by a text key in the "C" collation. */
bool
table_probe(Relation heap, Relation index, Snapshot snapshot, Datum key, TupleTableSlot *slot)
{
	IndexScanDesc scan = index_beginscan(heap, index, snapshot, NULL, 1, 0);
	ScanKeyData condition;
	bool found;

	ScanKeyInit(&condition, 1, BTEqualStrategyNumber, F_TEXTEQ, key);
	index_rescan(scan, &condition, 1, NULL, 0);
	found = index_getnext_slot(scan, ForwardScanDirection, slot);
	index_endscan(scan);
	return found;
}
