/*
 * calendar.h
 *	  A partner's days: where they are cut, and which of them are business days.
 */
#ifndef BATCHRECON_CALENDAR_H
#define BATCHRECON_CALENDAR_H

#include "pgtime.h"

#include "common/call.h"

#define NO_DAY DATEVAL_NOBEGIN

typedef struct Calendar
{
	pg_tz *zone;
	const DateADT *holidays; /* sorted */
	int nholidays;
} Calendar;

/* Some days, both ends included, and the same as times, the end excluded. */
typedef struct DayRange
{
	DateADT first_day;
	DateADT last_day;
	TimestampTz start;
	TimestampTz end;
} DayRange;

static inline bool
range_has_time(const DayRange *range, TimestampTz time)
{
	return time >= range->start && time < range->end;
}

static inline bool
range_has_day(const DayRange *range, DateADT day)
{
	return day >= range->first_day && day <= range->last_day;
}

extern DateADT calendar_day(const Calendar *calendar, TimestampTz time);
extern DayRange calendar_range(const Calendar *calendar, DateADT first, DateADT last);
extern DateADT add_business_days(const Calendar *calendar, DateADT day, int days);

#endif
