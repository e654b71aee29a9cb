/*
 * resolve.c
 *	  A person resolves or cancels a payment, which is recorded with who, when and why.
 */
#include "postgres.h"

#include "commands/sequence.h"

#include "common/owner.h"
#include "common/private.h"
#include "errors.h"
#include "guard/guard.h"
#include "outbox/after_hold.h"
#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "people/resolve.h"
#include "request/request.h"
#include "store/records.h"

/* For an accepted payment that is to be called not paid. */
static void
check_has_no_refund(Store *store, const Payment *payment)
{
	if (amount_sign(live_refunds(store, payment)) > 0)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_STATE),
			errmsg("payment %s has refunds, and cannot be called not paid", quoted(payment->key)),
			errhint("Cancel its refunds first. If one was paid, call record_return() for the "
					"payment instead."));
}

/* For a payment that a person has put back in the queue. */
static void
check_can_be_sent(const Payment *payment)
{
	if (payment->origin == ORIGIN_ADOPTED)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("payment %s was adopted, and cannot be sent", quoted(payment->key)),
				errhint("Resolve it as fix, and call replace_payment()."));
	check_has_payload(payment);
}

/* The caller has locked the payment with its family. */
void
resolve(Store *store, Payment **payment, Event event, const char *note)
{
	Outcome outcome = event.result.outcome;
	bool was_live = status_is_live((*payment)->status);

	if (outcome_is_refusal(outcome))
		guard_unpaid_statuses();
	if (outcome_is_refusal(outcome) && (*payment)->status == STATUS_ACCEPTED)
	{
		check_has_no_refund(store, *payment);
		event.last_entry_id = nextval_internal(extension_relid("entry_ids"), false);
	}

	event.now = clock_now();
	event.result.reason = "resolved";
	apply_or_raise(store, payment, event,
				   outcome_is_refusal(outcome) ? "called not paid"
											   : psprintf("called %s", outcome_name(outcome)));

	if (outcome_is_refusal(outcome))
		check_asked_since_hold(store, *payment, event.confirmed_not_paid, event.checked_at);
	if ((*payment)->status == STATUS_PENDING)
		check_can_be_sent(*payment);
	if ((*payment)->status == STATUS_PENDING ||
		((*payment)->status == STATUS_NEEDS_FIX && !was_live))
		check_may_be_paid(store, *payment);
	action_record(
		(Action){"resolve", (*payment)->partner, (*payment)->key, outcome, note, event.checked_at});
}

static Datum
resolve_payment(FunctionCallInfo fcinfo)
{
	char *key = value_string(required(ARG(0), "idempotency_key"));
	Outcome outcome = outcome_argument(ARG(1));
	char *note = note_argument(ARG(2));
	Event event = {
		EVENT_RESOLVE,
		.result = {outcome, .partner_reference = reference_argument(ARG(5)),
				   .result = value_varlena(ARG(6)), .amount = captured_argument(ARG(7), outcome)},
		.checked_at = checked_at_argument(ARG(4)), .confirmed_not_paid = value_is_true(ARG(3))};
	Store *store = store_open("resolve_payment()");
	Payment *payment;

	if (event.result.amount && amount_sign(event.result.amount) > 0 && !outcome_is_success(outcome))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("an amount cannot go with the outcome %s", outcome_name(outcome)),
				errhint("If part of it was paid, resolve it as accepted, with that amount."));

	payment = lock_with_family(store, store_get(store, key));
	resolve(store, &payment, event, note);
	store_close(store);
	return return_payment(fcinfo, &(RequestResult){payment});
}

static Datum
cancel_payment(FunctionCallInfo fcinfo)
{
	char *key = value_string(required(ARG(0), "idempotency_key"));
	char *note = note_argument(ARG(1));
	Store *store = store_open("cancel_payment()");
	Payment *payment = store_get(store, key);
	bool changed;

	guard_unpaid_statuses();
	changed = apply_or_raise(store, &payment, (Event){EVENT_CANCEL, clock_now()}, "cancelled");
	if (changed)
		action_record((Action){"cancel", payment->partner, payment->key, .note = note});
	store_close(store);
	return return_payment(fcinfo, &(RequestResult){payment, .replayed = !changed});
}

PRIVATE_SQL_FUNCTION(batchrecon_resolve_payment, resolve_payment);
PRIVATE_SQL_FUNCTION(batchrecon_cancel_payment, cancel_payment);
