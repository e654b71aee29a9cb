/*
 * leases.c
 *	  What claims and the passing of time do to a payment.
 */
#include "postgres.h"

#include "outbox/rules/rules.h"

static void
add_send(Payment *payment, pg_uuid_t *batch_id, TimestampTz claimed_at, TimestampTz lease_until)
{
	Send *send = palloc(sizeof(Send));

	*send = (Send){
		.number = send_count(payment) + 1,
		.batch_id = batch_id,
		.attempt = payment->attempts,
		.claimed_at = claimed_at,
		.lease_until = lease_until,
		.answered_at = NO_TIME,
		.in_doubt = true,
	};
	payment->first_claim = payment->sends ? Min(payment->first_claim, claimed_at) : claimed_at;
	payment->sends = lappend(payment->sends, send);
}

/*
 * A claim or an answer that is dated in the future happened at some unknown time
 * before now.  So its lease is given again in full, and its backoff counts as over.
 */
static Verdict
correct_wrong_clock(Payment *payment, const Partner *partner, TimestampTz now)
{
	TimestampTz future = now + CLOCK_TOLERANCE;
	Verdict verdict = UNCHANGED;
	ListCell *cell;

	foreach (cell, payment->sends)
	{
		Send *send = lfirst(cell);

		if (send->claimed_at > future && send->lease_until > now + partner->lease)
		{
			send->lease_until = now + partner->lease;
			verdict = CHANGED;
		}
		if (send->answered_at > future && payment->next_attempt_at > now)
		{
			payment->next_attempt_at = now;
			verdict = CHANGED;
		}
	}
	return verdict;
}

/* Nobody knows when the window closes if the first claim is dated in the future. */
static bool
window_is_open(const Payment *payment, const Partner *partner, TimestampTz now)
{
	return payment->first_claim <= now + CLOCK_TOLERANCE &&
		   may_resend(payment, partner, Max(now, payment->next_attempt_at));
}

/* A lease lapses, and a window closes, whether or not anybody is looking. */
Verdict
pass_time(Payment *payment, const Partner *partner, TimestampTz now)
{
	Verdict verdict = correct_wrong_clock(payment, partner, now);

	if (payment->status == STATUS_IN_FLIGHT && latest_send(payment)->lease_until <= now)
	{
		verdict = move_to(payment, STATUS_UNKNOWN, "lease_lapsed");
		payment->next_attempt_at = latest_send(payment)->lease_until;
	}
	if (payment->status == STATUS_UNKNOWN && payment->next_attempt_at != NO_TIME &&
		!window_is_open(payment, partner, now))
		verdict = move_to(payment, STATUS_UNKNOWN, payment->reason);
	return verdict;
}

Verdict
on_claim(Payment *payment, const Event *event, const Partner *partner)
{
	bool wanted = payment->status == STATUS_PENDING ||
				  (payment->status == STATUS_UNKNOWN && payment->next_attempt_at != NO_TIME);

	if (!wanted || payment->next_attempt_at > event->now || partner->paused)
		return UNCHANGED;

	payment->attempts++;
	payment->result = NULL_VALUE; /* it was an earlier send's */
	add_send(payment, event->batch_id, event->now, event->lease_until);
	return move_to(payment, STATUS_IN_FLIGHT, NULL);
}

/* A lease that has lapsed stays lapsed: an inquiry may have relied on that. */
Verdict
on_extend(Payment *payment, const Event *event)
{
	Send *send = find_send(payment, event->batch_id);

	if (!send || !send->in_doubt || send->lease_until <= event->now ||
		send->lease_until >= event->lease_until)
		return UNCHANGED;
	send->lease_until = event->lease_until;
	return CHANGED;
}

/* The lost send may have been claimed at any time, so the window counts from the request. */
Verdict
on_hold(Payment *payment, const Event *event, const Partner *partner)
{
	if (status_is_finished(payment->status))
		return UNCHANGED;

	add_send(payment, NULL, Min(payment->created_at, event->now), event->now + partner->lease);
	return move_to(payment, STATUS_UNKNOWN, "held_after_recovery");
}
