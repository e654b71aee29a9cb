/*
 * hand_match.c
 *	  match_entries() and unmatch(): a person ties ledger rows to payments, or undoes that.
 *
 * Both hold the partner's ledger lock, so no row is voided or cleared meanwhile.  A close clears
 * a hand match whole, so both reopen whatever close has cleared one of its rows.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tcop/utility.h"

#include "common/owner.h"
#include "errors.h"
#include "guard/guard.h"
#include "ledger/import/import.h"
#include "partner/partner.h"
#include "reconcile/clearing.h"
#include "store/records.h"

#define MAX_MATCHED 100000

static void
check_list(SqlValue array, const char *name, int at_least)
{
	int count;
	const SqlValue *elements = array_values(required(array, name), &count);

	if (count < at_least)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not be empty", name));
	if (count > MAX_MATCHED)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%s may have at most %d elements", name, MAX_MATCHED));
	for (int i = 0; i < count; i++)
		required(elements[i], psprintf("an element of %s", name));
}

static void
check_items_exist(SqlValue partner, SqlValue item_ids)
{
	static OwnerQuery query = {
		"SELECT id FROM unnest($2) id WHERE NOT EXISTS (SELECT FROM batchrecon.payment_requests"
		" WHERE idempotency_key = id COLLATE \"C\" AND partner = $1) LIMIT 1",
		{TEXTOID, TEXTARRAYOID},
		.latest = true};
	Rows unknown = owner_query(&query, VALUES(partner, item_ids));

	if (unknown.count > 0)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("partner %s has no payment %s", quoted(value_string(partner)),
					   quoted(value_string(unknown.values[0]))));
}

static void
check_entries_can_match(SqlValue partner, SqlValue entry_ids)
{
	static OwnerQuery query = {"SELECT entry_id, kind FROM batchrecon.entry_kinds($1, $2)"
							   " WHERE kind IS NULL OR kind IN ('fee', 'payout', 'other') LIMIT 1",
							   {TEXTOID, INT8ARRAYOID},
							   .latest = true};
	Rows unfit = owner_query(&query, VALUES(partner, entry_ids));
	long long entry_id = unfit.count > 0 ? DatumGetInt64(unfit.values[0].value) : 0;

	if (unfit.count > 0 && unfit.values[1].isnull)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("partner %s has no ledger row with entry_id %lld",
					   quoted(value_string(partner)), entry_id));
	if (unfit.count > 0)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_STATE),
			errmsg("ledger row %lld is of the kind %s, which belongs to no payment", entry_id,
				   value_string(unfit.values[1])),
			errhint("If that kind is wrong, void its file, and import it with other kind rules."));
}

static void
check_nothing_is_taken(SqlValue partner, SqlValue item_ids, SqlValue entry_ids)
{
	static OwnerQuery query = {
		"SELECT match_id FROM batchrecon.hand_matches, unnest(item_ids) id"
		" WHERE partner = $1 AND undone_at IS NULL AND id IN (SELECT unnest($2)) UNION ALL "
		"SELECT match_id FROM batchrecon.hand_matches, unnest(entry_ids) id"
		" WHERE partner = $1 AND undone_at IS NULL AND id IN (SELECT unnest($3)) LIMIT 1",
		{TEXTOID, TEXTARRAYOID, INT8ARRAYOID},
		.latest = true};
	Rows taken = owner_query(&query, VALUES(partner, item_ids, entry_ids));

	if (taken.count > 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("some of these items or rows are in match %lld already",
					   (long long) DatumGetInt64(taken.values[0].value)),
				errhint("Undo that with unmatch(), and then match them all together."));
}

static void
reopen_closes_of(SqlValue partner, SqlValue entry_ids)
{
	static OwnerQuery query = {
		"SELECT DISTINCT cleared_through FROM batchrecon.cleared_entries WHERE entry_id = ANY ($1)",
		{INT8ARRAYOID},
		.latest = true,
		.by_index = true};
	Rows closes = owner_query(&query, VALUES(entry_ids));

	for (uint64 i = 0; i < closes.count; i++)
		reopen_rows(partner, closes.values[i]);
}

/* Takes a row of match_id, partner, item_ids and entry_ids. */
static void
finish_action(const char *name, const SqlValue *match, const char *note)
{
	List *keys = value_strings(match[2]);
	Action action = {
		name, value_string(match[1]),
		.note = psprintf("match %lld: %s", (long long) DatumGetInt64(match[0].value), note)};
	ListCell *cell;

	reopen_closes_of(match[1], match[3]);
	foreach (cell, keys ? keys : list_make1(NULL))
	{
		action.item_id = lfirst(cell);
		action_record(action);
	}
}

SQL_FUNCTION(batchrecon_match_entries)
{
	static OwnerQuery insert = {
		"INSERT INTO batchrecon.hand_matches (partner, item_ids, entry_ids, matched_by, matched_at)"
		" VALUES ($1, ARRAY(SELECT DISTINCT unnest($2) COLLATE \"C\" ORDER BY 1),"
		"         ARRAY(SELECT DISTINCT unnest($3) ORDER BY 1), $4, $5)"
		" RETURNING match_id, partner, item_ids, entry_ids",
		{TEXTOID, TEXTARRAYOID, INT8ARRAYOID, TEXTOID, TIMESTAMPTZOID}};
	const char *note = note_argument(ARG(3));
	const SqlValue *match;

	PreventCommandIfReadOnly("match_entries()");
	guard_write();
	check_list(ARG(1), "item_ids", 0);
	check_list(ARG(2), "entry_ids", 1);
	lock_partner_ledger(partner_get(value_string(required(ARG(0), "partner")))->name);
	check_items_exist(ARG(0), ARG(1));
	check_entries_can_match(ARG(0), ARG(2));
	check_nothing_is_taken(ARG(0), ARG(1), ARG(2));

	match =
		owner_query(&insert, VALUES(ARG(0), ARG(1), ARG(2), acting_role(), time_value(clock_now())))
			.values;
	finish_action("match_entries", match, note);
	return match[0].value;
}

SQL_FUNCTION(batchrecon_unmatch)
{
	static OwnerQuery find = {"SELECT partner FROM batchrecon.hand_matches WHERE match_id = $1",
							  {INT8OID},
							  .latest = true};
	static OwnerQuery undo = {"UPDATE batchrecon.hand_matches SET undone_by = $2, undone_at = $3"
							  " WHERE match_id = $1 AND undone_at IS NULL"
							  " RETURNING match_id, partner, item_ids, entry_ids",
							  {INT8OID, TEXTOID, TIMESTAMPTZOID},
							  .latest = true};
	const char *note = note_argument(ARG(1));
	Rows found;

	PreventCommandIfReadOnly("unmatch()");
	guard_write();
	found = owner_query(&find, VALUES(required(ARG(0), "match_id")));
	if (found.count == 0)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("match %lld does not exist", (long long) PG_GETARG_INT64(0)));

	/* Undoing it twice changes nothing. */
	lock_partner_ledger(value_string(found.values[0]));
	found = owner_query(&undo, VALUES(ARG(0), acting_role(), time_value(clock_now())));
	if (found.count > 0)
		finish_action("unmatch", found.values, note);
	PG_RETURN_VOID();
}
