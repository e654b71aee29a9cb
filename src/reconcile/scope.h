/*
 * scope.h
 *	  Which partners and days a reconciliation covers.
 */
#ifndef BATCHRECON_SCOPE_H
#define BATCHRECON_SCOPE_H

#include "common/span.h"
#include "reconcile/calendar.h"
#include "store/payment.h"

#define NO_PARTNER (-1)

/* The name under which the first pass compares a partner's rows.  See first_pass.c. */
typedef enum FirstKey
{
	KEY_IS_ID,
	KEY_IS_REFERENCE,
	KEY_IS_BATCH,
	FIRST_KEYS
} FirstKey;

/* What a scan needs to know of a partner.  It holds no pointers, so workers can have a copy. */
typedef struct PartnerWindow
{
	char name[MAX_KEY_BYTES + 1];
	int name_length;
	DayRange wanted;  /* since and until, cut at reconcile_from */
	DayRange closing; /* the days up to a close's "through"; otherwise all days */
	DateADT today;
	DateADT reach; /* of the ledger, as far as it has been read */
	bool is_bank;  /* some gateway pays into it */
	FirstKey first_key;
	FirstKey second_key; /* for what the first leaves; the same if there is no other */
} PartnerWindow;

typedef struct PartnerTerms
{
	char *owner;
	Calendar calendar;
	int settlement_days;
	DateADT reconcile_from; /* NO_DAY for none */
	int bank;				/* the partner that it pays into, or NO_PARTNER */
	int payout_days;
	bool is_reported; /* else it is only read to follow payouts to a bank */
	bool has_history; /* a close has cleared some of its rows */
} PartnerTerms;

/* A partner is known by its place in these arrays, which are in the order of names. */
typedef struct Scope
{
	int count;
	PartnerWindow *windows;
	PartnerTerms *terms;
	bool chooses_days; /* it has a since or an until */
} Scope;

extern Scope scope_create(SqlValue partner, SqlValue since, SqlValue until, bool with_its_bank);
extern SqlValue scope_names(const Scope *scope, bool reported_only);
extern int find_partner(const PartnerWindow *windows, int count, Span name);
extern int scope_partner(const Scope *scope, SqlValue name);

/* A day in the future is a mistake or a forecast, and says nothing of how far the ledger is. */
static inline void
ledger_reaches(PartnerWindow *window, DateADT day)
{
	if (day > window->reach && day <= window->today)
		window->reach = day;
}

#endif
