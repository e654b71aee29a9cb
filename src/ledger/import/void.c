/*
 * void.c
 *	  Takes a file out of the ledger, as if it had never come.
 *
 * Other files may have rows that stay out of the ledger because of this one:
 * rows that it had too, and entries for bookings that it reported better.
 */
#include "postgres.h"

#include "common/owner.h"
#include "guard/guard.h"
#include "ledger/import/bookings.h"
#include "ledger/import/import.h"
#include "ledger/import/overlaps.h"
#include "ledger/import/statements.h"

static SqlValue
partner_of(SqlValue import_id)
{
	static OwnerQuery query = {"SELECT partner FROM batchrecon.ledger_imports WHERE import_id = $1",
							   {INT8OID},
							   .latest = true};
	Rows rows = owner_query(&query, VALUES(import_id));

	if (rows.count == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("import %lld does not exist", (long long) DatumGetInt64(import_id.value)));
	return row_at(rows, 0)[0];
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
remove_rows(SqlValue partner, SqlValue import_id, const SqlValue *days)
{
	static OwnerQuery query = {
		"WITH prints AS ("
		"  DELETE FROM batchrecon.ledger_fingerprints"
		"  WHERE partner = $1 AND booked_on BETWEEN $3 AND $4 AND import_id = $2"
		"), known AS (DELETE FROM batchrecon.ledger_overlaps WHERE import_id = $2) "
		"DELETE FROM batchrecon.ledger_entries WHERE import_id = $2",
		{TEXTOID, INT8OID, DATEOID, DATEOID},
		.latest = true,
		.by_index = true};

	return (int64) owner_query(&query, VALUES(partner, import_id, days[0], days[1])).count;
}

/*
 * A later file's row is "known" if it was left out of the ledger because an earlier file
 * had it.  Lists the known rows that no earlier file has any more, and moves their
 * fingerprints to ledger_fingerprints, since those rows now count as added.
 *
 * All copies of a row are taken in the order of their files.  The "lack" of a file's n-th
 * known copy is n less the added copies before it.  A copy that is freed counts as added
 * for later files, so one is freed only if its lack is above every earlier one.  Say the
 * voided file had a row twice, file B has it once and file C twice: B's copy is freed, and
 * C's second.  That takes one sort, however many files there are.
 */
static void
free_known_rows(SqlValue partner, SqlValue import_id, const SqlValue *days, RowList *freed)
{
	static OwnerQuery query = {
		"WITH later AS ("
		"  SELECT min(import_id) AS first, max(import_id) AS last FROM batchrecon.ledger_imports"
		"  WHERE partner = $1 AND last_day >= $3 AND first_day <= $4 AND import_id > $2"
		"    AND voided_at IS NULL AND rows_known > 0"
		"), copies AS ("
		"  SELECT booked_on, fingerprint, import_id, line, entry_id, ctid AS address"
		"  FROM batchrecon.ledger_overlaps"
		"  WHERE import_id BETWEEN (SELECT first FROM later) AND (SELECT last FROM later)"
		"    AND partner = $1 AND booked_on BETWEEN $3 AND $4 AND fingerprint IS NOT NULL"
		"  UNION ALL"
		"  SELECT booked_on, unnest(fingerprints), import_id, NULL, NULL, NULL"
		"  FROM batchrecon.ledger_fingerprints"
		"  WHERE partner = $1 AND booked_on BETWEEN $3 AND $4 AND import_id <= (SELECT last FROM later)"
		"), lacking AS ("
		"  SELECT *, row_number() OVER in_file - count(*) FILTER (WHERE address IS NULL) OVER so_far"
		"    AS lack"
		"  FROM copies"
		"  WINDOW in_file AS (PARTITION BY fingerprint, booked_on, import_id"
		"                     ORDER BY line, entry_id, address),"
		"    so_far AS (PARTITION BY fingerprint, booked_on"
		"               ORDER BY import_id, line, entry_id, address ROWS UNBOUNDED PRECEDING)"
		"), ranked AS ("
		"  SELECT *, greatest(0, lag(most) OVER so_far) AS most_before"
		"  FROM (SELECT *, max(lack) OVER (PARTITION BY fingerprint, booked_on"
		"                  ORDER BY import_id, lack ROWS UNBOUNDED PRECEDING) AS most"
		"        FROM lacking WHERE address IS NOT NULL) running"
		"  WINDOW so_far AS (PARTITION BY fingerprint, booked_on ORDER BY import_id, lack)"
		"), freed AS ("
		"  UPDATE batchrecon.ledger_overlaps o"
		"  SET fingerprint = NULL, entry_id = coalesce(o.entry_id, nextval('batchrecon.entry_ids'))"
		"  FROM ranked r WHERE o.ctid = r.address AND r.lack > r.most_before"
		"  RETURNING o.entry_id, r.import_id, r.booked_on, r.fingerprint"
		"), printed AS ("
		"  INSERT INTO batchrecon.ledger_fingerprints"
		"  SELECT $1, booked_on, import_id, chunk[1], chunk[cardinality(chunk)], chunk"
		"  FROM (SELECT booked_on, import_id, array_agg(fingerprint ORDER BY fingerprint) AS chunk"
		"        FROM (SELECT *, row_number() OVER (ORDER BY import_id, booked_on, fingerprint) AS n"
		"              FROM freed) numbered"
		"        GROUP BY import_id, booked_on, n / $5) chunks) "
		"SELECT import_id, array_agg(entry_id) FROM freed GROUP BY import_id",
		{TEXTOID, INT8OID, DATEOID, DATEOID, INT4OID},
		.latest = true,
		.by_index = true};
	Rows rows = owner_query(&query, VALUES(partner, import_id, days[0], days[1],
										   value_of(Int32GetDatum(FINGERPRINTS_PER_CHUNK))));

	for (uint64 file = 0; file < rows.count; file++)
	{
		const SqlValue *row = row_at(rows, file);
		int count;
		const SqlValue *ids = array_values(row[1], &count);

		for (int i = 0; i < count; i++)
			row_list_add(freed, DatumGetInt64(row[0].value), DatumGetInt64(ids[i].value),
						 DatumGetInt64(ids[i].value));
	}
}

static int64
restore_rows(SqlValue partner, SqlValue import_id, const SqlValue *days)
{
	RowList coming_back = {0};
	RowList outranked = {0};

	free_known_rows(partner, import_id, days, &coming_back);
	bookings_remove(import_id, &coming_back, &outranked);
	return rows_put_back(partner, &coming_back, &outranked);
}

SQL_FUNCTION(batchrecon_void_import)
{
	SqlValue import_id = required(ARG(0), "import_id");
	SqlValue partner;
	SqlValue *days;
	int64 removed = 0;
	int64 restored = 0;

	guard_write();
	partner = partner_of(import_id);
	lock_partner_ledger(value_string(partner));
	days = mark_void(import_id, ARG(1));
	if (days)
	{
		removed = remove_rows(partner, import_id, days);
		restored = restore_rows(partner, import_id, days);
		statements_remove(partner, import_id);
	}
	return return_row(fcinfo,
					  VALUES(value_of(Int64GetDatum(removed)), value_of(Int64GetDatum(restored))));
}
