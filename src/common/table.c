/*
 * table.c
 *	  Our tables, opened and read without the planner or the executor.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "common/owner.h"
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

/* Is the column at this position of a row one of table->columns? */
bool
table_names(const Table *table, int position)
{
	for (int i = 0; i < table->ncolumns; i++)
		if (table->positions[i] == position)
			return true;
	return false;
}

static bool
has_other_defaults(const Table *table, Relation relation)
{
	TupleDesc shape = RelationGetDescr(relation);

	for (int position = 0; position < shape->natts; position++)
		if (!TupleDescAttr(shape, position)->attisdropped && !table_names(table, position) &&
			build_column_default(relation, position + 1))
			return true;
	return false;
}

/* What follows USING, without quotes or storage parameters, which change no entry. */
static char *
index_definition(Oid index)
{
	char *statement =
		TextDatumGetCString(DirectFunctionCall1(pg_get_indexdef, ObjectIdGetDatum(index)));
	StringInfoData definition;

	initStringInfo(&definition);
	for (const char *c = strstr(statement, " USING ") + strlen(" USING "); c && *c; c++)
	{
		if (strncmp(c, " WITH (", strlen(" WITH (")) == 0 && strchr(c, ')'))
			c = strchr(c, ')');
		else if (*c != '"')
			appendStringInfoChar(&definition, *c);
	}
	return definition.data;
}

static bool
is_expected_index(Relation relation, Oid index, const char *definition)
{
	return list_member_oid(RelationGetIndexList(relation), index) && get_index_isvalid(index) &&
		   (definition == NULL || strcmp(index_definition(index), definition) == 0);
}

/* A scan of an index that was made anew in another way would silently miss rows. */
static Oid
find_index(const Table *table, Relation relation, int number)
{
	const char *name = table->index_names[number];
	const char *definition = table->index_definitions[number];
	Oid rejected = InvalidOid;

	/* REINDEX CONCURRENTLY may give the name to another index while we look. */
	for (Oid index = extension_relid(name); index != rejected; index = extension_relid(name))
	{
		if (is_expected_index(relation, index, definition))
			return index;
		rejected = index;
		AcceptInvalidationMessages();
	}
	ereport(
		ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
		errmsg("index \"%s\" of batchrecon.%s is not as the extension made it", name, table->name),
		definition ? errhint("Create it again, USING %s.", definition) : 0);
}

/* Only the first child changes its parent's catalog entry, so this cannot be remembered. */
static void
refuse_children(const Table *table, Relation relation)
{
	List *children;

	if (!table->refuses_children || !relation->rd_rel->relhassubclass)
		return;
	children = find_inheritance_children(table->relid, NoLock);
	if (children)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("table \"%s\" inherits from batchrecon.%s",
					   get_rel_name(linitial_oid(children)), table->name),
				errdetail("The key of a row in a child table could be used a second time."),
				errhint("Move its rows back, and drop it."));
}

/* Locks the table by name, and looks up its columns and indexes under that lock. */
static Relation
open_by_name(Table *table, LOCKMODE lock)
{
	Relation relation = table_openrv(makeRangeVar("batchrecon", pstrdup(table->name), -1), lock);
	uint64 changes_before;

	watch_table(table);
	changes_before = catalog_changes;
	table->valid = false;
	table->version++;
	table->relid = RelationGetRelid(relation);
	for (int i = 0; i < table->ncolumns; i++)
		table->positions[i] = find_column(table, &table->columns[i]);
	for (int i = 0; i < MAX_TABLE_INDEXES && table->index_names[i]; i++)
		table->indexes[i] = find_index(table, relation, i);
	table->has_other_defaults = has_other_defaults(table, relation);
	table->valid = catalog_changes == changes_before;
	return relation;
}

