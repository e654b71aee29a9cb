/*
 * claim.c
 *	  Hands payments to the one sender that may send them.
 */
#include "postgres.h"

#include "outbox/apply.h"
#include "outbox/claim.h"
#include "retry/backoff.h"
#include "store/batch_id.h"
#include "store/lookup.h"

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

/* A claim that a crash took back would be sent a second time. */
static void
batch_finish(const Batch *batch)
{
	batch_insert(batch);
	store_commit_durably();
}

/* Tries the claim on a copy, so that a payment which is not due costs no lock and no write. */
static bool
would_be_claimed(const Payment *payment, const Event *claim, const Partner *partner)
{
	Payment trial = *payment;

	trial.sends = list_copy(payment->sends);
	return transition(&trial, claim, partner) == CHANGED;
}

/* A batch of this one payment, or NULL if it may not be sent now. */
Batch *
claim_for_checkout(Store *store, Payment **payment)
{
	const Partner *partner = store_partner(store, (*payment)->partner);
	Batch *batch = batch_begin(partner, true, clock_now());
	Event claim = claim_event(batch);

	if (!would_be_claimed(*payment, &claim, partner) || apply(store, payment, claim) != CHANGED)
		return NULL;

	batch->item_ids = list_make1((*payment)->key);
	batch_finish(batch);
	return batch;
}

/* Until when answers, or the lack of them, hold back the partner's batches. */
static TimestampTz
paused_until(const Partner *partner, const History *history)
{
	int excess = history->unanswered - OUTAGE_BATCHES;

	if (excess < 0)
		return history->paused_until;
	return Max(history->paused_until,
			   history->unanswered_since +
				   backoff_delay(excess + 1, partner->backoff, partner->max_backoff, 0));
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
 * Claims a payment from the queue, or else writes down that it has dropped out
 * of it.  Sets *payment to NULL if another transaction has it.
 */
static bool
take(Store *store, Payment **payment, const Event *claim, const Partner *partner)
{
	if ((*payment)->status == STATUS_IN_FLIGHT && latest_send(*payment)->lease_until > claim->now)
		return false;
	if ((*payment)->status == STATUS_PENDING || would_be_claimed(*payment, claim, partner))
		return apply_unless_taken(store, payment, *claim) == CHANGED;

	apply_unless_taken(store, payment, (Event){EVENT_TIME, claim->now});
	return false;
}

static void
fill_batch(FunctionCallInfo fcinfo, Store *store, Batch *batch, int max_items, Bookmark start)
{
	const Partner *partner = store_partner(store, batch->partner);
	Event claim = claim_event(batch);
	Queue *queue = queue_begin(store, batch->partner, batch->claimed_at, start);

	while (list_length(batch->item_ids) < max_items)
	{
		MemoryContext caller = store_next_item(store);
		Payment *payment = queue_next(queue);
		bool more = payment != NULL;
		bool taken = more && take(store, &payment, &claim, partner);

		if (taken)
			return_item(fcinfo, store, batch, payment);
		MemoryContextSwitchTo(caller);
		if (!more)
			break;
		if (taken)
			batch->item_ids = lappend(batch->item_ids, pstrdup(payment->key));
		queue_leave(queue, payment);
	}
	batch->bookmark = queue_end(queue);
}

SQL_FUNCTION(batchrecon_claim_batch)
{
	char *name = value_string(required(ARG(0), "partner"));
	int max_items = DatumGetInt32(required(ARG(1), "max_items").value);
	Store *store = store_open("claim_batch()");
	const Partner *partner = store_partner(store, name);
	TimestampTz now = clock_now();
	History history = batch_history(name, now);

	if (max_items < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_items must not be negative"));

	result_begin(fcinfo);
	if (!partner->paused && paused_until(partner, &history) <= now)
	{
		Batch *batch = batch_begin(partner, false, now);

		fill_batch(fcinfo, store, batch, Min(max_items, MAX_ITEMS_PER_CALL), history.bookmark);
		if (batch->item_ids)
			batch_finish(batch);
	}
	store_close(store);
	return (Datum) 0;
}

SQL_FUNCTION(batchrecon_paused_until)
{
	const Partner *partner = partner_get(value_string(ARG(0)));
	TimestampTz now = clock_now();
	History history = batch_history(partner->name, now);
	TimestampTz until = paused_until(partner, &history);

	if (until <= now)
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(until);
}

static char *
text_column(HeapTupleHeader row, const char *name)
{
	SqlValue value;

	value.value = GetAttributeByName(row, name, &value.isnull);
	return value_string(required(value, name));
}

/* Anyone can make up a row, so it only names the payment. */
SQL_FUNCTION(batchrecon_resend_at)
{
	HeapTupleHeader row = PG_GETARG_HEAPTUPLEHEADER(0);
	Lookup *lookup = lookup_begin();
	Payment *payment =
		lookup_payment(lookup, text_column(row, "partner"), text_column(row, "idempotency_key"));

	lookup_end(lookup);
	if (payment)
		transition(payment, &(Event){EVENT_TIME, clock_now()}, partner_get(payment->partner));
	if (payment == NULL || payment->next_attempt_at == NO_TIME)
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(payment->next_attempt_at);
}
