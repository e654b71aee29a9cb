/*
 * commit.c
 *	  What a call asks of its transaction's commit: durability, and waking senders.
 *
 * Both wait until the last moment, when no SET can undo them any more, and it is
 * known whether the transaction commits or is prepared.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/async.h"
#include "nodes/value.h"
#include "replication/syncrep.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "store/commit.h"

#define SENDERS_CHANNEL "batchrecon"

static bool must_be_durable;
static List *partners_to_wake; /* of String, in the transaction's memory */

static bool
commit_is_weak(void)
{
	return must_be_durable && synchronous_commit < SYNCHRONOUS_COMMIT_REMOTE_FLUSH;
}

/* The end of the transaction resets the setting. */
static void
before_commit(void)
{
	ListCell *cell;

	if (commit_is_weak())
		set_config_option("synchronous_commit", "on", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
						  true, 0, false);
	foreach (cell, partners_to_wake)
		Async_Notify(SENDERS_CHANNEL, strVal(lfirst(cell)));
}

/*
 * PREPARE and COMMIT PREPARED always wait for the disk.  Whether the latter waits
 * for a standby is up to the session that runs it, which we never see.  Nor can a
 * prepared transaction notify, so senders find its payments when they next poll.
 */
static void
before_prepare(void)
{
	if (commit_is_weak() && SyncRepStandbyNames && SyncRepStandbyNames[0] != '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot PREPARE a transaction that has changed payments without waiting "
					   "for the synchronous standby"),
				errdetail("A failover could undo what a sender or a person has acted on."),
				errhint("Set synchronous_commit to on, also where COMMIT PREPARED is run."));
}

static void
at_transaction_event(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT)
		before_commit();
	else if (event == XACT_EVENT_PRE_PREPARE)
		before_prepare();
	must_be_durable = false;
	partners_to_wake = NIL;
}

static void
watch_transactions(void)
{
	static bool registered;

	if (!registered)
		RegisterXactCallback(at_transaction_event, NULL);
	registered = true;
}

/* Makes this transaction wait for the disk and any synchronous standby, whatever is set. */
void
store_commit_durably(void)
{
	watch_transactions();
	must_be_durable = true;
}

/* NOTIFY drops repeats itself, so only the commonest kind is dropped here. */
void
wake_senders_at_commit(const char *partner)
{
	MemoryContext caller;

	if (partners_to_wake && strcmp(strVal(llast(partners_to_wake)), partner) == 0)
		return;
	watch_transactions();
	caller = MemoryContextSwitchTo(TopTransactionContext);
	partners_to_wake = lappend(partners_to_wake, makeString(pstrdup(partner)));
	MemoryContextSwitchTo(caller);
}
