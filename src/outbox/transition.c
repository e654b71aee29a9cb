/*
 * transition.c
 *	  The life of a payment: (state, event, partner's policy) -> new state.
 *
 * Every change of status is decided here, with no I/O.  All of it rests on one
 * idea.  A send is in doubt from its claim until it is itself refused, or until
 * a success or a person settles the payment; and while any send is in doubt,
 * the payment goes out again only if the partner will drop the repeat.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "outbox/sends.h"
#include "outbox/transition.h"
#include "retry/backoff.h"

#define REFUSED_DUPLICATE "the partner both refused it and called it a duplicate"

static Verdict
move(Payment *payment, Status status, char *reason)
{
	payment->status = status;
	payment->reason = reason;
	payment->next_attempt_at = NO_TIME;
	return CHANGED;
}

static Verdict
contradict(Payment *payment, char *contradiction)
{
	if (payment->contradiction)
		return UNCHANGED;
	payment->contradiction = contradiction;
	return CHANGED;
}

static Verdict
either(Verdict one, Verdict other)
{
	return one == CHANGED ? CHANGED : other;
}

static void
add_send(Payment *payment, Send send)
{
	Send *added = palloc(sizeof(Send));

	*added = send;
	added->attempt = payment->attempts;
	added->answered_at = NO_TIME;
	added->in_doubt = true;
	payment->sends = lappend(payment->sends, added);
}

static void
write_outcome(Send *send, const Event *event)
{
	send->outcome = event->news.outcome;
	send->reason = event->news.reason;
	send->answered_at = event->now;
}

static void
end_all_doubt(Payment *payment)
{
	ListCell *cell;

	foreach (cell, payment->sends)
		((Send *) lfirst(cell))->in_doubt = false;
}

/* ItemResult that moves a payment may correct its details.  Other news only fills gaps. */
static Verdict
keep_details(Payment *payment, const ItemResult *news, bool overwrite)
{
	Verdict verdict = UNCHANGED;

	if (news->partner_reference && (overwrite || !payment->partner_reference))
	{
		payment->partner_reference = news->partner_reference;
		verdict = CHANGED;
	}
	if (news->result && (overwrite || payment->result.isnull))
	{
		payment->result = pointer_value(news->result);
		verdict = CHANGED;
	}
	return verdict;
}

/* The jitter comes from the key, which spreads a batch out and keeps this file pure. */
static TimestampTz
after_backoff(const Payment *payment, const Event *event, const Partner *partner)
{
	int sends = list_length(payment->sends);
	uint32 jitter;

	if (event->news.names_delay)
		return event->now + event->news.retry_after;

	jitter = (uint32) hash_bytes_extended((const unsigned char *) payment->key,
										  (int) strlen(payment->key), sends);
	return event->now + backoff_delay(sends - payment->attempts_before, partner->backoff,
									  partner->max_backoff, jitter);
}

/*
 * Time and senders
 */

/* A lease lapses, and a window closes, whether or not anybody is looking. */
static Verdict
pass_time(Payment *payment, const Partner *partner, TimestampTz now)
{
	Verdict verdict = UNCHANGED;

	if (payment->status == STATUS_IN_FLIGHT && latest_send(payment)->lease_until <= now)
	{
		verdict = move(payment, STATUS_UNKNOWN, "lease_lapsed");
		payment->next_attempt_at = latest_send(payment)->lease_until;
	}
	if (payment->status == STATUS_UNKNOWN && payment->next_attempt_at != NO_TIME &&
		!may_resend(payment, partner, Max(now, payment->next_attempt_at)))
		verdict = move(payment, STATUS_UNKNOWN, payment->reason);
	return verdict;
}

static Verdict
claim(Payment *payment, const Event *event, const Partner *partner)
{
	bool wanted = payment->status == STATUS_PENDING ||
				  (payment->status == STATUS_UNKNOWN && payment->next_attempt_at != NO_TIME);

	if (!wanted || payment->next_attempt_at > event->now || partner->paused)
		return UNCHANGED;

	payment->attempts++;
	payment->result = NULL_VALUE; /* it was an earlier send's */
	add_send(payment, (Send){.batch_id = event->batch_id,
							 .claimed_at = event->now,
							 .lease_until = event->lease_until});
	return move(payment, STATUS_IN_FLIGHT, NULL);
}

