/*
 * batch_sums.h
 *	  Adds up a batch's movements while they are scanned.
 */
#ifndef BATCHRECON_BATCH_SUMS_H
#define BATCHRECON_BATCH_SUMS_H

#include "diff/diff.h"

/* The caller keeps a pointer to one, which starts as NULL. */
typedef struct BatchSums BatchSums;

extern void add_to_batch_sums(BatchSums **kept, Diff *diff, const DiffRow *row);
extern void end_batch_sums(BatchSums **kept, Diff *diff);

#endif
