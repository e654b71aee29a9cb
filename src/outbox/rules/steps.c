/*
 * steps.c
 *	  The small changes that the rules are made of.
 */
#include "postgres.h"

#include "outbox/rules/rules.h"

Verdict
move_to(Payment *payment, Status status, char *reason)
{
	payment->status = status;
	payment->reason = reason;
	payment->next_attempt_at = NO_TIME;
	return CHANGED;
}

/* Adds a contradiction, unless it has one of this kind.  The detail may be NULL. */
Verdict
contradict(Payment *payment, const char *what, const char *detail)
{
	char *added;

	if (payment->contradiction && strstr(payment->contradiction, what))
		return UNCHANGED;

	added = detail ? psprintf("%s: %s", what, detail) : pstrdup(what);
	payment->contradiction = payment->contradiction ? psprintf("%s" BETWEEN_CONTRADICTIONS "%s",
															   payment->contradiction, added)
													: added;
	return CHANGED;
}

/* A result that moves a payment may correct its details.  Any other only fills gaps. */
Verdict
keep_details(Payment *payment, const ItemResult *result, bool overwrite)
{
	Verdict verdict = UNCHANGED;

	if (result->partner_reference && (overwrite || !payment->partner_reference))
	{
		payment->partner_reference = result->partner_reference;
		verdict = CHANGED;
	}
	if (result->result && (overwrite || payment->result.isnull))
	{
		payment->result = pointer_value(result->result);
		verdict = CHANGED;
	}
	return verdict;
}

void
end_all_doubt(Payment *payment)
{
	ListCell *cell;

	foreach (cell, payment->sends)
		((Send *) lfirst(cell))->in_doubt = false;
}

/* We had given it up as not paid, and may have paid its order in another way. */
void
contradict_if_given_up(Payment *payment)
{
	if (payment->status == STATUS_CANCELLED)
		contradict(payment, "the partner took it after it was cancelled", NULL);
	if (payment->status == STATUS_DECLINED)
		contradict(payment, "the partner took it after it was declined", NULL);
}

/*
 * Accepted, duplicate or returned: however late it comes, it settles the payment.
 * settle_amounts() decides afterwards whether the payment reads as returned.
 */
Verdict
mark_paid(Payment *payment, const ItemResult *result, TimestampTz time)
{
	bool is_duplicate = result->outcome == OUTCOME_DUPLICATE;
	Verdict verdict = keep_stated_amount(payment, result->amount);

	if (result->outcome == OUTCOME_RETURNED)
		verdict = either(keep_unnamed_return(payment), verdict);

	if (is_paid(payment))
	{
		if (payment->inferred && !is_duplicate)
		{
			payment->inferred = false;
			verdict = CHANGED;
		}
		return either(keep_details(payment, result, false), verdict);
	}

	keep_details(payment, result, true);
	end_all_doubt(payment);
	payment->inferred = is_duplicate;
	payment->accepted_at = time;
	return move_to(payment, STATUS_ACCEPTED, result->reason);
}
