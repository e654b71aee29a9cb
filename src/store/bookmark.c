/*
 * bookmark.c
 *	  Which parts of a partner's queue a claim has to read.
 *
 * A claim stores its bookmark with its batch, so the two commit or roll back
 * together.  A claim that finds nothing writes no batch, and its session keeps
 * the bookmark.  Every bookmark is right by itself, so any of them may be used.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/hsearch.h"

#include "store/bookmark.h"
#include "store/payment_row.h"

typedef struct IdleBookmark
{
	char partner[MAX_KEY_BYTES + 1];
	Oid index; /* it holds for this queue only, and not for one that was made anew */
	Bookmark bookmark;
} IdleBookmark;

static HTAB *idle_bookmarks;

/* Gaps are added in order.  When there is no room, the two that lie closest become one. */
void
bookmark_add_gap(Bookmark *bookmark, QueueRange gap, bool joins_last)
{
	QueueRange *gaps = bookmark->gaps;
	int closest = 0;

	if (bookmark->gap_count > 0 && (joins_last || gap.first <= gaps[bookmark->gap_count - 1].last))
	{
		gaps[bookmark->gap_count - 1].last = Max(gaps[bookmark->gap_count - 1].last, gap.last);
		return;
	}
	if (bookmark->gap_count == MAX_GAPS)
	{
		for (int i = 1; i + 1 < MAX_GAPS; i++)
			if (gaps[i + 1].first - gaps[i].last < gaps[closest + 1].first - gaps[closest].last)
				closest = i;
		gaps[closest].last = gaps[closest + 1].last;
		for (int i = closest + 1; i + 1 < MAX_GAPS; i++)
			gaps[i] = gaps[i + 1];
		bookmark->gap_count--;
	}
	gaps[bookmark->gap_count++] = gap;
}

static bool
still_holds(const Bookmark *bookmark, TimestampTz now)
{
	return bookmark->expires > now && bookmark->from <= now;
}

/* The further of the stored one and the session's own, or NO_BOOKMARK if neither holds. */
Bookmark
bookmark_choose(const char *partner, Bookmark stored, TimestampTz now)
{
	const IdleBookmark *idle =
		idle_bookmarks ? hash_search(idle_bookmarks, partner, HASH_FIND, NULL) : NULL;

	if (!still_holds(&stored, now))
		stored = NO_BOOKMARK;
	if (idle && idle->index == payment_table.indexes[QUEUE_INDEX] &&
		still_holds(&idle->bookmark, now) && idle->bookmark.from > stored.from)
		return idle->bookmark;
	return stored;
}

/* A transaction that has written nothing has seen nothing that its rollback could undo. */
void
bookmark_remember(const char *partner, Bookmark bookmark)
{
	IdleBookmark *idle;

	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return;
	if (idle_bookmarks == NULL)
	{
		HASHCTL shape = {.keysize = MAX_KEY_BYTES + 1, .entrysize = sizeof(IdleBookmark)};

		idle_bookmarks = hash_create("batchrecon bookmarks", 8, &shape, HASH_ELEM | HASH_STRINGS);
	}
	idle = hash_search(idle_bookmarks, partner, HASH_ENTER, NULL);
	idle->index = payment_table.indexes[QUEUE_INDEX];
	idle->bookmark = bookmark;
}

/* For the column batches.bookmark_gaps. */
SqlValue
bookmark_gaps_value(const Bookmark *bookmark)
{
	Datum times[1 + 2 * MAX_GAPS] = {TimestampTzGetDatum(bookmark->gaps_due)};
	int count = 1;

	if (bookmark->gap_count == 0)
		return NULL_VALUE;
	for (int i = 0; i < bookmark->gap_count; i++)
	{
		times[count++] = TimestampTzGetDatum(bookmark->gaps[i].first);
		times[count++] = TimestampTzGetDatum(bookmark->gaps[i].last);
	}
	return pointer_value(construct_array(times, count, TIMESTAMPTZOID, sizeof(TimestampTz),
										 FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

Bookmark
bookmark_from_values(SqlValue from, SqlValue expires, SqlValue gaps)
{
	int count;
	SqlValue *times = array_values(gaps, &count);
	Bookmark bookmark = {value_time(from), value_time(expires),
						 count > 0 ? value_time(times[0]) : NO_TIME};

	for (int i = 1; i + 1 < count; i += 2)
		bookmark_add_gap(&bookmark, (QueueRange){value_time(times[i]), value_time(times[i + 1])},
						 false);
	return bookmark;
}
