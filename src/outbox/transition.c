/*
 * transition.c
 *	  The life of a payment: (state, event, partner's policy) -> new state.
 *
 * Every change of status is decided here and in rules/, with no I/O.  All of it
 * rests on one idea.  A send is in doubt from its claim until it is itself refused,
 * or until a success or a person settles the payment; and while any send is in
 * doubt, the payment goes out again only if the partner will drop the repeat.
 */
#include "postgres.h"

#include "outbox/rules/rules.h"

static Verdict
react(Payment *payment, const Event *event, const Partner *partner)
{
	switch (event->kind)
	{
		case EVENT_TIME:
			return UNCHANGED;
		case EVENT_CLAIM:
			return on_claim(payment, event, partner);
		case EVENT_EXTEND:
			return on_extend(payment, event);
		case EVENT_HOLD:
			return on_hold(payment, event, partner);
		case EVENT_ANSWER:
			return on_answer(payment, event, partner);
		case EVENT_WEBHOOK:
			return on_webhook(payment, event, partner);
		case EVENT_RETURN:
			return on_return(payment, event);
		case EVENT_LEDGER:
			return on_ledger(payment, event);
		case EVENT_ADOPT:
			return on_adopt(payment, event);
		case EVENT_RESOLVE:
			return on_resolve(payment, event, partner);
		case EVENT_CANCEL:
			return on_cancel(payment);
		case EVENT_REPLACE:
			return on_replace(payment, event);
		case EVENT_SIGN_OFF:
			return on_sign_off(payment);
		case EVENT_REFUND:
			return on_refund(payment);
		case EVENT_STOP:
			return on_stop(payment, event);
		case EVENT_CONTRADICT:
			return contradict(payment, event->result.reason, NULL);
		case EVENT_AGREE:
			return on_agree(payment, event);
	}
	pg_unreachable();
}

/*
 * When claim_batch() should next look at the payment.  DT_NOEND keeps one that no sender
 * will take in the queue's index, where work_items finds it.  NO_TIME takes a settled one
 * out.
 */
static TimestampTz
place_in_queue(const Payment *payment, TimestampTz now)
{
	if (status_is_finished(payment->status) && !payment->contradiction)
		return NO_TIME;
	if (payment->origin != ORIGIN_QUEUE)
		return DT_NOEND;
	if (payment->status == STATUS_IN_FLIGHT)
		return latest_send(payment)->lease_until;
	if (payment->status == STATUS_PENDING || payment->next_attempt_at != NO_TIME)
		return Max(payment->next_attempt_at, now);
	return DT_NOEND;
}

/* Only a clock that was ahead can have put it later in the queue than it belongs. */
static bool
is_queued_too_late(const Payment *payment, TimestampTz now)
{
	return !TIMESTAMP_NOT_FINITE(payment->queued_at) &&
		   payment->queued_at > now + CLOCK_TOLERANCE &&
		   payment->queued_at > place_in_queue(payment, now);
}

/* Was it queued while the clock was ahead?  EVENT_TIME then puts it in its place. */
bool
is_misdated(const Payment *payment, const Partner *partner, TimestampTz now)
{
	Payment *trial = payment_copy(payment);

	pass_time(trial, partner, now);
	return is_queued_too_late(trial, now);
}

/* Gives a new request its first state. */
void
payment_start(Payment *payment, TimestampTz now)
{
	move_to(payment, STATUS_PENDING, NULL);
	payment->created_at = now;
	payment->result = payment->payload_digest = NULL_VALUE;
	payment->accepted_at = payment->returned_at = payment->first_claim = NO_TIME;
	payment->queued_at = place_in_queue(payment, now);
}

/* For these events, what the passing of time has done is a change that must be stored. */
static bool
stores_passing_of_time(const Event *event)
{
	return event->kind == EVENT_TIME || event->kind == EVENT_CLAIM || event->kind == EVENT_RESOLVE;
}

/*
 * Applies an event to the payment in memory, and returns whether that must be stored, or
 * why it is refused.  Whatever the verdict, the payment is brought up to event->now: a
 * lease may have lapsed.
 */
Verdict
transition(Payment *payment, const Event *event, const Partner *partner)
{
	bool has_aged = pass_time(payment, partner, event->now) == CHANGED ||
					(event->kind == EVENT_TIME && is_queued_too_late(payment, event->now));
	Verdict verdict = react(payment, event, partner);

	/* A claim keeps its place, so that it changes no index. */
	bool keeps_place = event->kind == EVENT_CLAIM && payment->status == STATUS_IN_FLIGHT &&
					   payment->queued_at <= event->now;

	if (verdict == UNCHANGED && has_aged && stores_passing_of_time(event))
		verdict = CHANGED;
	if (verdict == CHANGED)
		settle_amounts(payment, event);
	if (verdict == CHANGED && !keeps_place)
		payment->queued_at = place_in_queue(payment, event->now);

	Assert((last_send_that(is_in_doubt, payment) != NULL) ==
		   (!status_is_finished(payment->status) && !is_surely_unpaid(payment)));
	Assert(is_paid(payment) ==
		   (payment->status == STATUS_ACCEPTED || payment->status == STATUS_RETURNED));
	Assert(is_paid(payment) == (payment->paid_amount != NULL));
	return verdict;
}
