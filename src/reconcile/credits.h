/*
 * credits.h
 *	  The rows by which a bank gives back an item that it booked with its batch, and refused.
 */
#ifndef BATCHRECON_CREDITS_H
#define BATCHRECON_CREDITS_H

#include "reconcile/matching.h"

/* The ledger rows under one item's id, added up.  Start one as all zeros. */
typedef struct Credits
{
	Sum sum;   /* without the rows of its own kind, unless it is unpaid */
	int whole; /* how many rows of another kind give back all of its amount */
	bool has_other_currency;
} Credits;

/* While the items are made. */
extern void note_possible_credit(const Matching *matching, Credits *credits, const MatchItem *item,
								 JournalRow *row);
extern int credits_for_earlier_sends(Matching *matching, const Credits *credits,
									 const MatchItem *item);
extern int credits_for_all_sends(const Credits *credits, const MatchItem *item);

/* For the rules, and the judge. */
extern bool has_free_credit(const Matching *matching, const JournalRow *candidate);
extern void move_credit_to_group(Matching *matching, const JournalRow *candidate, uint32 group);
extern uint32 group_of_credit(const Matching *matching, const JournalRow *row);

#endif
