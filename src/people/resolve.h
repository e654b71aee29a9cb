/*
 * resolve.h
 *	  What resolve_payment() and record_inquiry() share.
 */
#ifndef BATCHRECON_RESOLVE_H
#define BATCHRECON_RESOLVE_H

#include "outbox/transition.h"
#include "store/store.h"

extern void resolve(Store *store, Payment **payment, Event event, const char *note);

#endif
