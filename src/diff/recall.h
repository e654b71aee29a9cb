/*
 * recall.h
 *	  Finds rows of a diff again by any of their names, whether or not they agreed.
 */
#ifndef BATCHRECON_RECALL_H
#define BATCHRECON_RECALL_H

#include "diff/spool.h"

/*
 * A Bloom filter of name_hash() values: it may claim a name that was never added, but never
 * denies one that was.  It holds no pointers, so workers can have a copy.
 */
typedef struct NameFilter
{
	uint32 word_mask;
	uint64 words[FLEXIBLE_ARRAY_MEMBER];
} NameFilter;

extern NameFilter *name_filter_create(uint64 expected_names, Size most_bytes);
extern Size name_filter_size(const NameFilter *filter);
extern bool name_filter_add(NameFilter *filter, uint32 name);
extern bool name_filter_has(const NameFilter *filter, uint32 name);

/* Private to diff/. */
extern uint64 recall_partition(Spool *spool, int partition, const NameFilter *names);

#endif
