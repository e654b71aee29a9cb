/*
 * lookup.c
 *	  Payments by key, for callers that write nothing and may be on a standby.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/snapmgr.h"

#include "store/lookup.h"
#include "store/payment_row.h"

struct Lookup
{
	MemoryContext context;
	Relation heap;
	Relation index;
	IndexScanDesc scan;
	TupleTableSlot *slot;
};

/* With the active snapshot, which must stay until lookup_end(). */
Lookup *
lookup_begin(void)
{
	Lookup *lookup = palloc(sizeof(Lookup));

	lookup->context = CurrentMemoryContext;
	lookup->heap = table_open_ours(&payment_table, AccessShareLock);
	lookup->index = index_open(payment_table.indexes[KEY_INDEX], AccessShareLock);
	lookup->scan = index_beginscan(lookup->heap, lookup->index, GetActiveSnapshot(), NULL, 1, 0);
	lookup->slot = table_slot_create(lookup->heap, NULL);
	return lookup;
}

/* NULL if the key is unknown, or is another partner's. */
Payment *
lookup_payment(Lookup *lookup, const char *partner, const char *key)
{
	Datum wanted = CStringGetTextDatum(key);
	MemoryContext caller = MemoryContextSwitchTo(lookup->context);
	bool found = index_probe(lookup->scan, wanted, lookup->slot);
	Payment *payment;

	MemoryContextSwitchTo(caller);
	payment = found ? payment_from_slot(lookup->slot) : NULL;
	return payment && strcmp(payment->partner, partner) == 0 ? payment : NULL;
}

void
lookup_end(Lookup *lookup)
{
	ExecDropSingleTupleTableSlot(lookup->slot);
	index_endscan(lookup->scan);
	index_close(lookup->index, NoLock);
	table_close(lookup->heap, NoLock);
}
