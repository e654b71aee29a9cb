/*
 * store.c
 *	  One call's access to payments: its snapshot, its memory and its writers.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "guard/guard.h"
#include "store/payment_row.h"
#include "store/store.h"

/* The snapshot is the call's own, so that it sees what earlier calls in the statement did. */
static void
begin_reading(Store *store)
{
	MemoryContext caller = MemoryContextSwitchTo(store->context);

	CommandCounterIncrement();
	store->snapshot = RegisterSnapshot(GetTransactionSnapshot());
	store->probe = index_beginscan(store->heap, store->key_index, store->snapshot, NULL, 1, 0);
	MemoryContextSwitchTo(caller);
}

static void
end_reading(Store *store)
{
	index_endscan(store->probe);
	UnregisterSnapshot(store->snapshot);
}

/* "command" names the caller, in the error that a read-only transaction gets. */
Store *
store_open(const char *command)
{
	Store *store = palloc0(sizeof(Store));

	PreventCommandIfReadOnly(command);
	guard_write();
	store->context = CurrentMemoryContext;
	store->heap = table_open_ours(&payment_table, RowExclusiveLock);
	store->key_index = index_open(payment_table.indexes[KEY_INDEX], RowExclusiveLock);
	store->found = table_slot_create(store->heap, NULL);
	begin_reading(store);
	return store;
}

/* Sees this call's own writes and, under READ COMMITTED, what others have committed since. */
void
store_refresh(Store *store)
{
	end_reading(store);
	begin_reading(store);
}

/* Switches to memory that lasts until the next call of this, and returns the former context. */
MemoryContext
store_next_item(Store *store)
{
	CHECK_FOR_INTERRUPTS();
	if (store->item_context == NULL)
		store->item_context =
			AllocSetContextCreate(store->context, "batchrecon item", ALLOCSET_DEFAULT_SIZES);
	MemoryContextReset(store->item_context);
	return MemoryContextSwitchTo(store->item_context);
}

/* Runs the triggers that users have added, which may call the extension again. */
void
store_close(Store *store)
{
	store_requeue_late(store);
	end_reading(store);
	ExecDropSingleTupleTableSlot(store->found);
	index_close(store->key_index, NoLock);
	for (int i = STORE_WRITERS - 1; i >= 0; i--)
		if (store->writers[i])
			table_writer_end(store->writers[i]);
	table_close(store->heap, NoLock);
}

/* The partner's settings, read once for all of its payments in the call. */
const Partner *
store_partner(Store *store, const char *name)
{
	if (store->partner == NULL || strcmp(store->partner->name, name) != 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(store->context);

		store->partner = partner_get(name);
		MemoryContextSwitchTo(caller);
	}
	return store->partner;
}

TableWriter *
store_writer(Store *store, StoreWriter which, Table *table)
{
	if (store->writers[which] == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(store->context);

		store->writers[which] = table_writer_begin(table);
		MemoryContextSwitchTo(caller);
	}
	return store->writers[which];
}
