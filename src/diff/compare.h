/*
 * compare.h
 *	  Compares the rows of one partition.  Private to diff/.
 */
#ifndef BATCHRECON_COMPARE_H
#define BATCHRECON_COMPARE_H

#include "diff/spool.h"

typedef struct Comparer Comparer;

extern Comparer *comparer_create(Spool *spool, Size memory);
extern uint64 compare_partition(Comparer *comparer, int partition);

#endif
