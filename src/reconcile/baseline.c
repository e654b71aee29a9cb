/*
 * baseline.c
 *	  What the daily run remembers, so that it need not read history again.
 *
 * Writers leave markers, and a run consumes those that its snapshot sees, so a
 * late commit is simply news for the next run.  The baseline is the ledger and
 * the payments' references, indexed, with the totals so far.  It is unlogged and
 * not dumped, like the markers.  A partner that has none gets a full run, and
 * that one rule covers crashes, failovers, restores and changed settings.
 *
 * Every query here runs with the active snapshot, which the matching shares.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "common/owner.h"
#include "reconcile/baseline.h"
#include "reconcile/closure.h"

#define REFERENCES_PER_INSERT 10000

/* As name_hash() computes it. */
#define NAME_HASH(name) "hashtextextended(" name ", hashtext(partner))"

#define ENTRY_COLUMNS "partner, item_id, partner_reference, kind, amount, currency, booked_on"

/* A truncation leaves no markers, but it does give the table a new file. */
#define TABLE_FILES \
	"ARRAY[pg_relation_filenode('batchrecon.payment_requests')," \
	" pg_relation_filenode('batchrecon.ledger_entries')]"

/*
 * Adds the rows of "fresh" to the baseline, each with its number of copies,
 * which is negative for one that has left the ledger.  A row's reference is
 * indexed only if no payment has its id, since otherwise that decides.
 */
#define ABSORB_FRESH \
	", days AS (INSERT INTO batchrecon.baseline_days" \
	"  SELECT partner, booked_on, sum(copies) FROM fresh GROUP BY 1, 2)" \
	", kept AS (INSERT INTO batchrecon.baseline_entries" \
	"  SELECT " NAME_HASH( \
		"item_id") "," \
				   "   CASE WHEN item_id IS NULL OR partner_reference IS NOT NULL AND NOT EXISTS (" \
				   "    SELECT FROM batchrecon.payment_requests p" \
				   "    WHERE p.idempotency_key = item_id AND p.partner = fresh.partner OFFSET 0)" \
				   "   THEN " NAME_HASH( \
					   "coalesce(partner_reference, '')") " END, " ENTRY_COLUMNS ", copies" \
														  "  FROM fresh WHERE kind <> 'other' ORDER BY 1, 2)"

/* The partners in $1 whose baseline is missing, or no longer fits. */
static Rows
stale_partners(SqlValue partners)
{
	static OwnerQuery query = {
		"SELECT name FROM batchrecon.partners p WHERE name = ANY ($1) AND (NOT EXISTS ("
		" SELECT FROM batchrecon.baselines b WHERE b.partner = p.name AND b.timezone = p.timezone"
		" AND b.reconcile_from IS NOT DISTINCT FROM p.reconcile_from AND b.files = " TABLE_FILES ")"
		" OR name IN (SELECT partner FROM batchrecon.changed_entries WHERE copies = 0))",
		{TEXTARRAYOID},
		.pinned = true};

	return owner_query(&query, VALUES(partners));
}

