/*
 * clock.h
 *	  The one clock that leases, backoffs and ages are read from.
 */
#ifndef BATCHRECON_CLOCK_H
#define BATCHRECON_CLOCK_H

#include "datatype/timestamp.h"

/* Stands for a time that is not set, and is earlier than any that is. */
#define NO_TIME DT_NOBEGIN

/* What was written at a time further ahead than this was written while the clock was wrong. */
#define CLOCK_TOLERANCE USECS_PER_MINUTE

/* Microseconds. */
typedef int64 Duration;

extern void clock_define_settings(void);
extern TimestampTz clock_now(void);
extern Duration duration_from_interval(const Interval *interval);

#endif
