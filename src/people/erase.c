/*
 * erase.c
 *	  erase_payments(): checks and locks the payments, for erase_details() to clear.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "discrepancy/record.h"
#include "errors.h"
#include "guard/guard.h"
#include "ledger/import/import.h"
#include "store/records.h"
#include "store/store.h"

/* Each partner, in order, with its keys among these.  A key that is no payment's is refused. */
static Rows
keys_by_partner(SqlValue keys)
{
	static OwnerQuery query = {
		"SELECT partner, array_agg(DISTINCT key COLLATE \"C\") FROM unnest($1) key"
		" LEFT JOIN LATERAL (SELECT partner FROM batchrecon.payment_requests"
		" WHERE idempotency_key = key LIMIT 1) p ON true GROUP BY 1 ORDER BY 1 NULLS FIRST",
		{TEXTARRAYOID},
		.by_index = true};
	Rows rows = owner_query(&query, VALUES(keys));

	if (rows.count > 0 && rows.values[0].isnull)
	{
		int count;
		SqlValue key = required(array_values(rows.values[1], &count)[0], "an idempotency key");

		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("payment %s does not exist", quoted(value_string(key))));
	}
	return rows;
}

/* Locks them in the order of their keys, as the store does, and returns how many they are. */
static int64
lock_finished_payments(SqlValue keys)
{
	static OwnerQuery lock = {
		"SELECT count(*), min(idempotency_key)"
		" FILTER (WHERE status NOT IN ('accepted', 'returned', 'declined', 'cancelled'))"
		" FROM (SELECT idempotency_key, status FROM batchrecon.payment_requests"
		" WHERE idempotency_key = ANY ($1) ORDER BY 1 FOR NO KEY UPDATE) locked",
		{TEXTARRAYOID},
		.by_index = true};
	SqlValue *row = owner_query(&lock, VALUES(keys)).values;

	if (!row[1].isnull)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("payment %s is not finished", quoted(value_string(row[1]))),
				errdetail("Nothing was erased."),
				errhint("Resolve or cancel it first, or leave it out."));
	return DatumGetInt64(row[0].value);
}

static void
erase_details(SqlValue partner, SqlValue keys, const char *note)
{
	static OwnerQuery erase = {"SELECT batchrecon.erase_details($1, $2)", {TEXTOID, TEXTARRAYOID}};
	static OwnerQuery record = {
		"INSERT INTO batchrecon.actions (done_at, done_by, action, partner, item_id, note)"
		" SELECT $1, $2, 'erase', $3, unnest($4), $5",
		{TIMESTAMPTZOID, TEXTOID, TEXTOID, TEXTARRAYOID, TEXTOID}};

	owner_query(&erase, VALUES(partner, keys));
	owner_query(&record,
				VALUES(time_value(clock_now()), acting_role(), partner, keys, string_value(note)));
}

SQL_FUNCTION(batchrecon_erase_payments)
{
	SqlValue keys = required(ARG(0), "idempotency_keys");
	char *note = note_argument(ARG(1));
	Rows partners;
	int64 count;

	PreventCommandIfReadOnly("erase_payments()");
	guard_write();
	partners = keys_by_partner(keys);

	/*
	 * Keep out closes and voids, which move ledger rows, and runs, which change
	 * discrepancies.  Payments are locked after both.
	 */
	for (uint64 i = 0; i < partners.count; i++)
		lock_partner_ledger(value_string(row_at(partners, i)[0]));
	lock_out_runs();
	count = lock_finished_payments(keys);

	for (uint64 i = 0; i < partners.count; i++)
		erase_details(row_at(partners, i)[0], row_at(partners, i)[1], note);
	store_commit_durably();
	PG_RETURN_INT64(count);
}
