/*
 * apply.c
 *	  The one way in which a stored payment changes: decide, write, keep what the
 *	  partner said, and tell the payment's relatives.
 *
 * Nearly always nobody else wants the row, so we decide on the version that we
 * read, and the update itself takes the lock.  If another transaction has changed
 * the row meanwhile, we lock its newest version and decide again.  We also do that
 * before deciding to change nothing, since no update would then tell us.
 */
#include "postgres.h"

#include "errors.h"
#include "outbox/after_hold.h"
#include "outbox/apply.h"
#include "outbox/evidence.h"
#include "outbox/relatives.h"
#include "outbox/sends.h"

/* Leaves the version that was decided on in *before, and its new state in *after. */
static Verdict
decide_and_write(Store *store, Payment **before, Payment **after, Event *event)
{
	const Partner *partner = store_partner(store, (*before)->partner);
	Verdict verdict;

	for (;;)
	{
		*after = payment_copy(*before);
		verdict = transition(*after, event, partner);
		if (verdict == CHANGED && !(*before)->locked && concerns_relatives(*before, *after))
			lock_family(store, *before);
		else if (verdict == CHANGED ? store_update(store, *before, *after) : (*before)->locked)
			break;

		*before = store_lock(store, *before, LockWaitBlock);

		/* A lease may have lapsed while we waited.  A claim keeps the time of its batch. */
		if (event->kind != EVENT_CLAIM)
			event->now = clock_now();
	}

	keep_evidence(store, *before, *after, event);
	if (verdict == CHANGED && concerns_relatives(*before, *after))
		tell_relatives(store, *before, *after);
	return verdict;
}

/* Points *payment at its new state.  Refresh the store before reading it again. */
Verdict
apply(Store *store, Payment **payment, Event event)
{
	Payment *before = *payment;

	return decide_and_write(store, &before, payment, &event);
}

/* Does not wait for the payment: sets *payment to NULL if another transaction has it. */
Verdict
apply_unless_taken(Store *store, Payment **payment, Event event)
{
	*payment = store_lock(store, *payment, LockWaitSkip);
	return *payment ? apply(store, payment, event) : UNCHANGED;
}

/* Returns whether the event itself changed the status, so that a caller can act once on that. */
bool
apply_changes_status(Store *store, Payment **payment, Event event)
{
	Payment *before = *payment;

	decide_and_write(store, &before, payment, &event);
	transition(before, &(Event){EVENT_TIME, event.now}, store_partner(store, before->partner));
	return before->status != (*payment)->status;
}

static const char *
hint_for_status(const Payment *payment)
{
	if (payment->replaced_by)
		return "Act on its replacement.";
	switch (payment->status)
	{
		case STATUS_IN_FLIGHT:
			return "Wait for its answer, or until its lease has lapsed.";
		case STATUS_SUBMITTED:
		case STATUS_UNKNOWN:
			return "Ask the partner whether it was paid, and call resolve_payment() first.";
		case STATUS_ACCEPTED:
			return "To pay money back, call refund_payment(). If it came back, record_return().";
		case STATUS_RETURNED:
			return "If the return was undone, call record_return() with reversed => true. "
				   "replace_payment() pays it again, unless it is a checkout.";
		case STATUS_CANCELLED:
			return "To pay it after all, call replace_payment().";
		default:
			return "It is surely not paid, so retry, replace or cancel it.";
	}
}

static const char *
hint_for_refusal(const Payment *payment, Verdict verdict)
{
	TimestampTz now = clock_now();

	if (verdict == REFUSED_UNCONFIRMED && last_send_that(may_be_lost, payment))
		return ASK_AFTER_HOLD;
	if (verdict == REFUSED_UNCONFIRMED)
		return "Ask the partner. If it was not paid, pass confirmed_not_paid => true.";
	if (verdict == REFUSED_UNDISPUTED)
		return "Nothing contradicts its acceptance. If the money came back, call record_return().";
	if (verdict != REFUSED_TOO_EARLY)
		return hint_for_status(payment);
	if (payment->sends && latest_send(payment)->claimed_at > now + CLOCK_TOLERANCE)
		return "It was claimed while the clock was ahead. Resolve it as unknown, which starts "
			   "its lease again, and ask the partner when that has ended.";
	return psprintf("A send could arrive until %s. Ask the partner after that time.",
					timestamptz_to_str(earliest_inquiry(payment, now)));
}

/* For a person's action, named as in "cannot be cancelled".  Returns whether it made a change. */
bool
apply_or_raise(Store *store, Payment **payment, Event event, const char *action)
{
	Verdict verdict = apply(store, payment, event);
	const Payment *refused = *payment;

	if (verdict == CHANGED || verdict == UNCHANGED)
		return verdict == CHANGED;

	ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
			errmsg("payment %s is %s, and cannot be %s", quoted(refused->key),
				   status_name(refused->status), action),
			refused->replaced_by ? errdetail("It was replaced by %s.", quoted(refused->replaced_by))
								 : 0,
			errhint("%s", hint_for_refusal(refused, verdict)));
}

/* Brings a payment in memory up to now, as when its lease has lapsed.  Writes nothing. */
void
read_as_of_now(Store *store, Payment *payment)
{
	if (payment->status == STATUS_IN_FLIGHT || payment->status == STATUS_UNKNOWN)
		transition(payment, &(Event){EVENT_TIME, clock_now()},
				   store_partner(store, payment->partner));
}
