/*
 * counting.c
 *	  What goes into the totals before anything is matched: each row of the journals, the
 *	  unfinished payments, and the stored sums of the rows that closes have cleared.
 */
#include "postgres.h"

#include "common/owner.h"
#include "reconcile/totals.h"

/* As cleared_totals stores them. */
static const char *const bucket_names[STORED_BUCKETS] = {
	[BUCKET_PAID] = "paid",
	[BUCKET_FAILED] = "failed",
	[BUCKET_OTHER] = "other",
	[BUCKET_FEES] = "fees",
	[BUCKET_PAYOUTS] = "payouts",
	[BUCKET_OURS_TO_CLOSE] = "movements",
	[BUCKET_THEIRS_TO_CLOSE] = "ledger",
	[BUCKET_LISTED_NET] = "listed_net",
	[BUCKET_LISTED_OTHER_NET] = "listed_other_net",
	[BUCKET_LISTED_FEES] = "listed_fees",
};

static inline TotalKey
in_bucket(TotalKey key, Bucket bucket)
{
	key.bucket = bucket;
	return key;
}

static inline bool
is_closing(const PartnerWindow *window)
{
	return window->closing.last_day != DATEVAL_NOEND;
}

static void
count_movement(Totals *totals, TotalKey key, const PartnerWindow *window, const SqlValue *movement)
{
	TimestampTz time = value_time(movement[MOVEMENT_MOVED_AT]);
	Span amount = span_of_value(movement[JOURNAL_AMOUNT]);
	bool failed = movement_is_failure(movement);

	if (range_has_time(&window->wanted, time))
		totals_add(totals, in_bucket(key, failed ? BUCKET_FAILED : BUCKET_PAID),
				   DatumGetInt16(movement[MOVEMENT_ITEMS].value), amount, 1);
	if (is_closing(window) && !failed && range_has_time(&window->closing, time))
		totals_add(totals, in_bucket(key, BUCKET_OURS_TO_CLOSE), 1, amount, 1);
}

/* A fee may stand on any row, in the currency of its net, or be a row of its own. */
static void
count_fees(Totals *totals, TotalKey own, TotalKey settled, const SqlValue *entry, EntryKind kind)
{
	if (!entry[LEDGER_FEE].isnull)
		totals_add(totals, settled, 1, span_of_value(entry[LEDGER_FEE]), 1);
	if (kind == ENTRY_FEE)
		totals_add(totals, own, 1, span_of_value(entry[JOURNAL_AMOUNT]), -1);
}

/* A row that states no net adds its amount less its fee. */
static void
count_for_payout(Totals *totals, TotalKey own, TotalKey settled, const SqlValue *entry,
				 EntryKind kind)
{
	Bucket net = kind == ENTRY_OTHER ? BUCKET_LISTED_OTHER_NET : BUCKET_LISTED_NET;

	own.payout_id = settled.payout_id = span_of_value(entry[LEDGER_PAYOUT_ID]);
	count_fees(totals, in_bucket(own, BUCKET_LISTED_FEES), in_bucket(settled, BUCKET_LISTED_FEES),
			   entry, kind);
	if (!entry[LEDGER_NET].isnull)
		totals_add(totals, in_bucket(settled, net), 1, span_of_value(entry[LEDGER_NET]), 1);
	else
	{
		totals_add(totals, in_bucket(own, net), 1, span_of_value(entry[JOURNAL_AMOUNT]), 1);
		totals_add(totals, in_bucket(settled, net), 0, span_of_value(entry[LEDGER_FEE]), -1);
	}
}

static void
count_entry(Totals *totals, TotalKey own, const PartnerWindow *window, const SqlValue *entry)
{
	DateADT day = DatumGetDateADT(entry[LEDGER_BOOKED_ON].value);
	Span amount = span_of_value(entry[JOURNAL_AMOUNT]);
	EntryKind kind = ledger_kind(entry);
	TotalKey settled = own;

	if (!entry[LEDGER_NET_CURRENCY].isnull)
		settled.currency = span_of_value(entry[LEDGER_NET_CURRENCY]);

	if (range_has_day(&window->wanted, day))
	{
		count_fees(totals, in_bucket(own, BUCKET_FEES), in_bucket(settled, BUCKET_FEES), entry,
				   kind);
		if (!kind_is_movement(kind))
			totals_add(totals, in_bucket(own, BUCKET_OTHER), 1, amount, 1);
		if (kind == ENTRY_PAYOUT)
			totals_add(totals, in_bucket(own, BUCKET_PAYOUTS), 1, amount, -1);
	}
	if (!entry[LEDGER_PAYOUT_ID].isnull && kind != ENTRY_PAYOUT)
		count_for_payout(totals, own, settled, entry, kind);
	if (is_closing(window) && kind_is_movement(kind) && range_has_day(&window->closing, day))
		totals_add(totals, in_bucket(own, BUCKET_THEIRS_TO_CLOSE), 1, amount, 1);
}

