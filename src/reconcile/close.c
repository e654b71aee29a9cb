/*
 * close.c
 *	  close_period(): states a period's figures for good, and clears what agrees.
 *
 * No row is marked as counted.  A close adds up all rows up to its last day, as it sees them, and
 * takes off what the earlier periods hold.  So a late row counts in the next period, a voided one
 * is subtracted there, and the periods always add up.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"

#include "common/owner.h"
#include "common/table_writer.h"
#include "errors.h"
#include "guard/guard.h"
#include "partner/partner.h"
#include "reconcile/clearing.h"
#include "reconcile/owners.h"
#include "store/commit.h"

static const Column gap_columns[] = {
	{"partner", TEXTOID}, {"through", DATEOID},	   {"item_id", TEXTOID},
	{"kind", TEXTOID},	  {"currency", TEXTOID},   {"gap", NUMERICOID},
	{"owner", TEXTOID},	  {"entry_kind", TEXTOID}, {"partner_reference", TEXTOID},
};

static Table gap_table = {"close_items", gap_columns, lengthof(gap_columns)};

typedef struct Close
{
	SqlValue partner;
	SqlValue through;
	List *assignments;
	TableWriter *gaps;
} Close;

static char *
day_text(SqlValue day)
{
	return DatumGetCString(DirectFunctionCall1(date_out, day.value));
}

static void
check_day_is_over(const Close *close, const PartnerWindow *window)
{
	if (DatumGetDateADT(close->through.value) >= window->today)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("%s is not over yet for partner %s", day_text(close->through),
					   quoted(window->name)),
				errdetail("In its time zone, today is %s.", day_text(day_value(window->today))),
				errhint("Close through yesterday at the latest."));
}

/* Returns false if this very period is closed already. */
static bool
is_new_period(const Close *close)
{
	static OwnerQuery query = {"SELECT max(through), bool_or(through = $2) FROM batchrecon.closes"
							   " WHERE partner = $1 AND through >= $2",
							   {TEXTOID, DATEOID},
							   .stable = true};
	const SqlValue *later = owner_query(&query, VALUES(close->partner, close->through)).values;

	if (!later[0].isnull && !value_is_true(later[1]))
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("partner %s is closed through %s already",
					   quoted(value_string(close->partner)), day_text(later[0])),
				errhint("Name a later day. A late row counts in the next period."));
	return later[0].isnull;
}

/* Rows that agree leave a gap if only one side's fall in the period. */
static void
write_gap(Reconciliation *reconciliation, const Finding *finding, const Sum *gap)
{
	const Close *close = reconciliation->state;

	table_writer_append(
		close->gaps,
		(SqlValue[]){close->partner, close->through, span_value(finding->item_id),
					 string_value(finding_kind_name(finding->kind == NO_FINDING ? IN_TRANSIT
																				: finding->kind)),
					 span_value(finding->currency), pointer_value(sum_numeric(gap)),
					 finding_owner(close->assignments, &reconciliation->scope, finding),
					 string_value(entry_kind_names[finding->entry_kind]),
					 span_value(finding->reference)});
}

static void
store_amounts(const Close *close, const Totals *totals, int partner)
{
	static OwnerQuery store = {"INSERT INTO batchrecon.close_amounts"
							   " SELECT $1, $2, * FROM batchrecon.next_period($1, $3, $4, $5)",
							   {TEXTOID, DATEOID, TEXTARRAYOID, BOOLARRAYOID, NUMERICARRAYOID},
							   .latest = true};
	ArrayBuildState *currencies = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ArrayBuildState *are_ours = initArrayResult(BOOLOID, CurrentMemoryContext, false);
	ArrayBuildState *amounts = initArrayResult(NUMERICOID, CurrentMemoryContext, false);
	List *all = totals_list(totals);
	ListCell *cell;

	foreach (cell, all)
	{
		const Total *total = lfirst(cell);
		bool is_ours = total->key.bucket == BUCKET_OURS_TO_CLOSE;

		if (total->key.partner != partner ||
			!(is_ours || total->key.bucket == BUCKET_THEIRS_TO_CLOSE))
			continue;
		accumArrayResult(currencies, span_value(total->key.currency).value, false, TEXTOID,
						 CurrentMemoryContext);
		accumArrayResult(are_ours, BoolGetDatum(is_ours), false, BOOLOID, CurrentMemoryContext);
		accumArrayResult(amounts, NumericGetDatum(sum_numeric(&total->amount)), false, NUMERICOID,
						 CurrentMemoryContext);
	}
	owner_query(&store, VALUES(close->partner, close->through,
							   value_of(makeArrayResult(currencies, CurrentMemoryContext)),
							   value_of(makeArrayResult(are_ours, CurrentMemoryContext)),
							   value_of(makeArrayResult(amounts, CurrentMemoryContext))));
}

