/*
 * clearing.c
 *	  Clears the rows on which both sides agree, and reopens them if that may no longer hold.
 *
 * The rows that one close has cleared balance by themselves, and their totals are stored.  A new
 * row never upsets that: it is open, and finds its history by index.  But when a cleared row is
 * deleted or changed, or a setting that it was counted under, all rows of that close go back to
 * the open tables and their totals go.  The next close clears them again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "replication/logicalworker.h"
#include "utils/snapmgr.h"

#include "common/owner.h"
#include "ledger/import/import.h"
#include "reconcile/clearing.h"
#include "reconcile/move.h"
#include "reconcile/totals.h"

typedef struct Clearing
{
	const PartnerWindow *partner;
	const AddressSet *kept_open;
	Totals *totals;
	DateADT last_booked_on;
	bool has_rows;
} Clearing;

/* A payout's own row stays open, since the bank's row for it may come at any time. */
static bool
choose_to_clear(void *state, RowAddress address, const SqlValue *values, DateADT cleared_through)
{
	Clearing *clearing = state;
	const PartnerWindow *partner = clearing->partner;
	DateADT booked_on = NO_DAY;
	bool is_closed;

	if (!span_equal(span_of_value(values[JOURNAL_PARTNER]), span_of_string(partner->name)))
		return false;
	if (holds_movements(address.table))
		is_closed = range_has_time(&partner->closing, value_time(values[MOVEMENT_MOVED_AT]));
	else
	{
		booked_on = DatumGetDateADT(values[LEDGER_BOOKED_ON].value);
		is_closed =
			range_has_day(&partner->closing, booked_on) && ledger_kind(values) != ENTRY_PAYOUT;
	}
	if (!is_closed || address_set_has(clearing->kept_open, address))
		return false;

	totals_count_row(clearing->totals, 0, partner, address.table, values);
	clearing->last_booked_on = Max(clearing->last_booked_on, booked_on);
	clearing->has_rows = true;
	return true;
}

/* Warns of anything that a user has added and that a move would break.  The close then stands. */
static bool
rows_may_move(void)
{
	static OwnerQuery query = {"SELECT batchrecon.obstacle_to_clearing()", .stable = true};
	char *obstacle = value_string(owner_query(&query, 0, NULL).values[0]);

	if (obstacle)
		ereport(WARNING, errmsg("the period is closed, but its rows were not cleared"),
				errdetail_internal("%s", obstacle),
				errhint("Results are the same, but each run goes on reading those rows."));
	return obstacle == NULL;
}

/* Clears the partner's rows up to its close's last day, as the active snapshot sees them. */
void
clear_rows(const PartnerWindow *partner, const AddressSet *kept_open)
{
	static OwnerQuery insert = {"INSERT INTO batchrecon.clearings VALUES ($1, $2, $3)",
								{TEXTOID, DATEOID, DATEOID}};
	Clearing clearing = {partner, kept_open, totals_create(CurrentMemoryContext), NO_DAY};
	DateADT through = partner->closing.last_day;
	SqlValue name = string_value(partner->name);

	if (!rows_may_move())
		return;
	move_rows(OPEN_MOVEMENTS, CLEARED_MOVEMENTS, through, choose_to_clear, &clearing);
	move_rows(OPEN_ENTRIES, CLEARED_ENTRIES, through, choose_to_clear, &clearing);
	if (clearing.has_rows)
		owner_query(&insert, VALUES(name, day_value(through), day_value(clearing.last_booked_on)));
	totals_store_cleared(clearing.totals, name, day_value(through));
}

typedef struct Reopening
{
	Span partner;
	DateADT through; /* NO_DAY for every close */
} Reopening;

static bool
choose_to_reopen(void *state, RowAddress address, const SqlValue *values, DateADT cleared_through)
{
	const Reopening *reopening = state;

	return (reopening->through == NO_DAY || reopening->through == cleared_through) &&
		   span_equal(span_of_value(values[JOURNAL_PARTNER]), reopening->partner);
}

/*
 * Waits for the partner's imports, voids and closes.  Rows are then moved as they last committed.
 * If others have moved some since this transaction's snapshot, it would go on to see those twice.
 */
