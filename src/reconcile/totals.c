/*
 * totals.c
 *	  Counts and sums for each partner and currency.
 *
 * A pair that cancels adds the same to both sides.  So the ledger's side is our
 * own plus what each difference adds, and the two can never tell different tales.
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "common/amount.h"
#include "reconcile/totals.h"

#define CURRENCY_ROOM 28

typedef struct TotalKey
{
	int book;
	char currency[CURRENCY_ROOM];
} TotalKey;

typedef struct Slot
{
	TotalKey key;
	Total total;
} Slot;

struct Totals
{
	MemoryContext context;
	HTAB *slots;
};

Totals *
totals_create(MemoryContext parent)
{
	MemoryContext context =
		AllocSetContextCreate(parent, "batchrecon totals", ALLOCSET_DEFAULT_SIZES);
	Totals *totals = MemoryContextAlloc(context, sizeof(Totals));
	HASHCTL options = {.keysize = sizeof(TotalKey), .entrysize = sizeof(Slot), .hcxt = context};

	totals->context = context;
	totals->slots =
		hash_create("batchrecon totals", 16, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return totals;
}

void
totals_free(Totals *totals)
{
	MemoryContextDelete(totals->context);
}

static Total *
total_for(Totals *totals, int book, Span currency)
{
	TotalKey key = {book};
	Slot *slot;
	bool known;

	if (currency.length >= CURRENCY_ROOM)
		elog(ERROR, "stored currency is too long");
	memcpy(key.currency, currency.data, currency.length);
	slot = hash_search(totals->slots, &key, HASH_ENTER, &known);
	if (!known)
		slot->total = (Total){book, {slot->key.currency, currency.length}};
	return &slot->total;
}

/* The amount may be NULL. */
void
totals_add(Totals *totals, int book, Span currency, Bucket bucket, int64 count, Numeric amount)
{
	Total *total = total_for(totals, book, currency);
	Numeric before = total->amount[bucket];
	MemoryContext caller;

	total->count[bucket] += count;
	if (amount == NULL)
		return;

	caller = MemoryContextSwitchTo(totals->context);
	total->amount[bucket] =
		before ? amount_sum(before, amount) : DatumGetNumericCopy(NumericGetDatum(amount));
	if (before)
		pfree(before);
	MemoryContextSwitchTo(caller);
}

static Bucket
unpaid_bucket(Status status)
{
	if (status_is_finished(status))
		return BUCKET_GIVEN_UP;
	return status == STATUS_NEEDS_FIX ? BUCKET_NEEDS_FIX : BUCKET_WAITING;
}

/* A sign of -1 takes the payment out again. */
void
totals_count_payment(Totals *totals, int book, const Period *period, const Countable *payment,
					 int sign)
{
	Numeric amount = value_varlena(span_value(payment->amount));
	bool paid = payment->status == STATUS_ACCEPTED || payment->status == STATUS_RETURNED;

	if (sign < 0)
		amount = amount_negated(amount);
	if (period_has_time(period, paid ? payment->accepted_at : payment->created_at))
		totals_add(totals, book, payment->currency,
				   paid ? BUCKET_PAID : unpaid_bucket(payment->status), sign, amount);
	if (payment->status == STATUS_RETURNED && period_has_time(period, payment->returned_at))
		totals_add(totals, book, payment->currency, BUCKET_PAID, sign, amount_negated(amount));
}

static int
compare_totals(const ListCell *left, const ListCell *right)
{
	const Total *a = lfirst(left);
	const Total *b = lfirst(right);

	return a->book != b->book ? a->book - b->book : strcmp(a->currency.data, b->currency.data);
}

/* By partner, then currency. */
List *
totals_list(const Totals *totals)
{
	HASH_SEQ_STATUS scan;
	List *list = NIL;
	Slot *slot;

	hash_seq_init(&scan, totals->slots);
	while ((slot = hash_seq_search(&scan)) != NULL)
		list = lappend(list, &slot->total);
	list_sort(list, compare_totals);
	return list;
}

/* Writes the count and the sum of a set of buckets, and returns where the next column goes. */
static SqlValue *
put_sum(SqlValue *columns, const Total *total, int buckets)
{
	Numeric amount = int64_to_numeric(0);
	int64 count = 0;

	for (int bucket = 0; bucket < BUCKETS; bucket++)
		if (buckets & (1 << bucket))
		{
			count += total->count[bucket];
			amount = total->amount[bucket] ? amount_sum(amount, total->amount[bucket]) : amount;
		}
	*columns++ = value_of(Int64GetDatum(count));
	*columns++ = pointer_value(amount);
	return columns;
}

/* Fills TOTAL_COLUMNS values.  False if there is nothing to show. */
bool
total_columns(const Total *total, const Scope *scope, SqlValue *columns)
{
	int outbox = 1 << BUCKET_PAID | 1 << BUCKET_PAID_OUTSIDE;
	int64 differences = total->count[BUCKET_DIFFERENCES];
	bool anything = false;

	*columns++ = string_value(scope->books[total->book].partner);
	*columns++ = span_value(total->currency);
	columns = put_sum(columns, total, outbox);
	columns = put_sum(columns, total, outbox | 1 << BUCKET_SURPLUS);
	*columns++ = value_of(BoolGetDatum(differences + total->count[BUCKET_IN_TRANSIT] == 0));
	*columns++ = value_of(Int64GetDatum(differences));
	columns = put_sum(columns, total, 1 << BUCKET_IN_TRANSIT);
	columns = put_sum(columns, total, 1 << BUCKET_GIVEN_UP | 1 << BUCKET_NEEDS_FIX);
	columns = put_sum(columns, total, 1 << BUCKET_WAITING);
	put_sum(columns, total, 1 << BUCKET_OTHER);

	for (int bucket = 0; bucket < BUCKETS; bucket++)
		anything |= total->count[bucket] != 0;
	return anything;
}
