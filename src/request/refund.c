/*
 * refund.c
 *	  A refund: a request of its own, with a negative amount.
 */
#include "postgres.h"

#include "common/private.h"
#include "errors.h"
#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "request/request.h"

/* Each new refund reads all of the earlier ones. */
#define MAX_REFUNDS 1000

/* Counts a refund that was just stored on its original. */
void
count_refund(Store *store, const Payment *refund)
{
	Payment *original = lock_by_key(store, refund->refund_of);

	apply(store, &original, (Event){EVENT_REFUND, clock_now()});
	if (original->refund_count > MAX_REFUNDS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("payment %s cannot have more than %d refunds", quoted(original->key),
					   MAX_REFUNDS));
}

/* Locks the original for a refund that is new, and gives that its amount if it named none. */
static void
prepare_refund(Store *store, Payment *draft, const Payment *original)
{
	original = store_lock(store, original, LockWaitBlock);
	store_refresh(store);
	if (store_find(store, draft->key))
		return;

	check_refundable(original);
	if (draft->takes_rest)
	{
		Numeric rest = left_to_refund(store, original);

		if (amount_sign(rest) <= 0)
			ereport(ERROR, errcode(ERRCODE_REFUND_TOO_LARGE),
					errmsg("nothing is left of payment %s to refund", quoted(original->key)));
		draft->amount = NumericGetDatum(amount_negated(rest));
	}
}

static Datum
refund_payment(FunctionCallInfo fcinfo)
{
	char *key = key_argument(ARG(0), "idempotency_key");
	char *refund_of = value_string(required(ARG(1), "refund_of"));
	bool claim = value_is_true(ARG(4));
	Store *store = store_open("refund_payment()");
	Payment *original = store_get(store, refund_of);
	Payment draft = {.key = key,
					 .partner = original->partner,
					 .order_id = original->order_id,
					 .currency = original->currency,
					 .payload = pointer_value(value_varlena(ARG(3))),
					 .payload_digest = NULL_VALUE,
					 .refund_of = refund_of,
					 .takes_rest = PG_ARGISNULL(2),
					 .origin = claim ? ORIGIN_CHECKOUT : ORIGIN_QUEUE};
	RequestResult reply;

	if (!draft.takes_rest)
		draft.amount = NumericGetDatum(amount_negated(amount_argument(ARG(2), key)));
	if (store_find(store, key) == NULL)
		prepare_refund(store, &draft, original);

	reply = request_once(store, &draft, clock_now(), claim);
	if (!reply.replayed)
	{
		count_refund(store, &draft);
		check_may_be_paid(store, &draft);
	}
	store_close(store);
	return return_payment(fcinfo, &reply);
}

PRIVATE_SQL_FUNCTION(batchrecon_refund_payment, refund_payment);
