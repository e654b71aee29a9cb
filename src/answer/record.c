/*
 * record.c
 *	  What senders report: answers, results, webhooks, and the need for more time.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "tcop/utility.h"

#include "common/owner.h"
#include "common/private.h"
#include "errors.h"
#include "answer/answer.h"
#include "answer/answer_json.h"
#include "outbox/apply.h"
#include "answer/retry_after.h"
#include "outbox/sends.h"
#include "retry/backoff.h"

/* An application may report on its own checkouts, but only a sender on a batch. */
static Batch *
lock_own_batch(SqlValue id, const char *command, bool with_item_ids)
{
	Batch *batch;

	PreventCommandIfReadOnly(command);
	batch = batch_lock(DatumGetUUIDP(required(id, "batch_id").value), with_item_ids);
	if (!batch->checkout && !may_call("claim_batch", 2, (Oid[]){TEXTOID, INT4OID}))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to report on a batch from claim_batch()"),
				errhint("That takes the access level \"sender\"."));
	return batch;
}

/* Notes on the batch what its partner's next claim must know. */
static void
note_answer(Batch *batch, const Answer *answer, const Partner *partner, TimestampTz now)
{
	bool is_first = batch->answered_at == NO_TIME;
	int skipped = 0;

	for (int i = 0; i < answer->count; i++)
	{
		batch->heard |= answer->items[i].news.outcome > OUTCOME_UNKNOWN;
		skipped += answer->items[i].news.outcome == OUTCOME_SKIPPED;
	}

	if (is_first)
		batch->answered_at = now;
	if (answer->names_delay)
		batch->paused_until = Max(batch->paused_until, now + answer->retry_after);
	else if (skipped == batch->size && batch->paused_until == NO_TIME)
		batch->paused_until = now + backoff_delay(1, partner->backoff, partner->max_backoff, 0);
	batch_update(batch);
}

/* The row for an item.  For silence, its outcome is what was last said of this send. */
static HeapTuple
result_row(FunctionCallInfo fcinfo, const Batch *batch, const ItemNews *item,
		   const Payment *payment, MemoryContext context)
{
	const Send *send = find_send(payment, batch->id);
	Outcome outcome = item->news.outcome == OUTCOME_NONE ? send->outcome : item->news.outcome;

	return result_form(fcinfo, context,
					   VALUES(string_value(item->id),
							  string_value(outcome_name(Max(outcome, OUTCOME_UNKNOWN))),
							  string_value(status_name(payment->status)),
							  string_value(payment->reason), time_value(payment->next_attempt_at)));
}

static Payment *
get_item(Store *store, const Batch *batch, const char *item_id)
{
	Payment *payment = store_find(store, item_id);

	if (payment == NULL || find_send(payment, batch->id) == NULL)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("item %s is not in this batch", quoted(item_id)));
	return payment;
}

/* Returns a row for each item of the answer, in the order of the batch. */
static Datum
record(FunctionCallInfo fcinfo, Batch *batch, const Answer *answer, bool is_repeat)
{
	Store *store = store_open("recording a result");
	TimestampTz now = clock_now();
	HeapTuple *rows = palloc(sizeof(HeapTuple) * answer->count);

	result_begin(fcinfo);
	for (int i = 0; i < answer->count; i++)
	{
		const ItemNews *item = &answer->items[i];
		MemoryContext caller = store_next_item(store);
		Payment *payment = get_item(store, batch, item->id);

		if (is_repeat || item->news.outcome == OUTCOME_NONE)
			read_as_of_now(store, payment);
		else
			apply(store, &payment, (Event){EVENT_ANSWER, now, item->news, batch->id});
		rows[item->position] = result_row(fcinfo, batch, item, payment, caller);
		MemoryContextSwitchTo(caller);
	}
	if (!is_repeat)
		note_answer(batch, answer, store_partner(store, batch->partner), now);
	store_close(store);

	result_add_rows(fcinfo, rows, answer->count);
	return (Datum) 0;
}

