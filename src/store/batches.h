/*
 * batches.h
 *	  Batches, and the answers to them.
 */
#ifndef BATCHRECON_BATCHES_H
#define BATCHRECON_BATCHES_H

#include "store/queue.h"

typedef struct Batch
{
	pg_uuid_t *id;
	char *partner;
	bool checkout;
	List *item_ids; /* read them through batch_item_ids() */
	Datum stored_item_ids;
	int size; /* set by batch_lock() */
	TimestampTz claimed_at;
	TimestampTz send_by;
	TimestampTz lease_until;
	TimestampTz answered_at;
	TimestampTz paused_until;
	bool heard;
	bool skipped;
	char *reason;
	Bookmark bookmark;
} Batch;

/* What a claim needs to know of the batches before it. */
typedef struct History
{
	Bookmark bookmark;
	TimestampTz paused_until;	  /* the latest pause that an answer set */
	int unanswered;				  /* in a row, of those that are no longer awaited */
	TimestampTz unanswered_since; /* when the last of them was given up */
} History;

extern void batch_insert(const Batch *batch);
extern Batch *batch_lock(pg_uuid_t *id);
extern List *batch_item_ids(Batch *batch);
extern Payment *batch_find_item(Store *store, const Batch *batch, const char *key, int position);
extern void batch_update(const Batch *batch);
extern History batch_history(const char *partner, TimestampTz now);

#endif
