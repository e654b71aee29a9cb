/*
 * user_table.c
 *	  A user's relation as one side of a diff, read with the caller's rights.
 *
 * Plain tables that the caller may read in full are scanned directly.  All else
 * goes through the executor, which applies rights, row security, views and
 * foreign servers, and raises its own errors.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/rls.h"

#include "diff/rewrites.h"
#include "diff/user_table.h"

typedef struct Receiver
{
	DestReceiver methods;
	RowAddress address; /* only its table is known */
	Diff *diff;
	const DiffReader *reader;
	void *state;
	MemoryContext scratch;
} Receiver;

UserTable
user_table_open(Oid relid, Side side)
{
	if (get_rel_name(relid) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return (UserTable){relation_open(relid, AccessShareLock), {relid, side}};
}

static Form_pg_attribute
column_at(const UserTable *table, int i)
{
	return TupleDescAttr(RelationGetDescr(table->relation), table->source.columns[i] - 1);
}

/* The name is taken exactly, and never as SQL.  Returns the column's base type. */
Oid
user_table_add_column(UserTable *table, const char *name)
{
	DiffSource *source = &table->source;
	AttrNumber number = strlen(name) < NAMEDATALEN ? get_attnum(source->relid, name) : 0;

	if (number <= 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column %s of relation \"%s\" does not exist", quoted(name),
					   RelationGetRelationName(table->relation)),
				errhint("Give the name as the catalog has it, without quotes."));
	for (int i = 0; i < source->ncolumns; i++)
		if (source->columns[i] == number)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("column %s is named twice", quoted(name)));
	source->columns[source->ncolumns++] = number;
	return getBaseType(column_at(table, source->ncolumns - 1)->atttypid);
}

static bool
may_read_every_row(const UserTable *table)
{
	Oid relid = table->source.relid;

	if (check_enable_rls(relid, InvalidOid, false) == RLS_ENABLED ||
		!DatumGetBool(DirectFunctionCall2(has_schema_privilege_id,
										  ObjectIdGetDatum(RelationGetNamespace(table->relation)),
										  CStringGetTextDatum("USAGE"))))
		return false;
	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	for (int i = 0; i < table->source.ncolumns; i++)
		if (pg_attribute_aclcheck(relid, table->source.columns[i], GetUserId(), ACL_SELECT) !=
			ACLCHECK_OK)
			return false;
	return true;
}

/* The same columns in the table itself or a partition of it.  NULL if that is no plain heap. */
static DiffSource *
heap_source(const UserTable *table, Relation member)
{
	DiffSource *source = memcpy(palloc(sizeof(DiffSource)), &table->source, sizeof(DiffSource));

	if (member->rd_rel->relam != HEAP_TABLE_AM_OID || !RelationIsScannable(member) ||
		member->rd_rel->relkind == RELKIND_TOASTVALUE || RELATION_IS_OTHER_TEMP(member) ||
		(!RelationIsPermanent(member) && RecoveryInProgress()))
		return NULL;

	source->relid = RelationGetRelid(member);
	for (int i = 0; i < source->ncolumns; i++)
	{
		char generated;

		source->columns[i] = get_attnum(source->relid, NameStr(column_at(table, i)->attname));
		generated = get_attgenerated(source->relid, source->columns[i]);
		if (generated && generated != ATTRIBUTE_GENERATED_STORED)
			return NULL;
	}
	return source;
}

/* The sources that hold all of its rows, or NIL if it takes a query to read them. */
List *
user_table_heaps(const UserTable *table)
{
	List *sources = NIL;
	ListCell *cell;

	if (!may_read_every_row(table))
		return NIL;

	check_family_not_rewritten(table->source.relid);
	foreach (cell, find_all_inheritors(table->source.relid, AccessShareLock, NULL))
	{
		Relation member = relation_open(lfirst_oid(cell), NoLock);
		bool has_rows = member->rd_rel->relkind != RELKIND_PARTITIONED_TABLE;
		DiffSource *source = has_rows ? heap_source(table, member) : NULL;

		relation_close(member, NoLock);
		if (has_rows && source == NULL)
			return NIL;
		if (has_rows)
			sources = lappend(sources, source);
	}
	return sources;
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *methods)
{
	Receiver *receiver = (Receiver *) methods;
	MemoryContext caller = MemoryContextSwitchTo(receiver->scratch);
	SqlValue values[MAX_SOURCE_COLUMNS];

	slot_getallattrs(slot);
	for (int i = 0; i < slot->tts_nvalid; i++)
		values[i] = (SqlValue){slot->tts_values[i], slot->tts_isnull[i]};
	receiver->reader->read(receiver->diff, receiver->state, &receiver->address, values);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(receiver->scratch);
	return true;
}

static char *
select_columns(const UserTable *table)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < table->source.ncolumns; i++)
		appendStringInfo(&sql, "%s %s", i == 0 ? "SELECT" : ",",
						 quote_identifier(NameStr(column_at(table, i)->attname)));
	appendStringInfo(
		&sql, " FROM %s",
		quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table->relation)),
								   RelationGetRelationName(table->relation)));
	return sql.data;
}

/* Those behind views too, though not those that a function reads. */
static void
check_tables_of(SPIPlanPtr plan)
{
	const CachedPlanSource *query = linitial(SPI_plan_get_plan_sources(plan));
	List *relids;
	List *other_dependencies;
	bool has_row_security;
	ListCell *cell;

	extract_query_dependencies((Node *) query->query_list, &relids, &other_dependencies,
							   &has_row_security);
	foreach (cell, relids)
		check_family_not_rewritten(lfirst_oid(cell));
}

/* Adds its rows to the diff, as the active snapshot sees them. */
void
user_table_query(const UserTable *table, Diff *diff, const DiffReader *reader, void *state)
{
	Receiver receiver = {
		*None_Receiver,
		{.table = (uint16) table->source.number},
		diff,
		reader,
		state,
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon row", ALLOCSET_DEFAULT_SIZES)};
	SPIExecuteOptions options = {.read_only = true, .dest = &receiver.methods};
	char *sql = select_columns(table);
	SPIPlanPtr plan;

	receiver.methods.receiveSlot = receive_row;
	SPI_connect();
	plan = SPI_prepare_cursor(sql, 0, NULL, CURSOR_OPT_PARALLEL_OK);
	if (plan == NULL)
		elog(ERROR, "could not prepare \"%s\"", sql);
	check_tables_of(plan);
	if (SPI_execute_plan_extended(plan, &options) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
	MemoryContextDelete(receiver.scratch);
}
