/*
 * table.c
 *	  Our tables, opened without the planner or the executor.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "common/owner.h"
#include "compat.h"
#include "common/table.h"

static Table *known_tables;
static uint64 catalog_changes;

static void
forget_tables(Datum arg, Oid relid)
{
	catalog_changes++;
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

/* A column that was added would be left empty, and a dump of it would not load. */
static void
refuse_added_columns(const Table *table, TupleDesc shape)
{
	for (int position = 0; position < shape->natts; position++)
	{
		Form_pg_attribute column = TupleDescAttr(shape, position);
		bool known = column->attisdropped;

		for (int i = 0; i < table->ncolumns; i++)
			known |= table->positions[i] == position;
		if (!known)
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("column \"%s\" was added to batchrecon.%s", NameStr(column->attname),
						   table->name),
					errhint("Drop it, and keep such data in a table of your own."));
	}
}

bool
table_owns_index(const Table *table, Oid index)
{
	for (int i = 0; i < MAX_TABLE_INDEXES; i++)
		if (table->indexes[i] == index)
			return true;
	return false;
}

static bool
has_additions(const Table *table, Relation relation)
{
	TupleDesc shape = RelationGetDescr(relation);
	ListCell *cell;

	for (int i = 0; i < table->ncolumns; i++)
		if (TupleDescAttr(shape, table->positions[i])->attnotnull && !table->columns[i].never_null)
			return true;
	foreach (cell, RelationGetIndexList(relation))
		if (!table_owns_index(table, lfirst_oid(cell)))
			return true;
	return relation->trigdesc || (shape->constr && shape->constr->num_check > 0);
}

/* Locks the table by name, and looks up its columns and indexes under that lock. */
static Relation
open_by_name(Table *table, LOCKMODE lock)
{
	Relation relation = table_openrv(makeRangeVar("batchrecon", pstrdup(table->name), -1), lock);
	uint64 changes_before;

	watch_table(table);
	changes_before = catalog_changes;
	table->relid = RelationGetRelid(relation);
	for (int i = 0; i < table->ncolumns; i++)
		table->positions[i] = find_column(table, &table->columns[i]);
	if (table->written_whole)
		refuse_added_columns(table, RelationGetDescr(relation));
	for (int i = 0; i < MAX_TABLE_INDEXES && table->index_names[i]; i++)
		table->indexes[i] = extension_relid(table->index_names[i]);
	table->has_additions = table->written_whole && has_additions(table, relation);
	table->valid = catalog_changes == changes_before;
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

/* Fills one value for each of table->columns. */
void
table_read(const Table *table, HeapTuple row, TupleDesc shape, SqlValue *values)
{
	Datum datums[MaxHeapAttributeNumber];
	bool nulls[MaxHeapAttributeNumber];

	heap_deform_tuple(row, shape, datums, nulls);
	for (int i = 0; i < table->ncolumns; i++)
		values[i] = (SqlValue){datums[table->positions[i]], nulls[table->positions[i]]};
}

void
table_write(const Table *table, const SqlValue *values, TupleTableSlot *slot)
{
	Assert(table->written_whole);
	ExecClearTuple(slot);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
	for (int i = 0; i < table->ncolumns; i++)
	{
		slot->tts_values[table->positions[i]] = values[i].value;
		slot->tts_isnull[table->positions[i]] = values[i].isnull;
	}
	ExecStoreVirtualTuple(slot);
}

/* Starts the scan over, for a text key in the "C" collation, and fetches the first row. */
bool
index_probe(IndexScanDesc scan, Datum key, TupleTableSlot *slot)
{
	ScanKeyData condition;

	ScanKeyInit(&condition, 1, BTEqualStrategyNumber, F_TEXTEQ, key);
	index_rescan(scan, &condition, 1, NULL, 0);
	return index_getnext_slot(scan, ForwardScanDirection, slot);
}

/* The same for a single key. */
bool
table_probe(Relation heap, Relation index, Snapshot snapshot, Datum key, TupleTableSlot *slot)
{
	IndexScanDesc scan = index_beginscan(heap, index, snapshot, NULL, 1, 0);
	bool found = index_probe(scan, key, slot);

	index_endscan(scan);
	return found;
}
