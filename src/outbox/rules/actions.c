/*
 * actions.c
 *	  What people's actions do to a payment.  Only these are ever refused.
 */
#include "postgres.h"

#include "outbox/rules/rules.h"

/* Is it accepted, on grounds that an inquiry may overturn? */
static bool
is_disputed(const Payment *payment)
{
	return payment->status == STATUS_ACCEPTED &&
		   (payment->contradiction || is_proved_by_ledger(payment));
}

/* CHANGED if the payment may be called not paid, and otherwise why not. */
static Verdict
may_be_called_unpaid(const Payment *payment, const Event *event)
{
	if (is_surely_unpaid(payment))
		return CHANGED;
	if (payment->status != STATUS_UNKNOWN && payment->status != STATUS_SUBMITTED &&
		payment->status != STATUS_ACCEPTED)
		return REFUSED_WRONG_STATUS;
	if (payment->status == STATUS_ACCEPTED && !is_disputed(payment))
		return REFUSED_UNDISPUTED;
	if (!event->confirmed_not_paid)
		return REFUSED_UNCONFIRMED;
	return event->checked_at < earliest_inquiry(payment, event->now) ? REFUSED_TOO_EARLY : CHANGED;
}

/* What made it accepted was wrong, and must not count when it is heard or seen again. */
static void
undo_acceptance(Payment *payment, const Event *event)
{
	ListCell *cell;

	foreach (cell, payment->sends)
		((Send *) lfirst(cell))->overruled = true;
	payment->accepted_at = NO_TIME;
	payment->inferred = false;
	payment->disproved_through = event->last_entry_id;
}

static Verdict
resolve_not_paid(Payment *payment, const Event *event, const Partner *partner)
{
	const ItemResult *result = &event->result;
	Verdict verdict = may_be_called_unpaid(payment, event);

	if (verdict != CHANGED)
		return verdict;

	if (is_paid(payment))
		undo_acceptance(payment, event);
	end_all_doubt(payment);
	keep_details(payment, result, true);
	payment->stated_amount = payment->resolved_amount = NULL;
	payment->contradiction = NULL;
	if (result->outcome == OUTCOME_DECLINED)
		return move_to(payment, STATUS_DECLINED, result->reason);
	if (result->outcome == OUTCOME_RETRY)
		payment->attempts_before = payment->attempts;
	if (result->outcome == OUTCOME_FIX || !has_attempts_left(payment, partner))
		return move_to(payment, STATUS_NEEDS_FIX, result->reason);
	return move_to(payment, STATUS_PENDING, result->reason);
}

/* The inquiry found the item still in the partner's hands, or found out nothing. */
static Verdict
resolve_open(Payment *payment, const Event *event)
{
	if (payment->status != STATUS_UNKNOWN && payment->status != STATUS_SUBMITTED &&
		!(is_disputed(payment) && event->result.outcome == OUTCOME_UNKNOWN))
		return REFUSED_WRONG_STATUS;
	if (event->result.outcome == OUTCOME_UNKNOWN)
		return UNCHANGED;

	on_submitted(payment, last_send_that(is_in_doubt, payment), event);
	return move_to(payment, STATUS_SUBMITTED, event->result.reason);
}

/* A person's word is no inference, and it answers what was in question. */
static Verdict
resolve_paid(Payment *payment, const Event *event)
{
	ItemResult result = event->result;

	/* With an amount, it may be that more was paid than has come back. */
	if (payment->status == STATUS_RETURNED && result.outcome != OUTCOME_RETURNED && !result.amount)
		return REFUSED_WRONG_STATUS;

	payment->contradiction = NULL;
	if (result.outcome != OUTCOME_RETURNED)
		contradict_if_given_up(payment);
	if (!event->amount_is_partners)
	{
		keep_resolved_amount(payment, result.amount);
		result.amount = NULL;
	}

	result.outcome = Max(result.outcome, OUTCOME_ACCEPTED);
	mark_paid(payment, &result, event->now);
	keep_details(payment, &result, true);
	return CHANGED;
}

Verdict
on_resolve(Payment *payment, const Event *event, const Partner *partner)
{
	if (outcome_is_refusal(event->result.outcome))
		return resolve_not_paid(payment, event, partner);
	if (outcome_is_success(event->result.outcome))
		return resolve_paid(payment, event);
	return resolve_open(payment, event);
}

Verdict
on_cancel(Payment *payment)
{
	if (payment->status == STATUS_CANCELLED)
		return UNCHANGED;
	if (!is_surely_unpaid(payment))
		return REFUSED_WRONG_STATUS;

	payment->contradiction = NULL;
	return move_to(payment, STATUS_CANCELLED, NULL);
}

/* A bounced payout may be paid again.  A customer who took a checkout back must not be charged. */
Verdict
on_replace(Payment *payment, const Event *event)
{
	bool has_bounced = payment->status == STATUS_RETURNED && payment->origin != ORIGIN_CHECKOUT;

	if (payment->replaced_by ||
		!(has_bounced || is_surely_unpaid(payment) || payment->status == STATUS_CANCELLED))
		return REFUSED_WRONG_STATUS;

	payment->replaced_by = event->replacement;
	if (has_bounced)
		return CHANGED;
	payment->contradiction = NULL;
	return move_to(payment, STATUS_CANCELLED, "replaced");
}

/* An unfinished payment stays on the list until it is finished. */
Verdict
on_sign_off(Payment *payment)
{
	if (!payment->contradiction || !status_is_finished(payment->status))
		return UNCHANGED;
	payment->contradiction = NULL;
	payment->inferred = false;
	return CHANGED;
}