/* A lease that has lapsed stays lapsed: an inquiry may have relied on that. */
static Verdict
extend(Payment *payment, const Event *event)
{
	Send *send = find_send(payment, event->batch_id);

	if (!send || !send->in_doubt || send->lease_until <= event->now ||
		send->lease_until >= event->lease_until)
		return UNCHANGED;
	send->lease_until = event->lease_until;
	return CHANGED;
}

/* The lost send may have been claimed at any time, so the window counts from the request. */
static Verdict
hold(Payment *payment, const Event *event, const Partner *partner)
{
	if (status_is_finished(payment->status))
		return UNCHANGED;

	add_send(payment,
			 (Send){.claimed_at = payment->created_at, .lease_until = event->now + partner->lease});
	return move(payment, STATUS_UNKNOWN, "held_after_recovery");
}

/*
 * What the partner says
 */

/* We had given it up as not paid, and may have paid its order in another way. */
static void
note_if_given_up(Payment *payment)
{
	if (payment->status == STATUS_CANCELLED)
		contradict(payment, "the partner took it after it was cancelled");
	if (payment->status == STATUS_DECLINED)
		contradict(payment, "the partner took it after it was declined");
}

/* Accepted, duplicate or returned: however late it comes, it settles the payment. */
static Verdict
succeed(Payment *payment, const ItemResult *news, TimestampTz time)
{
	bool was_inferred = payment->inferred;

	if (payment->status == STATUS_RETURNED)
		return keep_details(payment, news, false);

	if (payment->status == STATUS_ACCEPTED && news->outcome != OUTCOME_RETURNED)
	{
		payment->inferred = was_inferred && news->outcome == OUTCOME_DUPLICATE;
		return either(keep_details(payment, news, false),
					  payment->inferred == was_inferred ? UNCHANGED : CHANGED);
	}

	keep_details(payment, news, payment->status != STATUS_ACCEPTED);
	end_all_doubt(payment);
	payment->inferred = news->outcome == OUTCOME_DUPLICATE;
	if (payment->status != STATUS_ACCEPTED)
		payment->accepted_at = time;
	if (news->outcome == OUTCOME_RETURNED)
	{
		payment->returned_at = time;
		return move(payment, STATUS_RETURNED, news->reason);
	}
	note_if_given_up(payment);
	return move(payment, STATUS_ACCEPTED, news->reason);
}

static Verdict
hear_success(Payment *payment, Send *send, const Event *event, const Partner *partner)
{
	Outcome outcome = event->news.outcome;

	if (send->outcome >= outcome)
		return payment->accepted_at == NO_TIME ? UNCHANGED
											   : succeed(payment, &event->news, NO_TIME);

	if (outcome == OUTCOME_DUPLICATE)
	{
		if (payment->accepted_at == NO_TIME && refused_since_claim(payment, send))
			contradict(payment, REFUSED_DUPLICATE);
	}
	else if (send->outcome < OUTCOME_ACCEPTED && another_send_paid(payment, send, partner))
		contradict(payment, "two of its sends were paid");

	write_outcome(send, event);
	succeed(payment, &event->news, event->now);
	return CHANGED;
}

/*
 * The partner holds the item.  That puts the send back in doubt even if it was
 * thought never tried, or a person had found no trace of it.
 */
static Verdict
hear_submitted(Payment *payment, Send *send, const Event *event)
{
	if (send->outcome >= OUTCOME_SUBMITTED && send->outcome != OUTCOME_SKIPPED)
		return send->in_doubt ? keep_details(payment, &event->news, false) : UNCHANGED;
	if (payment->accepted_at != NO_TIME)
		return keep_details(payment, &event->news, false);

	write_outcome(send, event);
	keep_details(payment, &event->news, true);
	send->in_doubt = true;
	note_if_given_up(payment);
	if (payment->status == STATUS_IN_FLIGHT && send != latest_send(payment))
		return CHANGED;
	return move(payment, STATUS_SUBMITTED, event->news.reason);
}

