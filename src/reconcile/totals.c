/*
 * totals.c
 *	  Counts and sums for each partner and currency, and for each payout.
 *
 * Rows that agree add the same to both sides.  So the ledger's side is reported as our own plus
 * what each finding adds, and the totals can never tell another tale than the findings.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "reconcile/totals.h"

static inline uint32
hash_total_key(TotalKey key)
{
	return name_hash((uint32) key.partner * BUCKETS + key.bucket, key.currency) ^
		   name_hash(0, key.payout_id);
}

static inline bool
total_keys_equal(TotalKey a, TotalKey b)
{
	return a.partner == b.partner && a.bucket == b.bucket &&
		   short_spans_equal(a.currency, b.currency) && short_spans_equal(a.payout_id, b.payout_id);
}

#define SH_PREFIX slots
#define SH_ELEMENT_TYPE Total
#define SH_KEY_TYPE TotalKey
#define SH_KEY key
#define SH_HASH_KEY(table, key) hash_total_key(key)
#define SH_EQUAL(table, a, b) total_keys_equal(a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, total) ((total)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct Totals
{
	MemoryContext context;
	slots_hash *slots;
};

Totals *
totals_create(MemoryContext parent)
{
	MemoryContext context =
		AllocSetContextCreate(parent, "batchrecon totals", ALLOCSET_DEFAULT_SIZES);
	Totals *totals = MemoryContextAlloc(context, sizeof(Totals));

	totals->context = context;
	totals->slots = slots_create(context, 16, NULL);
	return totals;
}

void
totals_free(Totals *totals)
{
	MemoryContextDelete(totals->context);
}

static Total *
total_for(Totals *totals, TotalKey key)
{
	bool known;
	Total *total = slots_insert(totals->slots, key, &known);

	if (unlikely(!known))
	{
		MemoryContext caller = MemoryContextSwitchTo(totals->context);

		total->key.currency.data = span_string(key.currency);
		total->key.payout_id.data = span_string(key.payout_id);
		total->count = 0;
		total->amount = (Sum){0};
		MemoryContextSwitchTo(caller);
	}
	return total;
}

/* The sign, 1 or -1, applies to the amount alone, which may be NULL. */
void
totals_add(Totals *totals, TotalKey key, int64 count, Span amount, int sign)
{
	Total *total = total_for(totals, key);
	MemoryContext caller = MemoryContextSwitchTo(totals->context);

	total->count += count;
	if (amount.data)
		sum_add(&total->amount, amount, sign);
	MemoryContextSwitchTo(caller);
}

void
totals_add_sum(Totals *totals, TotalKey key, int64 count, const Sum *sum, int sign)
{
	Total *total = total_for(totals, key);
	MemoryContext caller = MemoryContextSwitchTo(totals->context);

	total->count += count;
	sum_add_sum(&total->amount, sum, sign);
	MemoryContextSwitchTo(caller);
}

/* Never NULL: a total that nothing was added to is zero.  It lasts until the next is added. */
const Total *
totals_find(const Totals *totals, TotalKey key)
{
	static const Total zero;
	const Total *total = slots_lookup(totals->slots, key);

	return total ? total : &zero;
}

static int
compare_totals(const ListCell *left, const ListCell *right)
{
	const TotalKey *a = &((const Total *) lfirst(left))->key;
	const TotalKey *b = &((const Total *) lfirst(right))->key;

	return a->partner != b->partner ? a->partner - b->partner
									: span_compare(a->currency, b->currency);
}

/* By partner, then currency. */
List *
totals_list(const Totals *totals)
{
	slots_iterator all;
	List *list = NIL;
	Total *total;

	slots_start_iterate(totals->slots, &all);
	while ((total = slots_iterate(totals->slots, &all)) != NULL)
		list = lappend(list, total);
	list_sort(list, compare_totals);
	return list;
}

/* The count and the sum of a set of buckets, which has one bit for each. */
static Total
add_buckets(const Totals *totals, TotalKey key, int buckets)
{
	Total sum = {key};

	for (key.bucket = 0; key.bucket < BUCKETS; key.bucket++)
		if (buckets & (1 << key.bucket))
		{
			const Total *total = totals_find(totals, key);

			sum.count += total->count;
			sum_add_sum(&sum.amount, &total->amount, 1);
		}
	return sum;
}

#define COUNT_OF(total) value_of(Int64GetDatum((total).count))
#define AMOUNT_OF(total) pointer_value(sum_numeric(&(total).amount))

static void
report_currency(const Totals *totals, const Scope *scope, TotalKey key, TotalsReceiver receive,
				void *state)
{
	int our_side = 1 << BUCKET_PAID | 1 << BUCKET_PAID_OUTSIDE;
	Total outbox = add_buckets(totals, key, our_side);
	Total ledger = add_buckets(totals, key, our_side | 1 << BUCKET_SURPLUS);
	Total differences = add_buckets(totals, key, 1 << BUCKET_DIFFERENCES);
	Total in_transit = add_buckets(totals, key, 1 << BUCKET_IN_TRANSIT);
	Total failed = add_buckets(totals, key, 1 << BUCKET_FAILED);
	Total waiting = add_buckets(totals, key, 1 << BUCKET_WAITING);
	Total other = add_buckets(totals, key, 1 << BUCKET_OTHER);
	Total fees = add_buckets(totals, key, 1 << BUCKET_FEES);
	Total payouts = add_buckets(totals, key, 1 << BUCKET_PAYOUTS);

	if ((outbox.count | ledger.count | differences.count | failed.count | waiting.count |
		 other.count | fees.count) == 0 &&
		sum_is_zero(&outbox.amount))
		return;
	receive(state, (SqlValue[TOTAL_COLUMNS]){
					   string_value(scope->windows[key.partner].name), span_value(key.currency),
					   COUNT_OF(outbox), AMOUNT_OF(outbox), COUNT_OF(ledger), AMOUNT_OF(ledger),
					   value_of(BoolGetDatum(differences.count + in_transit.count == 0)),
					   COUNT_OF(differences), COUNT_OF(in_transit), AMOUNT_OF(in_transit),
					   COUNT_OF(failed), AMOUNT_OF(failed), COUNT_OF(waiting), AMOUNT_OF(waiting),
					   COUNT_OF(other), AMOUNT_OF(other), AMOUNT_OF(fees), AMOUNT_OF(payouts)});
}

/* Gives the receiver each row of reconcile_totals(). */
void
totals_report(const Totals *totals, const Scope *scope, TotalsReceiver receive, void *state)
{
	List *all = totals_list(totals);

	for (int i = 0; i < list_length(all); i++)
	{
		const TotalKey *key = &((const Total *) list_nth(all, i))->key;

		if (scope->terms[key->partner].is_reported &&
			(i == 0 || compare_totals(list_nth_cell(all, i - 1), list_nth_cell(all, i)) != 0))
			report_currency(totals, scope, (TotalKey){key->currency, .partner = key->partner},
							receive, state);
	}
}
