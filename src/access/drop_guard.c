/*
 * drop_guard.c
 *	  Keeps the extension from being dropped by mistake.
 *
 * PostgreSQL takes an extension's tables for part of its code, and drops them
 * without a word.  Here their payments count as something that depends on it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_extension.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"

#include "common/owner.h"
#include "guard/guard.h"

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

/* Read from the catalog directly, since no SQL of ours should run for another extension's drop. */
static Oid
owner_of_the_extension(void)
{
	Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
	HeapTuple row = get_catalog_object_by_oid(catalog, Anum_pg_extension_oid,
											  get_extension_oid("batchrecon", false));

	table_close(catalog, AccessShareLock);
	return row ? ((Form_pg_extension) GETSTRUCT(row))->extowner : InvalidOid;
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
	Oid owner = owner_of_the_extension();

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "guard_drop() was not fired as an event trigger");

	/*
	 * A restore with --clean drops the extension in order to replace it, and goes
	 * on after an error: refused, it would load its rows on top of ours.  And this
	 * fires before rights are checked, so whoever has none must not get the lock.
	 */
	if (drops_us_plainly(((EventTriggerData *) fcinfo->context)->parsetree, owner) &&
		!is_restoring_a_dump() && has_privs_of_role(GetUserId(), owner) && holds_payments())
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot drop extension batchrecon because it holds payments"),
				errdetail("They would be deleted, and their keys could be paid again."),
				errhint("Take a dump with pg_dump, then use DROP EXTENSION batchrecon CASCADE."));
	PG_RETURN_VOID();
}