static Verdict
become_unknown(Payment *payment, const Event *event, const Partner *partner)
{
	TimestampTz next = after_backoff(payment, event, partner);

	move(payment, STATUS_UNKNOWN, event->news.reason);
	if (may_resend(payment, partner, next))
		payment->next_attempt_at = next;
	return CHANGED;
}

static Verdict
hear_unknown(Payment *payment, Send *send, const Event *event, const Partner *partner)
{
	if (send->outcome != OUTCOME_NONE)
		return UNCHANGED;

	write_outcome(send, event);
	if (send->in_doubt && send == latest_send(payment) && payment->status != STATUS_SUBMITTED)
		become_unknown(payment, event, partner);
	return CHANGED;
}

/* Every send has been refused, so it is surely not paid.  The harsher last word decides. */
static Verdict
become_refused(Payment *payment, const Send *send, const Event *event, const Partner *partner)
{
	const Send *latest = latest_send(payment);

	if (outcome_is_refusal(latest->outcome) && latest->outcome > send->outcome)
		send = latest;

	if (send->outcome == OUTCOME_DECLINED)
		return move(payment, STATUS_DECLINED, send->reason);
	if (send->outcome == OUTCOME_FIX || payment->contradiction ||
		!has_attempts_left(payment, partner))
		return move(payment, STATUS_NEEDS_FIX, send->reason);

	move(payment, STATUS_PENDING, send->reason);
	payment->next_attempt_at = after_backoff(payment, event, partner);
	return CHANGED;
}

/* "Duplicate" says only that an earlier send arrived, so a refusal makes it suspect. */
static Verdict
suspect_duplicate(Payment *payment)
{
	if (payment->inferred || last_send_that(is_open_duplicate, payment))
		return contradict(payment, REFUSED_DUPLICATE);
	return UNCHANGED;
}

static Verdict
hear_refusal(Payment *payment, Send *send, const Event *event, const Partner *partner)
{
	if (outcome_is_refusal(send->outcome))
		return UNCHANGED;
	if (outcome_is_success(send->outcome))
		return suspect_duplicate(payment);

	suspect_duplicate(payment);
	write_outcome(send, event);
	if (!send->in_doubt)
		return CHANGED;

	send->in_doubt = false;
	if (send->outcome == OUTCOME_SKIPPED && payment->attempts > payment->attempts_before)
		payment->attempts--;
	if (is_overtaken(payment, send))
		return CHANGED;

	keep_details(payment, &event->news, true);
	if (last_send_that(is_in_doubt, payment))
		return become_unknown(payment, event, partner);
	return become_refused(payment, send, event, partner);
}

/* "We have it already" is no result while the first copy still awaits its own. */
static bool
means_submitted(const Payment *payment, Outcome outcome)
{
	return outcome == OUTCOME_SUBMITTED ||
		   (outcome == OUTCOME_DUPLICATE && last_send_that(awaits_result, payment));
}

/* ItemResult of one send. */
static Verdict
hear(Payment *payment, Send *send, const Event *event, const Partner *partner)
{
	Outcome outcome = event->news.outcome;

	if (send == NULL || outcome == OUTCOME_NONE)
		return UNCHANGED;
	if (means_submitted(payment, outcome))
		return hear_submitted(payment, send, event);
	if (outcome_is_success(outcome))
		return hear_success(payment, send, event, partner);
	if (outcome_is_refusal(outcome))
		return hear_refusal(payment, send, event, partner);
	return hear_unknown(payment, send, event, partner);
}

