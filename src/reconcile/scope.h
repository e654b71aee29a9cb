/*
 * scope.h
 *	  Which partners and days are reconciled, and the partners' calendars.
 */
#ifndef BATCHRECON_SCOPE_H
#define BATCHRECON_SCOPE_H

#include "pgtime.h"

#include "diff/row.h"
#include "partner/partner.h"
#include "store/payment.h"

/* A span of a partner's days, both ends included, and the same as times, the end excluded. */
typedef struct Period
{
	DateADT first_day;
	DateADT last_day;
	TimestampTz start;
	TimestampTz end;
} Period;

/* Holds no pointers, so that workers can have a copy. */
typedef struct Book
{
	char partner[MAX_KEY_BYTES + 1];
	int partner_length;
	Period wanted; /* since and until, cut at reconcile_from */
	DateADT today;
	DateADT reach; /* of the ledger, as far as it has been read */
} Book;

typedef struct Calendar
{
	Partner *partner;
	pg_tz *zone;
} Calendar;

/* A partner is known by its place in these arrays, which are in the order of names. */
typedef struct Scope
{
	int count;
	Book *books;
	Calendar *calendars;
} Scope;

static inline bool
period_has_time(const Period *period, TimestampTz time)
{
	return time >= period->start && time < period->end && time != NO_TIME;
}

static inline bool
period_has_day(const Period *period, DateADT day)
{
	return day >= period->first_day && day <= period->last_day;
}

extern Scope scope_create(SqlValue partner, SqlValue since, SqlValue until);
extern SqlValue scope_names(const Scope *scope);
extern int find_book(const Book *books, int count, Span partner);
extern int book_named(const Scope *scope, SqlValue partner);
extern void book_reaches(Book *book, DateADT day);

extern DateADT calendar_day(const Calendar *calendar, TimestampTz time);
extern DateADT add_weekdays(DateADT day, int weekdays);

#endif
