/*
 * resolve.c
 *	  What people do to payments, each recorded with who, when and why.
 */
#include "postgres.h"

#include "access/table.h"
#include "storage/lmgr.h"

#include "common/owner.h"
#include "common/private.h"
#include "errors.h"
#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "request/request.h"
#include "store/records.h"

/* A person who has been told that it is done will act on that, so it must outlive a crash. */
static void
record_action(const char *name, const Payment *payment, const char *note, const Event *event)
{
	action_record((Action){name, payment->partner, payment->key, event->news.outcome, note,
						   event->checked_at});
	store_commit_durably();
}

static TimestampTz
checked_at_argument(SqlValue checked_at, TimestampTz now)
{
	if (value_time(checked_at) > now)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("checked_at must not be in the future"),
				errhint("Pass the database's time from just before the partner was asked."));
	return checked_at.isnull ? now : value_time(checked_at);
}

static void
check_has_payload(const Payment *payment)
{
	if (!payment->payload_digest.isnull)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("the payload of payment %s has been purged", quoted(payment->key)),
				errhint("Call replace_payment() with a payload."));
}

static Datum
resolve_payment(FunctionCallInfo fcinfo)
{
	char *key = value_string(required(ARG(0), "idempotency_key"));
	Outcome outcome = outcome_argument(ARG(1));
	char *note = note_argument(ARG(2));
	TimestampTz checked_at = checked_at_argument(ARG(4), clock_now());
	Store *store = store_open("resolve_payment()");
	Payment *payment = store_get_locked(store, key);
	bool was_live = status_is_live(payment->status);
	Event event = {EVENT_RESOLVE,
				   clock_now(),
				   {outcome, "resolved", reference_argument(ARG(5)), value_varlena(ARG(6))},
				   .checked_at = checked_at,
				   .confirmed_not_paid = value_is_true(ARG(3))};

	apply_or_raise(store, &payment, event,
				   outcome_is_refusal(outcome) ? "called not paid"
											   : psprintf("called %s", outcome_name(outcome)));
	if (payment->status == STATUS_PENDING)
		check_has_payload(payment);
	if (payment->status == STATUS_PENDING || (payment->status == STATUS_NEEDS_FIX && !was_live))
		check_may_be_paid(store, payment);
	record_action("resolve", payment, note, &event);
	store_close(store);
	return return_payment(fcinfo, &(Reply){payment});
}

static Datum
cancel_payment(FunctionCallInfo fcinfo)
{
	char *key = value_string(required(ARG(0), "idempotency_key"));
	char *note = note_argument(ARG(1));
	Store *store = store_open("cancel_payment()");
	Payment *payment = store_get(store, key);
	Event event = {EVENT_CANCEL, clock_now()};
	bool changed = apply_or_raise(store, &payment, event, "cancelled");

	if (changed)
		record_action("cancel", payment, note, &event);
	store_close(store);
	return return_payment(fcinfo, &(Reply){payment, .replayed = !changed});
}

/* The same request under a new key, with the amount and payload that are given. */
static Payment
draft_replacement(const Payment *old, char *key, SqlValue amount, SqlValue payload)
{
	Payment draft = {.key = key,
					 .partner = old->partner,
					 .order_id = old->order_id,
					 .amount = old->amount,
					 .currency = old->currency,
					 .payload = payload.isnull ? old->payload : payload,
					 .refund_of = old->refund_of,
					 .replaces = old->key,
					 .origin = old->origin};

	if (payload.isnull)
		check_has_payload(old);
	if (!amount.isnull)
	{
		Numeric size = amount_argument(amount, key);

		draft.amount = NumericGetDatum(old->refund_of ? amount_negated(size) : size);
	}
	return draft;
}

static Datum
replace_payment(FunctionCallInfo fcinfo)
{
	char *key = value_string(required(ARG(0), "idempotency_key"));
	char *new_key = key_argument(ARG(1), "new_key");
	Store *store = store_open("replace_payment()");
	Payment *old = store_get_locked(store, key);
	Payment draft = draft_replacement(old, new_key, ARG(2), ARG(3));
	Event event = {EVENT_CANCEL, clock_now(), .relative = new_key};
	Reply reply;

	store_refresh(store);
	reply = request_once(store, &draft, event.now);
	if (!reply.replayed)
	{
		apply_or_raise(store, &old, event, "replaced");
		if (draft.refund_of)
			list_refund(store, &draft);
		check_may_be_paid(store, &draft);
		record_action("replace", old,
					  PG_ARGISNULL(4) ? psprintf("replaced by %s", new_key) : note_argument(ARG(4)),
					  &event);
	}
	store_close(store);
	return return_payment(fcinfo, &reply);
}

PRIVATE_SQL_FUNCTION(batchrecon_resolve_payment, resolve_payment);
PRIVATE_SQL_FUNCTION(batchrecon_cancel_payment, cancel_payment);
PRIVATE_SQL_FUNCTION(batchrecon_replace_payment, replace_payment);