/* ItemResult that names no send.  Unless there was only ever one, it may be of any of them. */
static Verdict
hear_webhook(Payment *payment, const Event *event, const Partner *partner)
{
	Outcome outcome = event->news.outcome;
	Send *latest = latest_send(payment);
	bool only_send = list_length(payment->sends) == 1 && latest->batch_id != NULL;

	if (outcome == OUTCOME_UNKNOWN)
		return UNCHANGED;
	if (means_submitted(payment, outcome))
	{
		bool may_be_stale = latest == NULL || last_send_that(is_settled, payment);

		return may_be_stale ? UNCHANGED : hear_submitted(payment, latest, event);
	}
	if (outcome_is_refusal(outcome) && !(only_send && latest->in_doubt))
		return suspect_duplicate(payment);
	if (only_send)
		return hear(payment, latest, event, partner);
	return succeed(payment, &event->news, event->now);
}

static Verdict
prove_by_ledger(Payment *payment, const Event *event)
{
	ItemResult news = {.outcome = OUTCOME_ACCEPTED, .reason = REASON_PROVED_BY_LEDGER};

	if (payment->status != STATUS_UNKNOWN && payment->status != STATUS_SUBMITTED)
		return UNCHANGED;
	return succeed(payment, &news, event->now);
}

/*
 * What people do
 */

static bool
is_surely_unpaid(const Payment *payment)
{
	return payment->status == STATUS_PENDING || payment->status == STATUS_NEEDS_FIX ||
		   payment->status == STATUS_DECLINED;
}

static Verdict
resolve_not_paid(Payment *payment, const Event *event, const Partner *partner)
{
	const ItemResult *news = &event->news;

	if (payment->status == STATUS_UNKNOWN || payment->status == STATUS_SUBMITTED)
	{
		if (!event->confirmed_not_paid)
			return REFUSED_UNCONFIRMED;
		if (event->checked_at < last_lease_end(payment))
			return REFUSED_TOO_EARLY;
	}
	else if (!is_surely_unpaid(payment))
		return REFUSED_WRONG_STATUS;

	end_all_doubt(payment);
	keep_details(payment, news, true);
	payment->contradiction = NULL;
	if (news->outcome == OUTCOME_DECLINED)
		return move(payment, STATUS_DECLINED, news->reason);
	if (news->outcome == OUTCOME_RETRY)
		payment->attempts_before = payment->attempts;
	if (news->outcome == OUTCOME_FIX || !has_attempts_left(payment, partner))
		return move(payment, STATUS_NEEDS_FIX, news->reason);
	return move(payment, STATUS_PENDING, news->reason);
}

/* The inquiry found the item still in the partner's hands, or found out nothing. */
static Verdict
resolve_open(Payment *payment, const Event *event)
{
	if (payment->status != STATUS_UNKNOWN && payment->status != STATUS_SUBMITTED)
		return REFUSED_WRONG_STATUS;
	if (event->news.outcome == OUTCOME_UNKNOWN)
		return UNCHANGED;

	hear_submitted(payment, last_send_that(is_in_doubt, payment), event);
	return move(payment, STATUS_SUBMITTED, event->news.reason);
}

static Verdict
resolve(Payment *payment, const Event *event, const Partner *partner)
{
	ItemResult news = event->news;

	if (outcome_is_refusal(news.outcome))
		return resolve_not_paid(payment, event, partner);
	if (!outcome_is_success(news.outcome))
		return resolve_open(payment, event);
	if (payment->status == STATUS_RETURNED && news.outcome != OUTCOME_RETURNED)
		return REFUSED_WRONG_STATUS;

	/* A person's word is no inference, and it answers what was in question. */
	news.outcome = Max(news.outcome, OUTCOME_ACCEPTED);
	payment->contradiction = NULL;
	succeed(payment, &news, event->now);
	keep_details(payment, &news, true);
	return CHANGED;
}

static Verdict
cancel(Payment *payment, const Event *event)
{
	if (payment->status == STATUS_CANCELLED && event->relative == NULL)
		return UNCHANGED;
	if ((!is_surely_unpaid(payment) && payment->status != STATUS_CANCELLED) ||
		(event->relative && payment->replaced_by))
		return REFUSED_WRONG_STATUS;

	payment->contradiction = NULL;
	if (event->relative)
		payment->replaced_by = event->relative;
	return move(payment, STATUS_CANCELLED, event->relative ? "replaced" : NULL);
}

