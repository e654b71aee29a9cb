/*
 * batches.h
 *	  Batches: what one claim handed out.
 */
#ifndef BATCHRECON_BATCHES_H
#define BATCHRECON_BATCHES_H

#include "store/queue.h"

/* The columns of the table batches have the details. */
typedef struct Batch
{
	pg_uuid_t *id;
	char *partner;
	bool checkout;
	int size;
	List *item_ids;		   /* of a stored batch: read them through batch_item_ids() */
	Datum stored_item_ids; /* the text[], perhaps still in the TOAST table */
	TimestampTz claimed_at;
	TimestampTz send_by;
	TimestampTz lease_until;
	TimestampTz answered_at;
	TimestampTz paused_until;
	bool heard;
	bool skipped;
	bool pause_lifted;
	char *reason;
	Bookmark bookmark;
	HeapTuple row; /* that it was read from */
} Batch;

/* What a claim needs to know of the batches before it. */
typedef struct RecentBatches
{
	Bookmark bookmark;
	TimestampTz paused_until;	  /* the latest pause that an answer set */
	int unanswered;				  /* in a row, of those that are no longer awaited */
	TimestampTz unanswered_since; /* when the last of them was given up */
} RecentBatches;

extern void batch_insert(const Batch *batch);
extern Batch *batch_lock(pg_uuid_t *id);
extern List *batch_item_ids(Batch *batch);
extern void batch_update(const Batch *batch);
extern RecentBatches recent_batches(const Partner *partner, TimestampTz now);

/* batch_items.c */
extern void batch_remember_address(const Batch *batch, int position, ItemPointerData address);
extern Payment *batch_find_item(Store *store, const Batch *batch, const char *key, int position);

#endif