/* The body's bytes are in the given encoding, and are kept as they came, up to the limit. */
static Datum
record_response(FunctionCallInfo fcinfo, int encoding)
{
	Batch *batch = lock_own_batch(ARG(0), "record_response()", true);
	TimestampTz now = clock_now();
	Response response = {ARG(1), ARG(2), ARG(3)};
	Answer answer = read_answer(batch, partner_get(batch->partner), &response, encoding,
								batch->answered_at == NO_TIME && now < batch->lease_until);

	if (!response.body.isnull)
		response.body = pointer_value(DatumGetByteaPSlice(response.body.value, 0, MAX_BODY_BYTES));
	return record(fcinfo, batch, &answer, !response_keep(batch, &response, now));
}

static Datum
record_text_response(FunctionCallInfo fcinfo)
{
	return record_response(fcinfo, GetDatabaseEncoding());
}

static Datum
record_binary_response(FunctionCallInfo fcinfo)
{
	return record_response(fcinfo, PG_UTF8);
}

/* From the arguments outcome, reason, partner_reference and result, in that order. */
static ItemResult
news_arguments(const SqlValue *args)
{
	return (ItemResult){outcome_argument(args[0]), clip_reason(value_string(args[1])),
						reference_argument(args[2]), value_varlena(args[3])};
}

static Datum
record_result(FunctionCallInfo fcinfo)
{
	ItemResult news = news_arguments(&ARG(2));
	bool of_whole_batch = PG_ARGISNULL(1);
	Batch *batch = lock_own_batch(ARG(0), "record_result()", of_whole_batch);
	Answer answer;

	if (!PG_ARGISNULL(6))
	{
		news.retry_after = Min(duration_from_interval(PG_GETARG_INTERVAL_P(6)), MAX_RETRY_AFTER);
		news.names_delay = news.retry_after >= 0;
	}
	if (of_whole_batch && news.outcome == OUTCOME_DUPLICATE)
		news.outcome = OUTCOME_SUBMITTED;

	answer = answer_for(of_whole_batch ? batch->item_ids : list_make1(value_string(ARG(1))), news);
	answer.names_delay = news.names_delay && answer.count == batch->size &&
						 (of_whole_batch || news.outcome == OUTCOME_SKIPPED);
	answer.retry_after = news.retry_after;
	return record(fcinfo, batch, &answer, false);
}

/* "Changed" speaks of the status, so that a handler which acts on it acts once. */
static Datum
record_webhook(FunctionCallInfo fcinfo)
{
	char *item_id = value_string(required(ARG(0), "item_id"));
	ItemResult news = news_arguments(&ARG(1));
	Store *store = store_open("record_webhook()");
	Payment *payment = store_get_locked(store, item_id);
	Status before;

	read_as_of_now(store, payment);
	before = payment->status;
	apply(store, &payment, (Event){EVENT_WEBHOOK, clock_now(), news});
	store_close(store);
	return return_row(fcinfo, VALUES(string_value(status_name(payment->status)),
									 value_of(BoolGetDatum(payment->status != before))));
}

PRIVATE_SQL_FUNCTION(batchrecon_record_text_response, record_text_response);
PRIVATE_SQL_FUNCTION(batchrecon_record_binary_response, record_binary_response);
PRIVATE_SQL_FUNCTION(batchrecon_record_result, record_result);
PRIVATE_SQL_FUNCTION(batchrecon_record_webhook, record_webhook);

SQL_FUNCTION(batchrecon_extend_lease)
{
	Duration duration =
		duration_from_interval(DatumGetIntervalP(required(ARG(1), "duration").value));
	Batch *batch = lock_own_batch(ARG(0), "extend_lease()", true);
	Answer members = answer_for(batch->item_ids, (ItemResult){OUTCOME_NONE});
	Store *store = store_open("extend_lease()");
	TimestampTz old_end = batch->lease_until;

	if (duration <= 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("duration must be positive"));

	batch->lease_until = Max(old_end, clock_now() + duration);
	for (int i = 0; i < members.count; i++)
	{
		MemoryContext caller = store_next_item(store);
		Payment *payment = store_get(store, members.items[i].id);

		apply(store, &payment,
			  (Event){EVENT_EXTEND, clock_now(), .batch_id = batch->id,
					  .lease_until = batch->lease_until});
		MemoryContextSwitchTo(caller);
	}
	store_close(store);

	/* Checked last, so that every item was locked in time. */
	if (old_end <= clock_now())
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE), errmsg("the batch's lease has lapsed"),
				errhint("Record its answer all the same: late results count."));
	batch_update(batch);
	PG_RETURN_TIMESTAMPTZ(batch->lease_until);
}
