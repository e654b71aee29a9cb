/*
 * record.c
 *	  record_response() and record_result(): gives each payment its item result.
 */
#include "postgres.h"

#include "answer/retry_after.h"
#include "answer/stored_response.h"
#include "common/private.h"
#include "outbox/apply.h"
#include "outbox/report.h"
#include "outbox/sends.h"

typedef struct Recording
{
	Batch *batch;
	Answer *answer;
	const ResponseFormat *format; /* NULL if the caller has read the answer itself */
	ResponseNovelty novelty;
	bool only_listed;
	SenderReport report;
	TimestampTz now;
} Recording;

/*
 * Does a result count that was read from a stored answer, under corrected settings?
 * It is older than whatever has happened to the payment since.
 */
static bool
counts_when_reread(const Recording *recording, const AnswerItem *item, Status status)
{
	Outcome outcome = item->result.outcome;
	bool is_from_http_status =
		!item->is_listed && recording->answer->group_result.outcome == OUTCOME_NONE;

	/* The partner may have said in a later answer that it does hold this item. */
	if (status == STATUS_SUBMITTED)
		return !(is_from_http_status && outcome_is_refusal(outcome));

	/* These would be sent again with nobody looking, though they are now known to be paid. */
	if (status == STATUS_PENDING || status == STATUS_IN_FLIGHT)
		return outcome_is_success(outcome);
	return status == STATUS_UNKNOWN;
}

/* Adds what depends on the payment or on the headers. */
static ItemResult
complete_result(const Recording *recording, ItemResult result, const Payment *payment)
{
	if (result.amount && recording->format)
	{
		result.amount = response_format_amount(recording->format, result.amount,
											   TextDatumGetCString(payment->currency));
		if (result.amount == NULL)
			result = (ItemResult){OUTCOME_UNKNOWN, "unknown_currency_exponent"};
	}
	if (!result.names_delay)
	{
		result.names_delay = recording->report.names_delay;
		result.retry_after = recording->report.retry_after;
	}
	return result;
}

/* Leaves in the item what its row will show. */
static void
record_item(const Recording *recording, Store *store, AnswerItem *item, Payment *payment)
{
	ItemResult result = complete_result(recording, item->result, payment);
	bool counts = result.outcome != OUTCOME_NONE && recording->novelty != RESPONSE_REPEATED;

	if (!counts || recording->novelty == RESPONSE_TO_REREAD)
	{
		read_as_of_now(store, payment);
		counts = counts && counts_when_reread(recording, item, payment->status);
	}
	if (counts)
		apply(store, &payment, (Event){EVENT_ANSWER, recording->now, result, recording->batch->id});

	/* An item that the answer leaves out shows what was last said of this send. */
	if (result.outcome == OUTCOME_NONE)
		result.outcome = find_send(payment, recording->batch->id)->outcome;
	item->result.outcome = result.outcome == OUTCOME_NONE ? OUTCOME_UNKNOWN : result.outcome;
	item->result.reason = answer_keep_reason(recording->answer, payment->reason);
	item->status = payment->status;
	item->next_attempt_at = payment->next_attempt_at;
	item->is_recorded = true;
}

static void
return_rows(FunctionCallInfo fcinfo, const Recording *recording, Store *store)
{
	result_begin(fcinfo);
	for (int i = 0; i < recording->answer->count; i++)
	{
		const AnswerItem *item = &recording->answer->items[i];
		MemoryContext caller;

		if (!item->is_recorded || (recording->only_listed && !item->is_listed))
			continue;
		caller = store_next_item(store);
		result_add(fcinfo,
				   VALUES(string_value(item->id), string_value(outcome_name(item->result.outcome)),
						  string_value(status_name(item->status)),
						  string_value(item->result.reason), time_value(item->next_attempt_at)));
		MemoryContextSwitchTo(caller);
	}
}

