/*
 * credits.c
 *	  The rows by which a bank gives back an item that it booked with its batch, and refused.
 *
 * An item that is sent again can be credited back once for each refusal, and can also be paid and
 * really returned.  So a batch takes just one credit, and the item keeps its other rows.
 */
#include "postgres.h"

#include "reconcile/credits.h"

/* The number of a row that is no credit by itself. */
#define PART_OF_CREDIT PG_UINT8_MAX

typedef struct TakenCredit
{
	struct
	{
		uint32 item;
		uint32 number;
	} key;
	uint32 group;
} TakenCredit;

static bool
gives_back(const Sum *sum, const MatchItem *item, int times)
{
	Sum rest = {0};

	sum_add_sum(&rest, sum, 1);
	while (times-- > 0)
		sum_add(&rest, item->amount, 1);
	return sum_is_zero(&rest);
}

/* For each ledger row under the item's id, in the order of entry_id.  Numbers the credits. */
void
note_possible_credit(const Matching *matching, Credits *credits, const MatchItem *item,
					 JournalRow *row)
{
	Sum amount = {0};

	credits->has_other_currency |= !span_equal(row->currency, item->currency);
	sum_add(&amount, row->amount, 1);
	if (!kind_is_return(row->kind) && !is_stray(matching, item->number, row->kind))
	{
		/* A bank need not call a credit a return, but a paid item's own rows are its payment. */
		if (item->standing != STANDING_UNPAID)
			return;
		row->credit = PART_OF_CREDIT;
	}
	else if (gives_back(&amount, item, 1) && credits->whole < PART_OF_CREDIT - 1)
		row->credit = ++credits->whole;
	else
		row->credit = PART_OF_CREDIT;
	sum_add_sum(&credits->sum, &amount, 1);
}

/* How many refused sends of an item that went again have been credited back. */
int
credits_for_earlier_sends(Matching *matching, const Credits *credits, const MatchItem *item)
{
	if (credits->has_other_currency)
		return 0;
	if (credits->whole > 0 || !gives_back(&credits->sum, item, 1))
		return credits->whole;
	matching->states[item->number].has_credit_in_parts = true;
	return 1;
}

/* The same for an item that is unpaid.  Its rows must be nothing but credits. */
int
credits_for_all_sends(const Credits *credits, const MatchItem *item)
{
	int count = Max(credits->whole, 1);

	if (item->standing != STANDING_UNPAID || credits->has_other_currency)
		return 0;
	return gives_back(&credits->sum, item, count) ? count : 0;
}

static uint32
group_that_took(const Matching *matching, uint32 item, uint32 number)
{
	TakenCredit wanted = {{item, number}};
	const TakenCredit *found = matching->taken_credits
								   ? hash_search(matching->taken_credits, &wanted, HASH_FIND, NULL)
								   : NULL;

	return found ? found->group : NO_GROUP;
}

static uint32
next_credit(const Matching *matching, uint32 item)
{
	uint32 number = 1;

	while (group_that_took(matching, item, number) != NO_GROUP)
		number++;
	return number;
}

/* For a candidate that paid nothing in its group.  An item's last send needs the last credit. */
bool
has_free_credit(const Matching *matching, const JournalRow *candidate)
{
	uint32 item = candidate->item;

	if (candidate->credit == 0 || group_of_leg(matching, item, LEG_RETURN) != NO_GROUP)
		return false;
	if (candidate->was_refused)
		return next_credit(matching, item) <= candidate->credit;
	return next_credit(matching, item) == candidate->credit &&
		   !matching->states[item].has_row_by_other_name;
}

/* An item that was not sent again has nothing else to wait for, so all of it joins the group. */
void
move_credit_to_group(Matching *matching, const JournalRow *candidate, uint32 group)
{
	TakenCredit taken = {{candidate->item, next_credit(matching, candidate->item)}, group};

	if (!candidate->was_refused)
	{
		move_leg_to_group(matching, candidate->item, LEG_OWN, group);
		move_leg_to_group(matching, candidate->item, LEG_RETURN, group);
		matching->states[candidate->item].pools_strays = true;
		return;
	}

	if (matching->taken_credits == NULL)
		matching->taken_credits = hash_create("batchrecon credits", 64,
											  &(HASHCTL){.keysize = sizeof(taken.key),
														 .entrysize = sizeof(taken),
														 .hcxt = matching->context},
											  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	*(TakenCredit *) hash_search(matching->taken_credits, &taken, HASH_ENTER, NULL) = taken;
}

/* The group of an earlier send that has taken this ledger row, or NO_GROUP. */
uint32
group_of_credit(const Matching *matching, const JournalRow *row)
{
	bool is_part = row->credit == PART_OF_CREDIT;

	if (row->credit == 0 || (is_part && !matching->states[row->item].has_credit_in_parts))
		return NO_GROUP;
	return group_that_took(matching, row->item, is_part ? 1 : row->credit);
}
