/*
 * clock.c
 *	  The one clock that leases, backoffs and ages are read from.
 *
 * It is the wall clock, not the start of the transaction: a lease that lapses
 * while a transaction waits for a lock has lapsed.
 */
#include "postgres.h"

#include "common/int128.h"
#include "fmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "common/call.h"
#include "common/clock.h"
#include "common/library.h"

/* No duration is longer, so that adding a few to a time cannot overflow. */
#define MAX_DURATION (INT64CONST(1000) * 365 * USECS_PER_DAY)

static double test_clock;

void
clock_define_settings(void)
{
	if (setting_taken_over("batchrecon.test_clock", &test_clock))
		return;
	DefineCustomRealVariable("batchrecon.test_clock",
							 "Stops batchrecon's clock at this Unix time, for tests.",
							 "Zero follows the real clock.", &test_clock, 0, 0, 1e11, PGC_SUSET,
							 GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, NULL, NULL, NULL);
}

TimestampTz
clock_now(void)
{
	if (unlikely(test_clock > 0))
		return DatumGetTimestampTz(
			DirectFunctionCall1(float8_timestamptz, Float8GetDatum(test_clock)));
	return GetCurrentTimestamp();
}

/* Counts a month as 30 days, as PostgreSQL does when it compares intervals. */
Duration
duration_from_interval(const Interval *interval)
{
	INT128 total = int64_to_int128(interval->time);

	int128_add_int64_mul_int64(&total, (int64) interval->month * DAYS_PER_MONTH + interval->day,
							   USECS_PER_DAY);
	if (int128_compare(total, int64_to_int128(MAX_DURATION)) > 0)
		return MAX_DURATION;
	if (int128_compare(total, int64_to_int128(-MAX_DURATION)) < 0)
		return -MAX_DURATION;
	return int128_to_int64(total);
}

SQL_FUNCTION(batchrecon_clock)
{
	PG_RETURN_TIMESTAMPTZ(clock_now());
}
