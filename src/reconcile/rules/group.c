/*
 * group.c
 *	  Settles the rows that name a group: a batch, or a reference that several items share.
 *
 * One bank entry of 300 may pay items of 100, 120 and 80.  The rows are compared with a few fixed
 * choices of the group's items, and never with subsets that are searched for.
 */
#include "postgres.h"

#include "reconcile/batch_name.h"
#include "reconcile/credits.h"
#include "reconcile/rules/grouping.h"

/* The group's name, as its first row spells it. */
static JournalRow
name_of_group(const JournalRow *row)
{
	JournalRow name = {.reference = row->reference, .partner = row->partner};
	pg_uuid_t batch_id;

	if (row->has_batch && parse_batch_name(row->item_id, &batch_id) &&
		memcmp(&batch_id, &row->batch_id, UUID_LEN) == 0)
		name.reference = row->item_id;
	return name;
}

/* All remaining rows and the chosen candidates are then judged as a whole. */
static void
form_group(Grouping *grouping, int choice)
{
	Matching *matching = grouping->matching;
	uint32 group = NO_GROUP;
	JournalRow row;

	while (record_list_next(grouping->rows, &row))
	{
		if (group == NO_GROUP)
			group = begin_group(matching, name_of_group(&row));
		place_in_group(matching, &row, group);
	}
	keep_remaining_rows(grouping);

	while (record_list_next(grouping->candidates, &row))
	{
		if (!is_chosen(grouping, &row, choice))
			continue;

		if (row.standing == STANDING_UNPAID)
			move_credit_to_group(matching, &row, group);
		else
			move_leg_to_group(matching, row.item, leg_of_kind(row.kind), group);
	}
}

/* Returns the choice, with or without the items that were credited back, or 0 if neither fits. */
static int
choice_that_adds_up(Grouping *grouping, int choice)
{
	if (rows_add_up_to(grouping, choice))
		return choice;
	if (count_chosen(grouping, CHOOSE_CREDITED_BACK) > 0 &&
		rows_add_up_to(grouping, choice | CHOOSE_CREDITED_BACK))
		return choice | CHOOSE_CREDITED_BACK;
	return 0;
}

/* An item that a later batch sent again may be in that batch's entry, which is yet to come. */
bool
settle_group_if_it_adds_up(Grouping *grouping)
{
	int choice = choice_that_adds_up(grouping, CHOOSE_OPEN);

	if (choice == 0)
		choice = choice_that_adds_up(grouping, CHOOSE_OPEN | BUT_NOT_SENT_AGAIN);
	if (choice != 0)
		form_group(grouping, choice);
	return choice != 0;
}

/* If the rows add up only with the items in doubt, tells the judge of each such item. */
static void
note_proofs(Grouping *grouping)
{
	JournalRow proof = {.role = ROLE_PROOF, .day = DATEVAL_NOEND, .entry_id = PG_INT64_MAX};
	JournalRow row;

	if (count_chosen(grouping, CHOOSE_IN_DOUBT) == 0 ||
		choice_that_adds_up(grouping, CHOOSE_OPEN | CHOOSE_IN_DOUBT) == 0)
		return;

	while (record_list_next(grouping->rows, &row))
	{
		proof.day = Min(proof.day, row.day);
		proof.entry_id = Min(proof.entry_id, row.entry_id);
	}
	while (record_list_next(grouping->candidates, &row))
		if (is_chosen(grouping, &row, CHOOSE_IN_DOUBT))
		{
			proof.partner = row.partner;
			proof.item = row.item;
			proof.item_id = row.item_id;
			record_list_add(grouping->matching->placed, &proof);
		}
}

void
settle_group(Grouping *grouping)
{
	if (settle_group_if_it_adds_up(grouping))
		return;

	note_proofs(grouping);
	pair_off_equal_amounts(grouping, CHOOSE_OPEN);
	pair_off_equal_amounts(grouping, CHOOSE_IN_DOUBT);
	if (record_list_count(grouping->rows) == 0 || settle_group_if_it_adds_up(grouping))
		return;

	if (count_chosen(grouping, CHOOSE_OPEN | CHOOSE_IN_DOUBT) > 1)
		form_group(grouping, CHOOSE_OPEN);
	else
	{
		book_again_to_equal_amounts(grouping);
		give_all_rows_to(grouping, CHOOSE_OPEN | CHOOSE_IN_DOUBT);
	}
}
