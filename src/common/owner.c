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

static void
execute(OwnerQuery *query, int nargs, const SqlValue *args)
{
	Datum datums[MAX_QUERY_ARGS];
	char nulls[MAX_QUERY_ARGS];
	Snapshot snapshot = InvalidSnapshot;
	int result;

	Assert(nargs <= MAX_QUERY_ARGS);
	for (int i = 0; i < nargs; i++)
	{
		datums[i] = args[i].value;
		nulls[i] = args[i].isnull ? 'n' : ' ';
	}

	if (query->plan == NULL)
	{
		SPIPlanPtr plan = SPI_prepare(query->sql, nargs, query->types);

		if (plan == NULL || SPI_keepplan(plan) != 0)
			elog(ERROR, "could not prepare \"%s\"", query->sql);
		query->plan = plan;
	}

	if (query->latest || query->pinned)
		snapshot = query->latest ? GetLatestSnapshot() : GetActiveSnapshot();
	result = SPI_execute_snapshot(query->plan, datums, nulls, snapshot, InvalidSnapshot,
								  query->stable, true, 0);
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

/* After an error, the abort restores the identity and the search_path. */
Rows
owner_query(OwnerQuery *query, int nargs, const SqlValue *args)
{
	Oid caller;
	int security;
	int guc_level;
	Rows rows;

	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(extension_owner(), security | SECURITY_LOCAL_USERID_CHANGE);
	guc_level = NewGUCNestLevel();
	set_for_query("search_path", "pg_catalog, pg_temp");
	if (query->by_index)
		set_for_query("enable_seqscan", "off");

	/* These plans are priced for tables far larger than what they read. */
	if (query->by_index || query->pinned || query->stable)
		set_for_query("jit", "off");

	SPI_connect();
	execute(query, nargs, args);
	rows = keep_result();
	SPI_finish();

	AtEOXact_GUC(false, guc_level);
	SetUserIdAndSecContext(caller, security);
	return rows;
}
