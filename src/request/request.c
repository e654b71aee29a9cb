/*
 * request.c
 *	  One key, one payment.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "common/private.h"
#include "outbox/apply.h"
#include "outbox/claim.h"
#include "outbox/relatives.h"
#include "request/request.h"

#define REPLY_COLUMNS 14

static void
reply_to_values(const RequestResult *reply, SqlValue *values)
{
	const Payment *payment = reply->payment;
	SqlValue row[REPLY_COLUMNS] = {
		string_value(payment->key),
		string_value(payment->partner),
		value_of(payment->order_id),
		value_of(payment->amount),
		value_of(payment->currency),
		string_value(status_name(payment->status)),
		value_of(Int32GetDatum(payment->attempts)),
		string_value(payment->reason),
		string_value(payment->partner_reference),
		payment->result,
		time_value(payment->created_at),
		value_of(BoolGetDatum(reply->replayed)),
		pointer_value(reply->batch ? reply->batch->id : NULL),
		time_value(reply->batch ? reply->batch->send_by : NO_TIME),
	};

	memcpy(values, row, sizeof(row));
}

Datum
return_payment(FunctionCallInfo fcinfo, const RequestResult *reply)
{
	SqlValue values[REPLY_COLUMNS];

	reply_to_values(reply, values);
	return return_row(fcinfo, REPLY_COLUMNS, values);
}

/* For a function that returns a set of them. */
HeapTuple
form_payment(FunctionCallInfo fcinfo, MemoryContext context, const RequestResult *reply)
{
	SqlValue values[REPLY_COLUMNS];

	reply_to_values(reply, values);
	return result_form(fcinfo, context, REPLY_COLUMNS, values);
}

static void
check_key_length(const char *key, const Partner *partner)
{
	if (strlen(key) > partner->max_id_length && pg_mbstrlen(key) > partner->max_id_length)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("idempotency_key %s is too long for partner %s", quoted(key),
					   quoted(partner->name)),
				errdetail("Its max_id_length is %d.", partner->max_id_length));
}

/* With "claim", a replay also claims its payment if that is due. */
static RequestResult
replay_and_claim(Store *store, Payment *stored, const Payment *draft, bool claim)
{
	Payment *as_stored = claim ? payment_copy(stored) : NULL;
	RequestResult reply = replay(store, stored, draft);

	if (claim)
	{
		reply.payment = as_stored;
		reply.batch = claim_for_checkout(store, &reply.payment);
		read_as_of_now(store, reply.payment);
	}
	return reply;
}

/*
 * Stores the draft, or replays the payment that has its key.  Rules that span
 * payments come afterwards, so that only the key's winner meets them.
 */
RequestResult
request_expecting_new(Store *store, Payment *draft, TimestampTz now, bool claim)
{
	const Partner *partner = store_partner(store, draft->partner);
	Batch *batch = NULL;
	Payment *stored;

	payment_start(draft, now);
	if (claim)
		batch = claim_before_storing(store, draft);
	stored = store_insert(store, draft);
	if (stored)
		return replay_and_claim(store, stored, draft, claim);

	check_key_length(draft->key, partner);
	if (batch)
		batch_insert(batch);
	return (RequestResult){draft, .batch = batch};
}

/* Looking first means that a replay takes no transaction id and writes no WAL. */
RequestResult
request_once(Store *store, Payment *draft, TimestampTz now, bool claim)
{
	Payment *stored = store_find(store, draft->key);

	return stored ? replay_and_claim(store, stored, draft, claim)
				  : request_expecting_new(store, draft, now, claim);
}

static Datum
request_payment(FunctionCallInfo fcinfo)
{
	Payment draft = draft_payment(value_string(required(ARG(1), "partner")), ARG(0), ARG(2), ARG(3),
								  ARG(4), ARG(5));
	bool claim = value_is_true(ARG(6));
	Store *store = store_open("request_payment()");
	RequestResult reply;

	if (claim)
		draft.origin = ORIGIN_CHECKOUT;
	reply = request_once(store, &draft, clock_now(), claim);
	if (!reply.replayed)
		check_order_is_free(store, &draft);
	store_close(store);
	return return_payment(fcinfo, &reply);
}

static Datum
request_payment_for_number(FunctionCallInfo fcinfo)
{
	LOCAL_FCINFO(with_text, 7);

	memcpy(with_text, fcinfo, SizeForFunctionCallInfo(7));
	if (!PG_ARGISNULL(2))
		with_text->args[2] = string_value(psprintf(INT64_FORMAT, PG_GETARG_INT64(2)));
	return request_payment(with_text);
}

PRIVATE_SQL_FUNCTION(batchrecon_request_payment, request_payment);
PRIVATE_SQL_FUNCTION(batchrecon_request_payment_for_number, request_payment_for_number);
