/*
 * owner.c
 *	  Fixed SQL, run with the rights of the extension's owner.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "parser/parse_func.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "common/owner.h"

#define ROWS_PER_FETCH 1000

/* The OID of one of our relations, whatever the search_path. */
Oid
extension_relid(const char *name)
{
	Oid relid = get_relname_relid(name, get_namespace_oid("batchrecon", false));

	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"batchrecon.%s\" does not exist", name));
	return relid;
}

/* Who an action is recorded as done by, also inside a SECURITY DEFINER function. */
SqlValue
acting_role(void)
{
	return string_value(GetUserNameFromId(GetOuterUserId(), false));
}

SQL_FUNCTION(batchrecon_acting_role)
{
	return acting_role().value;
}

/* Does the caller have the right to one of our functions? */
bool
may_call(const char *function, int nargs, const Oid *types)
{
	List *name = list_make2(makeString("batchrecon"), makeString(pstrdup(function)));

	return DatumGetBool(DirectFunctionCall2(
		has_function_privilege_id, ObjectIdGetDatum(LookupFuncName(name, nargs, types, false)),
		CStringGetTextDatum("EXECUTE")));
}

static Oid
extension_owner(void)
{
	Oid relid = extension_relid("partners");
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

/* A query's arguments as SPI takes them. */
typedef struct QueryArguments
{
	Datum datums[MAX_QUERY_ARGS];
	char nulls[MAX_QUERY_ARGS];
} QueryArguments;

/* Plans the query, unless that is done, and lays out its arguments. */
static QueryArguments
prepare(OwnerQuery *query, int nargs, const SqlValue *args)
{
	QueryArguments arguments = {0};

	Assert(nargs <= MAX_QUERY_ARGS);
	for (int i = 0; i < nargs; i++)
	{
		arguments.datums[i] = args[i].value;
		arguments.nulls[i] = args[i].isnull ? 'n' : ' ';
	}

	if (query->plan == NULL)
	{
		SPIPlanPtr plan = SPI_prepare(query->sql, nargs, query->types);

		if (plan == NULL || SPI_keepplan(plan) != 0)
			elog(ERROR, "could not prepare \"%s\"", query->sql);
		query->plan = plan;
	}
	return arguments;
}

static void
execute(OwnerQuery *query, int nargs, const SqlValue *args)
{
	QueryArguments arguments = prepare(query, nargs, args);
	Snapshot snapshot = InvalidSnapshot;
	int result;

	if (query->latest || query->pinned)
		snapshot = query->latest ? GetLatestSnapshot() : GetActiveSnapshot();
	result = SPI_execute_snapshot(query->plan, arguments.datums, arguments.nulls, snapshot,
								  InvalidSnapshot, query->stable, true, 0);
	if (result < 0)
		elog(ERROR, "could not run \"%s\": %s", query->sql, SPI_result_code_string(result));
}

/* Copies SPI's result out of SPI's memory. */
static Rows
keep_result(void)
{
	Rows rows = {.count = SPI_processed};

	if (SPI_tuptable == NULL)
		return rows;

	rows.width = SPI_tuptable->tupdesc->natts;
	rows.values = SPI_palloc(sizeof(SqlValue) * rows.width * rows.count);
	for (uint64 i = 0; i < rows.count; i++)
	{
		HeapTuple tuple = SPI_copytuple(SPI_tuptable->vals[i]);
		SqlValue *row = row_at(rows, i);

		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < rows.width; column++)
			row[column].value =
				heap_getattr(tuple, column + 1, SPI_tuptable->tupdesc, &row[column].isnull);
	}
	return rows;
}

static void
set_for_query(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/* What become_owner() set aside. */
typedef struct CallerIdentity
{
	Oid user;
	int security;
	int guc_level;
} CallerIdentity;

/* After an error, the abort restores the identity and the settings. */
static CallerIdentity
become_owner(const OwnerQuery *query)
{
	CallerIdentity caller;

	GetUserIdAndSecContext(&caller.user, &caller.security);
	SetUserIdAndSecContext(extension_owner(), caller.security | SECURITY_LOCAL_USERID_CHANGE);
	caller.guc_level = NewGUCNestLevel();
	set_for_query("search_path", "pg_catalog, pg_temp");
	if (query->by_index)
		set_for_query("enable_seqscan", "off");

	/* These plans are priced for tables far larger than what they read. */
	if (query->by_index || query->pinned || query->stable)
		set_for_query("jit", "off");
	return caller;
}

static void
become_caller(CallerIdentity caller)
{
	AtEOXact_GUC(false, caller.guc_level);
	SetUserIdAndSecContext(caller.user, caller.security);
}

Rows
owner_query(OwnerQuery *query, int nargs, const SqlValue *args)
{
	CallerIdentity caller = become_owner(query);
	Rows rows;

	SPI_connect();
	execute(query, nargs, args);
	rows = keep_result();
	SPI_finish();

	become_caller(caller);
	return rows;
}

static void
visit_rows(SPITupleTable *table, RowVisitor each, void *state)
{
	SqlValue row[MAX_RESULT_COLUMNS];

	Assert(table->tupdesc->natts <= MAX_RESULT_COLUMNS);
	for (uint64 i = 0; i < table->numvals; i++)
	{
		for (int column = 0; column < table->tupdesc->natts; column++)
			row[column].value =
				heap_getattr(table->vals[i], column + 1, table->tupdesc, &row[column].isnull);
		each(state, row);
	}
}

/*
 * Streams the rows of a query that only reads, with the active snapshot.  "each"
 * runs in the caller's memory context but still as the owner, and must copy
 * whatever it keeps of a row.
 */
void
owner_query_each(OwnerQuery *query, int nargs, const SqlValue *args, RowVisitor each, void *state)
{
	MemoryContext memory = CurrentMemoryContext;
	CallerIdentity caller = become_owner(query);
	QueryArguments arguments;
	Portal cursor;
	uint64 fetched;

	SPI_connect();
	arguments = prepare(query, nargs, args);
	cursor = SPI_cursor_open(NULL, query->plan, arguments.datums, arguments.nulls, true);
	do
	{
		SPITupleTable *table;

		SPI_cursor_fetch(cursor, true, ROWS_PER_FETCH);
		table = SPI_tuptable;
		fetched = table->numvals;
		MemoryContextSwitchTo(memory);
		visit_rows(table, each, state);
		SPI_freetuptable(table);
	} while (fetched == ROWS_PER_FETCH);
	SPI_cursor_close(cursor);
	SPI_finish();

	become_caller(caller);
}
