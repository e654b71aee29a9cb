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
#include "outbox/report.h"
#include "outbox/sends.h"
#include "retry/backoff.h"

/* Notes on the batch what its partner's next claim must know. */
static void
note_answer(Batch *batch, const Answer *answer, const Partner *partner, TimestampTz now)
{
	Report report = {.names_delay = answer->names_delay, .retry_after = answer->retry_after};

	for (int i = 0; i < answer->count; i++)
		report_count(&report, &answer->items[i].news);
	report_finish(&report, batch, partner, now);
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
get_item(Store *store, const Batch *batch, const char *item_id, int position)
{
	Payment *payment = batch_find_item(store, batch, item_id, position);

	if (payment == NULL)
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
		Payment *payment = get_item(store, batch, item->id, item->position);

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
	Batch *batch = lock_own_batch(ARG(0), "record_response()");
	TimestampTz now = clock_now();
	Response response = {ARG(1), ARG(2), ARG(3)};
	Answer answer;

	batch_item_ids(batch);
	answer = read_answer(batch, partner_get(batch->partner), &response, encoding,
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
	Batch *batch = lock_own_batch(ARG(0), "record_result()");
	Answer answer;

	if (!PG_ARGISNULL(6))
	{
		news.retry_after = Min(duration_from_interval(PG_GETARG_INTERVAL_P(6)), MAX_RETRY_AFTER);
		news.names_delay = news.retry_after >= 0;
	}
	if (of_whole_batch && news.outcome == OUTCOME_DUPLICATE)
		news.outcome = OUTCOME_SUBMITTED;

	answer = answer_for(of_whole_batch ? batch_item_ids(batch) : list_make1(value_string(ARG(1))), news);
	answer.names_delay = news.names_delay && answer.count == batch->size &&
						 (of_whole_batch || news.outcome == OUTCOME_SKIPPED);
	answer.retry_after = news.retry_after;
	return record(fcinfo, batch, &answer, false);
}

PRIVATE_SQL_FUNCTION(batchrecon_record_text_response, record_text_response);
PRIVATE_SQL_FUNCTION(batchrecon_record_binary_response, record_binary_response);
PRIVATE_SQL_FUNCTION(batchrecon_record_result, record_result);