static void
rebuild(Rows stale)
{
	static OwnerQuery steps[] = {
		{"WITH payments AS (DELETE FROM batchrecon.changed_payments WHERE partner = ANY ($1))"
		 ", entries AS (DELETE FROM batchrecon.changed_entries WHERE partner = ANY ($1))"
		 ", copy AS (DELETE FROM batchrecon.baseline_entries WHERE partner = ANY ($1))"
		 ", refs AS (DELETE FROM batchrecon.baseline_references WHERE partner = ANY ($1))"
		 ", days AS (DELETE FROM batchrecon.baseline_days WHERE partner = ANY ($1))"
		 " DELETE FROM batchrecon.baselines WHERE partner = ANY ($1)",
		 {TEXTARRAYOID},
		 .pinned = true},
		{"WITH fresh AS NOT MATERIALIZED (SELECT " ENTRY_COLUMNS ", 1 AS copies"
		 "  FROM batchrecon.ledger_entries WHERE partner = ANY ($1))" ABSORB_FRESH
		 " INSERT INTO batchrecon.baseline_references"
		 " SELECT " NAME_HASH(
			 "partner_reference") ", partner, idempotency_key"
								  " FROM batchrecon.payment_requests"
								  " WHERE partner = ANY ($1) AND partner_reference IS NOT NULL ORDER BY 1",
		 {TEXTARRAYOID},
		 .pinned = true},
		{"INSERT INTO batchrecon.baselines SELECT name, timezone, reconcile_from, " TABLE_FILES ","
		 " ARRAY(SELECT import_id FROM batchrecon.ledger_imports WHERE partner = p.name)"
		 " FROM batchrecon.partners p WHERE name = ANY ($1)",
		 {TEXTARRAYOID},
		 .pinned = true},
	};
	List *names = NIL;

	for (uint64 i = 0; i < stale.count; i++)
		names = lappend(names, value_string(stale.values[i]));
	for (int i = 0; i < lengthof(steps); i++)
		owner_query(&steps[i], VALUES(strings_value(names)));
}

/* Takes rows of partner, item_id and partner_reference. */
static void
seed_with(const Match *match, Closure *closure, Rows rows)
{
	for (uint64 i = 0; i < rows.count; i++)
	{
		const SqlValue *row = row_at(rows, i);
		bool has_id = !row[1].isnull;

		CHECK_FOR_INTERRUPTS();
		closure_seed(closure, book_named(&match->scope, row[0]), has_id ? NAME_ID : NAME_REFERENCE,
					 span_of_value(row[has_id ? 1 : 2]));
	}
}

/*
 * An import fires no trigger: its rows are read from the ledger as they now
 * stand, and so any markers on them are dropped.
 */
static void
absorb_entries(Match *match, Closure *closure)
{
	static OwnerQuery note_imports = {
		"WITH unseen AS (SELECT partner, import_id FROM batchrecon.ledger_imports"
		"  WHERE partner = ANY ($1)"
		"  EXCEPT SELECT partner, unnest(imports) FROM batchrecon.baselines)"
		", seen AS (UPDATE batchrecon.baselines b SET imports = imports || ARRAY("
		"  SELECT import_id FROM unseen WHERE partner = b.partner)"
		"  WHERE partner IN (SELECT partner FROM unseen))"
		" SELECT ARRAY(SELECT import_id FROM unseen)",
		{TEXTARRAYOID},
		.pinned = true};
	static OwnerQuery absorb = {
		"WITH marked AS (DELETE FROM batchrecon.changed_entries WHERE partner = ANY ($1) RETURNING *)"
		", fresh AS (SELECT " ENTRY_COLUMNS ", copies FROM marked"
		"  WHERE import_id IS NULL OR import_id <> ALL ($2)"
		"  UNION ALL SELECT " ENTRY_COLUMNS ", 1 FROM batchrecon.ledger_entries"
		"  WHERE import_id = ANY ($2) AND partner = ANY ($1))" ABSORB_FRESH
		", others AS (INSERT INTO batchrecon.baseline_totals"
		"  SELECT partner, currency, $3, sum(copies), sum(copies * amount)"
		"  FROM fresh JOIN batchrecon.baselines USING (partner)"
		"  WHERE kind = 'other' AND booked_on >= coalesce(reconcile_from, '-infinity') GROUP BY 1, 2)"
		" SELECT partner, item_id, partner_reference FROM fresh WHERE kind <> 'other' LIMIT $4",
		{TEXTARRAYOID, INT8ARRAYOID, INT4OID, INT4OID},
		.pinned = true,
		.by_index = true};
	SqlValue partners = scope_names(&match->scope);
	SqlValue imports = owner_query(&note_imports, VALUES(partners)).values[0];

	seed_with(match, closure,
			  owner_query(&absorb, VALUES(partners, imports, value_of(Int32GetDatum(BUCKET_OTHER)),
										  value_of(Int32GetDatum(MAX_SEEDS + 1)))));
}

