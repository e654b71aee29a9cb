/*
 * queue.h
 *	  A partner's unfinished payments, oldest due first.
 */
#ifndef BATCHRECON_QUEUE_H
#define BATCHRECON_QUEUE_H

#include "store/store.h"

/* Nothing before "from" needs a claim's attention until "expires". */
typedef struct Bookmark
{
	TimestampTz from;
	TimestampTz expires;
} Bookmark;

#define NO_BOOKMARK ((Bookmark){NO_TIME, NO_TIME})

typedef struct Queue Queue;

extern Queue *queue_begin(Store *store, const char *partner, TimestampTz now, Bookmark start);
extern Payment *queue_next(Queue *queue);
extern void queue_leave(Queue *queue, const Payment *payment);
extern Bookmark queue_end(Queue *queue);

#endif
