/*
 * relatives.c
 *	  Rules that span payments: replacements, orders and refunds.
 *
 * A payment's rivals are those that would pay for the same thing: its line of
 * replacements and, under one_per_order, the rest of its order.  At most one of
 * them may be live.  Likewise, live refunds may not exceed their original.
 *
 * No total or flag is stored for either rule.  Whoever makes a payment live
 * holds the lock on its order, predecessor or original, and then reads the
 * others as last committed, which is right at every isolation level.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgrprotos.h"

#include "errors.h"
#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "store/records.h"

static Payment *
lock_by_key(Store *store, const char *key)
{
	store_refresh(store);
	return store_get_locked(store, key);
}

/* The keys of its order, now locked; none unless the partner has one_per_order. */
static List *
order_keys(Store *store, const Payment *payment)
{
	if (payment->refund_of || !store_partner(store, payment->partner)->one_per_order)
		return NIL;
	return order_lock(payment->partner, payment->order_id, payment->key);
}

void
check_order_is_free(Store *store, const Payment *payment)
{
	List *keys = order_keys(store, payment);
	ListCell *cell;

	foreach (cell, keys)
	{
		const Payment *rival;

		CHECK_FOR_INTERRUPTS();
		if (strcmp(lfirst(cell), payment->key) == 0)
			continue;
		rival = store_latest(store, lfirst(cell));
		if (status_is_live(rival->status))
			ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
					errmsg("payment %s would be a second one for order %s", quoted(payment->key),
						   quoted(TextDatumGetCString(payment->order_id))),
					errdetail("Partner %s has one_per_order, and payment %s is %s.",
							  quoted(payment->partner), quoted(rival->key),
							  status_name(rival->status)),
					errhint("Retry a request with the key that it first had."),
					err_generic_string(PG_DIAG_SCHEMA_NAME, "batchrecon"),
					err_generic_string(PG_DIAG_TABLE_NAME, "orders"),
					err_generic_string(PG_DIAG_CONSTRAINT_NAME, "one_per_order"));
	}
}

/* The others in its line of replacements, locked. */
static List *
lock_line(Store *store, const Payment *payment)
{
	List *line = NIL;

	for (const char *key = payment->replaces; key; key = ((Payment *) llast(line))->replaces)
		line = lappend(line, lock_by_key(store, key));
	for (const char *key = payment->replaced_by; key; key = ((Payment *) llast(line))->replaced_by)
		line = lappend(line, lock_by_key(store, key));
	return line;
}

/* The original's amount less its live refunds.  The caller has locked it. */
Numeric
left_to_refund(Store *store, const Payment *original)
{
	Datum left = original->amount;
	ListCell *cell;

	foreach (cell, original->refunds)
	{
		const Payment *refund = store_latest(store, lfirst(cell));

		CHECK_FOR_INTERRUPTS();
		if (status_is_live(refund->status))
			left = DirectFunctionCall2(numeric_add, left, refund->amount);
	}
	return DatumGetNumeric(left);
}

void
check_refundable(const Payment *original)
{
	if (original->refund_of || original->status != STATUS_ACCEPTED)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("payment %s is %s, and cannot be refunded", quoted(original->key),
					   original->refund_of ? "a refund" : status_name(original->status)));
}

static void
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

/* Raises unless a payment that was just made live, and stored, has no live rival. */
void
check_may_be_paid(Store *store, const Payment *payment)
{
	List *line = lock_line(store, payment);
	ListCell *cell;

	foreach (cell, line)
	{
		const Payment *rival = lfirst(cell);

		if (status_is_live(rival->status))
			ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
					errmsg("payment %s cannot be sent while payment %s is %s", quoted(payment->key),
						   quoted(rival->key), status_name(rival->status)),
					errdetail("One replaces the other."));
	}

	check_order_is_free(store, payment);
	if (payment->refund_of)
		check_refund_fits(store, payment);
}

static void
stop(Store *store, const char *key, Outcome outcome, char *reason)
{
	Payment *payment = lock_by_key(store, key);

	apply(store, &payment, (Event){EVENT_STOP, clock_now(), {outcome, reason}});
	store_refresh(store);
}

static void
stop_others(Store *store, const List *keys, const Payment *cause, Outcome outcome, char *reason)
{
	ListCell *cell;

	foreach (cell, keys)
		if (strcmp(lfirst(cell), cause->key) != 0)
			stop(store, lfirst(cell), outcome, reason);
}

/* A payment that was not counted on has turned out to be paid, or in the partner's hands. */
void
stop_rivals(Store *store, const Payment *paid)
{
	char *reason = psprintf("the partner took %s in its place", quoted(paid->key));
	List *line = lock_line(store, paid);
	ListCell *cell;

	foreach (cell, line)
		stop(store, ((Payment *) lfirst(cell))->key, OUTCOME_FIX, reason);
	stop_others(store, order_keys(store, paid), paid, OUTCOME_FIX, reason);

	if (paid->refund_of)
	{
		const Payment *original = lock_by_key(store, paid->refund_of);

		if (amount_sign(left_to_refund(store, original)) < 0)
			stop_others(store, original->refunds, paid, OUTCOME_FIX, reason);
	}
}

/* Passes on a change of status that was just stored. */
void
tell_relatives(Store *store, Status before, const Payment *payment)
{
	if (payment->status == STATUS_RETURNED)
		stop_others(store, payment->refunds, payment, OUTCOME_DECLINED,
					"its original was returned");
	else if (!status_is_live(before) &&
			 (payment->status == STATUS_ACCEPTED || payment->status == STATUS_SUBMITTED))
		stop_rivals(store, payment);
}
