/*
 * refund_limit.c
 *	  Live refunds may not exceed what was paid of their original and not returned.
 *
 * A request or a retry that would break the limit is refused.  A return or a late
 * result is a fact, so it is accepted, and stops the refunds that can be stopped.
 */
#include "postgres.h"

#include "errors.h"
#include "outbox/relatives.h"

#define REFUNDS_EXCEED_LIMIT "its refunds exceed what was paid and not returned"

/* What the payment has moved and not got back, or may yet move.  Negative for a refund. */
static Numeric
net_amount(const Payment *payment)
{
	if (payment->returned_amount)
		return amount_difference(payment->paid_amount, payment->returned_amount);
	if (payment->paid_amount)
		return payment->paid_amount;
	return status_is_live(payment->status) ? DatumGetNumeric(payment->amount) : int64_to_numeric(0);
}

/* Is it paid, or may it be, without anybody sending it again? */
static bool
is_sent(const Payment *refund)
{
	return status_is_live(refund->status) && refund->status != STATUS_PENDING &&
		   refund->status != STATUS_NEEDS_FIX;
}

/* Might the refunds of this payment, or of its original, now exceed their limit, or cease to? */
bool
moves_refund_limit(const Payment *before, const Payment *after)
{
	if (after->refund_of == NULL)
		return after->refund_count > 0 && !same_amount(net_amount(before), net_amount(after));

	/* A refund over the limit has a contradiction, unless a person has left it needs_fix. */
	if ((before->contradiction || before->status == STATUS_NEEDS_FIX) &&
		is_sent(before) != is_sent(after))
		return true;
	return (before->paid_amount || after->paid_amount || is_sent(after)) &&
		   !same_amount(net_amount(before), net_amount(after));
}

static Numeric
sum_of_refunds(const List *refunds, bool with_unsent)
{
	Numeric sum = int64_to_numeric(0);
	ListCell *cell;

	foreach (cell, refunds)
		if (with_unsent || is_sent(lfirst(cell)))
			sum = amount_difference(sum, net_amount(lfirst(cell)));
	return sum;
}

/* What was or may yet be refunded, as a positive amount.  The caller has locked the original. */
Numeric
live_refunds(Store *store, const Payment *original)
{
	return sum_of_refunds(original->refund_count > 0 ? store_refunds(store, original) : NIL, true);
}

Numeric
left_to_refund(Store *store, const Payment *original)
{
	return amount_difference(net_amount(original), live_refunds(store, original));
}

void
check_refundable(const Payment *original)
{
	if (original->refund_of || original->status != STATUS_ACCEPTED)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("payment %s is %s, and cannot be refunded", quoted(original->key),
					   original->refund_of ? "a refund" : status_name(original->status)),
				errhint("Only an accepted payment can be refunded. One that is surely not paid "
						"can be cancelled."));
}

/* For a refund that was just made live, and stored. */
void
check_refund_fits(Store *store, const Payment *refund)
{
	const Payment *original = lock_by_key(store, refund->refund_of);
	Numeric left;

	check_refundable(original);
	left = left_to_refund(store, original);
	if (amount_sign(left) < 0)
		ereport(ERROR, errcode(ERRCODE_REFUND_TOO_LARGE),
				errmsg("refund %s exceeds what is left of payment %s", quoted(refund->key),
					   quoted(original->key)),
				errdetail("The refunds that were or may yet be paid would be over by %s.",
						  numeric_normalize(amount_negated(left))));
}

/* Nobody need act on the unsent refunds of a payment that came back whole. */
static ItemResult
why_refunds_stop(const Payment *original, const Payment *cause)
{
	if (original->status == STATUS_RETURNED)
		return (ItemResult){OUTCOME_DECLINED, "its original was returned"};
	if (cause->refund_of)
		return (ItemResult){OUTCOME_FIX,
							psprintf("the partner took %s in its place", quoted(cause->key))};
	return (ItemResult){OUTCOME_FIX, "too little of its original is left to refund"};
}

/* After a change to "cause", which is the original or one of its refunds. */
void
enforce_refund_limit(Store *store, const char *original_key, const Payment *cause)
{
	const Payment *original = lock_by_key(store, original_key);
	List *refunds = store_refunds(store, original);
	Numeric limit = net_amount(original);
	bool must_stop = amount_compare(sum_of_refunds(refunds, true), limit) > 0;
	Event stop = {EVENT_STOP, .result = why_refunds_stop(original, cause)};
	bool excess_remains;
	ListCell *cell;

	foreach (cell, refunds)
	{
		const Payment *refund = lfirst(cell);

		if (must_stop && !status_is_finished(refund->status) &&
			strcmp(refund->key, cause->key) != 0)
			tell_relative(store, refund->key, stop);
	}

	/* Read again, since a claim may have taken a refund before we could stop it. */
	excess_remains =
		must_stop &&
		amount_compare(sum_of_refunds(store_refunds(store, original), false), limit) > 0;
	if (excess_remains || original->contradiction)
		tell_relative(store, original_key,
					  (Event){excess_remains ? EVENT_CONTRADICT : EVENT_AGREE,
							  .result.reason = REFUNDS_EXCEED_LIMIT});
}
