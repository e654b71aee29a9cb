/*
 * batch_name.h
 *	  How a ledger row names one of our batches.
 */
#ifndef BATCHRECON_BATCH_NAME_H
#define BATCHRECON_BATCH_NAME_H

#include "store/lookup.h"

/* With or without hyphens, in lower or upper case. */
#define BATCH_SPELLINGS 4

extern bool parse_batch_name(Span name, pg_uuid_t *batch_id);
extern Span spell_batch_name(const pg_uuid_t *batch_id, int spelling);
extern bool find_named_batch(Lookup *lookup, const char *partner, Span id, Span reference,
							 FoundBatch *batch);

#endif
