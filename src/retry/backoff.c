/*
 * backoff.c
 *	  How long to wait before trying again.
 */
#include "postgres.h"

#include <math.h>

#include "retry/backoff.h"

/*
 * The wait after the given attempt, counted from 1: base, doubled with each
 * attempt up to cap, less up to half as jitter says.  Any random bits will do
 * for jitter.
 */
Duration
backoff_delay(int attempt, Duration base, Duration cap, uint32 jitter)
{
	int doublings = Min(Max(attempt, 1) - 1, 64);
	double full = fmin(ldexp((double) base, doublings), (double) cap);

	return (Duration) (full * (1.0 - ldexp(jitter, -33)));
}

/* Not from random(), whose sequence a user may have seeded. */
uint32
random_jitter(void)
{
	uint32 jitter;

	if (!pg_strong_random(&jitter, sizeof(jitter)))
		elog(ERROR, "could not generate random values");
	return jitter;
}

/* Reads an interval argument as a time to wait. */
Duration
value_delay(SqlValue value, const char *name)
{
	Duration delay = duration_from_interval(DatumGetIntervalP(required(value, name).value));

	if (delay < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not be negative", name));
	return delay;
}

SQL_FUNCTION(batchrecon_retry_delay)
{
	int attempt = DatumGetInt32(required(ARG(0), "attempt").value);
	Duration base = value_delay(ARG(1), "base");
	Duration cap = value_delay(ARG(2), "cap");
	Interval *delay = palloc0(sizeof(Interval));

	delay->time = backoff_delay(attempt, base, cap, random_jitter());
	PG_RETURN_INTERVAL_P(delay);
}
