/*
 * reconcile.c
 *	  reconcile() and reconcile_totals(), which write nothing.
 */
#include "postgres.h"

#include "common/owner.h"
#include "reconcile/match.h"

typedef struct Report
{
	FunctionCallInfo fcinfo;
	Rows assignments; /* partner, item_id and owner, sorted */
} Report;

static int
compare_assignments(const void *wanted, const void *row)
{
	const Span *names = wanted;
	const SqlValue *assignment = row;
	int order = span_compare(names[0], span_of_value(assignment[0]));

	return order != 0 ? order : span_compare(names[1], span_of_value(assignment[1]));
}

static SqlValue
owner_of(const Report *report, const Partner *partner, const char *item_id)
{
	Span names[] = {span_of_string(partner->name), span_of_string(item_id)};
	const SqlValue *assignment =
		item_id ? bsearch(names, report->assignments.values, report->assignments.count,
						  sizeof(SqlValue) * report->assignments.width, compare_assignments)
				: NULL;

	return assignment ? assignment[2] : string_value(partner->owner);
}

static void
return_finding(Match *match, const Finding *finding)
{
	const Report *report = match->report_state;
	const Partner *partner = match->scope.calendars[finding->book].partner;

	result_add(report->fcinfo,
			   VALUES(FINDING_VALUES(match, finding), owner_of(report, partner, finding->item_id)));
}

SQL_FUNCTION(batchrecon_reconcile)
{
	static OwnerQuery assignments = {
		"SELECT partner, item_id, owner FROM batchrecon.assignments ORDER BY 1, 2", .stable = true};
	Report report = {fcinfo, owner_query(&assignments, 0, NULL)};
	Match match = {scope_create(ARG(0), ARG(1), ARG(2)), .report = return_finding,
				   .report_state = &report};

	result_begin(fcinfo);
	match_books(&match);
	return (Datum) 0;
}

SQL_FUNCTION(batchrecon_reconcile_totals)
{
	Match match = {scope_create(ARG(0), ARG(1), ARG(2)), totals_create(CurrentMemoryContext)};
	SqlValue columns[TOTAL_COLUMNS];
	ListCell *cell;

	result_begin(fcinfo);
	match_books(&match);
	foreach (cell, totals_list(match.totals))
		if (total_columns(lfirst(cell), &match.scope, columns))
			result_add(fcinfo, TOTAL_COLUMNS, columns);
	return (Datum) 0;
}
