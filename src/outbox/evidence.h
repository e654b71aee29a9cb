/*
 * evidence.h
 *	  Keeps what a partner says of a payment, also where it changes nothing.
 */
#ifndef BATCHRECON_EVIDENCE_H
#define BATCHRECON_EVIDENCE_H

#include "outbox/transition.h"
#include "store/store.h"

extern void keep_evidence(Store *store, const Payment *before, const Payment *after,
						  const Event *event);

#endif
