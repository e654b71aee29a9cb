/*
 * scope.c
 *	  Which partners and days a reconciliation covers.
 *
 * A bank's rows cannot be judged without the payouts of the gateways that pay into it, nor a
 * payout without its bank and the other gateways.  Those partners are read too, unreported.
 */
#include "postgres.h"

#include "utils/array.h"

#include "common/owner.h"
#include "common/time_zone.h"
#include "partner/partner.h"
#include "reconcile/scope.h"

/* The columns of read_partners(). */
enum
{
	NAME,
	OWNER,
	TIMEZONE,
	HOLIDAYS,
	SETTLEMENT_DAYS,
	RECONCILE_FROM,
	PAYS_INTO,
	PAYOUT_DAYS
};

static Rows
read_partners(SqlValue partner, bool with_its_bank)
{
	static OwnerQuery query = {
		"SELECT name, owner, timezone, holidays, settlement_days, reconcile_from, pays_into, payout_days"
		"  FROM batchrecon.partners,"
		"       (SELECT (SELECT pays_into FROM batchrecon.partners WHERE name = $1 AND $2)) its (bank)"
		" WHERE $1 IS NULL OR $1 IN (name, pays_into) OR bank IN (name, pays_into) ORDER BY name",
		{TEXTOID, BOOLOID},
		.stable = true};

	return owner_query(&query, VALUES(partner, value_of(BoolGetDatum(with_its_bank))));
}

static DateADT
value_day(SqlValue value, DateADT otherwise)
{
	return value.isnull ? otherwise : DatumGetDateADT(value.value);
}

static PartnerTerms
terms_of(const SqlValue *row)
{
	ArrayType *holidays = DatumGetArrayTypeP(row[HOLIDAYS].value);

	return (PartnerTerms){
		.owner = value_string(row[OWNER]),
		.calendar = {time_zone_get(value_string(row[TIMEZONE])), (DateADT *) ARR_DATA_PTR(holidays),
					 ArrayGetNItems(ARR_NDIM(holidays), ARR_DIMS(holidays))},
		.settlement_days = DatumGetInt32(row[SETTLEMENT_DAYS].value),
		.reconcile_from = value_day(row[RECONCILE_FROM], NO_DAY),
		.payout_days = DatumGetInt32(row[PAYOUT_DAYS].value),
	};
}

static void
open_window(PartnerWindow *window, const PartnerTerms *terms, SqlValue name, DateADT since,
			DateADT until)
{
	const Calendar *calendar = &terms->calendar;

	window->name_length = (int) strlcpy(window->name, value_string(name), sizeof(window->name));
	window->wanted = calendar_range(calendar, Max(since, terms->reconcile_from), until);
	window->closing = calendar_range(calendar, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	window->today = calendar_day(calendar, clock_now());
	window->reach = NO_DAY;
}

static void
note_reach(void *state, const SqlValue *row)
{
	Scope *scope = state;
	int partner = scope_partner(scope, row[0]);

	ledger_reaches(&scope->windows[partner], value_day(row[1], NO_DAY));
	scope->terms[partner].has_history |= DatumGetBool(row[2].value);
}

/* How far the imported files say that they reach, and how far the cleared rows do. */
static void
read_reaches(Scope *scope)
{
	static OwnerQuery query = {
		"SELECT partner, through, false FROM batchrecon.ledger_imports"
		" WHERE partner = ANY ($1) AND through IS NOT NULL AND voided_at IS NULL UNION ALL "
		"SELECT partner, last_booked_on, true FROM batchrecon.clearings WHERE partner = ANY ($1)",
		{TEXTARRAYOID},
		.stable = true};

	owner_query_each(&query, VALUES(scope_names(scope, false)), note_reach, scope);
}

/* Any of the first three may be NULL, for no limit.  Reads with the active snapshot. */
Scope
scope_create(SqlValue partner, SqlValue since, SqlValue until, bool with_its_bank)
{
	Rows rows = read_partners(partner, with_its_bank);
	DateADT first = value_day(since, DATEVAL_NOBEGIN);
	DateADT last = value_day(until, DATEVAL_NOEND);
	Scope scope = {(int) rows.count, palloc0(sizeof(PartnerWindow) * rows.count),
				   palloc(sizeof(PartnerTerms) * rows.count), !since.isnull || !until.isnull};

	if (first > last)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("since must not be after until"));

	for (int i = 0; i < scope.count; i++)
	{
		const SqlValue *row = row_at(rows, i);

		scope.terms[i] = terms_of(row);
		scope.terms[i].is_reported =
			partner.isnull || span_equal(span_of_value(partner), span_of_value(row[NAME]));
		open_window(&scope.windows[i], &scope.terms[i], row[NAME], first, last);
	}
	for (int i = 0; i < scope.count; i++)
	{
		scope.terms[i].bank = scope_partner(&scope, row_at(rows, i)[PAYS_INTO]);
		if (scope.terms[i].bank != NO_PARTNER)
			scope.windows[scope.terms[i].bank].is_bank = true;
	}

	/* This raises, unless the partner is newer than the snapshot. */
	if (!partner.isnull && scope_partner(&scope, partner) == NO_PARTNER)
		partner_get(value_string(partner));
	read_reaches(&scope);
	return scope;
}

/* As a text[]. */
SqlValue
scope_names(const Scope *scope, bool reported_only)
{
	List *names = NIL;

	for (int i = 0; i < scope->count; i++)
		if (scope->terms[i].is_reported || !reported_only)
			names = lappend(names, scope->windows[i].name);
	return strings_value(names);
}

static int
compare_with_window(const void *name, const void *window)
{
	const PartnerWindow *partner = window;

	return span_compare(*(const Span *) name, (Span){partner->name, partner->name_length});
}

/* The partner's place, or NO_PARTNER. */
int
find_partner(const PartnerWindow *windows, int count, Span name)
{
	const PartnerWindow *found =
		bsearch(&name, windows, count, sizeof(PartnerWindow), compare_with_window);

	return found ? (int) (found - windows) : NO_PARTNER;
}

int
scope_partner(const Scope *scope, SqlValue name)
{
	return find_partner(scope->windows, scope->count, span_of_value(name));
}
