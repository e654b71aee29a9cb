/*
 * lookup.c
 *	  Payments and batches by key, for callers that write nothing and may be on a standby.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "store/lookup.h"
#include "store/payment_row.h"
#include "store/send_rows.h"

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
};

/* With the active snapshot, which must stay until lookup_end(). */
Lookup *
lookup_begin(void)
{
	Lookup *lookup = palloc0(sizeof(Lookup));

	lookup->context = CurrentMemoryContext;
	return lookup;
}

/* The row, or NULL.  It lasts until the table's next one is found. */
static HeapTuple
find_row(const Lookup *lookup, KeyScan *keys, Table *table, RegProcedure equal, Datum key)
{
	MemoryContext caller = MemoryContextSwitchTo(lookup->context);
	bool found;

	if (keys->scan == NULL)
	{
		Relation heap = table_open_ours(table, AccessShareLock);

		keys->scan = index_beginscan(heap, index_open(table->indexes[0], AccessShareLock),
									 GetActiveSnapshot(), NULL, 1, 0);
		keys->slot = table_slot_create(heap, NULL);
		ScanKeyInit(&keys->condition, 1, BTEqualStrategyNumber, equal, key);
	}
	keys->condition.sk_argument = key;
	index_rescan(keys->scan, &keys->condition, 1, NULL, 0);
	found = index_getnext_slot(keys->scan, ForwardScanDirection, keys->slot);
	MemoryContextSwitchTo(caller);
	return found ? ExecFetchSlotHeapTuple(keys->slot, false, NULL) : NULL;
}

static HeapTuple
find_payment(Lookup *lookup, Span key)
{
	return find_row(lookup, &lookup->payments, &payment_table, F_TEXTEQ, span_value(key).value);
}

/* Of any partner. */
bool
lookup_has_key(Lookup *lookup, Span key)
{
	return find_payment(lookup, key) != NULL;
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
}
