/*
 * queue.c
 *	  A partner's unfinished payments, oldest due first.
 *
 * The head of the index fills with entries of finished payments, which nothing
 * can remove while an old snapshot is open.  So each claim leaves a bookmark
 * where the next may start.  A bookmark must never pass a payment that commits
 * late, and three things see to that:
 *
 * - The scan is dirty, so it meets uncommitted rows, and the bookmark stays at
 *   the first payment that it could not deal with.
 * - A writer locks the index, then reads the clock, and queues nothing earlier
 *   than that.  So if nobody else holds the lock once we have read the clock,
 *   every entry before our time is in the index.  Otherwise the bookmark stays.
 * - It expires when a lease that it passed does, and after a minute in any
 *   case, since a clock can be set back.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "store/payment_row.h"
#include "store/queue.h"

#define BOOKMARK_LIFE USECS_PER_MINUTE

/* A claim that finds nothing writes no batch to keep its bookmark in, so the session keeps it. */
typedef struct IdleBookmark
{
	Oid index;
	Bookmark bookmark;
	char partner[FLEXIBLE_ARRAY_MEMBER];
} IdleBookmark;

static List *idle_bookmarks;

struct Queue
{
	Store *store;
	IdleBookmark *idle;
	SnapshotData dirty;
	IndexScanDesc scan;
	TupleTableSlot *slot;
	TimestampTz now;
	Bookmark bookmark;
	bool bookmark_stays;
};

static bool
others_are_writing(Relation index)
{
	LOCKTAG tag;
	int holders;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, RelationGetRelid(index));
	GetLockConflicts(&tag, ShareLock, &holders);
	return holders > 0;
}

static IdleBookmark *
idle_bookmark(Relation index, const char *partner)
{
	IdleBookmark *idle;
	MemoryContext caller;
	ListCell *cell;

	foreach (cell, idle_bookmarks)
	{
		idle = lfirst(cell);
		if (idle->index == RelationGetRelid(index) && strcmp(idle->partner, partner) == 0)
			return idle;
	}

	caller = MemoryContextSwitchTo(TopMemoryContext);
	idle = palloc(sizeof(IdleBookmark) + strlen(partner) + 1);
	idle->index = RelationGetRelid(index);
	idle->bookmark = NO_BOOKMARK;
	strlcpy(idle->partner, partner, strlen(partner) + 1);
	idle_bookmarks = lappend(idle_bookmarks, idle);
	MemoryContextSwitchTo(caller);
	return idle;
}

static bool
still_holds(Bookmark bookmark, TimestampTz now)
{
	return bookmark.expires > now && bookmark.from <= now;
}

/* Scans what is due at "now", which the caller read after it opened the store. */
Queue *
queue_begin(Store *store, const char *partner, TimestampTz now, Bookmark start)
{
	Queue *queue = palloc0(sizeof(Queue));
	ScanKeyData range[3];

	queue->idle = idle_bookmark(store->queue_index, partner);
	if (!still_holds(start, now))
		start = queue->idle->bookmark;
	if (!still_holds(start, now))
		start = (Bookmark){NO_TIME, now + BOOKMARK_LIFE};

	queue->store = store;
	queue->now = now;
	queue->bookmark = start;
	queue->bookmark_stays = others_are_writing(store->queue_index);
	queue->slot = table_slot_create(store->heap, NULL);

	ScanKeyInit(&range[0], 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(partner));
	ScanKeyInit(&range[1], 2, BTGreaterEqualStrategyNumber, F_TIMESTAMPTZ_GE,
				TimestampTzGetDatum(start.from));
	ScanKeyInit(&range[2], 2, BTLessEqualStrategyNumber, F_TIMESTAMPTZ_LE,
				TimestampTzGetDatum(now));
	InitDirtySnapshot(queue->dirty);
	queue->scan =
		index_beginscan(store->heap, store->queue_index, &queue->dirty, NULL, lengthof(range), 0);
	index_rescan(queue->scan, range, lengthof(range), NULL, 0);
	return queue;
}

/* Under READ COMMITTED, any committed row that nobody is changing is ours to take. */
static bool
is_available(Queue *queue)
{
	return !TransactionIdIsValid(queue->dirty.xmin) && !TransactionIdIsValid(queue->dirty.xmax) &&
		   (!IsolationUsesXactSnapshot() ||
			table_tuple_satisfies_snapshot(queue->store->heap, queue->slot,
										   queue->store->snapshot));
}

static bool
fetch_live_row(Queue *queue)
{
	MemoryContext caller = MemoryContextSwitchTo(queue->store->context);
	bool found = false;

	while (!found && index_getnext_tid(queue->scan, ForwardScanDirection))
	{
		CHECK_FOR_INTERRUPTS();
		found = index_fetch_heap(queue->scan, queue->slot);
	}
	MemoryContextSwitchTo(caller);
	return found;
}

/* The next payment, not locked, or NULL.  Call queue_leave() before asking again. */
Payment *
queue_next(Queue *queue)
{
	while (fetch_live_row(queue))
	{
		Payment *payment = payment_from_slot(queue->slot);

		if (!queue->bookmark_stays)
			queue->bookmark.from = payment->queued_at;
		if (is_available(queue))
			return payment;
		queue->bookmark_stays = true;
	}
	if (!queue->bookmark_stays)
		queue->bookmark.from = queue->now;
	return NULL;
}

/* Takes the state that the last payment was left in: NULL if another transaction has it. */
void
queue_leave(Queue *queue, const Payment *payment)
{
	if (payment && payment->status == STATUS_IN_FLIGHT)
		queue->bookmark.expires = Min(queue->bookmark.expires, latest_send(payment)->lease_until);
	else if (payment == NULL || (payment->queued_at != NO_TIME && payment->queued_at <= queue->now))
		queue->bookmark_stays = true;
}

/* Where a later claim may start, if this one commits. */
Bookmark
queue_end(Queue *queue)
{
	/* A transaction that has written nothing has seen nothing that a rollback could undo. */
	if (!TransactionIdIsValid(GetTopTransactionIdIfAny()))
		queue->idle->bookmark = queue->bookmark;

	index_endscan(queue->scan);
	ExecDropSingleTupleTableSlot(queue->slot);
	return queue->bookmark;
}
