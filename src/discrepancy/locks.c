/*
 * locks.c
 *	  How runs, and those who read or change what a run keeps, stay out of each other's way.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "discrepancy/record.h"

/* Runs take turns, and so do those who change what a run keeps.  Nobody else wants this lock. */
void
lock_out_runs(void)
{
	LockRelationOid(extension_relid("runs"), ShareRowExclusiveLock);
}

/* One snapshot for many queries, which sees a run made earlier in the same statement.  Pop it. */
void
push_fresh_snapshot(void)
{
	CommandCounterIncrement();
	PushCopiedSnapshot(GetTransactionSnapshot());
}
