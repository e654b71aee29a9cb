/*
 * payment_row.h
 *	  A payment as a row of payment_requests.  Private to store/.
 */
#ifndef BATCHRECON_PAYMENT_ROW_H
#define BATCHRECON_PAYMENT_ROW_H

#include "common/table.h"
#include "store/payment.h"

enum
{
	KEY_INDEX,
	QUEUE_INDEX,
	REFUNDS_INDEX
};

#define QUEUE_INDEX_DEFINITION "btree (partner, queued_at) WHERE (queued_at IS NOT NULL)"

/* As much of a row as the queue needs in order to pass over it. */
typedef struct QueueEntry
{
	TimestampTz queued_at;
	TimestampTz claimed_at;
	TimestampTz leased_until; /* NO_TIME unless it is in flight */
} QueueEntry;

extern Table payment_table;

extern Payment *payment_from_row(HeapTuple row, TupleDesc shape);
extern QueueEntry queue_entry_from_slot(TupleTableSlot *slot);
extern void payment_to_values(const Payment *payment, SqlValue *values);

#endif
