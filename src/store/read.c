/*
 * read.c
 *	  Finds and locks payments, through the table and index access methods.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "store/payment_row.h"
#include "store/send_rows.h"
#include "store/store.h"

void
raise_no_payment(const char *key)
{
	ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			errmsg("payment %s does not exist", quoted(key)));
}

void
raise_concurrent_update(const char *key)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to concurrent update"),
			errdetail("Another transaction wrote payment %s.", quoted(key)));
}

static Payment *
whole_payment(TupleTableSlot *slot, Snapshot snapshot)
{
	Payment *payment = payment_from_row(copy_row(slot), slot->tts_tupleDescriptor);

	earlier_sends_read(payment, snapshot, false);
	return payment;
}

/* The payment as the store's snapshot sees it, or NULL. */
Payment *
store_find(Store *store, const char *key)
{
	Datum wanted = CStringGetTextDatum(key);
	MemoryContext caller = MemoryContextSwitchTo(store->context);
	bool found = index_probe(store->probe, wanted, store->found);

	MemoryContextSwitchTo(caller);
	return found ? whole_payment(store->found, store->snapshot) : NULL;
}

/* The same, without a descent of the index if its entry has this address.  Any address will do. */
Payment *
store_find_at(Store *store, const char *key, ItemPointerData address)
{
	BlockNumber page = ItemPointerGetBlockNumber(&address);
	bool has_more = false;

	if (page >= store->pages)
		store->pages = RelationGetNumberOfBlocks(store->heap);
	if (page < store->pages &&
		table_index_fetch_tuple(store->probe->xs_heapfetch, &address, store->snapshot, store->found,
								&has_more, NULL))
	{
		Payment *payment = whole_payment(store->found, store->snapshot);

		if (strcmp(payment->key, key) == 0)
			return payment;
	}
	return store_find(store, key);
}

Payment *
store_get(Store *store, const char *key)
{
	Payment *payment = store_find(store, key);

	if (payment == NULL)
		raise_no_payment(key);
	return payment;
}

static Payment *
read_with_active_snapshot(Relation heap, Relation key_index, const char *key, TupleTableSlot *slot)
{
	if (!table_probe(heap, key_index, GetActiveSnapshot(), CStringGetTextDatum(key), slot))
		return NULL;
	return whole_payment(slot, GetActiveSnapshot());
}

/* For a caller that has no store, since it writes nothing.  NULL if the key is unknown. */
Payment *
payment_read(const char *key)
{
	Relation heap = table_open_ours(&payment_table, AccessShareLock);
	Relation index = index_open(payment_table.indexes[KEY_INDEX], AccessShareLock);
	TupleTableSlot *slot = table_slot_create(heap, NULL);
	Payment *payment = read_with_active_snapshot(heap, index, key, slot);

	ExecDropSingleTupleTableSlot(slot);
	index_close(index, NoLock);
	table_close(heap, NoLock);
	return payment;
}

static void
push_latest_snapshot(void)
{
	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
}

/*
 * A payment that is known to exist, as last committed, at any isolation level.
 * For checks across rows, made while holding the lock that orders them.
 */
Payment *
store_latest(Store *store, const char *key)
{
	Payment *payment;

	push_latest_snapshot();
	payment = read_with_active_snapshot(store->heap, store->key_index, key, store->found);
	PopActiveSnapshot();
	if (payment == NULL)
		raise_no_payment(key);
	return payment;
}

/* The original's refunds as last committed, by key, without their earlier sends. */
List *
store_refunds(Store *store, const Payment *original)
{
	ScanKeyData key;
	List *refunds;
	ListCell *cell;

	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(original->key));
	push_latest_snapshot();
	refunds = table_rows_where(store->heap, payment_table.indexes[REFUNDS_INDEX],
							   GetActiveSnapshot(), &key, 1);
	PopActiveSnapshot();
	foreach (cell, refunds)
		lfirst(cell) = payment_from_row(lfirst(cell), RelationGetDescr(store->heap));
	sort_payments_by_key(refunds);
	return refunds;
}

/* NULL if it could not be locked.  Nobody else can be changing the sends of one that is. */
static Payment *
lock_row(Store *store, ItemPointerData address, LockWaitPolicy wait, uint8 flags)
{
	TM_FailureData failure;
	TM_Result result =
		table_tuple_lock(store->heap, &address, store->snapshot, store->found,
						 GetCurrentCommandId(true), LockTupleNoKeyExclusive, wait, flags, &failure);
	Payment *payment;

	if (result == TM_Invisible || (result == TM_SelfModified && wait == LockWaitBlock))
		elog(ERROR, "unexpected result %d from locking a payment", (int) result);
	if (result != TM_Ok)
		return NULL;

	payment = whole_payment(store->found, SnapshotSelf);
	payment->locked = true;
	return payment;
}

/* Exactly this version, locked, or NULL if another transaction has it or has replaced it. */
Payment *
store_lock_at(Store *store, ItemPointerData address)
{
	return lock_row(store, address, LockWaitSkip, 0);
}

/*
 * The payment's newest version, locked, with its closed sends if it had them.
 * NULL only with LockWaitSkip, for one that another transaction has.
 */
Payment *
store_lock(Store *store, const Payment *payment, LockWaitPolicy wait)
{
	Payment *locked = lock_row(store, payment->row->t_self, wait,
							   IsolationUsesXactSnapshot() ? 0 : TUPLE_LOCK_FLAG_FIND_LAST_VERSION);

	if (locked == NULL && wait == LockWaitBlock)
		raise_concurrent_update(payment->key);

	/* A send that the caller has seen may have been closed since. */
	if (locked && payment->sends && locked->sends &&
		((Send *) linitial(payment->sends))->number < ((Send *) linitial(locked->sends))->number)
		earlier_sends_read(locked, SnapshotSelf, true);
	return locked;
}

Payment *
store_get_locked(Store *store, const char *key)
{
	return store_lock(store, store_get(store, key), LockWaitBlock);
}
