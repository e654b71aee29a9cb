/*
 * run.c
 *	  The daily run: reconciles, accepts what the ledger proves, and remembers the result.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/array.h"
#include "utils/snapmgr.h"

#include "discrepancy/record.h"
#include "guard/guard.h"
#include "outbox/apply.h"
#include "reconcile/payout.h"
#include "store/records.h"

/* A day's ledger comes on the next business day, and is late once that is over. */
#define LEDGER_GRACE_DAYS 1

StaticAssertDecl(FINDING_COLUMNS == FINDING_VALUES + 1, "entry_ids follows the common columns");

/* One reconciliation, with one snapshot. */
typedef struct RunPass
{
	Reconciliation reconciliation;
	Findings *findings;
	Finding *overdue;	/* for each partner: what waits for its late ledger */
	RecordList *proved; /* of keys, as Span */
} RunPass;

/* A snapshot from before the last run would bring back what that closed. */
static void
check_snapshot_is_current(void)
{
	static const char sql[] = "SELECT coalesce(max(run_id), 0) FROM batchrecon.runs";
	static OwnerQuery seen = {sql};
	static OwnerQuery latest = {sql, .latest = true};

	if (IsolationUsesXactSnapshot() &&
		DatumGetInt64(owner_query(&seen, 0, NULL).values[0].value) !=
			DatumGetInt64(owner_query(&latest, 0, NULL).values[0].value))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent reconciliation"));
}

static void
remember(RunPass *pass, const Finding *finding)
{
	SqlValue values[FINDING_COLUMNS];

	if (!pass->reconciliation.scope.terms[finding->partner].is_reported)
		return;
	finding_values(&pass->reconciliation.scope, finding, values);
	values[FINDING_VALUES] = finding_entry_ids(finding);
	findings_add(pass->findings, values);
}

/* Counts something that is in transit, if its ledger should have come by now. */
static void
note_if_overdue(RunPass *pass, int partner, DateADT due_on)
{
	const Scope *scope = &pass->reconciliation.scope;
	Finding *overdue = &pass->overdue[partner];

	if (scope->windows[partner].today <=
		add_business_days(&scope->terms[partner].calendar, due_on, LEDGER_GRACE_DAYS))
		return;
	if (overdue->count[OURS]++ == 0 || due_on < overdue->due_on)
		overdue->due_on = due_on;
}

static void
on_finding(Reconciliation *reconciliation, const Finding *finding)
{
	if (finding->kind != IN_TRANSIT)
		remember(reconciliation->state, finding);
	else if (!kind_is_return(finding->entry_kind))
		note_if_overdue(reconciliation->state, finding->partner, finding->due_on);
}

static void
on_proof(Reconciliation *reconciliation, Span key)
{
	record_list_add(((RunPass *) reconciliation->state)->proved, &key);
}

static void
remember_payouts(RunPass *pass)
{
	const Reconciliation *reconciliation = &pass->reconciliation;
	Finding finding;
	ListCell *cell;

	foreach (cell, reconciliation->payouts)
	{
		const Payout *payout = lfirst(cell);

		if (payout_finding(reconciliation, payout, &finding))
			remember(pass, &finding);
		if (payout_status(reconciliation, payout) == PAYOUT_IS_IN_TRANSIT)
			note_if_overdue(pass, reconciliation->scope.terms[payout->partner].bank,
							payout->due_on);
	}
}

/* However many items wait for it, a late ledger is one finding.  More of them undo a sign-off. */
static void
remember_late_ledgers(RunPass *pass)
{
	const Scope *scope = &pass->reconciliation.scope;

	for (int partner = 0; partner < scope->count; partner++)
	{
		Finding *overdue = &pass->overdue[partner];

		overdue->partner = partner;
		overdue->kind = LEDGER_OVERDUE;
		overdue->booked_on = scope->windows[partner].reach;
		if (overdue->count[OURS] > 0)
			remember(pass, overdue);
	}
}

