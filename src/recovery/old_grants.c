/*
 * old_grants.c
 *	  Lets the grants in a dump of 0.1.0 load.
 *
 * A dump names no version, so it is restored into today's objects.  But its
 * GRANT statements name functions by 0.1.0's arguments, and tables that are
 * gone.  Keeping the old functions beside the new would make calls ambiguous.
 * So, during a restore only, an event trigger points those statements at what
 * exists now.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "nodes/makefuncs.h"
#include "parser/parse_func.h"
#include "parser/parse_type.h"

#include "common/call.h"
#include "guard/guard.h"

/* What takes the grants on objects that are gone.  Neither shows anything of a payment. */
#define HARMLESS_FUNCTION "clock"
#define HARMLESS_VIEW "ledger_presets"

static bool
takes_first(FuncCandidateList function, const List *types)
{
	if (function->nargs < list_length(types))
		return false;
	for (int i = 0; i < list_length(types); i++)
		if (function->args[i] != LookupTypeNameOid(NULL, list_nth(types, i), true))
			return false;
	return true;
}

/* New arguments came last, so the old ones are the first of the function that succeeds it. */
static void
redirect_function(ObjectWithArgs *named)
{
	FuncCandidateList function;

	if (list_length(named->objname) != 2 ||
		strcmp(strVal(linitial(named->objname)), "batchrecon") != 0 ||
		OidIsValid(LookupFuncWithArgs(OBJECT_ROUTINE, named, true)))
		return;

	function = FuncnameGetCandidates(named->objname, -1, NIL, false, false, false, true);
	while (function && !takes_first(function, named->objargs))
		function = function->next;

	named->objargs = named->objfuncargs = NIL;
	if (function == NULL)
		lsecond(named->objname) = makeString(pstrdup(HARMLESS_FUNCTION));
	for (int i = 0; function && i < function->nargs; i++)
		named->objargs = lappend(named->objargs, makeTypeNameFromOid(function->args[i], -1));
}

static void
redirect_table(RangeVar *table)
{
	if (table->schemaname && strcmp(table->schemaname, "batchrecon") == 0 &&
		!OidIsValid(RangeVarGetRelid(table, NoLock, true)))
		table->relname = pstrdup(HARMLESS_VIEW);
}

SQL_FUNCTION(batchrecon_redirect_old_grants)
{
	GrantStmt *grant;
	ListCell *cell;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "redirect_old_grants() was not fired as an event trigger");

	grant = castNode(GrantStmt, ((EventTriggerData *) fcinfo->context)->parsetree);
	if (!is_restoring_a_dump() || grant->targtype != ACL_TARGET_OBJECT)
		PG_RETURN_VOID();

	foreach (cell, grant->objects)
		if (grant->objtype == OBJECT_FUNCTION)
			redirect_function(lfirst(cell));
		else if (grant->objtype == OBJECT_TABLE)
			redirect_table(lfirst(cell));
	PG_RETURN_VOID();
}
