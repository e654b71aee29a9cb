/*
 * row_moves.c
 *	  Moves imported rows between the ledger and ledger_overlaps.
 *
 * A row keeps its entry_id, and its import's counts follow it.  Neither table has
 * an index on entry_id, so each query reads the rows of some imports once.  It
 * tests them with "(entry_id IN (SELECT unnest((SELECT $2)))) IS TRUE", which is
 * always planned as a hash table.  A join could be planned as a nested loop, for
 * tables that an import has just outgrown.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "common/owner.h"
#include "ledger/import/row_moves.h"

#define MOVED_COLUMNS \
	"partner, item_id, partner_reference, kind, amount, currency, booked_on, line, import_id," \
	" entry_id, fee, net, net_currency, payout_id, description"

void
entry_ids_add(EntryIds *list, int64 first, int64 last)
{
	for (int64 id = first; id <= last; id++)
	{
		CHECK_FOR_INTERRUPTS();
		list->ids =
			accumArrayResult(list->ids, Int64GetDatum(id), false, INT8OID, CurrentMemoryContext);
	}
}

/* As a bigint[]. */
SqlValue
entry_ids_value(const EntryIds *list)
{
	int first = 1;

	if (list->ids == NULL)
		return pointer_value(construct_empty_array(INT8OID));
	return value_of(
		makeMdArrayResult(list->ids, 1, &list->ids->nelems, &first, CurrentMemoryContext, false));
}

/* Takes those of these imports' rows out of the ledger.  Returns how many one import loses. */
int64
rows_set_aside(SqlValue imports, const EntryIds *rows, SqlValue counted_import)
{
	static OwnerQuery query = {
		"WITH moved AS ("
		"  DELETE FROM batchrecon.ledger_entries"
		"  WHERE import_id = ANY ($1) AND (entry_id IN (SELECT unnest((SELECT $2)))) IS TRUE"
		"  RETURNING *"
		"), kept AS ("
		"  INSERT INTO batchrecon.ledger_overlaps (" MOVED_COLUMNS ")"
		"  SELECT " MOVED_COLUMNS " FROM moved"
		"), counted AS ("
		"  UPDATE batchrecon.ledger_imports i"
		"  SET rows_added = rows_added - n, rows_known = rows_known + n"
		"  FROM (SELECT import_id, count(*) AS n FROM moved GROUP BY import_id) m"
		"  WHERE i.import_id = m.import_id) "
		"SELECT count(*) FROM moved WHERE import_id = $3",
		{INT8ARRAYOID, INT8ARRAYOID, INT8OID},
		.latest = true,
		.by_index = true};
	Rows count = owner_query(&query, VALUES(imports, entry_ids_value(rows), counted_import));

	return DatumGetInt64(row_at(count, 0)->value);
}

/*
 * Puts those of these imports' rows into the ledger, and returns their number.  A
 * row that still has its fingerprint stays out: an earlier file has its like.
 */
int64
rows_put_back(SqlValue imports, const EntryIds *rows, const EntryIds *except)
{
	static OwnerQuery query = {
		"WITH moved AS ("
		"  DELETE FROM batchrecon.ledger_overlaps"
		"  WHERE import_id = ANY ($1) AND fingerprint IS NULL"
		"    AND (entry_id IN (SELECT unnest((SELECT $2)))) IS TRUE"
		"    AND entry_id NOT IN (SELECT unnest((SELECT $3)))"
		"  RETURNING *"
		"), entered AS ("
		"  INSERT INTO batchrecon.ledger_entries (" MOVED_COLUMNS ")"
		"  SELECT " MOVED_COLUMNS " FROM moved ORDER BY import_id, line, entry_id"
		"), counted AS ("
		"  UPDATE batchrecon.ledger_imports i"
		"  SET rows_added = rows_added + n, rows_known = rows_known - n"
		"  FROM (SELECT import_id, count(*) AS n FROM moved GROUP BY import_id) m"
		"  WHERE i.import_id = m.import_id) "
		"SELECT count(*) FROM moved",
		{INT8ARRAYOID, INT8ARRAYOID, INT8ARRAYOID},
		.latest = true,
		.by_index = true};
	int guc_level;
	Rows count;

	if (rows->ids == NULL)
		return 0;

	/* The ledger's trigger then takes the rows as it does a dump's, and keeps their entry_ids. */
	guc_level = NewGUCNestLevel();
	set_config_option("check_function_bodies", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
					  true, 0, false);
	count = owner_query(&query, VALUES(imports, entry_ids_value(rows), entry_ids_value(except)));
	AtEOXact_GUC(false, guc_level);
	return DatumGetInt64(row_at(count, 0)->value);
}
