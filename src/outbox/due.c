/*
 * due.c
 *	  When a partner's batches, or a payment, may next be sent.  For the views.
 */
#include "postgres.h"

#include "outbox/claim.h"
#include "outbox/transition.h"

SQL_FUNCTION(batchrecon_paused_until)
{
	const Partner *partner = partner_get(value_string(ARG(0)));
	TimestampTz now = clock_now();
	RecentBatches recent = recent_batches(partner, now);
	TimestampTz until = paused_until(partner, &recent);

	if (until <= now)
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(until);
}

static char *
text_column(HeapTupleHeader row, const char *name)
{
	SqlValue value;

	value.value = GetAttributeByName(row, name, &value.isnull);
	return value_string(required(value, name));
}

/* Anyone can make up a row, so it only names the payment. */
SQL_FUNCTION(batchrecon_resend_at)
{
	HeapTupleHeader row = PG_GETARG_HEAPTUPLEHEADER(0);
	Payment *payment = payment_read(text_column(row, "idempotency_key"));

	if (payment == NULL)
		PG_RETURN_NULL();
	transition(payment, &(Event){EVENT_TIME, clock_now()}, partner_get(payment->partner));
	if (payment->next_attempt_at == NO_TIME)
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(payment->next_attempt_at);
}
