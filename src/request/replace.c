/*
 * replace.c
 *	  A replacement: the request of another payment under a new key, with corrected data.
 */
#include "postgres.h"

#include "common/private.h"
#include "errors.h"
#include "guard/guard.h"
#include "outbox/after_hold.h"
#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "request/request.h"
#include "store/records.h"

/* For a payment that is to be sent again as it was. */
void
check_has_payload(const Payment *payment)
{
	if (!payment->payload_digest.isnull)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("the payload of payment %s has been purged", quoted(payment->key)),
				errhint("Call replace_payment() with a payload."));
}

/* What is owed again of a payment that came back: what was paid, less its refunds. */
static Numeric
amount_to_pay_again(Store *store, const Payment *old)
{
	Numeric amount = amount_difference(old->paid_amount, live_refunds(store, old));

	if (old->status == STATUS_RETURNED && !old->refund_of && amount_sign(amount) <= 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("all of payment %s was refunded, so nothing is left to pay again",
					   quoted(old->key)),
				errhint("If something is owed all the same, give the amount."));
	return amount;
}

/* The same request under a new key, with the amount and payload that are given. */
static Payment
draft_replacement(Store *store, const Payment *old, char *key, SqlValue amount, SqlValue payload)
{
	const Payment *stored = store_find(store, key);
	Payment draft = {.key = key,
					 .partner = old->partner,
					 .order_id = old->order_id,
					 .amount = old->amount,
					 .currency = old->currency,
					 .payload = payload.isnull ? old->payload : payload,
					 .refund_of = old->refund_of,
					 .replaces = old->key,
					 .origin = old->origin == ORIGIN_ADOPTED ? ORIGIN_QUEUE : old->origin};

	/* A repeat is a replay, whatever has become of the old payment since. */
	if (payload.isnull && stored)
		draft.payload_digest = old->payload_digest;
	else
		draft.payload_digest = NULL_VALUE;
	if (payload.isnull && !stored)
		check_has_payload(old);

	if (!amount.isnull)
	{
		Numeric size = amount_argument(amount, key);

		draft.amount = NumericGetDatum(old->refund_of ? amount_negated(size) : size);
	}
	else if (stored)
		draft.takes_rest = stored->takes_rest;
	else if (old->paid_amount)
	{
		draft.takes_rest = true;
		draft.amount = NumericGetDatum(amount_to_pay_again(store, old));
	}
	return draft;
}

static Datum
replace_payment(FunctionCallInfo fcinfo)
{
	char *key = value_string(required(ARG(0), "idempotency_key"));
	char *new_key = key_argument(ARG(1), "new_key");
	bool confirmed = value_is_true(ARG(5));
	TimestampTz checked_at = checked_at_argument(ARG(6));
	Store *store = store_open("replace_payment()");
	Payment *old;
	Payment draft;
	RequestResult reply;

	guard_unpaid_statuses();
	old = lock_with_family(store, store_get(store, key));
	store_refresh(store);
	if (store_find(store, new_key) == NULL)
		apply_or_raise(store, &old, (Event){EVENT_REPLACE, clock_now(), .replacement = new_key},
					   "replaced");

	draft = draft_replacement(store, old, new_key, ARG(2), ARG(3));
	reply = request_once(store, &draft, clock_now(), false);
	if (!reply.replayed)
	{
		check_asked_since_hold(store, old, confirmed, checked_at);
		if (draft.refund_of)
			count_refund(store, &draft);
		check_may_be_paid(store, &draft);
		action_record((Action){"replace", old->partner, old->key,
							   .note = PG_ARGISNULL(4) ? psprintf("replaced by %s", new_key)
													   : note_argument(ARG(4)),
							   .checked_at = confirmed ? checked_at : NO_TIME});
	}
	store_close(store);
	return return_payment(fcinfo, &reply);
}

PRIVATE_SQL_FUNCTION(batchrecon_replace_payment, replace_payment);
