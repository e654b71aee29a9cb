/*
 * lookup.h
 *	  Payments by key, for callers that write nothing and may be on a standby.
 */
#ifndef BATCHRECON_LOOKUP_H
#define BATCHRECON_LOOKUP_H

#include "store/payment.h"

typedef struct Lookup Lookup;

extern Lookup *lookup_begin(void);
extern Payment *lookup_payment(Lookup *lookup, const char *partner, const char *key);
extern void lookup_end(Lookup *lookup);

#endif
