/*
 * ownership.c
 *	  What people do with discrepancies: assign(), sign_off() and reopen().
 */
#include "postgres.h"

#include "miscadmin.h"

#include "discrepancy/record.h"
#include "errors.h"
#include "guard/guard.h"
#include "outbox/apply.h"
#include "store/records.h"

/* An error names no more of an item's discrepancies than this. */
#define MAX_LISTED 20

/* What a call is about: an item, one discrepancy, or an item and one of its discrepancies. */
typedef struct Subject
{
	SqlValue partner;
	SqlValue item_id; /* or the partner's reference, for what has no item_id */
	SqlValue discrepancy_id;
} Subject;

static Subject
subject_arguments(const char *command, SqlValue partner, SqlValue item_id, SqlValue discrepancy_id)
{
	PreventCommandIfReadOnly(command);
	guard_write();
	if (discrepancy_id.isnull)
		required(item_id, "without a discrepancy_id, item_id");
	partner_get(value_string(required(partner, "partner")));
	return (Subject){partner, item_id, discrepancy_id};
}

static const char *
subject_name(Subject subject)
{
	if (subject.discrepancy_id.isnull)
		return psprintf("item %s", quoted(value_string(subject.item_id)));
	return psprintf("discrepancy " INT64_FORMAT, DatumGetInt64(subject.discrepancy_id.value));
}

static void
record_action(const char *name, Subject subject, const char *note)
{
	Action action = {name, value_string(subject.partner), value_string(subject.item_id),
					 .note = note};

	if (!subject.discrepancy_id.isnull)
		action.discrepancy_id = DatumGetInt64(subject.discrepancy_id.value);
	action_record(action);
}

/* This scans the ledger, so it is tried only for an id that no payment or discrepancy has. */
static bool
is_in_ledger(Subject subject)
{
	static OwnerQuery booked = {
		"SELECT FROM batchrecon.ledger_entries WHERE partner = $1 AND item_id = $2 LIMIT 1",
		{TEXTOID, TEXTOID}};

	return subject.discrepancy_id.isnull &&
		   owner_query(&booked, VALUES(subject.partner, subject.item_id)).count > 0;
}

/* The item_id that is meant, if we know such an item; otherwise NULL. */
static SqlValue
known_item(Subject subject)
{
	static OwnerQuery known = {
		"SELECT idempotency_key FROM batchrecon.payment_requests"
		" WHERE $3 IS NULL AND partner = $1 AND idempotency_key = $2"
		" UNION ALL SELECT item_id FROM batchrecon.open_discrepancies($1, $2, $3)"
		" WHERE item_id IS NOT NULL LIMIT 1",
		{TEXTOID, TEXTOID, INT8OID},
		.by_index = true};
	Rows rows =
		owner_query(&known, VALUES(subject.partner, subject.item_id, subject.discrepancy_id));

	return rows.count > 0 ? rows.values[0] : NULL_VALUE;
}

/*
 * An assignment belongs to the item_id, so it covers the payment and whatever is
 * later found on it.  A discrepancy with no item_id holds its own owner.
 */
static void
assign(Subject subject, SqlValue owner, SqlValue note, SqlValue due)
{
	static OwnerQuery assign_discrepancies = {
		"UPDATE batchrecon.differences SET owner = $4, note = $5, due = $6"
		" WHERE closed_at IS NULL AND discrepancy_id = ANY (ARRAY("
		"SELECT discrepancy_id FROM batchrecon.open_discrepancies($1, $2, $3) WHERE item_id IS NULL))",
		{TEXTOID, TEXTOID, INT8OID, TEXTOID, TEXTOID, TIMESTAMPTZOID},
		.by_index = true};
	static OwnerQuery assign_item = {
		"INSERT INTO batchrecon.assignments VALUES ($1, $2, $3, $4, $5)"
		" ON CONFLICT (partner, item_id) DO UPDATE SET owner = $3, note = $4, due = $5",
		{TEXTOID, TEXTOID, TEXTOID, TEXTOID, TIMESTAMPTZOID}};
	SqlValue item_id = known_item(subject);
	Rows assigned =
		owner_query(&assign_discrepancies, VALUES(subject.partner, subject.item_id,
												  subject.discrepancy_id, owner, note, due));

	if (item_id.isnull && assigned.count == 0)
	{
		if (!is_in_ledger(subject))
			ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
					errmsg("partner %s has no %s", quoted(value_string(subject.partner)),
						   subject_name(subject)));
		item_id = subject.item_id;
	}
	if (!item_id.isnull)
	{
		owner_query(&assign_item, VALUES(subject.partner, item_id, owner, note, due));
		subject.item_id = item_id;
	}
	record_action("assign", subject,
				  note.isnull ? psprintf("to %s", value_string(owner))
							  : psprintf("to %s: %s", value_string(owner), value_string(note)));
}

SQL_FUNCTION(batchrecon_assign)
{
	Subject subject = subject_arguments("assign()", ARG(0), ARG(1), ARG(5));
	char *owner = value_string(required(ARG(2), "owner"));

	if (owner[strspn(owner, " \t\r\n")] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("owner must be a person's name"));
	assign(subject, ARG(2), ARG(3), ARG(4));
	PG_RETURN_VOID();
}

