/*
 * store.h
 *	  Reads and writes payments.
 *
 * A call opens the store, works on payments in the order of their keys, and
 * closes it.  A single payment is a batch of one.
 */
#ifndef BATCHRECON_STORE_H
#define BATCHRECON_STORE_H

#include "access/genam.h"
#include "nodes/lockoptions.h"

#include "common/table_writer.h"
#include "partner/partner.h"
#include "store/commit.h"
#include "store/payment.h"

#define MAX_ITEMS_PER_CALL 1000000

typedef enum StoreWriter
{
	WRITES_PAYMENTS,
	WRITES_SENDS,
	WRITES_MESSAGES,
	WRITES_MOVEMENTS,
	STORE_WRITERS
} StoreWriter;

/* The fields are private to store/. */
typedef struct Store
{
	MemoryContext context; /* outlives any one payment's work */
	MemoryContext item_context;
	Relation heap;
	Relation key_index;
	Snapshot snapshot;
	IndexScanDesc probe;
	TupleTableSlot *found;
	BlockNumber pages;					 /* how many the table is known to have */
	TableWriter *writers[STORE_WRITERS]; /* each begun when it is first needed */
	Partner *partner;
	TimestampTz queue_time; /* the earliest place in the queue that is still given out */
	List *queued_late;		/* of keys, which must be queued again */
} Store;

/* store.c */
extern Store *store_open(const char *command);
extern void store_refresh(Store *store);
extern MemoryContext store_next_item(Store *store);
extern void store_close(Store *store);
extern const Partner *store_partner(Store *store, const char *name);
extern TableWriter *store_writer(Store *store, StoreWriter which, Table *table);

/* read.c */
extern Payment *store_find(Store *store, const char *key);
extern Payment *store_find_at(Store *store, const char *key, ItemPointerData address);
extern Payment *store_get(Store *store, const char *key);
extern Payment *store_latest(Store *store, const char *key);
extern List *store_refunds(Store *store, const Payment *original);
extern Payment *store_lock(Store *store, const Payment *payment, LockWaitPolicy wait);
extern Payment *store_lock_at(Store *store, ItemPointerData address);
extern Payment *store_get_locked(Store *store, const char *key);
extern Payment *payment_read(const char *key);
extern void raise_no_payment(const char *key);
extern void raise_concurrent_update(const char *key);

/* write.c */
extern Payment *store_insert(Store *store, Payment *payment);
extern bool store_update(Store *store, const Payment *before, Payment *after);
extern void store_requeue_late(Store *store);

#endif
