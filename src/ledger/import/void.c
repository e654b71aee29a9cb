/*
 * void.c
 *	  Takes a file out of the ledger, as if it had never come.
 *
 * Later files may have left rows out because this one had them.  Going through
 * those files in order, each gets back the rows that no file before it still has.
 */
#include "postgres.h"

#include "common/owner.h"
#include "ledger/import/fingerprint.h"
#include "ledger/import/import.h"

/* The queries below take the import as $1, and some the days to look at as $2 and $3. */
#define PARTNER_OF_IMPORT "(SELECT partner FROM batchrecon.ledger_imports WHERE import_id = $1)"

static char *
partner_of(SqlValue import_id)
{
	static OwnerQuery query = {PARTNER_OF_IMPORT, {INT8OID}, .latest = true};
	Rows rows = owner_query(&query, VALUES(import_id));

	if (rows.count == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("import %lld does not exist", (long long) DatumGetInt64(import_id.value)));
	return value_string(row_at(rows, 0)[0]);
}

/* Gives the first and last day of its rows; NULL if it was void already. */
static SqlValue *
mark_void(SqlValue import_id, SqlValue note)
{
	static OwnerQuery query = {"UPDATE batchrecon.ledger_imports"
							   " SET voided_at = batchrecon.clock(), voided_by = $2, void_note = $3"
							   " WHERE import_id = $1 AND voided_at IS NULL"
							   " RETURNING first_day, last_day",
							   {INT8OID, TEXTOID, TEXTOID},
							   .latest = true};
	Rows rows = owner_query(&query, VALUES(import_id, acting_role(), note));

	return rows.count > 0 ? row_at(rows, 0) : NULL;
}

static int64
remove_rows(SqlValue import_id, const SqlValue *days)
{
	static OwnerQuery query = {
		"WITH prints AS ("
		"  DELETE FROM batchrecon.ledger_fingerprints"
		"  WHERE partner = " PARTNER_OF_IMPORT " AND booked_on BETWEEN $2 AND $3 AND import_id = $1"
		"), known AS (DELETE FROM batchrecon.ledger_overlaps WHERE import_id = $1) "
		"DELETE FROM batchrecon.ledger_entries WHERE import_id = $1",
		{INT8OID, DATEOID, DATEOID},
		.latest = true,
		.by_index = true};

	return owner_query(&query, VALUES(import_id, days[0], days[1])).count;
}

static Rows
later_merges(SqlValue import_id, const SqlValue *days)
{
	static OwnerQuery query = {"SELECT import_id FROM batchrecon.ledger_imports"
							   " WHERE partner = " PARTNER_OF_IMPORT
							   " AND import_id > $1 AND voided_at IS NULL"
							   "   AND rows_known > 0 AND last_day >= $2 AND first_day <= $3"
							   " ORDER BY import_id",
							   {INT8OID, DATEOID, DATEOID},
							   .latest = true};

	return owner_query(&query, VALUES(import_id, days[0], days[1]));
}

/*
 * Of n equal rows that a file left out, as many stay out as earlier files have.
 * Both kinds are counted in one sort, which no plan can make quadratic.
 */
static int64
restore_rows(SqlValue import_id, const SqlValue *days)
{
	static OwnerQuery query = {
		"WITH copies AS ("
		"  SELECT booked_on, fingerprint, line, ctid AS address FROM batchrecon.ledger_overlaps"
		"  WHERE import_id = $1 AND booked_on BETWEEN $2 AND $3"
		"  UNION ALL"
		"  SELECT booked_on, unnest(fingerprints), NULL, NULL FROM batchrecon.ledger_fingerprints"
		"  WHERE partner = " PARTNER_OF_IMPORT " AND booked_on BETWEEN $2 AND $3 AND import_id < $1"
		"), ranked AS ("
		"  SELECT address, count(address) OVER so_far > count(*) OVER so_far - count(address) OVER so_far"
		"    AS unmatched"
		"  FROM copies"
		"  WINDOW so_far AS (PARTITION BY fingerprint, booked_on ORDER BY line NULLS FIRST"
		"                    ROWS UNBOUNDED PRECEDING)"
		"), restored AS ("
		"  DELETE FROM batchrecon.ledger_overlaps o USING ranked"
		"  WHERE o.ctid = ranked.address AND unmatched RETURNING o.*"
		"), entered AS ("
		"  INSERT INTO batchrecon.ledger_entries (partner, item_id, partner_reference, kind, amount,"
		"    currency, booked_on, line, import_id, fee, net, net_currency, payout_id, description)"
		"  SELECT partner, item_id, partner_reference, kind, amount, currency, booked_on, line, import_id,"
		"    fee, net, net_currency, payout_id, description"
		"  FROM restored ORDER BY line"
		"), printed AS ("
		"  INSERT INTO batchrecon.ledger_fingerprints"
		"  SELECT partner, booked_on, $1, chunk[1], chunk[cardinality(chunk)], chunk FROM ("
		"    SELECT partner, booked_on, array_agg(fingerprint ORDER BY fingerprint) AS chunk FROM ("
		"      SELECT *, row_number() OVER (ORDER BY booked_on, fingerprint) AS n FROM restored) r"
		"    GROUP BY partner, booked_on, n / " CppAsString2(
			FINGERPRINTS_PER_CHUNK) ") chunks"
									") "
									"UPDATE batchrecon.ledger_imports SET rows_added = rows_added + n, rows_known = rows_known - n"
									" FROM (SELECT count(*) AS n FROM restored) r WHERE import_id = $1 RETURNING n",
		{INT8OID, DATEOID, DATEOID},
		.latest = true};

	return DatumGetInt64(
		row_at(owner_query(&query, VALUES(import_id, days[0], days[1])), 0)->value);
}

SQL_FUNCTION(batchrecon_void_import)
{
	SqlValue import_id = required(ARG(0), "import_id");
	int64 removed = 0;
	int64 restored = 0;
	SqlValue *days;

	lock_partner_ledger(partner_of(import_id));
	days = mark_void(import_id, ARG(1));
	if (days)
	{
		Rows later = later_merges(import_id, days);

		removed = remove_rows(import_id, days);
		for (uint64 i = 0; i < later.count; i++)
			restored += restore_rows(row_at(later, i)[0], days);
	}
	return return_row(fcinfo,
					  VALUES(value_of(Int64GetDatum(removed)), value_of(Int64GetDatum(restored))));
}
