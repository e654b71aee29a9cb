/*
 * run.c
 *	  The daily run: reconciles, accepts what the ledger proves, and remembers.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/array.h"
#include "utils/snapmgr.h"

#include "common/owner.h"
#include "outbox/apply.h"
#include "reconcile/baseline.h"
#include "reconcile/run.h"
#include "store/records.h"

/* A day's ledger comes on the next weekday, and is late once that is over. */
#define LEDGER_GRACE_DAYS 1

static const Column finding_columns[] = {
	{"partner", TEXTOID},	   {"item_id", TEXTOID},		   {"kind", TEXTOID},
	{"currency", TEXTOID},	   {"outbox_count", INT8OID},	   {"outbox_amount", NUMERICOID},
	{"ledger_count", INT8OID}, {"ledger_amount", NUMERICOID},  {"status", TEXTOID},
	{"entry_kind", TEXTOID},   {"partner_reference", TEXTOID}, {"booked_on", DATEOID},
	{"due_on", DATEOID},
};

static Table finding_table = {"last_findings", finding_columns, lengthof(finding_columns),
							  .written_whole = true};

/* The items in transit whose ledger is late. */
typedef struct Overdue
{
	int64 count;
	DateADT first_due;
} Overdue;

/* One look at the books, with one snapshot. */
typedef struct Pass
{
	Match match;
	MemoryContext context;
	Relation findings;
	TupleTableSlot *slot;
	Overdue *overdue; /* for each partner */
	List *proved;	  /* of keys */
} Pass;

/* Runs take turns, and so do those who change what a run keeps.  Nobody else wants this lock. */
void
lock_out_runs(void)
{
	LockRelationOid(extension_relid("runs"), ShareRowExclusiveLock);
}

/* One snapshot for many queries, which sees a run made earlier in the same statement.  Pop it. */
void
push_fresh_snapshot(void)
{
	CommandCounterIncrement();
	PushCopiedSnapshot(GetTransactionSnapshot());
}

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
write_finding(Pass *pass, int count, const SqlValue *values)
{
	Assert(count == lengthof(finding_columns));
	table_write(&finding_table, values, pass->slot);
	simple_table_tuple_insert(pass->findings, pass->slot);
}

static void
keep_finding(Match *match, const Finding *finding)
{
	Pass *pass = match->report_state;

	write_finding(pass, VALUES(FINDING_VALUES(match, finding)));
	if (finding->difference == IN_TRANSIT && finding->entry_kind != ENTRY_RETURN &&
		match->scope.books[finding->book].today > add_weekdays(finding->due_on, LEDGER_GRACE_DAYS))
	{
		Overdue *overdue = &pass->overdue[finding->book];

		if (overdue->count++ == 0 || finding->due_on < overdue->first_due)
			overdue->first_due = finding->due_on;
	}
	if (finding->proves_payment)
	{
		MemoryContext caller = MemoryContextSwitchTo(pass->context);

		pass->proved = lappend(pass->proved, pstrdup(finding->item_id));
		MemoryContextSwitchTo(caller);
	}
}

/* However many items wait for it, a late ledger is one finding.  More of them undo a sign-off. */
static void
keep_if_overdue(Pass *pass, const Book *book, Overdue overdue)
{
	if (overdue.count > 0)
		write_finding(pass, VALUES(string_value(book->partner), NULL_VALUE,
								   string_value("ledger_overdue"), NULL_VALUE,
								   value_of(Int64GetDatum(overdue.count)), NULL_VALUE, NULL_VALUE,
								   NULL_VALUE, NULL_VALUE, NULL_VALUE, NULL_VALUE,
								   day_value(book->reach), day_value(overdue.first_due)));
}

/* Replaces the partners' last_findings. */
static void
find_differences(Pass *pass)
{
	static OwnerQuery forget = {"DELETE FROM batchrecon.last_findings WHERE partner = ANY ($1)",
								{TEXTARRAYOID}};
	const Scope *scope = &pass->match.scope;

	owner_query(&forget, VALUES(scope_names(scope)));
	pass->findings = table_open_ours(&finding_table, RowExclusiveLock);
	pass->slot = MakeSingleTupleTableSlot(RelationGetDescr(pass->findings), &TTSOpsVirtual);
	pass->overdue = palloc0(sizeof(Overdue) * scope->count);

	match_books(&pass->match);
	for (int i = 0; i < scope->count; i++)
		keep_if_overdue(pass, &scope->books[i], pass->overdue[i]);

	ExecDropSingleTupleTableSlot(pass->slot);
	table_close(pass->findings, NoLock);
}

