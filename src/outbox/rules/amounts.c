/*
 * amounts.c
 *	  How much of a payment was paid, and how much of that came back.
 *
 * Events only record what was said, in ways that do not depend on their order.
 * settle_amounts() then derives both amounts, and whether the status is returned.
 */
#include "postgres.h"

#include "common/amount.h"
#include "outbox/rules/rules.h"

/* Amounts are stated as positive, and stored with the sign of the request's. */
static Numeric
signed_amount(const Payment *payment, Numeric size)
{
	return payment->refund_of ? amount_negated(size) : size;
}

static bool
is_larger(Numeric a, Numeric b)
{
	return amount_compare(amount_size(a), amount_size(b)) > 0;
}

static void
contradict_if_too_much(Payment *payment, Numeric amount)
{
	if (is_larger(amount, DatumGetNumeric(payment->amount)))
		contradict(payment, "more was paid than was requested", numeric_normalize(amount));
}

/* The total captured only grows, so the largest is the latest. */
Verdict
keep_stated_amount(Payment *payment, Numeric amount)
{
	if (amount == NULL || amount_sign(amount) <= 0 ||
		(payment->stated_amount && !is_larger(amount, payment->stated_amount)))
		return UNCHANGED;

	payment->stated_amount = signed_amount(payment, amount);
	contradict_if_too_much(payment, amount);
	return CHANGED;
}

void
keep_resolved_amount(Payment *payment, Numeric amount)
{
	if (amount == NULL)
		return;
	payment->resolved_amount = signed_amount(payment, amount);
	contradict_if_too_much(payment, amount);
}

/* The outcome "returned", which counts only until record_return() says more. */
Verdict
keep_unnamed_return(Payment *payment)
{
	if (payment->return_sum || payment->returned_in_full)
		return UNCHANGED;
	payment->returned_in_full = true;
	return CHANGED;
}

/* A return or its reversal also shows that the payment was paid, if we had not heard so. */
Verdict
on_return(Payment *payment, const Event *event)
{
	Numeric sum = signed_amount(payment, event->return_sum);
	bool is_repeat = same_amount(payment->return_sum, sum) &&
					 payment->returned_in_full == event->returned_in_full;

	if (is_repeat)
		return UNCHANGED;

	payment->return_sum = sum;
	payment->returned_in_full = event->returned_in_full;
	contradict_if_given_up(payment);
	mark_paid(payment, &(ItemResult){OUTCOME_ACCEPTED}, event->now);
	return CHANGED;
}

static Numeric
returned_amount(const Payment *payment)
{
	if (!is_paid(payment))
		return NULL;
	if (payment->returned_in_full)
		return payment->paid_amount;
	if (payment->return_sum == NULL || amount_sign(payment->return_sum) == 0)
		return NULL;
	return is_larger(payment->return_sum, payment->paid_amount) ? payment->paid_amount
																: payment->return_sum;
}

/* The last step of every change. */
void
settle_amounts(Payment *payment, const Event *event)
{
	bool is_covered;

	payment->paid_amount = is_paid(payment) ? captured_amount(payment) : NULL;
	payment->returned_amount = returned_amount(payment);
	is_covered = is_paid(payment) && same_amount(payment->returned_amount, payment->paid_amount);

	if (is_covered && payment->status == STATUS_ACCEPTED)
	{
		payment->returned_at = event->now;
		move_to(payment, STATUS_RETURNED, event->result.reason);
	}
	else if (!is_covered && payment->status == STATUS_RETURNED)
	{
		payment->returned_at = NO_TIME;
		move_to(payment, STATUS_ACCEPTED, NULL);
	}
}
