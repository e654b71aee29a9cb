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
#include "utils/memutils.h"

#include "common/call.h"
#include "guard/guard.h"

/* These take the grants on objects that are gone, since a statement must name something. */
#define HARMLESS_FUNCTION "clock"
#define HARMLESS_VIEW "ledger_presets"

/*
 * What a role needs before convert_grants() has run: an operator the second way
 * out, and a reader what the views call.  Each goes with an old function.
 */
static const struct
{
	const char *old;
	const char *also;
} companions[] = {
	{"set_partner", "resume_sending"},
	{"resend_at", "next_send_at"},
	{"resend_at", "recovery_hold"},
};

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

static ObjectWithArgs *
our_function(const char *name)
{
	ObjectWithArgs *function = makeNode(ObjectWithArgs);

	function->objname = list_make2(makeString(pstrdup("batchrecon")), makeString(pstrdup(name)));
	function->args_unspecified = true;
	return function;
}

/* New arguments came last, so the old ones are the first of its successor's.  NIL if it is gone. */
static List *
successor_of(const ObjectWithArgs *old)
{
	FuncCandidateList found =
		FuncnameGetCandidates(old->objname, -1, NIL, false, false, false, true);
	ObjectWithArgs *successor = makeNode(ObjectWithArgs);

	while (found && !takes_first(found, old->objargs))
		found = found->next;
	if (found == NULL)
		return NIL;

	successor->objname = old->objname;
	for (int i = 0; i < found->nargs; i++)
		successor->objargs = lappend(successor->objargs, makeTypeNameFromOid(found->args[i], -1));
	return list_make1(successor);
}

/* The functions that a grant on this one is to cover. */
static List *
redirect_function(ObjectWithArgs *named)
{
	List *functions;

	if (list_length(named->objname) != 2 ||
		strcmp(strVal(linitial(named->objname)), "batchrecon") != 0 ||
		OidIsValid(LookupFuncWithArgs(OBJECT_ROUTINE, named, true)))
		return list_make1(named);

	functions = successor_of(named);
	for (size_t i = 0; i < lengthof(companions); i++)
		if (strcmp(strVal(lsecond(named->objname)), companions[i].old) == 0)
			functions = lappend(functions, our_function(companions[i].also));
	return functions ? functions : list_make1(our_function(HARMLESS_FUNCTION));
}

static void
redirect_table(RangeVar *table)
{
	if (table->schemaname && strcmp(table->schemaname, "batchrecon") == 0 &&
		!OidIsValid(RangeVarGetRelid(table, NoLock, true)))
		table->relname = MemoryContextStrdup(GetMemoryChunkContext(table), HARMLESS_VIEW);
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

	if (grant->objtype == OBJECT_TABLE)
		foreach (cell, grant->objects)
			redirect_table(lfirst(cell));

	/* A dump names one function in each statement. */
	if (grant->objtype == OBJECT_FUNCTION && list_length(grant->objects) == 1)
	{
		/* The trigger's own memory is freed before the statement runs. */
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(grant));

		grant->objects = redirect_function(linitial(grant->objects));
		MemoryContextSwitchTo(caller);
	}
	PG_RETURN_VOID();
}
