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

SQL_FUNCTION(batchrecon_next_send_at)
{
	Payment *payment = payment_read(value_string(ARG(0)));

	if (payment == NULL)
		PG_RETURN_NULL();
	transition(payment, &(Event){EVENT_TIME, clock_now()}, partner_get(payment->partner));
	if (payment->next_attempt_at == NO_TIME)
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(payment->next_attempt_at);
}
