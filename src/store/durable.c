/*
 * durable.c
 *	  Commits that a crash or a failover cannot take back.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"

#include "store/store.h"

static bool wanted;

/* At the last moment, so that no later SET can undo it.  The commit then resets it. */
static void
before_commit(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT && wanted &&
		synchronous_commit < SYNCHRONOUS_COMMIT_REMOTE_FLUSH)
		set_config_option("synchronous_commit", "on", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
						  true, 0, false);
	wanted = false;
}

/* Makes this transaction wait for the disk and any synchronous standby, whatever is set. */
void
store_commit_durably(void)
{
	static bool registered;

	if (!registered)
		RegisterXactCallback(before_commit, NULL);
	registered = wanted = true;
}
