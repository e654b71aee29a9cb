/*
 * hand_matches.h
 *	  The hand matches that stand, as a reconciliation looks them up.
 */
#ifndef BATCHRECON_HAND_MATCHES_H
#define BATCHRECON_HAND_MATCHES_H

#include "reconcile/reconciliation.h"

typedef struct HandMatch
{
	int partner;
	SqlValue *item_ids; /* sorted */
	int nitems;
	SqlValue *entry_ids;
	int nentries;
	bool is_gathered; /* its rows have been asked for */
	uint32 group;	  /* NO_GROUP until the rule meets it */
} HandMatch;

extern HandMatches *hand_matches_read(const Scope *scope);
extern const int64 *hand_matched_entries(const HandMatches *matches, int *count);
extern HandMatch *hand_match_of_entry(const HandMatches *matches, int64 entry_id);
extern HandMatch *hand_match_of_item(const HandMatches *matches, int partner, Span item_id);
extern int compare_entry_ids(const void *a, const void *b);

#endif
