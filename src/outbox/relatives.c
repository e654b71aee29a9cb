/*
 * relatives.c
 *	  Rules that span payments, and the locks that order them.
 *
 * A payment's family is its line of replacements, their refunds and, under
 * one_per_order, the rest of its order.  rivals.c and refund_limit.c have the
 * rules.  No total or flag is stored for either.  Whoever makes a payment live
 * holds the lock on its order, predecessor or original, and then reads the others
 * as last committed, which is right at every isolation level.
 *
 * A call that may lock several members takes the family's lock before any of them.
 * So a late result and a person's action on another member do not deadlock.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "store/records.h"

/* A payment that is known to exist.  Above READ COMMITTED, our snapshot may be too old for it. */
Payment *
lock_by_key(Store *store, const char *key)
{
	Payment *payment;

	store_refresh(store);
	payment = store_find(store, key);
	if (payment == NULL)
		raise_concurrent_update(store_latest(store, key)->key);
	return store_lock(store, payment, LockWaitBlock);
}

/* The family's lock is its order's, if that is guarded, and then its first payment's. */
void
lock_family(Store *store, const Payment *payment)
{
	const Payment *first = payment;

	while (first->refund_of || first->replaces)
	{
		CHECK_FOR_INTERRUPTS();
		first = store_latest(store, first->refund_of ? first->refund_of : first->replaces);
	}
	if (store_partner(store, first->partner)->one_per_order)
		order_lock(first->partner, first->order_id, NULL);
	if (first != payment)
		lock_by_key(store, first->key);
}

/* The payment's newest version, locked, for a call that may go on to its relatives. */
Payment *
lock_with_family(Store *store, const Payment *payment)
{
	lock_family(store, payment);
	return store_lock(store, payment, LockWaitBlock);
}

/* Applies the event as of now, and lets the store see what it did. */
void
tell_relative(Store *store, const char *key, Event event)
{
	Payment *payment = lock_by_key(store, key);

	event.now = clock_now();
	apply(store, &payment, event);
	store_refresh(store);
}

/* Raises unless a payment that was just made live, and stored, fits in its family. */
void
check_may_be_paid(Store *store, const Payment *payment)
{
	check_line_is_free(store, payment);
	check_order_is_free(store, payment);
	if (payment->refund_of)
		check_refund_fits(store, payment);
}

/* A payment that was not counted on has turned out to be paid, or in the partner's hands. */
static bool
has_revived(const Payment *before, const Payment *after)
{
	return !status_is_live(before->status) &&
		   (after->status == STATUS_ACCEPTED || after->status == STATUS_SUBMITTED);
}

bool
concerns_relatives(const Payment *before, const Payment *after)
{
	return has_revived(before, after) || moves_refund_limit(before, after);
}

/* Passes on a change that was just stored. */
void
tell_relatives(Store *store, const Payment *before, const Payment *after)
{
	const Payment *rival = has_revived(before, after) ? stop_rivals(store, after) : NULL;

	/* One that was declined or cancelled has just got a contradiction that says as much. */
	if (rival && (before->status == STATUS_RETURNED || !after->contradiction))
		tell_relative(store, after->key,
					  (Event){EVENT_CONTRADICT,
							  .result.reason = psprintf("it counts as paid again, beside %s",
														quoted(rival->key))});
	if (moves_refund_limit(before, after))
		enforce_refund_limit(store, after->refund_of ? after->refund_of : after->key, after);
}
