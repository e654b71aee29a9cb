/*
 * claim.c
 *	  Hands payments to the one sender that may send them.
 */
#include "postgres.h"

#include "guard/guard.h"
#include "outbox/apply.h"
#include "outbox/claim.h"
#include "retry/backoff.h"
#include "store/batch_id.h"

/* So many unanswered batches in a row are taken for an outage. */
#define OUTAGE_BATCHES 3

static Batch *
batch_begin(const Partner *partner, bool checkout, TimestampTz now)
{
	Batch *batch = palloc(sizeof(Batch));

	*batch = (Batch){
		.id = batch_id_new(partner->name),
		.partner = partner->name,
		.checkout = checkout,
		.claimed_at = now,
		.send_by = now + partner->lease / 2,
		.lease_until = now + partner->lease,
		.answered_at = NO_TIME,
		.paused_until = NO_TIME,
		.bookmark = NO_BOOKMARK,
	};
	return batch;
}

static Event
claim_event(const Batch *batch)
{
	return (Event){EVENT_CLAIM, batch->claimed_at, .batch_id = batch->id,
				   .lease_until = batch->lease_until};
}

/*
 * Claims a payment in memory.  Returns its batch of one, which is not yet stored,
 * or NULL if it may not be sent now.
 */
Batch *
claim_before_storing(Store *store, Payment *draft)
{
	const Partner *partner = store_partner(store, draft->partner);
	Batch *batch = batch_begin(partner, true, clock_now());
	Event claim = claim_event(batch);

	transition(draft, &claim, partner);
	if (!find_send(draft, batch->id))
		return NULL;

	guard_unpaid_statuses();
	batch->item_ids = list_make1(draft->key);
	return batch;
}

/* The same for a stored payment.  One that is not due costs no lock and no write. */
Batch *
claim_for_checkout(Store *store, Payment **payment)
{
	Batch *batch = claim_before_storing(store, payment_copy(*payment));

	if (batch == NULL)
		return NULL;
	apply(store, payment, claim_event(batch));
	if (!find_send(*payment, batch->id))
		return NULL;

	batch_insert(batch);
	return batch;
}

/* Until when answers, or the lack of them, hold back the partner's batches. */
TimestampTz
paused_until(const Partner *partner, const RecentBatches *recent)
{
	int excess = recent->unanswered - OUTAGE_BATCHES;

	if (excess < 0)
		return recent->paused_until;
	return Max(recent->paused_until,
			   recent->unanswered_since +
				   backoff_delay(excess + 1, partner->backoff, partner->max_backoff, 0));
}

/* Brings forward what was queued while the clock was ahead, and returns whether there was any. */
static bool
requeue_misdated(Store *store, const char *partner, bool search_all)
{
	List *keys = queue_far_end(store, partner, clock_now(), search_all, is_misdated);

	for (int i = list_length(keys) - 1; i >= 0; i--)
	{
		MemoryContext caller = store_next_item(store);
		Payment *payment = store_find(store, list_nth(keys, i));

		if (payment)
			apply_unless_taken(store, &payment, (Event){EVENT_TIME, clock_now()});
		MemoryContextSwitchTo(caller);
	}
	if (keys)
		store_refresh(store);
	return keys != NIL;
}

static void
return_item(FunctionCallInfo fcinfo, Store *store, const Batch *batch, const Payment *payment)
{
	const Payment *original = payment->refund_of ? store_latest(store, payment->refund_of) : NULL;

	result_add(fcinfo,
			   VALUES(pointer_value(batch->id), time_value(batch->send_by),
					  string_value(payment->key), value_of(Int32GetDatum(payment->attempts)),
					  value_of(payment->order_id), value_of(payment->amount),
					  value_of(payment->currency), payment->payload,
					  string_value(payment->refund_of),
					  string_value(original ? original->partner_reference : NULL)));
}

/*
 * Claims due payments, oldest first, and returns a row for each.  One that may not be sent,
 * as when its lease has lapsed with no dedupe window, is stored as it now stands, and is
 * due no more.
 */
static void
fill_batch(FunctionCallInfo fcinfo, Store *store, Batch *batch, int max_items, Bookmark start)
{
	MemoryContext caller = CurrentMemoryContext;
	Queue *queue = queue_begin(store, batch->partner, batch->claimed_at, start);

	while (list_length(batch->item_ids) < max_items)
	{
		Payment *payment;
		ItemPointerData address;

		store_next_item(store);
		payment = queue_next(queue);
		if (payment == NULL)
			break;

		apply(store, &payment, claim_event(batch));
		address = queue_leave(queue, payment);
		if (!find_send(payment, batch->id))
			continue;

		return_item(fcinfo, store, batch, payment);
		MemoryContextSwitchTo(caller);
		batch_remember_address(batch, list_length(batch->item_ids), address);
		batch->item_ids = lappend(batch->item_ids, pstrdup(payment->key));
	}
	MemoryContextSwitchTo(caller);
	batch->bookmark = queue_end(queue);
}

SQL_FUNCTION(batchrecon_claim_batch)
{
	char *name = value_string(required(ARG(0), "partner"));
	int max_items = DatumGetInt32(required(ARG(1), "max_items").value);
	Store *store = store_open("claim_batch()");
	const Partner *partner = store_partner(store, name);
	TimestampTz now = clock_now();
	RecentBatches recent = recent_batches(partner, now);

	guard_unpaid_statuses();
	if (max_items < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_items must not be negative"));

	result_begin(fcinfo);
	if (!partner->paused && paused_until(partner, &recent) <= now)
	{
		Bookmark start = bookmark_choose(name, recent.bookmark, now);
		Batch *batch;

		if (requeue_misdated(store, name, start.expires == NO_TIME))
			now = clock_now();
		batch = batch_begin(partner, false, now);
		fill_batch(fcinfo, store, batch, Min(max_items, MAX_ITEMS_PER_CALL), start);
		if (batch->item_ids)
			batch_insert(batch);
	}
	store_close(store);
	return (Datum) 0;
}
