/*
 * family.c
 *	  What related payments do to a payment.  outbox/relatives.c finds them.
 */
#include "postgres.h"

#include "outbox/rules/rules.h"

Verdict
on_refund(Payment *payment)
{
	payment->refund_count++;
	return CHANGED;
}

/*
 * Another payment has paid its order, or this refund no longer fits its original.
 * If it is unsent, it goes to a person, or is cancelled when the outcome is
 * "declined".  Once it is sent, it can only be kept from going out again.
 */
Verdict
on_stop(Payment *payment, const Event *event)
{
	char *reason = event->result.reason;

	if (status_is_finished(payment->status))
		return UNCHANGED;
	if (is_surely_unpaid(payment) && event->result.outcome == OUTCOME_DECLINED)
	{
		payment->contradiction = NULL;
		return move_to(payment, STATUS_CANCELLED, reason);
	}

	contradict(payment, reason, NULL);
	if (is_surely_unpaid(payment))
		return move_to(payment, STATUS_NEEDS_FIX, reason);
	return move_to(payment, payment->status, payment->reason);
}

/* Takes one contradiction out of those that contradict() has joined. */
Verdict
on_agree(Payment *payment, const Event *event)
{
	const char *all = payment->contradiction;
	const char *start = all ? strstr(all, event->result.reason) : NULL;
	const char *end;

	if (start == NULL)
		return UNCHANGED;

	end = start + strlen(event->result.reason);
	if (start > all)
		start = Max(all, start - strlen(BETWEEN_CONTRADICTIONS));
	else if (*end != '\0')
		end += strnlen(end, strlen(BETWEEN_CONTRADICTIONS));
	payment->contradiction =
		start == all && *end == '\0' ? NULL : psprintf("%s%s", pnstrdup(all, start - all), end);
	return CHANGED;
}
