/*
 * queue.h
 *	  A partner's unfinished payments, oldest due first.
 */
#ifndef BATCHRECON_QUEUE_H
#define BATCHRECON_QUEUE_H

#include "store/bookmark.h"
#include "store/store.h"

/*
 * A payment's entry is in the queue's index by its queued_at plus this: see write.c.
 * Every claim reads the entries of so long a time again, so it is short.
 */
#define QUEUE_MARGIN (USECS_PER_SEC / 50)

typedef struct Queue Queue;

extern Queue *queue_begin(Store *store, const char *partner, TimestampTz now, Bookmark start);
extern Payment *queue_next(Queue *queue);
extern ItemPointerData queue_leave(Queue *queue, const Payment *payment);
extern Bookmark queue_end(Queue *queue);
extern List *queue_far_end(Store *store, const char *partner, TimestampTz now, bool whole,
						   bool (*is_misdated)(const Payment *, const Partner *, TimestampTz));

#endif
