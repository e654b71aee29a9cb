/*
 * rivals.c
 *	  Of the payments that would pay for the same thing, at most one may be live.
 *
 * A payment's rivals are its line of replacements and, under one_per_order, the
 * rest of its order.  An order lists only payments that may be live: each lists
 * itself when it becomes so, and is dropped by the next that finds it is not.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "errors.h"
#include "outbox/relatives.h"
#include "store/records.h"

/* The other live payments of its order, which is now locked; none without one_per_order. */
static List *
live_in_order(Store *store, const Payment *payment)
{
	List *keys;
	List *live = NIL;
	ListCell *cell;

	if (payment->refund_of || !store_partner(store, payment->partner)->one_per_order)
		return NIL;

	keys = order_lock(payment->partner, payment->order_id, payment->key);
	foreach (cell, keys)
	{
		Payment *rival;

		CHECK_FOR_INTERRUPTS();
		if (strcmp(lfirst(cell), payment->key) == 0)
			continue;
		rival = store_latest(store, lfirst(cell));
		if (status_is_live(rival->status))
			live = lappend(live, rival);
	}
	if (live == NIL && list_length(keys) > 1)
		order_keep_only(payment->partner, payment->order_id, payment->key);
	return live;
}

/* The other live payments in its line of replacements, all of which is now locked. */
static List *
live_in_line(Store *store, const Payment *payment)
{
	List *line = NIL;
	ListCell *cell;

	for (const char *key = payment->replaces; key; key = ((Payment *) llast(line))->replaces)
		line = lappend(line, lock_by_key(store, key));
	for (const char *key = payment->replaced_by; key; key = ((Payment *) llast(line))->replaced_by)
		line = lappend(line, lock_by_key(store, key));

	foreach (cell, line)
		if (!status_is_live(((Payment *) lfirst(cell))->status))
			line = foreach_delete_current(line, cell);
	return line;
}

void
check_order_is_free(Store *store, const Payment *payment)
{
	List *live = live_in_order(store, payment);
	const Payment *rival = live ? linitial(live) : NULL;

	if (rival)
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("payment %s would be a second one for order %s", quoted(payment->key),
					   quoted(TextDatumGetCString(payment->order_id))),
				errdetail("Partner %s has one_per_order, and payment %s is %s.",
						  quoted(payment->partner), quoted(rival->key), status_name(rival->status)),
				errhint("Retry a request with the key that it first had."),
				err_generic_string(PG_DIAG_SCHEMA_NAME, "batchrecon"),
				err_generic_string(PG_DIAG_TABLE_NAME, "orders"),
				err_generic_string(PG_DIAG_CONSTRAINT_NAME, "one_per_order"));
}

void
check_line_is_free(Store *store, const Payment *payment)
{
	List *live = live_in_line(store, payment);
	const Payment *rival = live ? linitial(live) : NULL;

	if (rival)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("payment %s cannot be sent while payment %s is %s", quoted(payment->key),
					   quoted(rival->key), status_name(rival->status)),
				errdetail("One replaces the other."),
				errhint("Only one of them may be paid. Cancel the one that is not needed."));
}

/* For a payment that turns out to be paid.  Returns one of its live rivals, or NULL. */
const Payment *
stop_rivals(Store *store, const Payment *paid)
{
	Event stop = {EVENT_STOP, .result = {OUTCOME_FIX}};
	List *rivals = live_in_line(store, paid);
	ListCell *cell;

	rivals = list_concat(rivals, live_in_order(store, paid));
	sort_payments_by_key(rivals);
	stop.result.reason = psprintf("the partner took %s in its place", quoted(paid->key));
	foreach (cell, rivals)
		tell_relative(store, ((Payment *) lfirst(cell))->key, stop);
	return rivals ? linitial(rivals) : NULL;
}
