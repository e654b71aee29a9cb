/*
 * queue.c
 *	  A partner's unfinished payments, oldest due first.
 *
 * The queue is an index on queued_at.  Its head fills with entries of finished
 * payments, which nothing can remove while an old snapshot is open.  So each
 * claim leaves a bookmark for the next.  No payment is lost behind it:
 *
 * - The scan is dirty, so it meets rows that are not yet committed.  Any row that
 *   another transaction holds becomes a gap, which later claims read again.
 * - The bookmark stays QUEUE_MARGIN behind the clock, and write.c sees to it that
 *   every entry before that time is already in the index.
 * - It expires when a lease that it has passed does.  It also expires by age,
 *   since a clock can be set back.  The next claim then starts at the head.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "store/payment_row.h"
#include "store/queue.h"

/*
 * The more index entries a scan from the head has read, the longer its bookmark lasts, so
 * that such scans take a small share of the time.  All three are in microseconds.
 */
#define MIN_BOOKMARK_LIFE USECS_PER_MINUTE
#define MAX_BOOKMARK_LIFE USECS_PER_HOUR
#define BOOKMARK_LIFE_PER_ENTRY 300

/* Gaps that hold more rows than this are not read by every claim, but after a pause. */
#define MANY_BUSY_ROWS 20000
#define BUSY_ROWS_PAUSE (2 * USECS_PER_SEC)

/* How many entries at the far end of the queue an ordinary claim looks at. */
#define FAR_END_ENTRIES 16

/* A scan of ranges of one partner's entries, which sees what is not yet committed. */
typedef struct QueueScan
{
	Store *store;
	Datum partner;
	Relation index;
	SnapshotData dirty;
	IndexScanDesc scan;
	TupleTableSlot *slot;
	int64 entries; /* read so far, live or not */
} QueueScan;

struct Queue
{
	QueueScan scan;
	const char *partner;
	TimestampTz now;
	bool from_head;

	/* What is left to read: the old bookmark's gaps, and last of all whatever follows it. */
	QueueRange ranges[MAX_GAPS + 1];
	int range_count;
	int current;

	Bookmark bookmark; /* the new one */
	int64 busy_rows;
	int64 last_busy_entry; /* the entry right after it joins the same gap */
};

static void
scan_begin(QueueScan *scan, Store *store, const char *partner)
{
	scan->store = store;
	scan->partner = CStringGetTextDatum(partner);
	scan->index = index_open(payment_table.indexes[QUEUE_INDEX], AccessShareLock);
	InitDirtySnapshot(scan->dirty);
	scan->scan = index_beginscan(store->heap, scan->index, &scan->dirty, NULL, 3, 0);
	scan->slot = table_slot_create(store->heap, NULL);
	scan->entries = 0;
}

static void
scan_range(QueueScan *scan, QueueRange range)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->store->context);
	ScanKeyData keys[3];

	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_TEXTEQ, scan->partner);
	ScanKeyInit(&keys[1], 2, BTGreaterEqualStrategyNumber, F_TIMESTAMPTZ_GE,
				TimestampTzGetDatum(range.first));
	ScanKeyInit(&keys[2], 2, BTLessEqualStrategyNumber, F_TIMESTAMPTZ_LE,
				TimestampTzGetDatum(range.last));
	index_rescan(scan->scan, keys, lengthof(keys), NULL, 0);
	MemoryContextSwitchTo(caller);
}

/* Puts the next live row in the slot, unless that takes more than "limit" entries in all. */
static bool
scan_next(QueueScan *scan, ScanDirection direction, int64 limit)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->store->context);
	bool found = false;

	while (!found && scan->entries < limit && index_getnext_tid(scan->scan, direction))
	{
		CHECK_FOR_INTERRUPTS();
		scan->entries++;
		found = index_fetch_heap(scan->scan, scan->slot);
	}
	MemoryContextSwitchTo(caller);
	return found;
}

/*
 * Under READ COMMITTED, any committed row that nobody is changing is ours to take.
 * Above that, our snapshot must see it too.  Asking so also tells SERIALIZABLE
 * that we have read the row, or come before the transaction that wrote it.
 */
static bool
is_available(QueueScan *scan)
{
	bool is_free =
		!TransactionIdIsValid(scan->dirty.xmin) && !TransactionIdIsValid(scan->dirty.xmax);
	const Store *store = scan->store;

	if (IsolationUsesXactSnapshot() &&
		!table_tuple_fetch_row_version(store->heap, &scan->slot->tts_tid, store->snapshot,
									   store->found))
		return false;
	return is_free;
}

static void
scan_end(QueueScan *scan)
{
	index_endscan(scan->scan);
	ExecDropSingleTupleTableSlot(scan->slot);
	index_close(scan->index, AccessShareLock);
}

