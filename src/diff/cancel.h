/*
 * cancel.h
 *	  Cancels equal rows within a partition.  Private to diff/.
 */
#ifndef BATCHRECON_CANCEL_H
#define BATCHRECON_CANCEL_H

#include "diff/spool.h"

typedef struct Canceller Canceller;

extern Canceller *canceller_create(Spool *spool, Size memory);
extern uint64 cancel_partition(Canceller *canceller, int partition);

#endif