void
lock_for_moving(SqlValue partner)
{
	static const char sql[] =
		"SELECT coalesce(string_agg(through || ' ' || xmin, ' ' ORDER BY through), '')"
		" FROM batchrecon.clearings WHERE partner = $1";
	static OwnerQuery seen = {sql, {TEXTOID}};
	static OwnerQuery latest = {sql, {TEXTOID}, .latest = true};

	lock_partner_ledger(value_string(partner));
	if (IsolationUsesXactSnapshot() &&
		!span_equal(span_of_value(owner_query(&seen, VALUES(partner)).values[0]),
					span_of_value(owner_query(&latest, VALUES(partner)).values[0])))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent close of partner %s",
					   quoted(value_string(partner))),
				errhint("Try again, in a new transaction."));
}

/* Reopens what one of the partner's closes has cleared or, for a NULL, what any has. */
void
reopen_rows(SqlValue partner, SqlValue through)
{
	static OwnerQuery forget = {
		"WITH totals AS (DELETE FROM batchrecon.cleared_totals"
		"                 WHERE partner = $1 AND through = coalesce($2, through))"
		"DELETE FROM batchrecon.clearings WHERE partner = $1 AND through = coalesce($2, through)",
		{TEXTOID, DATEOID},
		.latest = true};
	Reopening reopening = {span_of_value(partner),
						   through.isnull ? NO_DAY : DatumGetDateADT(through.value)};

	lock_for_moving(partner);
	if (owner_query(&forget, VALUES(partner, through)).count == 0)
		return;

	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	move_rows(CLEARED_MOVEMENTS, OPEN_MOVEMENTS, NO_DAY, choose_to_reopen, &reopening);
	move_rows(CLEARED_ENTRIES, OPEN_ENTRIES, NO_DAY, choose_to_reopen, &reopening);
	PopActiveSnapshot();
	CommandCounterIncrement();
}

static SqlValue
column_of(const TriggerData *trigger, HeapTuple row, const char *name)
{
	TupleDesc shape = RelationGetDescr(trigger->tg_relation);
	SqlValue value = NULL_VALUE;

	value.value = SPI_getbinval(row, shape, SPI_fnumber(shape, name), &value.isnull);
	return value;
}

/* A void deletes many rows of one close, and only the first has anything to do. */
static void
reopen_close_of_row(FmgrInfo *function, const TriggerData *trigger)
{
	SqlValue partner = column_of(trigger, trigger->tg_trigtuple, "partner");
	SqlValue through = column_of(trigger, trigger->tg_trigtuple, "cleared_through");
	char *close = psprintf("%d %s", DatumGetDateADT(through.value), value_string(partner));

	if (function->fn_extra && strcmp(function->fn_extra, close) == 0)
		return;
	if (function->fn_extra)
		pfree(function->fn_extra);
	function->fn_extra = MemoryContextStrdup(function->fn_mcxt, close);
	reopen_rows(partner, through);
}

static void
reopen_all_of(OwnerQuery *partners, int nargs, const SqlValue *args)
{
	Rows names = owner_query(partners, nargs, args);

	for (uint64 i = 0; i < names.count; i++)
		reopen_rows(names.values[i], NULL_VALUE);
}

/* The argument says what happened.  A subscriber gets the publisher's reopening replicated. */
SQL_FUNCTION(batchrecon_reopen_cleared)
{
	static OwnerQuery everyone = {"SELECT DISTINCT partner FROM batchrecon.clearings ORDER BY 1",
								  .latest = true};
	static OwnerQuery new_bank = {
		"SELECT $1 WHERE (SELECT count(*) FROM batchrecon.partners WHERE pays_into = $1) = 1",
		{TEXTOID}};
	const TriggerData *trigger = (const TriggerData *) fcinfo->context;
	const char *event;

	if (!CALLED_AS_TRIGGER(fcinfo) || trigger->tg_trigger->tgnargs != 1)
		elog(ERROR, "reopen_cleared() must be called as a trigger with one argument");
	if (IsLogicalWorker())
		return PointerGetDatum(NULL);

	event = trigger->tg_trigger->tgargs[0];
	if (strcmp(event, "row") == 0)
		reopen_close_of_row(fcinfo->flinfo, trigger);
	else if (strcmp(event, "truncate") == 0)
		reopen_all_of(&everyone, 0, NULL);
	else if (strcmp(event, "first_day") == 0)
		reopen_rows(column_of(trigger, trigger->tg_newtuple, "name"), NULL_VALUE);
	else
		reopen_all_of(&new_bank, VALUES(column_of(trigger, trigger->tg_newtuple, "pays_into")));
	return PointerGetDatum(NULL);
}