/* The id of the subject's one open discrepancy, or NULL if it has none. */
static SqlValue
only_discrepancy(Subject subject)
{
	static OwnerQuery find = {
		"SELECT discrepancy_id, concat_ws(' ', discrepancy_id, '(' || kind, 'of the ' || entry_kind)"
		" || ')' FROM (SELECT * FROM batchrecon.open_discrepancies($1, $2, $3) LIMIT $4) d ORDER BY 1",
		{TEXTOID, TEXTOID, INT8OID, INT8OID},
		.by_index = true};
	Rows rows = owner_query(&find, VALUES(subject.partner, subject.item_id, subject.discrepancy_id,
										  value_of(Int64GetDatum(MAX_LISTED + 1))));
	StringInfoData list;

	if (rows.count <= 1)
		return rows.count == 1 ? rows.values[0] : NULL_VALUE;

	initStringInfo(&list);
	for (uint64 i = 0; i < rows.count; i++)
		appendStringInfo(&list, "%s%s", i > 0 ? ", " : "",
						 i < MAX_LISTED ? value_string(row_at(rows, i)[1]) : "and more");
	ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
			errmsg("%s has several open discrepancies: %s", subject_name(subject), list.data),
			errhint("Sign off each one by its discrepancy_id."));
}

static bool
sign_off_contradiction(Subject subject)
{
	Store *store = store_open("sign_off()");
	Payment *payment = store_find(store, value_string(subject.item_id));
	bool signed_off = payment && strcmp(payment->partner, value_string(subject.partner)) == 0 &&
					  apply(store, &payment, (Event){EVENT_SIGN_OFF, clock_now()}) == CHANGED;

	store_close(store);
	return signed_off;
}

/*
 * Signs off the subject's discrepancy, and returns its id.  If the item has none, signs off
 * its contradiction, and returns NULL.
 */
static SqlValue
sign_off(Subject subject, const char *note)
{
	static OwnerQuery close = {
		"UPDATE batchrecon.differences SET closed_at = $2, signed_off_by = $3, note = $4"
		" WHERE discrepancy_id = $1 RETURNING coalesce(item_id, $5)",
		{INT8OID, TIMESTAMPTZOID, TEXTOID, TEXTOID, TEXTOID},
		.by_index = true};
	SqlValue discrepancy_id;

	lock_out_runs();
	discrepancy_id = only_discrepancy(subject);
	if (discrepancy_id.isnull &&
		!(subject.discrepancy_id.isnull && sign_off_contradiction(subject)))
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("%s of partner %s has nothing to sign off", subject_name(subject),
					   quoted(value_string(subject.partner))),
				errhint("A difference must first be found by run_reconciliation(). "
						"An unfinished payment must be resolved or cancelled."));

	if (!discrepancy_id.isnull)
	{
		Rows closed =
			owner_query(&close, VALUES(discrepancy_id, time_value(clock_now()), acting_role(),
									   string_value(note), subject.item_id));

		Assert(closed.count == 1);
		subject = (Subject){subject.partner, closed.values[0], discrepancy_id};
	}
	record_action("sign_off", subject, note);
	return discrepancy_id;
}

SQL_FUNCTION(batchrecon_sign_off)
{
	Subject subject = subject_arguments("sign_off()", ARG(0), ARG(1), ARG(3));
	SqlValue discrepancy_id = sign_off(subject, note_argument(ARG(2)));

	fcinfo->isnull = discrepancy_id.isnull;
	return discrepancy_id.value;
}

static void
raise_not_signed_off(SqlValue discrepancy_id)
{
	static OwnerQuery find = {
		"SELECT standing FROM batchrecon.differences WHERE discrepancy_id = $1",
		{INT8OID},
		.by_index = true};
	Rows rows = owner_query(&find, VALUES(discrepancy_id));
	const char *name = subject_name((Subject){.discrepancy_id = discrepancy_id});

	if (rows.count == 0)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND), errmsg("%s does not exist", name));
	if (value_is_true(rows.values[0]))
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE), errmsg("%s is already open", name),
				errhint("Only a discrepancy that is signed off can be reopened."));
	ereport(
		ERROR, errcode(ERRCODE_WRONG_STATE), errmsg("%s has ended", name),
		errdetail("A run found that the difference was gone, or had changed."),
		errhint("A difference that has changed is a new discrepancy. Look for it in work_items."));
}

static void
reopen(SqlValue discrepancy_id, const char *note)
{
	static OwnerQuery undo = {
		"UPDATE batchrecon.differences"
		" SET closed_at = NULL, closed_run = NULL, signed_off_by = NULL, note = NULL"
		" WHERE discrepancy_id = $1 AND standing IS NOT FALSE AND signed_off_by IS NOT NULL"
		" RETURNING partner, item_id",
		{INT8OID},
		.by_index = true};
	Rows rows;

	PreventCommandIfReadOnly("reopen()");
	guard_write();
	lock_out_runs();
	rows = owner_query(&undo, VALUES(discrepancy_id));
	if (rows.count == 0)
		raise_not_signed_off(discrepancy_id);
	record_action("reopen", (Subject){rows.values[0], rows.values[1], discrepancy_id}, note);
}

SQL_FUNCTION(batchrecon_reopen)
{
	reopen(required(ARG(0), "discrepancy_id"), note_argument(ARG(1)));
	PG_RETURN_VOID();
}
