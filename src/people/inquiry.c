/*
 * inquiry.c
 *	  As much of resolve_payment() as an application needs after a timeout.
 *
 * It may settle a checkout that is in doubt.  It may not touch the queue, or
 * revive what a partner or a person has refused.
 */
#include "postgres.h"

#include "common/private.h"
#include "outbox/after_hold.h"
#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "people/resolve.h"
#include "store/records.h"

static Datum
record_inquiry(FunctionCallInfo fcinfo)
{
	char *key = value_string(required(ARG(0), "idempotency_key"));
	Outcome outcome = outcome_argument(ARG(1));
	ItemResult result = {outcome, .partner_reference = reference_argument(ARG(3)),
						 .result = value_varlena(ARG(4)),
						 .amount = captured_argument(ARG(5), outcome)};
	SqlValue checked_at = required(ARG(2), "checked_at");
	Store *store = store_open("record_inquiry()");
	Payment *payment = store_get(store, key);
	Payment *as_of_now;

	if (payment->origin != ORIGIN_CHECKOUT)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("payment %s is not a checkout", quoted(key)),
				errhint("Use resolve_payment(), which takes the access level \"operator\"."));

	payment = lock_with_family(store, payment);
	as_of_now = payment_copy(payment);
	read_as_of_now(store, as_of_now);
	if (as_of_now->status == STATUS_UNKNOWN || as_of_now->status == STATUS_SUBMITTED)
		resolve(store, &payment,
				(Event){EVENT_RESOLVE, .result = result, .confirmed_not_paid = true,
						.checked_at = checked_at_argument(checked_at), .amount_is_partners = true},
				NOTE_OF_INQUIRY);

	/* Otherwise its status has changed since the application asked, and only a success counts. */
	else if (outcome_is_success(outcome))
		apply(store, &payment, (Event){EVENT_WEBHOOK, clock_now(), result});

	store_close(store);
	PG_RETURN_TEXT_P(cstring_to_text(status_name(payment->status)));
}

PRIVATE_SQL_FUNCTION(batchrecon_record_inquiry, record_inquiry);