Relation
table_open_ours(Table *table, LOCKMODE lock)
{
	Relation relation;

	/* Taking the lock brings in any notice that the table has changed. */
	if (table->valid)
		LockRelationOid(table->relid, lock);
	relation = table->valid ? table_open(table->relid, NoLock) : open_by_name(table, lock);
	refuse_children(table, relation);
	return relation;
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

static void
store_values(const Table *table, const SqlValue *values, TupleTableSlot *slot)
{
	for (int i = 0; i < table->ncolumns; i++)
	{
		slot->tts_values[table->positions[i]] = values[i].value;
		slot->tts_isnull[table->positions[i]] = values[i].isnull;
	}
	ExecStoreVirtualTuple(slot);
}

/* A new row, whose other columns are NULL. */
void
table_write(const Table *table, const SqlValue *values, TupleTableSlot *slot)
{
	ExecClearTuple(slot);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
	store_values(table, values, slot);
}

/* A row whose other columns are as in the old one. */
void
table_rewrite(const Table *table, HeapTuple old, const SqlValue *values, TupleTableSlot *slot)
{
	ExecClearTuple(slot);
	if (table->ncolumns < slot->tts_tupleDescriptor->natts)
		heap_deform_tuple(old, slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
	store_values(table, values, slot);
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

/* A copy of the slot's row, which knows its address. */
HeapTuple
copy_row(TupleTableSlot *slot)
{
	HeapTuple row = ExecCopySlotHeapTuple(slot);

	row->t_self = slot->tts_tid;
	return row;
}

/* Copies of the rows that the keys find, in the index's order. */
List *
table_rows_where(Relation heap, Oid index, Snapshot snapshot, ScanKey keys, int nkeys)
{
	Relation opened = index_open(index, AccessShareLock);
	IndexScanDesc scan = index_beginscan(heap, opened, snapshot, NULL, nkeys, 0);
	TupleTableSlot *slot = table_slot_create(heap, NULL);
	List *rows = NIL;

	index_rescan(scan, keys, nkeys, NULL, 0);
	while (index_getnext_slot(scan, ForwardScanDirection, slot))
	{
		CHECK_FOR_INTERRUPTS();
		rows = lappend(rows, copy_row(slot));
	}
	ExecDropSingleTupleTableSlot(slot);
	index_endscan(scan);
	index_close(opened, NoLock);
	return rows;
}

static void
visit_row(const Table *table, TupleTableSlot *slot, RowVisitor visit, void *state)
{
	SqlValue values[MAX_TABLE_COLUMNS];

	CHECK_FOR_INTERRUPTS();
	table_read(table, ExecFetchSlotHeapTuple(slot, false, NULL), slot->tts_tupleDescriptor, values);
	visit(state, values);
}

/*
 * Visits the rows that the active snapshot sees, in the order of the table's first index, which
 * begins with a text column.  A key other than NULL chooses the rows that have it there.  The
 * visitor must copy whatever it keeps of a row.
 */
void
table_visit(Table *table, SqlValue key, RowVisitor visit, void *state)
{
	Relation heap = table_open_ours(table, AccessShareLock);
	Relation index = index_open(table->indexes[0], AccessShareLock);
	int nkeys = key.isnull ? 0 : 1;
	IndexScanDesc scan = index_beginscan(heap, index, GetActiveSnapshot(), NULL, nkeys, 0);
	TupleTableSlot *slot = table_slot_create(heap, NULL);
	ScanKeyData condition;

	ScanKeyInit(&condition, 1, BTEqualStrategyNumber, F_TEXTEQ, key.value);
	index_rescan(scan, &condition, nkeys, NULL, 0);
	while (index_getnext_slot(scan, ForwardScanDirection, slot))
		visit_row(table, slot, visit, state);
	ExecDropSingleTupleTableSlot(slot);
	index_endscan(scan);
	index_close(index, NoLock);
	table_close(heap, NoLock);
}

/* The same for all rows of a table that needs no index, in no order. */
void
table_scan(Table *table, RowVisitor visit, void *state)
{
	Relation heap = table_open_ours(table, AccessShareLock);
	TableScanDesc scan = table_beginscan(heap, GetActiveSnapshot(), 0, NULL);
	TupleTableSlot *slot = table_slot_create(heap, NULL);

	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
		visit_row(table, slot, visit, state);
	ExecDropSingleTupleTableSlot(slot);
	table_endscan(scan);
	table_close(heap, NoLock);
}
