/*
 * apply.c
 *	  Lock, transition, update, mark: the one way in which a stored payment changes.
 *
 * Nearly always nobody else wants the row, and the update itself is lock
 * enough.  Otherwise we lock the newest version and decide again.  So does a
 * decision to change nothing, which may have been made on an old version.
 */
#include "postgres.h"

#include "errors.h"
#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "outbox/sends.h"

/* Does reconciliation see the payment differently now? */
static bool
matters_to_ledger(const Payment *before, const Payment *after)
{
	return after->partner_reference != before->partner_reference ||
		   (after->status != before->status &&
			(status_is_finished(before->status) || status_is_finished(after->status)));
}

static Verdict
decide_and_write(Store *store, Payment **payment, Event *event, LockWaitPolicy wait)
{
	const Partner *partner = store_partner(store, (*payment)->partner);
	Payment before;
	Verdict verdict;

	if (wait == LockWaitSkip && (*payment = store_lock(store, *payment, wait)) == NULL)
		return UNCHANGED;
	for (;;)
	{
		before = **payment;
		verdict = transition(*payment, event, partner);
		if (verdict == CHANGED ? store_update(store, &before, *payment) : before.locked)
			break;

		*payment = store_lock(store, &before, wait);
		if (*payment == NULL)
			return UNCHANGED;

		/* A lease may have lapsed while we waited.  A claim keeps the time of its batch. */
		if (event->kind != EVENT_CLAIM)
			event->now = clock_now();
	}

	if (verdict == CHANGED)
	{
		if (matters_to_ledger(&before, *payment))
			store_mark(store, &before, *payment);
		if (before.status != (*payment)->status)
			tell_relatives(store, before.status, *payment);
	}
	return verdict;
}

/* Leaves *payment in its new state.  Refresh the store before reading it again. */
Verdict
apply(Store *store, Payment **payment, Event event)
{
	return decide_and_write(store, payment, &event, LockWaitBlock);
}

/* Never waits: sets *payment to NULL if another transaction has it. */
Verdict
apply_unless_taken(Store *store, Payment **payment, Event event)
{
	return decide_and_write(store, payment, &event, LockWaitSkip);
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
			verdict == REFUSED_UNCONFIRMED
				? errhint("Ask the partner. If it was not paid, pass confirmed_not_paid => true.")
				: 0,
			verdict == REFUSED_TOO_EARLY
				? errhint("A send could arrive until %s. Ask the partner after that time.",
						  timestamptz_to_str(last_lease_end(refused)))
				: 0);
}

/* Writes nothing. */
void
read_as_of_now(Store *store, Payment *payment)
{
	if (payment->status == STATUS_IN_FLIGHT || payment->status == STATUS_UNKNOWN)
		transition(payment, &(Event){EVENT_TIME, clock_now()},
				   store_partner(store, payment->partner));
}
