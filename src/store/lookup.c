/*
 * lookup.c
 *	  Payments and batches by key, for callers that write nothing and may be on a standby.
 */
#include "postgres.h"

#include "access/itup.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "store/lookup.h"
#include "store/payment_row.h"
#include "store/send_rows.h"

#define MISSES_PER_GAP_SEARCH 64

enum
{
	BATCH_PARTNER,
	BATCH_CLAIMED_AT,
	BATCH_ITEM_IDS
};

static const Column batch_columns[] = {
	[BATCH_PARTNER] = {"partner", TEXTOID},
	[BATCH_CLAIMED_AT] = {"claimed_at", TIMESTAMPTZOID},
	[BATCH_ITEM_IDS] = {"item_ids", TEXTARRAYOID},
};

static Table batches = {"batches", batch_columns, lengthof(batch_columns), {"batches_pkey"}};

static const Column unsettled_columns[] = {
	[UNSETTLED_PARTNER] = {"partner", TEXTOID},
	[UNSETTLED_KEY] = {"idempotency_key", TEXTOID},
	[UNSETTLED_REFERENCE] = {"partner_reference", TEXTOID},
	[UNSETTLED_REFUND_OF] = {"refund_of", TEXTOID},
};

static Table unsettled = {
	"payment_requests",
	unsettled_columns,
	lengthof(unsettled_columns),
	.index_names = {"payment_requests_queue"},
	.index_definitions = {QUEUE_INDEX_DEFINITION},
	.refuses_children = true,
};

/* A table's primary key, which is opened when it is first needed. */
typedef struct KeyScan
{
	IndexScanDesc scan;
	TupleTableSlot *slot;
	ScanKeyData condition;
} KeyScan;

struct Lookup
{
	MemoryContext context;
	KeyScan payments;
	KeyScan batches;
	KeyScan sends;

	/* For lookup_has_key(): no payment has a key from gap_start on, and before gap_end. */
	Span gap_start; /* NULL while no gap is known */
	Span gap_end;	/* NULL if no key follows */
	KeyScan next_keys;
	uint64 misses;
};

/* Visits the partner's payments that are unfinished or contradicted, with the active snapshot. */
void
lookup_unsettled(const char *partner, RowVisitor visit, void *state)
{
	table_visit(&unsettled, string_value(partner), visit, state);
}

/* With the active snapshot, which must stay until lookup_end(). */
Lookup *
lookup_begin(void)
{
	Lookup *lookup = palloc0(sizeof(Lookup));

	lookup->context = CurrentMemoryContext;
	return lookup;
}

/* Starts the scan over, for the keys that stand in this relation to the given one. */
static void
start_scan(KeyScan *keys, Table *table, StrategyNumber strategy, RegProcedure test, Datum key)
{
	if (keys->scan == NULL)
	{
		Relation heap = table_open_ours(table, AccessShareLock);

		keys->scan = index_beginscan(heap, index_open(table->indexes[0], AccessShareLock),
									 GetActiveSnapshot(), NULL, 1, 0);
		keys->scan->xs_want_itup = strategy != BTEqualStrategyNumber;
		keys->slot = table_slot_create(heap, NULL);
		ScanKeyInit(&keys->condition, 1, strategy, test, key);
	}
	keys->condition.sk_argument = key;
	index_rescan(keys->scan, &keys->condition, 1, NULL, 0);
}

/* The row, or NULL.  It lasts until the table's next one is found. */
static HeapTuple
find_row(const Lookup *lookup, KeyScan *keys, Table *table, RegProcedure equal, Datum key)
{
	MemoryContext caller = MemoryContextSwitchTo(lookup->context);
	bool found;

	start_scan(keys, table, BTEqualStrategyNumber, equal, key);
	found = index_getnext_slot(keys->scan, ForwardScanDirection, keys->slot);
	MemoryContextSwitchTo(caller);
	return found ? ExecFetchSlotHeapTuple(keys->slot, false, NULL) : NULL;
}

static HeapTuple
find_payment(Lookup *lookup, Span key)
{
	return find_row(lookup, &lookup->payments, &payment_table, F_TEXTEQ, span_value(key).value);
}

static bool
is_in_gap(const Lookup *lookup, Span key)
{
	return lookup->gap_start.data && span_compare(key, lookup->gap_start) >= 0 &&
		   (lookup->gap_end.data == NULL || span_compare(key, lookup->gap_end) < 0);
}