static Pass *
make_pass(SqlValue partner)
{
	Pass *pass = palloc0(sizeof(Pass));

	push_fresh_snapshot();
	pass->context = CurrentMemoryContext;
	pass->match = (Match){scope_create(partner, NULL_VALUE, NULL_VALUE),
						  totals_create(CurrentMemoryContext), keep_finding, .report_state = pass};
	if (pass->match.scope.count > 0)
	{
		baseline_catch_up(&pass->match);
		find_differences(pass);
		baseline_keep_totals(&pass->match);
	}
	PopActiveSnapshot();
	return pass;
}

/* Waits for nobody: a payment that another transaction holds is left for the next run. */
static void
accept_proved(const List *keys)
{
	Store *store = store_open("run_reconciliation()");
	ListCell *cell;

	foreach (cell, keys)
	{
		MemoryContext caller = store_next_item(store);
		Payment *payment = store_get(store, lfirst(cell));

		if (apply_unless_taken(store, &payment, (Event){EVENT_LEDGER, clock_now()}) == CHANGED)
			action_record((Action){"run_reconciliation", payment->partner, payment->key,
								   OUTCOME_ACCEPTED, "the ledger shows it paid", NO_TIME});
		MemoryContextSwitchTo(caller);
	}
	store_close(store);
}

static void
store_totals(const Match *match, SqlValue run_id)
{
	static OwnerQuery insert = {
		"INSERT INTO batchrecon.run_totals"
		" VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)",
		{INT8OID, TEXTOID, TEXTOID, INT8OID, NUMERICOID, INT8OID, NUMERICOID, BOOLOID, INT8OID,
		 INT8OID, NUMERICOID, INT8OID, NUMERICOID, INT8OID, NUMERICOID, INT8OID, NUMERICOID}};
	SqlValue row[1 + TOTAL_COLUMNS] = {run_id};
	List *totals = totals_list(match->totals);
	ListCell *cell;

	foreach (cell, totals)
		if (total_columns(lfirst(cell), &match->scope, row + 1))
			owner_query(&insert, lengthof(row), row);
}

static Rows
record_run(const Match *match)
{
	static OwnerQuery next_id = {"SELECT nextval('batchrecon.run_ids')"};
	static OwnerQuery record = {"SELECT run_id, partner, opened, carried, closed, ok"
								" FROM batchrecon.record_run($1, $2, $3, $4) ORDER BY partner",
								{INT8OID, TEXTARRAYOID, DATEARRAYOID, TIMESTAMPTZOID}};
	SqlValue run_id = owner_query(&next_id, 0, NULL).values[0];
	ArrayBuildState *reaches = initArrayResult(DATEOID, CurrentMemoryContext, false);

	for (int i = 0; i < match->scope.count; i++)
		accumArrayResult(reaches, DateADTGetDatum(match->scope.books[i].reach), false, DATEOID,
						 CurrentMemoryContext);
	store_totals(match, run_id);
	return owner_query(&record, VALUES(run_id, scope_names(&match->scope),
									   value_of(makeArrayResult(reaches, CurrentMemoryContext)),
									   time_value(clock_now())));
}

SQL_FUNCTION(batchrecon_run_reconciliation)
{
	Pass *pass;
	Rows results;

	PreventCommandIfReadOnly("run_reconciliation()");
	result_begin(fcinfo);
	lock_out_runs();
	check_snapshot_is_current();

	/* To a snapshot taken before waiting here, a table that was reloaded would look empty. */
	LockRelationOid(extension_relid("payment_requests"), AccessShareLock);
	LockRelationOid(extension_relid("ledger_entries"), AccessShareLock);

	pass = make_pass(ARG(0));
	if (pass->proved)
	{
		accept_proved(pass->proved);
		pass = make_pass(ARG(0));
	}

	results = record_run(&pass->match);
	for (uint64 i = 0; i < results.count; i++)
		result_add(fcinfo, results.width, row_at(results, i));
	return (Datum) 0;
}
