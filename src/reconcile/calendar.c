/*
 * calendar.c
 *	  A partner's days: where they are cut, and which of them are business days.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "reconcile/calendar.h"

#define SATURDAY 6
#define SUNDAY 0

/* Whatever the session's TimeZone is. */
DateADT
calendar_day(const Calendar *calendar, TimestampTz time)
{
	struct pg_tm fields;
	fsec_t fraction;
	int offset;

	if (timestamp2tm(time, &offset, &fields, &fraction, NULL, calendar->zone) != 0)
		elog(ERROR, "timestamp out of range");
	return date2j(fields.tm_year, fields.tm_mon, fields.tm_mday) - POSTGRES_EPOCH_JDATE;
}

/* Days beyond what a timestamp can hold start at its infinities. */
static TimestampTz
day_start(const Calendar *calendar, int64 day)
{
	struct pg_tm fields = {0};
	TimestampTz start;

	if (day <= -POSTGRES_EPOCH_JDATE)
		return DT_NOBEGIN;
	if (day >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE - 1)
		return DT_NOEND;

	j2date((int) day + POSTGRES_EPOCH_JDATE, &fields.tm_year, &fields.tm_mon, &fields.tm_mday);
	start = day * USECS_PER_DAY + DetermineTimeZoneOffset(&fields, calendar->zone) * USECS_PER_SEC;

	/* Where the clocks go back to midnight, that was the second of the two. */
	return calendar_day(calendar, start - 1) == day ? start - USECS_PER_HOUR : start;
}

/* Either end may be infinite. */
DayRange
calendar_range(const Calendar *calendar, DateADT first, DateADT last)
{
	return (DayRange){first, last, day_start(calendar, first),
					  day_start(calendar, (int64) last + 1)};
}

static int
compare_days(const void *a, const void *b)
{
	return (*(const DateADT *) a > *(const DateADT *) b) -
		   (*(const DateADT *) a < *(const DateADT *) b);
}

static bool
is_business_day(const Calendar *calendar, DateADT day)
{
	int weekday = j2day(day + POSTGRES_EPOCH_JDATE);

	if (weekday == SATURDAY || weekday == SUNDAY)
		return false;
	return calendar->nholidays == 0 || bsearch(&day, calendar->holidays, calendar->nholidays,
											   sizeof(DateADT), compare_days) == NULL;
}

/* One business day after a Friday is Monday, or Tuesday if Monday is a holiday. */
DateADT
add_business_days(const Calendar *calendar, DateADT day, int days)
{
	while (days > 0 && day < DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1)
		days -= is_business_day(calendar, ++day);
	return day;
}
