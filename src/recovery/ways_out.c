/*
 * ways_out.c
 *	  The two ways to go on after a restore or a failover that may have lost claims.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "common/owner.h"
#include "guard/guard.h"
#include "outbox/after_hold.h"
#include "outbox/apply.h"
#include "store/records.h"

/* Brings the rows and the grants of 0.1.0 into today's form. */
static void
convert(void)
{
	static OwnerQuery rows = {"SELECT batchrecon.convert_rows()"};
	static OwnerQuery grants = {"SELECT batchrecon.convert_grants()"};
	bool in_update_script = creating_extension;

	owner_query(&rows, 0, NULL);

	/* PostgreSQL counts a script's grants as the extension's own, which pg_dump leaves out. */
	creating_extension = false;
	owner_query(&grants, 0, NULL);
	creating_extension = in_update_script;
}

/* The guard is lifted first, so that the conversion and the caller may write. */
static void
lift_guard(void)
{
	bool unconverted;

	lock_guard();
	unconverted = data_needs_converting();
	trust_this_server();
	if (unconverted)
		convert();
}

static void
record_resumption(const char *note)
{
	static OwnerQuery all = {"SELECT name FROM batchrecon.partners ORDER BY name", .latest = true};
	Rows partners = owner_query(&all, 0, NULL);

	for (uint64 i = 0; i < partners.count; i++)
		action_record((Action){
			.name = "resume_sending", .partner = value_string(partners.values[i]), .note = note});
}

/* Returns how many payments it made unknown. */
static int64
hold_unfinished_payments(void)
{
	static OwnerQuery unfinished = {"SELECT idempotency_key FROM batchrecon.payment_requests"
									" WHERE queued_at IS NOT NULL ORDER BY 1",
									.latest = true};
	Store *store = store_open("hold_after_recovery()");
	Rows keys = owner_query(&unfinished, 0, NULL);
	int64 held = 0;

	for (uint64 i = 0; i < keys.count; i++)
	{
		MemoryContext caller = store_next_item(store);
		Payment *payment = store_latest(store, value_string(keys.values[i]));

		if (apply(store, &payment, (Event){EVENT_HOLD, clock_now()}) == CHANGED)
			held++;
		MemoryContextSwitchTo(caller);
	}
	store_close(store);
	return held;
}

SQL_FUNCTION(batchrecon_hold_after_recovery)
{
	static OwnerQuery pause = {
		"SELECT batchrecon.set_partner(name, paused => true) FROM batchrecon.partners"};

	PreventCommandIfReadOnly("hold_after_recovery()");
	lift_guard();
	owner_query(&pause, 0, NULL);

	/* Waits for claims that began before the pause, and keeps later ones from missing it. */
	LockRelationOid(extension_relid("payment_requests"), ShareRowExclusiveLock);
	record_hold();
	PG_RETURN_INT64(hold_unfinished_payments());
}

SQL_FUNCTION(batchrecon_resume_sending)
{
	char *note = note_argument(ARG(0));

	PreventCommandIfReadOnly("resume_sending()");
	lift_guard();
	record_resumption(note);
	PG_RETURN_VOID();
}

/* The update script's last step.  Grants need converting even where there are no rows. */
SQL_FUNCTION(batchrecon_finish_update)
{
	lock_guard();
	trust_this_server();
	convert();
	PG_RETURN_VOID();
}
