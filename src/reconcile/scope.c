/*
 * scope.c
 *	  Which partners and days a reconciliation covers.
 *
 * A bank's rows cannot be judged without the payouts of the gateways that pay into it, nor a
 * payout without its bank and the other gateways.  Those partners are read too, unreported.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"

#include "common/table.h"
#include "common/time_zone.h"
#include "partner/partner.h"
#include "reconcile/scope.h"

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

static const Column partner_columns[] = {
	[NAME] = {"name", TEXTOID},
	[OWNER] = {"owner", TEXTOID},
	[TIMEZONE] = {"timezone", TEXTOID},
	[HOLIDAYS] = {"holidays", DATEARRAYOID},
	[SETTLEMENT_DAYS] = {"settlement_days", INT4OID},
	[RECONCILE_FROM] = {"reconcile_from", DATEOID},
	[PAYS_INTO] = {"pays_into", TEXTOID},
	[PAYOUT_DAYS] = {"payout_days", INT4OID},
};

/* Of the two tables that say how far a ledger reaches. */
enum
{
	REACH_PARTNER,
	REACH_DAY,
	REACH_VOIDED_AT
};

static const Column import_columns[] = {
	{"partner", TEXTOID}, {"through", DATEOID}, {"voided_at", TIMESTAMPTZOID}};
static const Column clearing_columns[] = {{"partner", TEXTOID}, {"last_booked_on", DATEOID}};

static Table partners = {"partners", partner_columns, lengthof(partner_columns), {"partners_pkey"}};
static Table imports = {
	"ledger_imports", import_columns, lengthof(import_columns), {"ledger_imports_by_content"}};
static Table clearings = {
	"clearings", clearing_columns, lengthof(clearing_columns), {"clearings_pkey"}};

/* Picks the partners to read. */
typedef struct PartnerChoice
{
	Span wanted; /* NULL for all */
	Span its_bank;
	List *chosen; /* of ChosenPartner, in the order of their names */
} PartnerChoice;

typedef struct ChosenPartner
{
	char *name;
	SqlValue pays_into;
	PartnerTerms terms;
} ChosenPartner;

static DateADT
value_day(SqlValue value, DateADT otherwise)
{
	return value.isnull ? otherwise : DatumGetDateADT(value.value);
}

static PartnerTerms
terms_of(const SqlValue *row)
{
	ArrayType *holidays = DatumGetArrayTypePCopy(row[HOLIDAYS].value);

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
note_bank(void *state, const SqlValue *row)
{
	((PartnerChoice *) state)->its_bank = span_copy(span_of_value(row[PAYS_INTO]));
}

static bool
is_or_pays_into(const SqlValue *row, Span name)
{
	return name.data && (span_equal(name, span_of_value(row[NAME])) ||
						 span_equal(name, span_of_value(row[PAYS_INTO])));
}

static void
choose_partner(void *state, const SqlValue *row)
{
	PartnerChoice *choice = state;
	bool is_wanted = !choice->wanted.data || span_equal(choice->wanted, span_of_value(row[NAME]));
	ChosenPartner *partner;

	if (!is_wanted && !is_or_pays_into(row, choice->wanted) &&
		!is_or_pays_into(row, choice->its_bank))
		return;
	partner = palloc(sizeof(ChosenPartner));
	*partner = (ChosenPartner){value_string(row[NAME]), span_value(span_of_value(row[PAYS_INTO])),
							   terms_of(row)};
	partner->terms.is_reported = is_wanted;
	choice->chosen = lappend(choice->chosen, partner);
}

static List *
choose_partners(SqlValue partner, bool with_its_bank)
{
	PartnerChoice choice = {span_of_value(partner)};

	if (with_its_bank && !partner.isnull)
		table_visit(&partners, partner, note_bank, &choice);
	table_visit(&partners, NULL_VALUE, choose_partner, &choice);
	return choice.chosen;
}

static void
open_window(PartnerWindow *window, const ChosenPartner *partner, DateADT since, DateADT until)
{
	const PartnerTerms *terms = &partner->terms;
	const Calendar *calendar = &terms->calendar;

	window->name_length = (int) strlcpy(window->name, partner->name, sizeof(window->name));
	window->wanted = calendar_range(calendar, Max(since, terms->reconcile_from), until);
	window->closing = calendar_range(calendar, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	window->today = calendar_day(calendar, clock_now());
	window->reach = NO_DAY;
}

/* How far an imported file says that it reaches. */
static void
note_import(void *state, const SqlValue *row)
{
	Scope *scope = state;
	int partner = scope_partner(scope, row[REACH_PARTNER]);

	if (partner != NO_PARTNER && row[REACH_VOIDED_AT].isnull)
		ledger_reaches(&scope->windows[partner], value_day(row[REACH_DAY], NO_DAY));
}

/* How far the rows that a close has cleared do. */
static void
note_clearing(void *state, const SqlValue *row)
{
	Scope *scope = state;
	int partner = scope_partner(scope, row[REACH_PARTNER]);

	if (partner == NO_PARTNER)
		return;
	ledger_reaches(&scope->windows[partner], value_day(row[REACH_DAY], NO_DAY));
	scope->terms[partner].has_history = true;
}

static void
read_reaches(Scope *scope, SqlValue partner)
{
	table_visit(&imports, partner, note_import, scope);
	table_visit(&clearings, partner, note_clearing, scope);
}

/* Any of the first three may be NULL, for no limit.  Reads with the active snapshot. */
Scope
scope_create(SqlValue partner, SqlValue since, SqlValue until, bool with_its_bank)
{
	List *chosen = choose_partners(partner, with_its_bank);
	int count = list_length(chosen);
	DateADT first = value_day(since, DATEVAL_NOBEGIN);
	DateADT last = value_day(until, DATEVAL_NOEND);
	Scope scope = {count, palloc0(sizeof(PartnerWindow) * count),
				   palloc(sizeof(PartnerTerms) * count), !since.isnull || !until.isnull};

	if (first > last)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("since must not be after until"));

	for (int i = 0; i < count; i++)
		open_window(&scope.windows[i], list_nth(chosen, i), first, last);
	for (int i = 0; i < count; i++)
	{
		const ChosenPartner *each = list_nth(chosen, i);

		scope.terms[i] = each->terms;
		scope.terms[i].bank = scope_partner(&scope, each->pays_into);
		if (scope.terms[i].bank != NO_PARTNER)
			scope.windows[scope.terms[i].bank].is_bank = true;
		if (!partner.isnull)
			read_reaches(&scope, string_value(each->name));
	}

	if (partner.isnull)
		read_reaches(&scope, NULL_VALUE);
	else if (scope_partner(&scope, partner) == NO_PARTNER)
		partner_get(value_string(partner)); /* raises, unless it is newer than the snapshot */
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