/* An unfinished payment stays on the list until it is finished. */
static Verdict
sign_off(Payment *payment)
{
	if (!payment->contradiction || !status_is_finished(payment->status))
		return UNCHANGED;
	payment->contradiction = NULL;
	payment->inferred = false;
	return CHANGED;
}

/*
 * What other payments do to it
 */

static Verdict
add_refund(Payment *payment, const Event *event)
{
	payment->refunds = lappend(payment->refunds, event->relative);
	return CHANGED;
}

/*
 * What it was for has gone.  Unsent, it goes to a person or, if the outcome says
 * that nobody need act, is cancelled.  Once sent, it can only be kept from
 * going again.
 */
static Verdict
stop(Payment *payment, const ItemResult *news)
{
	if (status_is_finished(payment->status))
		return UNCHANGED;
	if (is_surely_unpaid(payment) && news->outcome == OUTCOME_DECLINED)
	{
		payment->contradiction = NULL;
		return move(payment, STATUS_CANCELLED, news->reason);
	}

	contradict(payment, news->reason);
	if (is_surely_unpaid(payment))
		return move(payment, STATUS_NEEDS_FIX, news->reason);
	return move(payment, payment->status, payment->reason);
}

static Verdict
react(Payment *payment, const Event *event, const Partner *partner)
{
	switch (event->kind)
	{
		case EVENT_TIME:
			return UNCHANGED;
		case EVENT_CLAIM:
			return claim(payment, event, partner);
		case EVENT_EXTEND:
			return extend(payment, event);
		case EVENT_ANSWER:
			return hear(payment, find_send(payment, event->batch_id), event, partner);
		case EVENT_WEBHOOK:
			return hear_webhook(payment, event, partner);
		case EVENT_RESOLVE:
			return resolve(payment, event, partner);
		case EVENT_CANCEL:
			return cancel(payment, event);
		case EVENT_ADOPT:
			return succeed(payment, &event->news, event->accepted_at);
		case EVENT_LEDGER:
			return prove_by_ledger(payment, event);
		case EVENT_REFUND:
			return add_refund(payment, event);
		case EVENT_STOP:
			return stop(payment, &event->news);
		case EVENT_HOLD:
			return hold(payment, event, partner);
		case EVENT_SIGN_OFF:
			return sign_off(payment);
	}
	pg_unreachable();
}

/* When claim_batch() should next look at it.  Never before now: store/queue.c relies on that. */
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

/* Gives a new request its first state. */
void
payment_start(Payment *payment, TimestampTz now)
{
	move(payment, STATUS_PENDING, NULL);
	payment->created_at = now;
	payment->result = payment->payload_digest = NULL_VALUE;
	payment->accepted_at = payment->returned_at = NO_TIME;
	payment->queued_at = place_in_queue(payment, now);
}

/*
 * Whatever the verdict, the payment is left as it reads at event->now.  Only
 * for EVENT_TIME does that alone count as a change.
 */
Verdict
transition(Payment *payment, const Event *event, const Partner *partner)
{
	Verdict lapse = pass_time(payment, partner, event->now);
	Verdict verdict = event->kind == EVENT_TIME ? lapse : react(payment, event, partner);

	payment->paid_amount =
		payment->accepted_at != NO_TIME ? DatumGetNumeric(payment->amount) : NULL;
	payment->returned_amount = payment->status == STATUS_RETURNED ? payment->paid_amount : NULL;

	/* A claim keeps its place, so that it changes no index. */
	if (verdict == CHANGED && event->kind != EVENT_CLAIM)
		payment->queued_at = place_in_queue(payment, event->now);

	Assert((last_send_that(is_in_doubt, payment) != NULL) ==
		   (!status_is_finished(payment->status) && !is_surely_unpaid(payment)));
	return verdict;
}