/* Scans what is due at "now".  The bookmark is one that holds, or NO_BOOKMARK. */
Queue *
queue_begin(Store *store, const char *partner, TimestampTz now, Bookmark start)
{
	Queue *queue = palloc0(sizeof(Queue));

	queue->partner = partner;
	queue->now = now;
	queue->from_head = start.expires == NO_TIME;
	queue->last_busy_entry = -1;
	queue->bookmark = start;
	if (queue->from_head)
		queue->bookmark.expires = now + MAX_BOOKMARK_LIFE;
	queue->bookmark.gap_count = 0;
	if (start.gaps_due <= now)
		queue->bookmark.gaps_due = NO_TIME;

	for (int i = 0; i < start.gap_count && start.gaps[i].first < start.from; i++)
	{
		QueueRange gap = {start.gaps[i].first, Min(start.gaps[i].last, start.from - 1)};

		if (start.gaps_due <= now)
			queue->ranges[queue->range_count++] = gap;
		else
			bookmark_add_gap(&queue->bookmark, gap, false);
	}
	queue->ranges[queue->range_count++] = (QueueRange){start.from, now};

	scan_begin(&queue->scan, store, partner);
	scan_range(&queue->scan, queue->ranges[0]);
	return queue;
}

static void
pass_busy_row(Queue *queue, TimestampTz queued_at)
{
	bookmark_add_gap(&queue->bookmark, (QueueRange){queued_at, queued_at},
					 queue->scan.entries == queue->last_busy_entry + 1);
	queue->last_busy_entry = queue->scan.entries;
	queue->busy_rows++;
}

/* The row in the slot, locked, or NULL if it is passed over. */
static Payment *
take_row(Queue *queue)
{
	QueueEntry entry = queue_entry_from_slot(queue->scan.slot);
	bool is_free = is_available(&queue->scan);
	bool is_leased =
		entry.leased_until > queue->now && entry.claimed_at <= queue->now + CLOCK_TOLERANCE;
	Payment *payment = NULL;

	queue->ranges[queue->current].first = entry.queued_at;
	if (is_free && is_leased)
	{
		queue->bookmark.expires = Min(queue->bookmark.expires, entry.leased_until);
		return NULL;
	}

	if (is_free)
		payment = store_lock_at(queue->scan.store, queue->scan.slot->tts_tid);
	if (payment == NULL)
		pass_busy_row(queue, entry.queued_at);
	return payment;
}

/* The next payment that needs attention, locked, or NULL.  Call queue_leave() for each. */
Payment *
queue_next(Queue *queue)
{
	for (;;)
	{
		while (scan_next(&queue->scan, ForwardScanDirection, PG_INT64_MAX))
		{
			Payment *payment = take_row(queue);

			if (payment)
				return payment;
		}
		if (queue->current == queue->range_count - 1)
			break;
		scan_range(&queue->scan, queue->ranges[++queue->current]);
		queue->last_busy_entry = -1;
	}

	/* The caller learns that nothing more is due, which any new entry would make untrue. */
	PredicateLockRelation(queue->scan.index, queue->scan.store->snapshot);
	queue->ranges[queue->current].first = queue->now;
	return NULL;
}

/*
 * Notes in the bookmark what the caller made of the payment from queue_next().  Returns the
 * row's address, by which store_find_at() can later find it without the index.
 */
ItemPointerData
queue_leave(Queue *queue, const Payment *payment)
{
	if (payment->status == STATUS_IN_FLIGHT)
		queue->bookmark.expires = Min(queue->bookmark.expires, latest_send(payment)->lease_until);
	else if (payment->queued_at != NO_TIME && payment->queued_at <= queue->now)
		pass_busy_row(queue, queue->ranges[queue->current].first);
	return queue->scan.scan->xs_heaptid;
}

/* Where a later claim may start, if this one commits. */
Bookmark
queue_end(Queue *queue)
{
	Bookmark *bookmark = &queue->bookmark;
	int last = queue->range_count - 1;
	Duration life = Max(MIN_BOOKMARK_LIFE, queue->scan.entries * BOOKMARK_LIFE_PER_ENTRY);

	for (int unread = queue->current; unread < last; unread++)
		bookmark_add_gap(bookmark, queue->ranges[unread], false);
	bookmark->from = Max(bookmark->from, Min(queue->ranges[last].first, queue->now - QUEUE_MARGIN));
	if (queue->busy_rows > MANY_BUSY_ROWS && bookmark->gaps_due == NO_TIME)
		bookmark->gaps_due = queue->now + BUSY_ROWS_PAUSE;
	if (queue->from_head)
		bookmark->expires = Min(bookmark->expires, queue->now + life);

	scan_end(&queue->scan);
	bookmark_remember(queue->partner, *bookmark);
	return *bookmark;
}

/*
 * The keys of payments that are far from due only because the clock was wrong,
 * latest first.  They lie behind those that wait out a backoff, of which there may
 * be many, so only a "whole" search goes on for long without finding one.
 */
List *
queue_far_end(Store *store, const char *partner, TimestampTz now, bool whole,
			  bool (*is_misdated)(const Payment *, const Partner *, TimestampTz))
{
	QueueScan scan;
	List *keys = NIL;

	scan_begin(&scan, store, partner);
	scan_range(&scan, (QueueRange){now + CLOCK_TOLERANCE, DT_NOEND - 1});
	while (scan_next(&scan, BackwardScanDirection,
					 whole ? PG_INT64_MAX : FAR_END_ENTRIES + list_length(keys)))
	{
		MemoryContext caller = store_next_item(store);
		Payment *payment = payment_from_row(copy_row(scan.slot), scan.slot->tts_tupleDescriptor);
		bool found =
			is_available(&scan) && is_misdated(payment, store_partner(store, partner), now);

		MemoryContextSwitchTo(caller);
		if (found)
			keys = lappend(keys, pstrdup(payment->key));
	}
	scan_end(&scan);
	return keys;
}