/* A ledger row's columns must be read up to LEDGER_PAYOUT_ID. */
void
totals_count_row(Totals *totals, int partner, const PartnerWindow *window, JournalTable table,
				 const SqlValue *values)
{
	TotalKey key = {span_of_value(values[JOURNAL_CURRENCY]), .partner = partner};

	if (holds_movements(table))
		count_movement(totals, key, window, values);
	else
		count_entry(totals, key, window, values);
}

typedef struct Counting
{
	Totals *totals;
	const Scope *scope;
} Counting;

static void
count_unfinished(void *state, const SqlValue *row)
{
	const Counting *counting = state;
	TotalKey key = {span_of_value(row[1]), .partner = scope_partner(counting->scope, row[0]),
					.bucket = DatumGetBool(row[2].value) ? BUCKET_FAILED : BUCKET_WAITING};

	if (range_has_time(&counting->scope->windows[key.partner].wanted, value_time(row[3])))
		totals_add(counting->totals, key, 1, span_of_value(row[4]), 1);
}

/* These payments have no movements yet. */
void
totals_add_unfinished(Totals *totals, const Scope *scope)
{
	static OwnerQuery query = {
		"SELECT partner, currency, status = 'needs_fix', created_at, amount"
		"  FROM batchrecon.outbox WHERE partner = ANY ($1) AND NOT settled"
		"   AND status NOT IN ('accepted', 'returned', 'declined', 'cancelled')",
		{TEXTARRAYOID},
		.stable = true,
		.by_index = true};

	owner_query_each(&query, VALUES(scope_names(scope, true)), count_unfinished,
					 &(Counting){totals, scope});
}

static void
count_cleared(void *state, const SqlValue *row)
{
	const Counting *counting = state;
	TotalKey key = {span_of_value(row[1]), span_of_value(row[2]),
					scope_partner(counting->scope, row[0])};

	for (key.bucket = 0; key.bucket < STORED_BUCKETS; key.bucket++)
		if (span_equal(span_of_value(row[3]), span_of_string(bucket_names[key.bucket])))
			totals_add(counting->totals, key, DatumGetInt64(row[4].value), span_of_value(row[5]),
					   1);
}

/* They were counted with no since or until. */
void
totals_add_cleared(Totals *totals, const Scope *scope)
{
	static OwnerQuery query = {"SELECT partner, currency, payout_id, bucket, count, amount"
							   "  FROM batchrecon.cleared_totals WHERE partner = ANY ($1)",
							   {TEXTARRAYOID},
							   .stable = true};

	owner_query_each(&query, VALUES(scope_names(scope, false)), count_cleared,
					 &(Counting){totals, scope});
}

/* Takes the totals of the rows that one close has cleared. */
void
totals_store_cleared(const Totals *totals, SqlValue partner, SqlValue through)
{
	static OwnerQuery insert = {
		"INSERT INTO batchrecon.cleared_totals VALUES ($1, $2, $3, $4, $5, $6, $7)",
		{TEXTOID, DATEOID, TEXTOID, TEXTOID, TEXTOID, INT8OID, NUMERICOID}};
	List *all = totals_list(totals);
	ListCell *cell;

	foreach (cell, all)
	{
		const Total *total = lfirst(cell);

		Assert(total->key.bucket < STORED_BUCKETS);
		owner_query(&insert, VALUES(partner, through, span_value(total->key.currency),
									span_value(total->key.payout_id),
									string_value(bucket_names[total->key.bucket]),
									value_of(Int64GetDatum(total->count)),
									pointer_value(sum_numeric(&total->amount))));
	}
}
