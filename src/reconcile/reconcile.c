/*
 * reconcile.c
 *	  reconcile() and reconcile_totals(), which write nothing.
 */
#include "postgres.h"

#include "guard/guard.h"
#include "reconcile/owners.h"

typedef struct FindingsOutput
{
	FunctionCallInfo fcinfo;
	List *assignments;
} FindingsOutput;

static void
return_finding(Reconciliation *reconciliation, const Finding *finding)
{
	const FindingsOutput *output = reconciliation->state;
	SqlValue values[FINDING_VALUES + 2];

	finding_values(&reconciliation->scope, finding, values);
	values[FINDING_VALUES] = finding_owner(output->assignments, &reconciliation->scope, finding);
	values[FINDING_VALUES + 1] = finding_entry_ids(finding);
	result_add(output->fcinfo, lengthof(values), values);
}

SQL_FUNCTION(batchrecon_reconcile)
{
	FindingsOutput output = {fcinfo};
	Reconciliation reconciliation = {.state = &output, .on_finding = return_finding};

	guard_reconciliation();
	result_begin(fcinfo);
	reconciliation.scope = scope_create(ARG(0), ARG(1), ARG(2), false);
	output.assignments = read_assignments(ARG(0));
	reconcile_journals(&reconciliation);
	return (Datum) 0;
}

static void
return_totals(void *fcinfo, const SqlValue *columns)
{
	result_add(fcinfo, TOTAL_COLUMNS, columns);
}

SQL_FUNCTION(batchrecon_reconcile_totals)
{
	Reconciliation reconciliation = {0};

	guard_reconciliation();
	result_begin(fcinfo);
	reconciliation.scope = scope_create(ARG(0), ARG(1), ARG(2), false);
	reconciliation.scans_history = reconciliation.scope.chooses_days;
	reconciliation.totals = totals_create(CurrentMemoryContext);
	reconcile_journals(&reconciliation);
	totals_report(reconciliation.totals, &reconciliation.scope, return_totals, fcinfo);
	return (Datum) 0;
}
