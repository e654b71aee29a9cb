/*
 * matching.h
 *	  The rows that the first pass left, on their way through the rules.
 *
 * The rows stay in lists and sorts, so memory is bounded however many there are.  Only two bytes
 * for each item are held in memory, and eight more once there is a group.
 */
#ifndef BATCHRECON_MATCHING_H
#define BATCHRECON_MATCHING_H

#include "utils/hsearch.h"

#include "reconcile/first_pass.h"

/* An item has two legs, which the ledger books separately. */
typedef enum Leg
{
	LEG_OWN, /* the payment or refund itself */
	LEG_RETURN
} Leg;

/* A payment or refund that some of the rows belong to, or may. */
typedef struct MatchItem
{
	Span id;
	Span reference;
	Span original;
	Span currency;
	Span amount;   /* what was paid or, if nothing was, requested */
	Span returned; /* signed as the ledger signs it; NULL if no return stands */
	uint32 number;
	int partner;
	DateADT days[2]; /* by Leg: when we heard of it, or NO_DAY */
	Standing standing;
	uint8 credits; /* if it is unpaid: how often it was credited back */
} MatchItem;

#define MATCH_ITEM RECORD_TYPE(MatchItem, returned)

/* What the rules change of an item, and what the judge needs of it. */
typedef struct ItemState
{
	uint8 status;
	uint8 booked_legs : 2; /* one bit for each Leg that some row has gone to */
	uint8 has_row_by_other_name : 1;
	uint8 pools_strays : 1; /* its stray rows go to the group of its return leg */
	uint8 has_credit_in_parts : 1;
	uint8 is_refund : 1;
	uint8 is_proved : 1; /* only the ledger ever said that it was paid */
} ItemState;

typedef struct Matching
{
	Reconciliation *reconciliation;
	MemoryContext context;
	RecordList *items;	   /* of MatchItem; the other lists are of JournalRow */
	RecordList *members;   /* candidates for each batch that a row names */
	RecordList *transfers; /* a gateway's payouts, and a bank's rows of the kind other */
	RecordList *unplaced;  /* ledger rows that no rule has taken yet */
	RecordList *placed;	   /* all else, for the judge */

	bool has_refund_rows; /* some ledger row is a refund, or the return of one */

	uint32 nitems;
	uint32 item_room;
	ItemState *states;		  /* by an item's number */
	uint32 (*item_groups)[2]; /* by its number and Leg; NULL while there is no group */
	uint32 ngroups;
	HTAB *taken_credits; /* NULL until a group takes the credit of an item that went again */
} Matching;

static inline Leg
leg_of_kind(EntryKind kind)
{
	return kind_is_return(kind) ? LEG_RETURN : LEG_OWN;
}

static inline bool
leg_is_booked(const Matching *matching, uint32 item, Leg leg)
{
	return (matching->states[item].booked_legs & 1 << leg) != 0;
}

/* Is a row under the item's id of a kind that it cannot have, such as a refund under a payment? */
static inline bool
is_stray(const Matching *matching, uint32 item, EntryKind kind)
{
	return kind != ENTRY_RETURN && kind_is_of_refund(kind) != matching->states[item].is_refund;
}

static inline uint32
group_of_leg(const Matching *matching, uint32 item, Leg leg)
{
	return matching->item_groups ? matching->item_groups[item][leg] : NO_GROUP;
}

/* Returns true if it has taken the row. */
typedef bool (*RowTaker)(Matching *matching, JournalRow *row, void *state);

/* matching.c */
extern void take_unplaced_rows(Matching *matching, RowTaker take, void *state);
extern void place_with_item(Matching *matching, JournalRow *row, uint32 item, Span item_id);
extern uint32 begin_group(Matching *matching, JournalRow name);
extern void place_in_group(Matching *matching, JournalRow *row, uint32 group);
extern void move_leg_to_group(Matching *matching, uint32 item, Leg leg, uint32 group);
extern Standing standing_of(Status status);
extern JournalRow candidate_of(const MatchItem *item, Leg leg);

/* The steps, in order. */
extern Sorter *gather_rows(Matching *matching, const List *diffs);
extern void make_items(Matching *matching, Sorter *rows_by_id);
extern void match_by_hand(Matching *matching);
extern void match_by_id(Matching *matching);
extern void match_by_reference(Matching *matching);
extern void match_by_original(Matching *matching);
extern void match_by_batch(Matching *matching);
extern void match_payouts(Matching *matching);
extern void judge_rows(Matching *matching);

#endif