static RunPass *
make_pass(SqlValue partner)
{
	RunPass *pass = palloc(sizeof(RunPass));

	push_fresh_snapshot();
	pass->reconciliation = (Reconciliation){scope_create(partner, NULL_VALUE, NULL_VALUE, true),
											totals_create(CurrentMemoryContext),
											.wants_payouts = true,
											.state = pass,
											.on_finding = on_finding,
											.on_proof = on_proof};
	pass->findings = findings_begin();
	pass->overdue = palloc0(sizeof(Finding) * pass->reconciliation.scope.count);
	pass->proved = record_list_begin((RecordType){sizeof(Span), 1});

	reconcile_journals(&pass->reconciliation);
	remember_payouts(pass);
	remember_late_ledgers(pass);
	PopActiveSnapshot();
	return pass;
}

/* Waits for nobody: a payment that another transaction holds is left for the next run. */
static void
accept_proved(RecordList *keys)
{
	Store *store = store_open("run_reconciliation()");
	Span key;

	while (record_list_next(keys, &key))
	{
		MemoryContext caller = store_next_item(store);
		Payment *payment = store_get(store, span_string(key));

		if (apply_unless_taken(store, &payment, (Event){EVENT_LEDGER, clock_now()}) == CHANGED)
			action_record((Action){"run_reconciliation", payment->partner, payment->key,
								   OUTCOME_ACCEPTED, "the ledger shows it paid", NO_TIME});
		MemoryContextSwitchTo(caller);
	}
	store_close(store);
}

static void
store_totals(void *run_id, const SqlValue *columns)
{
	static OwnerQuery insert = {"INSERT INTO batchrecon.run_totals VALUES ($1, $2, $3, $4, $5, $6,"
								" $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)",
								{INT8OID, TEXTOID, TEXTOID, INT8OID, NUMERICOID, INT8OID,
								 NUMERICOID, BOOLOID, INT8OID, INT8OID, NUMERICOID, INT8OID,
								 NUMERICOID, INT8OID, NUMERICOID, INT8OID, NUMERICOID, NUMERICOID,
								 NUMERICOID}};
	SqlValue row[1 + TOTAL_COLUMNS] = {*(const SqlValue *) run_id};

	memcpy(row + 1, columns, sizeof(SqlValue) * TOTAL_COLUMNS);
	owner_query(&insert, lengthof(row), row);
}

static Rows
store_run(RunPass *pass)
{
	static OwnerQuery next_id = {"SELECT nextval('batchrecon.run_ids')"};
	const Scope *scope = &pass->reconciliation.scope;
	SqlValue run_id = owner_query(&next_id, 0, NULL).values[0];
	ArrayBuildState *reaches = initArrayResult(DATEOID, CurrentMemoryContext, false);

	for (int i = 0; i < scope->count; i++)
		if (scope->terms[i].is_reported)
			accumArrayResult(reaches, DateADTGetDatum(scope->windows[i].reach), false, DATEOID,
							 CurrentMemoryContext);
	totals_report(pass->reconciliation.totals, scope, store_totals, &run_id);
	return run_record(pass->findings, run_id, scope_names(scope, true),
					  value_of(makeArrayResult(reaches, CurrentMemoryContext)));
}

SQL_FUNCTION(batchrecon_run_reconciliation)
{
	RunPass *pass;
	Rows results;

	PreventCommandIfReadOnly("run_reconciliation()");
	guard_write();
	result_begin(fcinfo);
	lock_out_runs();
	check_snapshot_is_current();
	lock_journals();

	pass = make_pass(ARG(0));
	if (record_list_count(pass->proved) > 0)
	{
		accept_proved(pass->proved);
		record_list_end(pass->proved);
		findings_discard(pass->findings);
		pass = make_pass(ARG(0));
	}
	record_list_end(pass->proved);

	results = store_run(pass);
	for (uint64 i = 0; i < results.count; i++)
		result_add(fcinfo, results.width, row_at(results, i));
	return (Datum) 0;
}
