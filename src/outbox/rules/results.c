/*
 * results.c
 *	  What a partner's results do to a payment, by answer, by webhook or in its ledger.
 *
 * Results come late, twice and out of order, so a stronger outcome for a send is
 * never replaced by a weaker one.  When a success and a refusal meet, the payment
 * counts as paid, which cannot make it go out again, and a person is told.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "outbox/rules/rules.h"
#include "retry/backoff.h"

#define REFUSED_DUPLICATE "the partner both refused it and called it a duplicate"
#define REFUSED_AFTER_SUCCESS "the partner refused it after it was accepted"
#define SUCCESS_AFTER_REFUSAL "the partner took it after it was refused"

static void
write_outcome(Send *send, const Event *event)
{
	send->outcome = event->result.outcome;
	send->reason = event->result.reason;
	send->for_whole_batch = event->result.for_whole_batch;
	send->answered_at = event->now;
}

/* An outcome that came for the whole batch is now confirmed for this item alone. */
static Verdict
confirm_outcome(Send *send, const Event *event)
{
	if (!send->for_whole_batch || event->result.for_whole_batch)
		return UNCHANGED;
	send->for_whole_batch = false;
	return CHANGED;
}

static const char *
reason_or_outcome(const char *reason, Outcome outcome)
{
	return reason ? reason : outcome_name(outcome);
}

/* The jitter comes from the key, which spreads a batch out and keeps the rules pure. */
static TimestampTz
after_backoff(const Payment *payment, const Event *event, const Partner *partner)
{
	int sends = send_count(payment);
	uint32 jitter;

	if (event->result.names_delay)
		return event->now + event->result.retry_after;

	jitter = (uint32) hash_bytes_extended((const unsigned char *) payment->key,
										  (int) strlen(payment->key), sends);
	return event->now + backoff_delay(sends - payment->attempts_before, partner->backoff,
									  partner->max_backoff, jitter);
}

/* A checkout's customer may fail authentication and then pass, all in one send. */
static bool
may_need_authentication(const Payment *payment)
{
	return payment->origin == ORIGIN_CHECKOUT && !payment->refund_of;
}

/*
 * Notes it if an unpaid payment is about to become paid against what we had been
 * told.  "refused" is the refused send that the success is for, or NULL.
 */
static void
contradict_if_unexpected(Payment *payment, const Send *refused, Outcome outcome)
{
	bool passed_at_last = refused && refused == latest_send(payment) &&
						  may_need_authentication(payment) && payment->status != STATUS_CANCELLED;

	if (outcome == OUTCOME_RETURNED || passed_at_last)
		return;
	if (payment->status == STATUS_CANCELLED || payment->status == STATUS_DECLINED)
		contradict_if_given_up(payment);
	else if (refused && outcome == OUTCOME_ACCEPTED)
		contradict(payment, SUCCESS_AFTER_REFUSAL,
				   reason_or_outcome(refused->reason, refused->outcome));
}

static Verdict
on_success(Payment *payment, Send *send, const Event *event, const Partner *partner)
{
	Outcome outcome = event->result.outcome;
	bool was_refused = outcome_is_refusal(send->outcome);

	/* A repeat does not undo a person's finding that it was not paid. */
	if (send->outcome >= outcome)
		return is_paid(payment) && !send->overruled
				   ? either(confirm_outcome(send, event),
							mark_paid(payment, &event->result, NO_TIME))
				   : UNCHANGED;

	if (outcome == OUTCOME_DUPLICATE)
	{
		if (!is_paid(payment) && refused_since_claim(payment, send))
			contradict(payment, REFUSED_DUPLICATE, NULL);
	}
	else if (send->outcome < OUTCOME_ACCEPTED && another_send_paid(payment, send, partner))
		contradict(payment, "two of its sends were paid", NULL);
	contradict_if_unexpected(payment, was_refused ? send : NULL, outcome);

	send->also_refused |= was_refused;
	write_outcome(send, event);
	mark_paid(payment, &event->result, event->now);
	return CHANGED;
}

/*
 * The partner holds the item.  That puts the send back in doubt even if it was
 * thought never tried, or a person had found no trace of it.
 */
Verdict
on_submitted(Payment *payment, Send *send, const Event *event)
{
	const ItemResult *result = &event->result;
	bool is_stale = send->outcome >= OUTCOME_SUBMITTED && send->outcome != OUTCOME_SKIPPED;
	Verdict verdict;

	if (is_stale && !send->in_doubt && !is_paid(payment))
		return UNCHANGED;

	verdict = keep_stated_amount(payment, result->amount);
	if (is_stale || is_paid(payment))
		return either(keep_details(payment, result, false), verdict);

	write_outcome(send, event);
	keep_details(payment, result, true);
	send->in_doubt = true;
	contradict_if_given_up(payment);
	if (payment->status == STATUS_IN_FLIGHT && send != latest_send(payment))
		return CHANGED;
	return move_to(payment, STATUS_SUBMITTED, result->reason);
}

static Verdict
become_unknown(Payment *payment, const Event *event, const Partner *partner)
{
	TimestampTz next = after_backoff(payment, event, partner);

	move_to(payment, STATUS_UNKNOWN, event->result.reason);
	if (may_resend(payment, partner, next))
		payment->next_attempt_at = next;
	return CHANGED;
}