/* Returns a row for each item.  An entry of a page that is not in the batch is passed over. */
static void
record_answer(FunctionCallInfo fcinfo, Recording *recording)
{
	Answer *answer = recording->answer;
	Store *store = store_open("recording a result");

	recording->now = clock_now();
	for (int i = 0; i < answer->count; i++)
	{
		AnswerItem *item = answer->by_id[i];
		ItemResult result = item->result;
		MemoryContext caller = store_next_item(store);
		Payment *payment = batch_find_item(store, recording->batch, item->id,
										   answer->is_page ? -1 : (int) (item - answer->items));

		if (payment)
			record_item(recording, store, item, payment);
		else if (!answer->is_page || recording->format == NULL)
			ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
					errmsg("item %s is not in this batch", quoted(item->id)));
		MemoryContextSwitchTo(caller);
		if (payment)
			report_count(&recording->report, &result);
	}

	if (recording->novelty != RESPONSE_REPEATED)
		report_finish(&recording->report, recording->batch,
					  store_partner(store, recording->batch->partner), recording->now);
	return_rows(fcinfo, recording, store);
	store_close(store);
}

static Datum
record_response(FunctionCallInfo fcinfo, bool is_text)
{
	Batch *batch = lock_own_batch(ARG(0), "record_response()");
	Partner *partner = partner_get(batch->partner);
	Response response = {ARG(1), value_varlena(ARG(2)), is_text, value_varlena(ARG(3))};
	Recording recording = {batch, .only_listed = value_is_true(ARG(4))};
	TimestampTz now = clock_now();

	recording.format = response_format_read(partner->response_format, partner->outcomes);
	recording.novelty = response_store(&response, batch, partner, now);
	recording.answer = response_read(&response, batch, recording.format, recording.only_listed);
	if (recording.novelty == RESPONSE_NEW)
		recording.report.names_delay = read_retry_after(retry_after_header(response.headers), now,
														&recording.report.retry_after);
	record_answer(fcinfo, &recording);
	return (Datum) 0;
}

static Datum
record_text_response(FunctionCallInfo fcinfo)
{
	return record_response(fcinfo, true);
}

static Datum
record_binary_response(FunctionCallInfo fcinfo)
{
	return record_response(fcinfo, false);
}

/* From record_result()'s arguments, outcome to amount. */
static ItemResult
result_arguments(FunctionCallInfo fcinfo)
{
	ItemResult result = {outcome_argument(ARG(2)), reason_argument(ARG(3)),
						 reference_argument(ARG(4)), value_varlena(ARG(5))};

	if (!PG_ARGISNULL(6))
	{
		result.retry_after = Min(duration_from_interval(PG_GETARG_INTERVAL_P(6)), MAX_RETRY_AFTER);
		result.names_delay = result.retry_after >= 0;
	}
	result.amount = captured_argument(ARG(7), result.outcome);
	return result;
}

static Datum
record_result(FunctionCallInfo fcinfo)
{
	ItemResult result = result_arguments(fcinfo);
	char *item_id = value_string(ARG(1));
	Batch *batch = lock_own_batch(ARG(0), "record_result()");
	Recording recording = {batch, .novelty = RESPONSE_NEW};

	if (item_id)
		recording.answer = answer_for_item(batch, item_id, result);
	else if (result.amount && batch->size > 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("an amount is one item's, and this batch has %d", batch->size),
				errhint("Give the item_id."));
	else
	{
		recording.answer = answer_for_batch(batch);
		answer_reset(recording.answer, result_for_whole_batch(result));
	}

	/* A delay holds back the whole partner if it is about the call, and not about one item. */
	recording.report.names_delay =
		result.names_delay && (!item_id || (batch->size == 1 && result.outcome == OUTCOME_SKIPPED));
	recording.report.retry_after = result.retry_after;
	record_answer(fcinfo, &recording);
	return (Datum) 0;
}

PRIVATE_SQL_FUNCTION(batchrecon_record_text_response, record_text_response);
PRIVATE_SQL_FUNCTION(batchrecon_record_binary_response, record_binary_response);
PRIVATE_SQL_FUNCTION(batchrecon_record_result, record_result);
