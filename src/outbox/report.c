/*
 * report.c
 *	  What a sender's report does to its batch.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "common/owner.h"
#include "outbox/report.h"
#include "retry/backoff.h"

/* An application may report on its own checkouts, but only a sender on a batch. */
Batch *
lock_own_batch(SqlValue id, const char *command)
{
	Batch *batch;

	PreventCommandIfReadOnly(command);
	batch = batch_lock(DatumGetUUIDP(required(id, "batch_id").value));
	if (!batch->checkout && !may_call("claim_batch", 2, (Oid[]){TEXTOID, INT4OID}))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to report on a batch from claim_batch()"),
				errhint("That takes the access level \"sender\"."));
	return batch;
}

/* Call it for each item, in a memory context that lasts until report_finish(). */
void
report_count(SenderReport *report, const ItemResult *result)
{
	if (result->outcome == OUTCOME_SKIPPED)
		report->skipped++;
	else if (result->outcome > OUTCOME_UNKNOWN)
		report->served = true;
	if (report->reason == NULL && result->reason && !report->served)
		report->reason = pstrdup(result->reason);
}

/* Notes on the batch what the partner's next claim, and monitoring, must know. */
void
report_finish(const SenderReport *report, Batch *batch, const Partner *partner, TimestampTz now)
{
	bool was_served = batch->heard && !batch->skipped;

	if (batch->answered_at == NO_TIME)
		batch->answered_at = now;
	batch->heard |= report->served || report->skipped > 0;
	batch->skipped = batch->heard && !was_served && !report->served;
	if (was_served || report->served)
		batch->reason = NULL;
	else if (batch->reason == NULL)
		batch->reason = report->reason;

	if (report->names_delay)
		batch->paused_until = Max(batch->paused_until, now + report->retry_after);
	else if (report->skipped == batch->size && batch->paused_until == NO_TIME)
		batch->paused_until = now + backoff_delay(1, partner->backoff, partner->max_backoff, 0);
	batch_update(batch);
}
