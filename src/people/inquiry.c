/*
 * inquiry.c
 *	  As much of resolve_payment() as an application needs after a timeout.
 *
 * It may settle a checkout that is in doubt.  It may not touch the queue, or
 * revive what a partner or a person has refused.
 */
#include "postgres.h"

#include "common/owner.h"
#include "common/private.h"
#include "outbox/apply.h"
#include "request/request.h"

/* Leaves it locked, so that its status holds until the inquiry is recorded. */
static Status
lock_checkout(const char *key)
{
	Store *store = store_open("record_inquiry()");
	Payment *payment = store_get(store, key);

	if (payment->origin != ORIGIN_CHECKOUT)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("payment %s is not a checkout", quoted(key)),
				errhint("Use resolve_payment(), which takes the access level \"operator\"."));

	payment = store_lock(store, payment, LockWaitBlock);
	read_as_of_now(store, payment);
	store_close(store);
	return payment->status;
}

static Datum
record_inquiry(FunctionCallInfo fcinfo)
{
	static OwnerQuery resolve = {
		"SELECT status FROM batchrecon.resolve_payment($1, $2, 'asked by the application',"
		" confirmed_not_paid => true, checked_at => $3, partner_reference => $4, result => $5)",
		{TEXTOID, TEXTOID, TIMESTAMPTZOID, TEXTOID, JSONBOID}};
	static OwnerQuery tell = {"SELECT status FROM batchrecon.record_webhook($1, $2,"
							  " partner_reference => $3, result => $4)",
							  {TEXTOID, TEXTOID, TEXTOID, JSONBOID}};
	Outcome outcome = outcome_argument(ARG(1));
	SqlValue checked_at = required(ARG(2), "checked_at");
	Status status = lock_checkout(value_string(required(ARG(0), "idempotency_key")));

	if (status == STATUS_UNKNOWN || status == STATUS_SUBMITTED)
		return owner_query(&resolve, VALUES(ARG(0), ARG(1), checked_at, ARG(3), ARG(4)))
			.values[0]
			.value;

	/* It has moved on since the question was put.  Only a success still counts. */
	if (outcome_is_success(outcome))
		return owner_query(&tell, VALUES(ARG(0), ARG(1), ARG(3), ARG(4))).values[0].value;
	PG_RETURN_TEXT_P(cstring_to_text(status_name(status)));
}

PRIVATE_SQL_FUNCTION(batchrecon_record_inquiry, record_inquiry);