static Verdict
on_unknown(Payment *payment, Send *send, const Event *event, const Partner *partner)
{
	if (send->outcome != OUTCOME_NONE)
		return UNCHANGED;

	write_outcome(send, event);
	if (send->in_doubt && send == latest_send(payment) && payment->status != STATUS_SUBMITTED)
		become_unknown(payment, event, partner);
	return CHANGED;
}

/*
 * Every send has been refused, so it is surely not paid.  The harsher of this
 * send's outcome and the latest send's decides what becomes of it.
 */
static Verdict
become_refused(Payment *payment, const Send *send, const Event *event, const Partner *partner)
{
	const Send *latest = latest_send(payment);

	if (outcome_is_refusal(latest->outcome) && latest->outcome > send->outcome)
		send = latest;

	payment->stated_amount = NULL;
	if (send->outcome == OUTCOME_DECLINED)
		return move_to(payment, STATUS_DECLINED, send->reason);
	if (send->outcome == OUTCOME_FIX || payment->contradiction ||
		!has_attempts_left(payment, partner))
		return move_to(payment, STATUS_NEEDS_FIX, send->reason);

	move_to(payment, STATUS_PENDING, send->reason);
	payment->next_attempt_at = after_backoff(payment, event, partner);
	return CHANGED;
}

/* "Duplicate" says only that an earlier send arrived, so a refusal makes it suspect. */
static Verdict
suspect_duplicate(Payment *payment)
{
	if (payment->inferred || last_send_that(is_open_duplicate, payment))
		return contradict(payment, REFUSED_DUPLICATE, NULL);
	return UNCHANGED;
}

/* Once for each send, so that a repeat does not reopen what a person has signed off. */
static Verdict
contradict_acceptance(Payment *payment, Send *send, const ItemResult *refusal)
{
	if (payment->status != STATUS_ACCEPTED || send->also_refused || send->overruled)
		return UNCHANGED;

	send->also_refused = true;
	contradict(payment, payment->inferred ? REFUSED_DUPLICATE : REFUSED_AFTER_SUCCESS,
			   reason_or_outcome(refusal->reason, refusal->outcome));
	return CHANGED;
}

static Verdict
on_refusal(Payment *payment, Send *send, const Event *event, const Partner *partner)
{
	if (outcome_is_refusal(send->outcome))
		return confirm_outcome(send, event);
	if (outcome_is_success(send->outcome))
		return is_paid(payment) ? contradict_acceptance(payment, send, &event->result)
								: suspect_duplicate(payment);

	suspect_duplicate(payment);
	write_outcome(send, event);

	/* A person, a webhook or the ledger called it paid, and no send is left that can have paid. */
	if (every_send_was_refused(payment))
		contradict_acceptance(payment, send, &event->result);
	if (!send->in_doubt)
		return CHANGED;

	send->in_doubt = false;
	if (send->outcome == OUTCOME_SKIPPED && payment->attempts > payment->attempts_before)
		payment->attempts--;
	if (is_overtaken(payment, send))
		return CHANGED;

	keep_details(payment, &event->result, true);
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

static Verdict
on_result(Payment *payment, Send *send, const Event *event, const Partner *partner)
{
	Outcome outcome = event->result.outcome;

	if (means_submitted(payment, outcome))
		return on_submitted(payment, send, event);
	if (outcome_is_success(outcome))
		return on_success(payment, send, event, partner);
	if (outcome_is_refusal(outcome))
		return on_refusal(payment, send, event, partner);
	return on_unknown(payment, send, event, partner);
}

/* A result for one send. */
Verdict
on_answer(Payment *payment, const Event *event, const Partner *partner)
{
	Send *send = find_send(payment, event->batch_id);

	if (send == NULL || !result_speaks_for(&event->result, send))
		return UNCHANGED;
	return on_result(payment, send, event, partner);
}

/* A result that names no send.  Unless there was only ever one, it may be for any of them. */
Verdict
on_webhook(Payment *payment, const Event *event, const Partner *partner)
{
	Outcome outcome = event->result.outcome;
	Send *only = only_send(payment);
	Send *latest = latest_send(payment);

	if (outcome == OUTCOME_UNKNOWN)
		return UNCHANGED;
	if (means_submitted(payment, outcome))
	{
		if (is_paid(payment))
			return keep_stated_amount(payment, event->result.amount);
		return latest && !has_settled_send(payment) ? on_submitted(payment, latest, event)
													: UNCHANGED;
	}
	if (outcome_is_refusal(outcome) && !(only && only->in_doubt))
	{
		/* For a checkout it may tell of a failed authentication, which came before the success. */
		if (only && payment->status == STATUS_ACCEPTED && !may_need_authentication(payment))
			return contradict_acceptance(payment, only, &event->result);
		return suspect_duplicate(payment);
	}
	if (only)
		return on_result(payment, only, event, partner);

	if (!is_paid(payment))
		contradict_if_unexpected(payment, every_send_was_refused(payment) ? latest : NULL, outcome);
	return mark_paid(payment, &event->result, event->now);
}

Verdict
on_ledger(Payment *payment, const Event *event)
{
	ItemResult proof = {.outcome = OUTCOME_ACCEPTED, .reason = REASON_PROVED_BY_LEDGER};

	if (payment->status != STATUS_UNKNOWN && payment->status != STATUS_SUBMITTED)
		return UNCHANGED;
	return mark_paid(payment, &proof, event->now);
}

/* The partner's own records show it paid. */
Verdict
on_adopt(Payment *payment, const Event *event)
{
	contradict_if_given_up(payment);
	return mark_paid(payment, &event->result, event->accepted_at);
}
