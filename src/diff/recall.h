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

#define BITS_PER_NAME 5

/* A name's bits are all in one word, so that a test touches one cache line. */
static inline uint64
bits_of_name(uint32 name)
{
	uint64 mixed = name * UINT64CONST(0x9E3779B97F4A7C15);
	uint64 bits = 0;

	for (int i = 0; i < BITS_PER_NAME; i++, mixed <<= 6)
		bits |= UINT64CONST(1) << (mixed >> 58);
	return bits;
}

static inline bool
name_filter_has(const NameFilter *filter, uint32 name)
{
	uint64 word = filter->words[name & filter->word_mask];

	return word != 0 && (bits_of_name(name) & ~word) == 0 && name != NO_NAME;
}

extern NameFilter *name_filter_create(uint64 expected_names, Size most_bytes);
extern Size name_filter_size(const NameFilter *filter);
extern void name_filter_add(NameFilter *filter, uint32 name);

/* Private to diff/. */
extern uint64 recall_partition(Spool *spool, int partition, const NameFilter *keys,
							   const NameFilter *aliases);

#endif