static void
replace_span(Span *kept, Span span)
{
	if (kept->data)
		pfree(unconstify(char *, kept->data));
	*kept = (Span){span_string(span), span.length};
}

/* The gap ends at the index's next entry, whether or not the snapshot sees its row. */
static void
find_gap_from(Lookup *lookup, Span unknown_key)
{
	Datum key = span_value(unknown_key).value;
	MemoryContext caller = MemoryContextSwitchTo(lookup->context);
	SqlValue next = NULL_VALUE;
	IndexScanDesc scan;

	start_scan(&lookup->next_keys, &payment_table, BTGreaterStrategyNumber, F_TEXT_GT, key);
	scan = lookup->next_keys.scan;
	if (index_getnext_tid(scan, ForwardScanDirection))
		next.value = index_getattr(scan->xs_itup, 1, scan->xs_itupdesc, &next.isnull);
	replace_span(&lookup->gap_start, unknown_key);
	replace_span(&lookup->gap_end, span_of_value(next));

	/* This drops the scan's pin, which VACUUM would wait for. */
	index_rescan(scan, &lookup->next_keys.condition, 1, NULL, 0);
	MemoryContextSwitchTo(caller);
}

/*
 * Of any partner.  A partner's own ids, such as txn_1, mostly sort into one gap between
 * our keys.  Now and then that gap is looked for, and ids in it need no descent of the index.
 */
bool
lookup_has_key(Lookup *lookup, Span key)
{
	if (is_in_gap(lookup, key))
		return false;
	if (find_payment(lookup, key) != NULL)
		return true;
	if (++lookup->misses % MISSES_PER_GAP_SEARCH == 0)
		find_gap_from(lookup, key);
	return false;
}

/* This is quicker than finding the payment, since few payments are in earlier_sends. */
bool
lookup_has_earlier_sends(Lookup *lookup, Span key)
{
	return find_row(lookup, &lookup->sends, &earlier_sends, F_TEXTEQ, span_value(key).value) !=
		   NULL;
}

/* With only its latest send.  NULL if the key is unknown, or is another partner's. */
Payment *
lookup_payment(Lookup *lookup, const char *partner, Span key)
{
	HeapTuple row = find_payment(lookup, key);
	Payment *payment;

	if (row == NULL)
		return NULL;
	payment = payment_from_row(heap_copytuple(row), lookup->payments.slot->tts_tupleDescriptor);
	return strcmp(payment->partner, partner) == 0 ? payment : NULL;
}

/* All sends of a payment from lookup_payment() that have a batch, oldest first. */
List *
lookup_sends(Payment *payment)
{
	ListCell *cell;

	earlier_sends_read(payment, GetActiveSnapshot(), true);
	foreach (cell, payment->sends)
		if (((const Send *) lfirst(cell))->batch_id == NULL)
			payment->sends = foreach_delete_current(payment->sends, cell);
	return payment->sends;
}

/* Takes the batch_id, and fills in the rest.  False if the partner has no such batch. */
bool
lookup_batch(Lookup *lookup, const char *partner, FoundBatch *batch)
{
	HeapTuple row =
		find_row(lookup, &lookup->batches, &batches, F_UUID_EQ, UUIDPGetDatum(&batch->batch_id));
	SqlValue values[lengthof(batch_columns)];

	if (row == NULL)
		return false;
	table_read(&batches, row, lookup->batches.slot->tts_tupleDescriptor, values);
	batch->claimed_at = value_time(values[BATCH_CLAIMED_AT]);
	batch->item_ids = values[BATCH_ITEM_IDS].value;
	batch->address = row->t_self;
	return span_equal(span_of_value(values[BATCH_PARTNER]), span_of_string(partner));
}

static void
end_scan(const KeyScan *keys)
{
	Relation heap = keys->scan ? keys->scan->heapRelation : NULL;
	Relation index = keys->scan ? keys->scan->indexRelation : NULL;

	if (keys->scan == NULL)
		return;
	ExecDropSingleTupleTableSlot(keys->slot);
	index_endscan(keys->scan);
	index_close(index, NoLock);
	table_close(heap, NoLock);
}

void
lookup_end(Lookup *lookup)
{
	end_scan(&lookup->payments);
	end_scan(&lookup->batches);
	end_scan(&lookup->sends);
	end_scan(&lookup->next_keys);
}