typedef struct References
{
	MemoryContext context;
	List *partners;
	List *names;
	List *keys;
} References;

static void
flush_references(References *references)
{
	static OwnerQuery insert = {
		"INSERT INTO batchrecon.baseline_references"
		" SELECT " NAME_HASH("name") ", partner, key"
									 " FROM unnest($1, $2, $3) r (partner, name, key) ORDER BY 1",
		{TEXTARRAYOID, TEXTARRAYOID, TEXTARRAYOID},
		.pinned = true};
	MemoryContext caller = MemoryContextSwitchTo(references->context);

	if (references->keys)
		owner_query(&insert,
					VALUES(strings_value(references->partners), strings_value(references->names),
						   strings_value(references->keys)));
	MemoryContextSwitchTo(caller);
	MemoryContextReset(references->context);
	*references = (References){references->context};
}

static void
keep_reference(References *references, const Payment *payment)
{
	MemoryContext caller = MemoryContextSwitchTo(references->context);

	references->partners = lappend(references->partners, pstrdup(payment->partner));
	references->names = lappend(references->names, pstrdup(payment->partner_reference));
	references->keys = lappend(references->keys, pstrdup(payment->key));
	MemoryContextSwitchTo(caller);
	if (list_length(references->keys) == REFERENCES_PER_INSERT)
		flush_references(references);
}

/* Counts a payment as it was in some status.  The matching counts the unfinished ones anew. */
static void
count_as(Totals *totals, const Match *match, int book, const Payment *payment, Status status,
		 int sign)
{
	Countable facts;

	if (!status_is_finished(status))
		return;
	facts = countable_payment(payment);
	facts.status = status;
	totals_count_payment(totals, book, &match->scope.books[book].wanted, &facts, sign);
}

/* Takes a row of changed_payments. */
static void
absorb_marker(Match *match, Closure *closure, Totals *totals, References *references,
			  const SqlValue *marker)
{
	int book = book_named(&match->scope, marker[0]);
	const char *moves = VARDATA_ANY(DatumGetByteaPP(marker[2].value));
	List *keys = value_strings(marker[1]);
	List *old_references = value_strings(marker[3]);
	ListCell *cell;

	foreach (cell, keys)
	{
		Payment *payment =
			lookup_payment(match->lookup, match->scope.books[book].partner, lfirst(cell));
		Status was = (Status) *moves++;
		Status became = (Status) *moves++;

		CHECK_FOR_INTERRUPTS();
		closure_seed(closure, book, NAME_ID, span_of_string(lfirst(cell)));
		if (payment == NULL)
			continue;
		count_as(totals, match, book, payment, was, -1);
		count_as(totals, match, book, payment, became, 1);
		if (payment->partner_reference)
			keep_reference(references, payment);
	}
	foreach (cell, old_references)
		closure_seed(closure, book, NAME_REFERENCE, span_of_string(lfirst(cell)));
}

static void
absorb_payments(Match *match, Closure *closure, Totals *totals)
{
	static OwnerQuery take = {"DELETE FROM batchrecon.changed_payments WHERE partner = ANY ($1)"
							  " RETURNING partner, keys, moves, old_references",
							  {TEXTARRAYOID},
							  .pinned = true};
	Rows markers = owner_query(&take, VALUES(scope_names(&match->scope)));
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon marker", ALLOCSET_DEFAULT_SIZES);
	References references = {AllocSetContextCreate(CurrentMemoryContext, "batchrecon references",
												   ALLOCSET_DEFAULT_SIZES)};
	MemoryContext caller;

	match->lookup = lookup_begin();
	caller = MemoryContextSwitchTo(scratch);
	for (uint64 i = 0; i < markers.count; i++, MemoryContextReset(scratch))
		absorb_marker(match, closure, totals, &references, row_at(markers, i));
	MemoryContextSwitchTo(caller);
	flush_references(&references);
	lookup_end(match->lookup);
}

