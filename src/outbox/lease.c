/*
 * lease.c
 *	  A sender's need for more time.
 */
#include "postgres.h"

#include "errors.h"
#include "outbox/apply.h"
#include "outbox/report.h"

static int
compare_keys(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

SQL_FUNCTION(batchrecon_extend_lease)
{
	Duration duration =
		duration_from_interval(DatumGetIntervalP(required(ARG(1), "duration").value));
	Batch *batch = lock_own_batch(ARG(0), "extend_lease()");
	List *keys = batch_item_ids(batch);
	Store *store = store_open("extend_lease()");
	TimestampTz old_end = batch->lease_until;
	ListCell *cell;

	if (duration <= 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("duration must be positive"));

	batch->lease_until = Max(old_end, clock_now() + duration);
	list_sort(keys, compare_keys);
	foreach (cell, keys)
	{
		MemoryContext caller = store_next_item(store);
		Payment *payment = batch_find_item(store, batch, lfirst(cell), -1);

		if (payment)
			apply(store, &payment,
				  (Event){EVENT_EXTEND, clock_now(), .batch_id = batch->id,
						  .lease_until = batch->lease_until});
		MemoryContextSwitchTo(caller);
	}

	/* Checked last, so that every item was locked in time. */
	if (old_end <= clock_now())
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE), errmsg("the batch's lease has lapsed"),
				errhint("Record its answer all the same: late results count."));
	batch_update(batch);
	store_close(store);
	PG_RETURN_TIMESTAMPTZ(batch->lease_until);
}
