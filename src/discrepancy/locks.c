/*
 * locks.c
 *	  How runs, and those who read or change what a run keeps, stay out of each other's way.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "discrepancy/record.h"

/*
 * Makes runs take turns, with each other and with whatever else changes discrepancies, such
 * as a sign-off.  Payments, senders and imports never take this lock.
 */
void
lock_out_runs(void)
{
	LockRelationOid(extension_relid("runs"), ShareRowExclusiveLock);
}

/*
 * Pushes one snapshot for several queries, which also sees a run made earlier in the same
 * statement.  The caller must pop it.
 */
void
push_fresh_snapshot(void)
{
	CommandCounterIncrement();
	PushCopiedSnapshot(GetTransactionSnapshot());
}
