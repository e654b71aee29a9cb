/*
 * claim.h
 *	  Hands payments to the one sender that may send them.
 */
#ifndef BATCHRECON_CLAIM_H
#define BATCHRECON_CLAIM_H

#include "store/batches.h"

extern Batch *claim_for_checkout(Store *store, Payment **payment);

#endif
