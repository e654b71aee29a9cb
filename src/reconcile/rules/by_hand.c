/*
 * by_hand.c
 *	  The first rule: a person has tied these rows to these items.
 */
#include "postgres.h"

#include "reconcile/hand_matches.h"
#include "reconcile/matching.h"

/* A hand match is a group, which is reported under the lowest of its keys. */
static uint32
group_of_match(Matching *matching, HandMatch *match)
{
	JournalRow name = {.partner = match->partner, .is_by_hand = true};

	if (match->nitems > 0)
		name.item_id = span_of_value(match->item_ids[0]);
	if (match->group == NO_GROUP)
		match->group = begin_group(matching, name);
	return match->group;
}

static bool
take_if_matched(Matching *matching, JournalRow *row, void *state)
{
	HandMatch *match = hand_match_of_entry(matching->reconciliation->hand_matches, row->entry_id);

	if (match == NULL || match->partner != row->partner)
		return false;
	row->item = NO_ITEM;
	place_in_group(matching, row, group_of_match(matching, match));
	return true;
}

void
match_by_hand(Matching *matching)
{
	const HandMatches *matches = matching->reconciliation->hand_matches;
	MatchItem item;
	int nentries;

	hand_matched_entries(matches, &nentries);
	if (nentries == 0)
		return;

	take_unplaced_rows(matching, take_if_matched, NULL);
	while (record_list_next(matching->items, &item))
	{
		HandMatch *match = hand_match_of_item(matches, item.partner, item.id);

		if (match == NULL)
			continue;
		matching->states[item.number].pools_strays = true;
		for (Leg leg = LEG_OWN; leg <= LEG_RETURN; leg++)
			move_leg_to_group(matching, item.number, leg, group_of_match(matching, match));
	}
}