/* What reconcile_from leaves out counts in the gap, but is listed as one sum. */
static void
list_rest_of_gap(const Close *close, const char *owner)
{
	static OwnerQuery insert = {
		"INSERT INTO batchrecon.close_items (partner, through, kind, currency, gap, owner)"
		" SELECT $1, $2, 'before_reconcile_from', currency, sum(gap), $3"
		"   FROM (SELECT partner, through, currency, closing_gap FROM batchrecon.periods UNION ALL"
		"         SELECT partner, through, currency, -gap FROM batchrecon.close_items)"
		"        gaps (partner, through, currency, gap)"
		"  WHERE partner = $1 AND through = $2 GROUP BY currency HAVING sum(gap) <> 0",
		{TEXTOID, DATEOID, TEXTOID},
		.latest = true};

	owner_query(&insert, VALUES(close->partner, close->through, string_value(owner)));
}

/* With the active snapshot: a row that it does not see stays open, for the next close. */
static void
close_new_period(Close *close, SqlValue note)
{
	static OwnerQuery insert = {"INSERT INTO batchrecon.closes VALUES ($1, $2, $3, $4, $5)",
								{TEXTOID, DATEOID, TEXTOID, TIMESTAMPTZOID, TEXTOID}};
	Reconciliation reconciliation = {scope_create(close->partner, NULL_VALUE, NULL_VALUE, false),
									 totals_create(CurrentMemoryContext), .state = close,
									 .on_gap = write_gap, .kept_open = address_set_create()};
	int partner = scope_partner(&reconciliation.scope, close->partner);
	PartnerWindow *window = &reconciliation.scope.windows[partner];

	check_day_is_over(close, window);
	window->closing = calendar_range(&reconciliation.scope.terms[partner].calendar, DATEVAL_NOBEGIN,
									 DatumGetDateADT(close->through.value));
	close->assignments = read_assignments(close->partner);
	close->gaps = table_writer_begin(&gap_table);
	reconcile_journals(&reconciliation);
	table_writer_end(close->gaps);

	clear_rows(window, reconciliation.kept_open);
	owner_query(&insert, VALUES(close->partner, close->through, acting_role(),
								time_value(clock_now()), note));
	store_amounts(close, reconciliation.totals, partner);
	list_rest_of_gap(close, reconciliation.scope.terms[partner].owner);
}

SQL_FUNCTION(batchrecon_close_period)
{
	static OwnerQuery period = {
		"SELECT partner, through, currency, opening_gap, outbox_amount, ledger_amount, closing_gap,"
		"       closed_by, closed_at, note"
		"  FROM batchrecon.periods WHERE partner = $1 AND through = $2 ORDER BY currency",
		{TEXTOID, DATEOID},
		.latest = true};
	Close close = {required(ARG(0), "partner"), required(ARG(1), "through")};
	Rows rows;

	PreventCommandIfReadOnly("close_period()");
	guard_write();
	result_begin(fcinfo);
	if (DATE_NOT_FINITE(DatumGetDateADT(close.through.value)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("through must be a day"));

	/* At any isolation level, it must see what the last holder of the lock did. */
	lock_for_moving(string_value(partner_get(value_string(close.partner))->name));
	lock_journals();
	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	if (is_new_period(&close))
		close_new_period(&close, ARG(2));
	PopActiveSnapshot();
	store_commit_durably();

	rows = owner_query(&period, VALUES(close.partner, close.through));
	for (uint64 i = 0; i < rows.count; i++)
		result_add(fcinfo, rows.width, row_at(rows, i));
	return (Datum) 0;
}
