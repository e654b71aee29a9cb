/*
 * bookmark.h
 *	  Which parts of a partner's queue a claim has to read.
 */
#ifndef BATCHRECON_BOOKMARK_H
#define BATCHRECON_BOOKMARK_H

#include "common/call.h"

#define MAX_GAPS 8

/* The entries that are queued from one time to another, both included. */
typedef struct QueueRange
{
	TimestampTz first;
	TimestampTz last;
} QueueRange;

/* Until it expires, nothing before "from" needs a claim's attention, except in the gaps. */
typedef struct Bookmark
{
	TimestampTz from;
	TimestampTz expires;
	TimestampTz gaps_due; /* when to read them again */
	int gap_count;
	QueueRange gaps[MAX_GAPS]; /* in order */
} Bookmark;

#define NO_BOOKMARK ((Bookmark){NO_TIME, NO_TIME, NO_TIME})

extern void bookmark_add_gap(Bookmark *bookmark, QueueRange gap, bool joins_last);
extern Bookmark bookmark_choose(const char *partner, Bookmark stored, TimestampTz now);
extern void bookmark_remember(const char *partner, Bookmark bookmark);
extern SqlValue bookmark_gaps_value(const Bookmark *bookmark);
extern Bookmark bookmark_from_values(SqlValue from, SqlValue expires, SqlValue gaps);

#endif
