/*
 * drop_guard.c
 *	  Keeps the extension from being dropped by mistake.
 *
 * PostgreSQL takes an extension's tables for part of its code, and drops them
 * without a word.  Here their payments count as something that depends on it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/rls.h"

#include "common/owner.h"

/* Without CASCADE, would the statement drop the extension, which has this owner? */
static bool
drops_us_plainly(Node *statement, Oid owner)
{
	ListCell *cell;

	if (IsA(statement, DropStmt))
		return ((DropStmt *) statement)->behavior == DROP_RESTRICT &&
			   list_member(((DropStmt *) statement)->objects, makeString("batchrecon"));

	if (IsA(statement, DropOwnedStmt) && ((DropOwnedStmt *) statement)->behavior == DROP_RESTRICT)
		foreach (cell, ((DropOwnedStmt *) statement)->roles)
			if (get_rolespec_oid(lfirst(cell), true) == owner)
				return true;
	return false;
}

/*
 * A restore with --clean drops the extension in order to replace it, and goes
 * on after an error.  Refused, it would load its rows on top of ours.  Every
 * dump begins with these settings.
 */
static bool
is_restoring_a_dump(void)
{
	return !check_function_bodies && !row_security && namespace_search_path[0] == '\0';
}

/* Takes the lock that the drop would, so that no first payment slips in afterwards. */
static bool
holds_payments(void)
{
	static OwnerQuery any = {"SELECT FROM batchrecon.payment_requests LIMIT 1", .latest = true};

	LockRelationOid(extension_relid("payment_requests"), AccessExclusiveLock);
	return owner_query(&any, 0, NULL).count > 0;
}

SQL_FUNCTION(batchrecon_guard_drop)
{
	static OwnerQuery find = {"SELECT extowner FROM pg_extension WHERE extname = 'batchrecon'",
							  .latest = true};
	Rows found = owner_query(&find, 0, NULL);
	Oid owner = found.count ? DatumGetObjectId(found.values[0].value) : InvalidOid;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "guard_drop() was not fired as an event trigger");

	/* This fires before rights are checked.  Whoever has none must not get that lock. */
	if (drops_us_plainly(((EventTriggerData *) fcinfo->context)->parsetree, owner) &&
		!is_restoring_a_dump() && has_privs_of_role(GetUserId(), owner) && holds_payments())
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot drop extension batchrecon because it holds payments"),
				errdetail("They would be deleted, and their keys could be paid again."),
				errhint("Take a dump with pg_dump, then use DROP EXTENSION batchrecon CASCADE."));
	PG_RETURN_VOID();
}
