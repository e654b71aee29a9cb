/*
 * store.c
 *	  Reads and writes payments, through the table and index access methods.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "store/movements.h"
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

/* Read the clock only after this, for the reason that queue.c gives. */
Store *
store_open(const char *command)
{
	Store *store = palloc0(sizeof(Store));

	PreventCommandIfReadOnly(command);
	store->context = CurrentMemoryContext;
	store->heap = table_open_ours(&payment_table, RowExclusiveLock);
	store->key_index = index_open(payment_table.indexes[KEY_INDEX], RowExclusiveLock);
	store->queue_index = index_open(payment_table.indexes[QUEUE_INDEX], RowExclusiveLock);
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

/* Tells the next daily run to look at a payment that has changed so. */
void
store_mark(Store *store, const Payment *before, const Payment *after)
{
	marks_add(&store->marks, store->context, before, after);
}

void
store_close(Store *store)
{
	marks_flush(&store->marks);
	end_reading(store);
	ExecDropSingleTupleTableSlot(store->found);
	index_close(store->queue_index, RowExclusiveLock);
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

/* The payment as the store's snapshot sees it, or NULL. */
Payment *
store_find(Store *store, const char *key)
{
	MemoryContext caller = MemoryContextSwitchTo(store->context);
	text *wanted = cstring_to_text(key);
	bool found = index_probe(store->probe, PointerGetDatum(wanted), store->found);

	pfree(wanted);
	MemoryContextSwitchTo(caller);
	return found ? payment_from_slot(store->found) : NULL;
}

Payment *
store_get(Store *store, const char *key)
{
	Payment *payment = store_find(store, key);

	if (payment == NULL)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("payment %s does not exist", quoted(key)));
	return payment;
}

static bool
probe_with(Store *store, Snapshot snapshot, const char *key)
{
	return table_probe(store->heap, store->key_index, snapshot, CStringGetTextDatum(key),
					   store->found);
}

/*
 * A payment that is known to exist, as last committed, at any isolation level.
 * For checks across rows, made while holding the lock that orders them.
 */
Payment *
store_latest(Store *store, const char *key)
{
	bool found;

	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	found = probe_with(store, GetActiveSnapshot(), key);
	PopActiveSnapshot();
	return found ? payment_from_slot(store->found) : store_get(store, key);
}

static void
raise_serialization_failure(const char *key)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to concurrent update"),
			errdetail("Another transaction wrote payment %s.", quoted(key)));
}

/* The payment's newest version, locked.  NULL only with LockWaitSkip, for one that is taken. */
Payment *
store_lock(Store *store, const Payment *payment, LockWaitPolicy wait)
{
	ItemPointerData address = payment->row->t_self;
	int flags = IsolationUsesXactSnapshot() ? 0 : TUPLE_LOCK_FLAG_FIND_LAST_VERSION;
	TM_FailureData failure;
	TM_Result result =
		table_tuple_lock(store->heap, &address, store->snapshot, store->found,
						 GetCurrentCommandId(true), LockTupleNoKeyExclusive, wait, flags, &failure);
	Payment *locked;

	if (result != TM_Ok && wait == LockWaitSkip)
		return NULL;
	if (result == TM_Updated || result == TM_Deleted)
		raise_serialization_failure(payment->key);
	if (result != TM_Ok)
		elog(ERROR, "unexpected result %d from locking a payment", (int) result);

	locked = payment_from_slot(store->found);
	locked->locked = true;
	return locked;
}

Payment *
store_get_locked(Store *store, const char *key)
{
	return store_lock(store, store_get(store, key), LockWaitBlock);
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

static bool
try_insert(Store *store, const Payment *payment)
{
	SqlValue values[MAX_TABLE_COLUMNS];
	ItemPointerData address;

	payment_to_row(payment, RelationGetDescr(store->heap), values);
	if (!table_writer_insert_if_new(store_writer(store, WRITES_PAYMENTS, &payment_table), values,
									&address))
		return false;
	movements_append(store, NULL, payment);
	return true;
}

/* Waits until the key is free, which returns false, or is taken for good. */
static bool
await_key(Store *store, const char *key)
{
	SnapshotData dirty;

	InitDirtySnapshot(dirty);
	while (probe_with(store, &dirty, key))
	{
		ItemPointerData address = store->found->tts_tid;

		ExecClearTuple(store->found);
		if (!TransactionIdIsValid(dirty.xmin))
			return true;
		if (dirty.speculativeToken)
			SpeculativeInsertionWait(dirty.xmin, dirty.speculativeToken);
		else
			XactLockTableWait(dirty.xmin, store->heap, &address, XLTW_InsertIndex);
	}
	return false;
}

/* Returns NULL if the payment went in, or else the one that has its key. */
Payment *
store_insert(Store *store, const Payment *payment)
{
	while (!try_insert(store, payment))
	{
		Payment *winner;

		CHECK_FOR_INTERRUPTS();
		if (!await_key(store, payment->key))
			continue;

		store_refresh(store);
		winner = store_find(store, payment->key);
		if (winner)
			return winner;
		if (IsolationUsesXactSnapshot())
			raise_serialization_failure(payment->key);
	}
	return NULL;
}

/*
 * Replaces the row that the payment was read from.  Unless that was locked,
 * this fails when anyone else has touched it: lock it, and decide again.
 */
bool
store_update(Store *store, const Payment *before, const Payment *after)
{
	SqlValue values[MAX_TABLE_COLUMNS];
	ItemPointerData address;

	payment_to_row(after, RelationGetDescr(store->heap), values);
	if (!table_writer_update(store_writer(store, WRITES_PAYMENTS, &payment_table), before->row,
							 values, &address))
	{
		if (before->locked)
			elog(ERROR, "could not update a locked payment");
		return false;
	}
	movements_append(store, before, after);
	return true;
}
