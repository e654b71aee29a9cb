/*
 * row_moves.c
 *	  Moves imported rows between the ledger and ledger_overlaps.
 *
 * A row keeps its entry_id, and its import's counts follow it.  Neither table has
 * an index on entry_id, so each query reads a range of imports once.  It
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

/* The range may hold the ids of other partners' rows, which came at the same time. */
void
row_list_add(RowList *list, int64 import_id, int64 first_entry_id, int64 last_entry_id)
{
	if (list->entry_ids == NULL || import_id < list->first_import)
		list->first_import = import_id;
	list->last_import = Max(list->last_import, import_id);
	for (int64 id = first_entry_id; id <= last_entry_id; id++)
	{
		CHECK_FOR_INTERRUPTS();
		list->entry_ids = accumArrayResult(list->entry_ids, Int64GetDatum(id), false, INT8OID,
										   CurrentMemoryContext);
	}
}

static SqlValue
entry_ids_of(const RowList *list)
{
	if (list->entry_ids == NULL)
		return pointer_value(construct_empty_array(INT8OID));
	return value_of(makeMdArrayResult(list->entry_ids, 1, &list->entry_ids->nelems, (int[]){1},
									  CurrentMemoryContext, false));
}

/* Runs one of the queries below, which give a count. */
static int64
move_rows(OwnerQuery *query, SqlValue partner, const RowList *rows, SqlValue more)
{
	Rows count;

	if (rows->entry_ids == NULL)
		return 0;
	count = owner_query(query, VALUES(partner, entry_ids_of(rows),
									  value_of(Int64GetDatum(rows->first_import)),
									  value_of(Int64GetDatum(rows->last_import)), more));
	return DatumGetInt64(row_at(count, 0)->value);
}

/* Takes the rows out of the ledger.  Returns how many one import loses. */
int64
rows_set_aside(SqlValue partner, const RowList *rows, SqlValue counted_import)
{
	static OwnerQuery query = {
		"WITH moved AS ("
		"  DELETE FROM batchrecon.ledger_entries"
		"  WHERE partner = $1 AND import_id BETWEEN $3 AND $4"
		"    AND (entry_id IN (SELECT unnest((SELECT $2)))) IS TRUE"
		"  RETURNING *"
		"), kept AS ("
		"  INSERT INTO batchrecon.ledger_overlaps (" MOVED_COLUMNS ")"
		"  SELECT " MOVED_COLUMNS " FROM moved"
		"), counted AS ("
		"  UPDATE batchrecon.ledger_imports i"
		"  SET rows_added = rows_added - n, rows_known = rows_known + n"
		"  FROM (SELECT import_id, count(*) AS n FROM moved GROUP BY import_id) m"
		"  WHERE i.import_id = m.import_id) "
		"SELECT count(*) FROM moved WHERE import_id = $5",
		{TEXTOID, INT8ARRAYOID, INT8OID, INT8OID, INT8OID},
		.latest = true,
		.by_index = true};

	return move_rows(&query, partner, rows, counted_import);
}

/*
 * Puts the rows into the ledger, and returns their number.  A row that still has its
 * fingerprint stays out, since an earlier file has an equal row.
 */
int64
rows_put_back(SqlValue partner, const RowList *rows, const RowList *except)
{
	static OwnerQuery query = {
		"WITH moved AS ("
		"  DELETE FROM batchrecon.ledger_overlaps"
		"  WHERE partner = $1 AND import_id BETWEEN $3 AND $4 AND fingerprint IS NULL"
		"    AND (entry_id IN (SELECT unnest((SELECT $2)))) IS TRUE"
		"    AND entry_id NOT IN (SELECT unnest((SELECT $5)))"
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
		{TEXTOID, INT8ARRAYOID, INT8OID, INT8OID, INT8ARRAYOID},
		.latest = true,
		.by_index = true};
	int guc_level;
	int64 count;

	/* The ledger's trigger then takes the rows as it does a dump's, and keeps their entry_ids. */
	guc_level = NewGUCNestLevel();
	set_config_option("check_function_bodies", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
					  true, 0, false);
	count = move_rows(&query, partner, rows, entry_ids_of(except));
	AtEOXact_GUC(false, guc_level);
	return count;
}
