/*
 * finding.c
 *	  A finding as the columns of reconcile().
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"

#include "reconcile/reconciliation.h"

static const char *const kind_names[] = {
	[IN_TRANSIT] = "in_transit",
	[MISSING_IN_LEDGER] = "missing_in_ledger",
	[MISSING_IN_OUTBOX] = "missing_in_outbox",
	[DUPLICATE_IN_LEDGER] = "duplicate_in_ledger",
	[STATUS_MISMATCH] = "status_mismatch",
	[CURRENCY_MISMATCH] = "currency_mismatch",
	[AMOUNT_MISMATCH] = "amount_mismatch",
	[BATCH_MISMATCH] = "batch_mismatch",
	[LEDGER_OVERDUE] = "ledger_overdue",
	[PAYOUT_MISSING] = "payout_missing",
	[PAYOUT_MISMATCH] = "payout_mismatch",
};

const char *
finding_kind_name(FindingKind kind)
{
	return kind_names[kind];
}

/* Fills FINDING_VALUES values.  A late ledger has only a count of items, and two days. */
void
finding_values(const Scope *scope, const Finding *finding, SqlValue *values)
{
	bool has_sums = finding->kind != LEDGER_OVERDUE;

	*values++ = string_value(scope->windows[finding->partner].name);
	*values++ = span_value(finding->item_id);
	*values++ = string_value(finding_kind_name(finding->kind));
	*values++ = span_value(finding->currency);
	*values++ = value_of(Int64GetDatum(finding->count[OURS]));
	*values++ = pointer_value(has_sums ? sum_numeric(&finding->amount[OURS]) : NULL);
	*values++ = (SqlValue){Int64GetDatum(finding->count[THEIRS]), !has_sums};
	*values++ = pointer_value(has_sums ? sum_numeric(&finding->amount[THEIRS]) : NULL);
	*values++ = string_value(finding->status);
	*values++ = string_value(has_sums ? entry_kind_names[finding->entry_kind] : NULL);
	*values++ = span_value(finding->reference);
	*values++ = day_value(finding->booked_on);
	*values = day_value(finding->due_on);
}

/* A bigint[], which is empty if the ledger has no row of the item. */
SqlValue
finding_entry_ids(const Finding *finding)
{
	StaticAssertStmt(sizeof(Datum) == sizeof(int64), "a bigint is passed by value");

	if (finding->nentries == 0)
		return pointer_value(construct_empty_array(INT8OID));
	return pointer_value(construct_array((Datum *) unconstify(int64 *, finding->entry_ids),
										 (int) finding->nentries, INT8OID, sizeof(int64), true,
										 TYPALIGN_DOUBLE));
}
