/*
 * outcome_map.h
 *	  What a partner's status words, reasons and HTTP statuses mean.
 */
#ifndef BATCHRECON_OUTCOME_MAP_H
#define BATCHRECON_OUTCOME_MAP_H

#include "common/description.h"
#include "store/payment.h"

/* The partner's "outcomes", over those of its preset. */
typedef Description OutcomeMap;

extern void outcome_map_check(Jsonb *outcomes);
extern bool is_http_status(const char *word);
extern Outcome mapped_outcome(const OutcomeMap *map, const char *word);
extern Outcome item_outcome(const OutcomeMap *map, const char *status, const char *reason);
extern Outcome http_outcome(const OutcomeMap *map, int status, const char *problem_type,
							bool is_checkout);

#endif
