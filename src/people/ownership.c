/*
 * ownership.c
 *	  Hands leftovers on, and signs them off.
 */
#include "postgres.h"

#include "common/owner.h"
#include "errors.h"
#include "outbox/apply.h"
#include "reconcile/run.h"
#include "store/records.h"

/*
 * The open discrepancies that $1, $2 and $3 name: by discrepancy_id, or else by
 * item_id or, for those that have none, by the partner's reference.  Each part
 * fits only one index, so that no plan reads all of a partner's for every call.
 */
#define STANDING \
	"SELECT discrepancy_id FROM batchrecon.differences WHERE $3 IS NULL AND standing AND partner = $1"
#define NAMED_DISCREPANCIES \
	" WHERE discrepancy_id = ANY (ARRAY(SELECT $3" \
	" UNION ALL " STANDING " AND item_id = $2" \
	" UNION ALL " STANDING " AND item_id IS NULL AND partner_reference = $2))" \
	" AND closed_at IS NULL AND partner = $1 AND (item_id = $2) IS NOT FALSE"

static char *
partner_argument(SqlValue partner, SqlValue item_id, SqlValue discrepancy_id)
{
	if (discrepancy_id.isnull)
		required(item_id, "without a discrepancy_id, item_id");
	return partner_get(value_string(required(partner, "partner")))->name;
}

static const char *
describe(SqlValue item_id, SqlValue discrepancy_id)
{
	if (item_id.isnull)
		return psprintf("discrepancy " INT64_FORMAT, DatumGetInt64(discrepancy_id.value));
	return psprintf("item %s", quoted(value_string(item_id)));
}

/* An assignment belongs to the id, so it covers the payment and whatever is later found on it. */
SQL_FUNCTION(batchrecon_assign)
{
	static OwnerQuery assign = {
		"WITH nameless AS (UPDATE batchrecon.differences SET owner = $4, note = $5, due = $6" NAMED_DISCREPANCIES
		" AND item_id IS NULL RETURNING 1),"
		" named AS (INSERT INTO batchrecon.assignments SELECT $1, item_id, $4, $5, $6 FROM ("
		"SELECT idempotency_key FROM batchrecon.payment_requests"
		" WHERE partner = $1 AND idempotency_key = $2"
		" UNION SELECT item_id FROM batchrecon.differences" NAMED_DISCREPANCIES
		" AND item_id IS NOT NULL"
		" UNION SELECT $2 WHERE $7) items (item_id)"
		" ON CONFLICT (partner, item_id) DO UPDATE SET owner = $4, note = $5, due = $6 RETURNING 1)"
		" TABLE nameless UNION ALL TABLE named",
		{TEXTOID, TEXTOID, INT8OID, TEXTOID, TEXTOID, TIMESTAMPTZOID, BOOLOID},
		.by_index = true};
	static OwnerQuery booked = {
		"SELECT FROM batchrecon.ledger_entries WHERE partner = $1 AND item_id = $2 LIMIT 1",
		{TEXTOID, TEXTOID}};
	char *partner = partner_argument(ARG(0), ARG(1), ARG(5));
	char *owner = value_string(required(ARG(2), "owner"));
	SqlValue args[] = {
		ARG(0), ARG(1), ARG(5), ARG(2), ARG(3), ARG(4), value_of(BoolGetDatum(false))};

	if (owner[strspn(owner, " \t\r\n")] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("owner must be a person's name"));

	/* Only an id that no run has seen yet takes a search of the ledger. */
	if (owner_query(&assign, lengthof(args), args).count == 0)
	{
		if (owner_query(&booked, VALUES(ARG(0), ARG(1))).count == 0)
			ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
					errmsg("partner %s has no %s", quoted(partner), describe(ARG(1), ARG(5))));
		args[lengthof(args) - 1] = value_of(BoolGetDatum(true));
		owner_query(&assign, lengthof(args), args);
	}

	action_record((Action){"assign", partner, value_string(ARG(1)),
						   .note = PG_ARGISNULL(3)
									   ? psprintf("to %s", owner)
									   : psprintf("to %s: %s", owner, value_string(ARG(3)))});
	PG_RETURN_VOID();
}

static bool
sign_off_contradiction(const char *partner, const char *key)
{
	Store *store = store_open("sign_off()");
	Payment *payment = store_find(store, key);
	bool signed_off = payment && strcmp(payment->partner, partner) == 0 &&
					  apply(store, &payment, (Event){EVENT_SIGN_OFF, clock_now()}) == CHANGED;

	store_close(store);
	return signed_off;
}

SQL_FUNCTION(batchrecon_sign_off)
{
	static OwnerQuery close = {
		"UPDATE batchrecon.differences SET closed_at = $4, signed_off_by = $5, note = $6" NAMED_DISCREPANCIES,
		{TEXTOID, TEXTOID, INT8OID, TIMESTAMPTZOID, TEXTOID, TEXTOID},
		.by_index = true};
	char *partner = partner_argument(ARG(0), ARG(1), ARG(3));
	char *item_id = value_string(ARG(1));
	char *note = note_argument(ARG(2));
	uint64 signed_off;

	lock_out_runs();
	signed_off = owner_query(&close, VALUES(ARG(0), ARG(1), ARG(3), time_value(clock_now()),
											acting_role(), ARG(2)))
					 .count;
	if (PG_ARGISNULL(3))
		signed_off += sign_off_contradiction(partner, item_id);
	if (signed_off == 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("%s of partner %s has nothing to sign off", describe(ARG(1), ARG(3)),
					   quoted(partner)),
				errhint("A difference must first be found by run_reconciliation(). "
						"An unfinished payment must be resolved or cancelled."));

	action_record((Action){"sign_off", partner, item_id, .note = note});
	PG_RETURN_VOID();
}
