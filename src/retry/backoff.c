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