/* Whatever differed last time, and every unfinished payment, is looked at again. */
static void
seed_with_open_items(const Match *match, Closure *closure)
{
	static OwnerQuery query = {
		"SELECT partner, item_id, partner_reference FROM batchrecon.last_findings"
		" WHERE partner = ANY ($1) AND entry_kind IS NOT NULL"
		" UNION ALL SELECT partner, idempotency_key, NULL FROM batchrecon.payment_requests"
		" WHERE partner = ANY ($1) AND queued_at IS NOT NULL LIMIT $2",
		{TEXTARRAYOID, INT4OID},
		.pinned = true,
		.by_index = true};

	seed_with(match, closure,
			  owner_query(&query, VALUES(scope_names(&match->scope),
										 value_of(Int32GetDatum(MAX_SEEDS + 1)))));
}

/* What a scan of the whole tables would have learned besides the rows. */
static void
recall(Match *match)
{
	static OwnerQuery totals = {"SELECT partner, currency, bucket, count, amount"
								" FROM batchrecon.baseline_totals WHERE partner = ANY ($1)",
								{TEXTARRAYOID},
								.pinned = true};
	static OwnerQuery days = {"SELECT partner, booked_on FROM batchrecon.baseline_days"
							  " WHERE partner = ANY ($1) GROUP BY 1, 2 HAVING sum(entries) > 0",
							  {TEXTARRAYOID},
							  .pinned = true};
	Rows rows = owner_query(&totals, VALUES(scope_names(&match->scope)));

	for (uint64 i = 0; i < rows.count; i++)
	{
		const SqlValue *row = row_at(rows, i);

		totals_add(match->totals, book_named(&match->scope, row[0]), span_of_value(row[1]),
				   (Bucket) DatumGetInt32(row[2].value), DatumGetInt64(row[3].value),
				   value_varlena(row[4]));
	}

	rows = owner_query(&days, VALUES(scope_names(&match->scope)));
	for (uint64 i = 0; i < rows.count; i++)
		book_reaches(&match->scope.books[book_named(&match->scope, row_at(rows, i)[0])],
					 DatumGetDateADT(row_at(rows, i)[1].value));
}

/*
 * Consumes the markers.  If that leaves few enough items to look at, it has the
 * match fed with only those, and starts it with the totals of all the rest.
 */
void
baseline_catch_up(Match *match)
{
	Rows stale = stale_partners(scope_names(&match->scope));
	Closure *closure = closure_create(&match->scope);
	Totals *changes = totals_create(CurrentMemoryContext);

	if (stale.count > 0)
		rebuild(stale);
	absorb_entries(match, closure);
	absorb_payments(match, closure, changes);
	if (stale.count > 0)
		return;

	seed_with_open_items(match, closure);
	if (closure_is_too_large(closure))
		return;

	match->feed = closure_feed;
	match->feed_state = closure;
	match->totals = changes;
	recall(match);
}

/* After the matching. */
void
baseline_keep_totals(const Match *match)
{
	static OwnerQuery forget = {"DELETE FROM batchrecon.baseline_totals WHERE partner = ANY ($1)",
								{TEXTARRAYOID},
								.pinned = true};
	static OwnerQuery keep = {"INSERT INTO batchrecon.baseline_totals VALUES ($1, $2, $3, $4, $5)",
							  {TEXTOID, TEXTOID, INT4OID, INT8OID, NUMERICOID}};
	List *totals = totals_list(match->totals);
	ListCell *cell;

	owner_query(&forget, VALUES(scope_names(&match->scope)));
	foreach (cell, totals)
	{
		const Total *total = lfirst(cell);

		for (int bucket = 0; bucket < CARRIED_BUCKETS; bucket++)
			if (total->count[bucket] != 0)
				owner_query(&keep,
							VALUES(string_value(match->scope.books[total->book].partner),
								   span_value(total->currency), value_of(Int32GetDatum(bucket)),
								   value_of(Int64GetDatum(total->count[bucket])),
								   pointer_value(total->amount[bucket])));
	}
}
