/*
 * scope.c
 *	  Which partners and days are reconciled, and the partners' calendars.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "common/owner.h"
#include "reconcile/scope.h"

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

DateADT
add_weekdays(DateADT day, int weekdays)
{
	while (weekdays > 0)
	{
		int weekday = j2day(++day + POSTGRES_EPOCH_JDATE);

		weekdays -= weekday != SATURDAY && weekday != SUNDAY;
	}
	return day;
}

/* A day in the future is a mistake or a forecast, and says nothing of how far the ledger is. */
void
book_reaches(Book *book, DateADT day)
{
	if (day > book->reach && day <= book->today)
		book->reach = day;
}

static void
open_book(Book *book, Calendar *calendar, const char *name, DateADT since, DateADT until)
{
	calendar->partner = partner_get(name);
	calendar->zone = pg_tzset(calendar->partner->timezone);
	if (calendar->zone == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("this server does not know the timezone %s of partner %s",
					   quoted(calendar->partner->timezone), quoted(name)));

	since = Max(since, calendar->partner->reconcile_from);
	book->partner_length = (int) strlcpy(book->partner, name, sizeof(book->partner));
	book->wanted =
		(Period){since, until, day_start(calendar, since), day_start(calendar, (int64) until + 1)};
	book->today = calendar_day(calendar, clock_now());
	book->reach = DATEVAL_NOBEGIN;
}

/* How far the imported files say that they reach. */
static void
read_through_days(Scope *scope)
{
	static OwnerQuery query = {"SELECT DISTINCT partner, through FROM batchrecon.ledger_imports"
							   " WHERE partner = ANY ($1) AND through IS NOT NULL"
							   " AND voided_at IS NULL",
							   {TEXTARRAYOID},
							   .stable = true};
	Rows rows = owner_query(&query, VALUES(scope_names(scope)));

	for (uint64 i = 0; i < rows.count; i++)
		book_reaches(&scope->books[book_named(scope, row_at(rows, i)[0])],
					 DatumGetDateADT(row_at(rows, i)[1].value));
}

/* Any of the three may be NULL, for no limit.  Reads with the active snapshot. */
Scope
scope_create(SqlValue partner, SqlValue since, SqlValue until)
{
	static OwnerQuery everyone = {"SELECT name FROM batchrecon.partners ORDER BY 1",
								  .stable = true};
	Rows names = partner.isnull ? owner_query(&everyone, 0, NULL) : (Rows){1, 1, &partner};
	DateADT first = since.isnull ? DATEVAL_NOBEGIN : DatumGetDateADT(since.value);
	DateADT last = until.isnull ? DATEVAL_NOEND : DatumGetDateADT(until.value);
	Scope scope = {(int) names.count, palloc0(sizeof(Book) * names.count),
				   palloc(sizeof(Calendar) * names.count)};

	if (first > last)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("since must not be after until"));

	for (int i = 0; i < scope.count; i++)
		open_book(&scope.books[i], &scope.calendars[i], value_string(names.values[i]), first, last);
	read_through_days(&scope);
	return scope;
}

/* As a text[]. */
SqlValue
scope_names(const Scope *scope)
{
	List *names = NIL;

	for (int i = 0; i < scope->count; i++)
		names = lappend(names, scope->books[i].partner);
	return strings_value(names);
}

/* The partner's place, or -1. */
int
find_book(const Book *books, int count, Span partner)
{
	int low = 0;

	while (low < count)
	{
		int middle = (low + count) / 2;
		const Book *book = &books[middle];
		int order = span_compare(partner, (Span){book->partner, book->partner_length});

		if (order == 0)
			return middle;
		if (order < 0)
			count = middle;
		else
			low = middle + 1;
	}
	return -1;
}

int
book_named(const Scope *scope, SqlValue partner)
{
	return find_book(scope->books, scope->count, span_of_value(partner));
}
