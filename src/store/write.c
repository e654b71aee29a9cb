/*
 * write.c
 *	  Writes payments, with their sends, their movements and their places in the queue.
 *
 * Claims rely on a promise that is kept here: a payment's entry is in the queue's
 * index within QUEUE_MARGIN of the time that it is queued at.  A time that is
 * getting old is replaced just before the write.  If the write itself then takes
 * too long, as when it waits for a lock, the payment is queued again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "store/movements.h"
#include "store/payment_row.h"
#include "store/queue.h"
#include "store/send_rows.h"

/* Payments that are queued within this span share a time, and so an entry of the index. */
#define QUEUE_TICK (QUEUE_MARGIN / 10)

/* After so many slow writes, a payment waits until a claim starts over at the head of the queue. */
#define MAX_REQUEUES 3

/* Does claim_batch() have to find it at a new place?  "before" is NULL for a new payment. */
static bool
joins_queue(const Payment *before, const Payment *after)
{
	return !TIMESTAMP_NOT_FINITE(after->queued_at) &&
		   (before == NULL || before->queued_at != after->queued_at ||
			(before->status != after->status && after->status != STATUS_IN_FLIGHT));
}

static void
before_queueing(Store *store, Payment *payment)
{
	TimestampTz now = clock_now();

	if (now < store->queue_time || now - store->queue_time > QUEUE_TICK)
		store->queue_time = now;
	payment->queued_at = Max(payment->queued_at, store->queue_time);
}

static void
after_queueing(Store *store, const Payment *payment)
{
	TimestampTz now = clock_now();

	if (payment->queued_at <= now && store_partner(store, payment->partner)->notify)
		wake_senders_at_commit(payment->partner);
	if (payment->queued_at < now - QUEUE_MARGIN)
	{
		MemoryContext caller = MemoryContextSwitchTo(store->context);

		store->queued_late = lappend(store->queued_late, pstrdup(payment->key));
		MemoryContextSwitchTo(caller);
	}
}

static bool
write_payment(Store *store, const Payment *before, Payment *after)
{
	TableWriter *writer = store_writer(store, WRITES_PAYMENTS, &payment_table);
	bool is_queued = joins_queue(before, after);
	SqlValue values[MAX_TABLE_COLUMNS];

	if (is_queued)
		before_queueing(store, after);
	payment_to_values(after, values);
	if (before ? !table_writer_update(writer, before->row, values)
			   : !table_writer_insert_if_new(writer, values))
		return false;

	if (is_queued)
		after_queueing(store, after);
	if (before)
		earlier_sends_write(store, before, after);
	movements_append(store, before, after);
	return true;
}

/* Waits for any transaction that is inserting the key.  Returns whether the key is then taken. */
static bool
await_key(Store *store, const char *key)
{
	SnapshotData dirty;

	InitDirtySnapshot(dirty);
	while (
		table_probe(store->heap, store->key_index, &dirty, CStringGetTextDatum(key), store->found))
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
store_insert(Store *store, Payment *payment)
{
	Assert(send_count(payment) <= 1);
	while (!write_payment(store, NULL, payment))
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
			raise_concurrent_update(payment->key);
	}
	return NULL;
}

/*
 * Replaces the version that "before" was read from.  Unless that was locked, this
 * fails when another transaction has replaced it: lock it, and decide again.
 */
bool
store_update(Store *store, const Payment *before, Payment *after)
{
	bool updated = write_payment(store, before, after);

	if (!updated && before->locked)
		elog(ERROR, "could not update a locked payment");
	store_commit_durably();
	return updated;
}

/* Gives a later place to each payment whose write took longer than QUEUE_MARGIN. */
void
store_requeue_late(Store *store)
{
	for (int round = 0; round < MAX_REQUEUES && store->queued_late; round++)
	{
		List *keys = store->queued_late;
		ListCell *cell;

		store->queued_late = NIL;
		foreach (cell, keys)
		{
			Payment *before = store_latest(store, lfirst(cell));
			Payment *after = payment_copy(before);

			if (TIMESTAMP_NOT_FINITE(before->queued_at))
				continue;
			after->queued_at = Max(before->queued_at, clock_now());
			write_payment(store, before, after);
		}
	}
}
