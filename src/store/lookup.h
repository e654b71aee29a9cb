/*
 * lookup.h
 *	  Payments and batches by key, for callers that write nothing and may be on a standby.
 */
#ifndef BATCHRECON_LOOKUP_H
#define BATCHRECON_LOOKUP_H

#include "common/span.h"
#include "store/payment.h"

typedef struct Lookup Lookup;

typedef struct FoundBatch
{
	pg_uuid_t batch_id;
	TimestampTz claimed_at;
	Datum item_ids; /* a text[], which lasts until the next batch is looked up */
	ItemPointerData address;
} FoundBatch;

/* What lookup_unsettled() gives of each payment. */
enum
{
	UNSETTLED_PARTNER,
	UNSETTLED_KEY,
	UNSETTLED_REFERENCE,
	UNSETTLED_REFUND_OF
};

extern void lookup_unsettled(const char *partner, RowVisitor visit, void *state);

extern Lookup *lookup_begin(void);
extern bool lookup_has_key(Lookup *lookup, Span key);
extern bool lookup_has_earlier_sends(Lookup *lookup, Span key);
extern Payment *lookup_payment(Lookup *lookup, const char *partner, Span key);
extern List *lookup_sends(Payment *payment);
extern bool lookup_batch(Lookup *lookup, const char *partner, FoundBatch *batch);
extern void lookup_end(Lookup *lookup);

#endif
