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

#define REPLY_VALUES(reply, payment) \
	VALUES(string_value((payment)->key), string_value((payment)->partner), \
		   value_of((payment)->order_id), value_of((payment)->amount), \
		   value_of((payment)->currency), string_value(status_name((payment)->status)), \
		   value_of(Int32GetDatum((payment)->attempts)), string_value((payment)->reason), \
		   string_value((payment)->partner_reference), (payment)->result, \
		   time_value((payment)->created_at), value_of(BoolGetDatum((reply)->replayed)), \
		   pointer_value((reply)->batch ? (reply)->batch->id : NULL), \
		   time_value((reply)->batch ? (reply)->batch->send_by : NO_TIME))

Datum
return_payment(FunctionCallInfo fcinfo, const Reply *reply)
{
	return return_row(fcinfo, REPLY_VALUES(reply, reply->payment));
}

/* For a function that returns a set of them. */
HeapTuple
form_payment(FunctionCallInfo fcinfo, MemoryContext context, const Reply *reply)
{
	return result_form(fcinfo, context, REPLY_VALUES(reply, reply->payment));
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

/*
 * Stores the draft, or replays the payment that has its key.  Rules that span
 * payments come afterwards, so that only the key's winner meets them.
 */
Reply
request_expecting_new(Store *store, Payment *draft, TimestampTz now)
{
	const Partner *partner = store_partner(store, draft->partner);
	Payment *stored;

	payment_start(draft, now);
	stored = store_insert(store, draft);
	if (stored)
		return replay(store, stored, draft);
	check_key_length(draft->key, partner);
	return (Reply){draft};
}

/* Looking first means that a replay takes no transaction id and writes no WAL. */
Reply
request_once(Store *store, Payment *draft, TimestampTz now)
{
	Payment *stored = store_find(store, draft->key);

	return stored ? replay(store, stored, draft) : request_expecting_new(store, draft, now);
}

/* For claim => true. */
void
claim_reply(Store *store, Reply *reply)
{
	store_refresh(store);
	reply->payment = store_get(store, reply->payment->key);
	reply->batch = claim_for_checkout(store, &reply->payment);
	read_as_of_now(store, reply->payment);
}

static Datum
request_payment(FunctionCallInfo fcinfo)
{
	Payment draft = draft_payment(value_string(required(ARG(1), "partner")), ARG(0), ARG(2), ARG(3),
								  ARG(4), ARG(5));
	bool claim = value_is_true(ARG(6));
	Store *store = store_open("request_payment()");
	Reply reply;

	if (claim)
		draft.origin = ORIGIN_CHECKOUT;
	reply = request_once(store, &draft, clock_now());
	if (!reply.replayed)
		check_order_is_free(store, &draft);
	if (claim)
		claim_reply(store, &reply);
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
