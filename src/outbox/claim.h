/*
 * claim.h
 *	  Hands payments to the one sender that may send them.
 */
#ifndef BATCHRECON_CLAIM_H
#define BATCHRECON_CLAIM_H

#include "store/batches.h"

extern Batch *claim_before_storing(Store *store, Payment *draft);
extern Batch *claim_for_checkout(Store *store, Payment **payment);
extern TimestampTz paused_until(const Partner *partner, const RecentBatches *recent);

#endif
