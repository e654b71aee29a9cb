/*
 * by_id.c
 *	  The second rule: the row's item_id is a key of ours.
 */
#include "postgres.h"

#include "reconcile/matching.h"

static bool
take_if_ours(Matching *matching, JournalRow *row, void *state)
{
	if (row->item == NO_ITEM)
		return false;

	/* A refund's row under a payment's key names its original, and is left for that rule. */
	if (kind_is_of_refund(row->kind) && !matching->states[row->item].is_refund)
	{
		row->original = row->item_id;
		return false;
	}

	row->is_sure = true;
	place_with_item(matching, row, row->item, row->item_id);
	return true;
}

void
match_by_id(Matching *matching)
{
	take_unplaced_rows(matching, take_if_ours, NULL);
}
