/*
 * matching.c
 *	  What the rules do with a row: give it to an item, or to a group.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "common/amount.h"
#include "reconcile/matching.h"

/* Offers each unplaced row to a taker, which runs in scratch memory, and keeps the others. */
void
take_unplaced_rows(Matching *matching, RowTaker take, void *state)
{
	MemoryContext scratch = matching->reconciliation->scratch;
	RecordList *offered = matching->unplaced;
	JournalRow row;

	if (record_list_count(offered) == 0)
		return;
	matching->unplaced = record_list_begin(JOURNAL_ROW);
	MemoryContextSwitchTo(scratch);
	for (; record_list_next(offered, &row); MemoryContextReset(scratch))
		if (!take(matching, &row, state))
			record_list_add(matching->unplaced, &row);
	MemoryContextSwitchTo(matching->context);
	record_list_end(offered);
}

void
place_with_item(Matching *matching, JournalRow *row, uint32 item, Span item_id)
{
	ItemState *state = &matching->states[item];

	if (!is_stray(matching, item, row->kind))
		state->booked_legs |= 1 << leg_of_kind(row->kind);
	if (row->item != item)
	{
		state->has_row_by_other_name = true;
		row->credit = 0;
	}
	row->item = item;
	row->item_id = item_id;
	record_list_add(matching->placed, row);
}

/* Takes the group's partner, and the item_id and reference under which it is reported. */
uint32
begin_group(Matching *matching, JournalRow name)
{
	if (matching->item_groups == NULL)
		matching->item_groups = MemoryContextAllocExtended(
			matching->context, sizeof(*matching->item_groups) * (matching->nitems + 1),
			MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);

	name.role = ROLE_GROUP;
	place_in_group(matching, &name, ++matching->ngroups);
	return matching->ngroups;
}

void
place_in_group(Matching *matching, JournalRow *row, uint32 group)
{
	row->group = group;
	record_list_add(matching->placed, row);
}

/* The leg's movements are then judged with the group, and so is any row that goes to the leg. */
void
move_leg_to_group(Matching *matching, uint32 item, Leg leg, uint32 group)
{
	matching->item_groups[item][leg] = group;
	matching->states[item].booked_legs |= 1 << leg;
}

/* Equal candidates go by this day: that of the return if one stands.  The unpaid come last. */
static DateADT
day_of_candidate(const MatchItem *item, Leg leg)
{
	if (item->standing != STANDING_PAID)
		return DATEVAL_NOEND;
	return item->days[item->returned.data ? leg : LEG_OWN];
}

/* The ledger row that a leg expects.  A return that we do not hold would be of the whole amount. */
JournalRow
candidate_of(const MatchItem *item, Leg leg)
{
	JournalRow row = {
		.item_id = item->id,
		.currency = item->currency,
		.amount = item->amount,
		.partner = item->partner,
		.day = day_of_candidate(item, leg),
		.role = ROLE_CANDIDATE,
		.kind = item->original.data ? ENTRY_REFUND : ENTRY_PAYMENT,
		.item = item->number,
		.standing = item->standing,
		.credit = leg == LEG_OWN ? item->credits : 0,
	};

	if (leg == LEG_RETURN)
	{
		row.kind = item->original.data ? ENTRY_REFUND_RETURN : ENTRY_RETURN;
		row.standing = item->returned.data ? STANDING_PAID : STANDING_UNPAID;
		row.amount = item->returned.data ? item->returned
										 : numeric_span(amount_negated(span_numeric(item->amount)));
	}
	return row;
}
