/*
 * by_batch.c
 *	  The fifth rule: the row names a batch of ours, as a bank's one entry for a whole file does.
 *
 * A payment that was sent again belongs to several batches, but counts in one entry.  So the
 * batches that add up take their items first, the earliest first.  That may make another add up.
 * Only when none is left that does are the others settled, with the items that remain.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "reconcile/rules/grouping.h"

static uint32
batch_hash(const JournalRow *row)
{
	return name_hash(0, (Span){(const char *) &row->batch_id, UUID_LEN});
}

static void
add_under_batch(Grouping *grouping, const JournalRow *row)
{
	sorter_put_number(grouping->sorter, row->batch_claimed_at);
	sorter_put_bytes(grouping->sorter, (Span){(const char *) &row->batch_id, UUID_LEN});
	grouping_add(grouping, row);
}

static bool
take_if_it_names_a_batch(Matching *matching, JournalRow *row, void *grouping)
{
	if (row->item != NO_ITEM || !row->has_batch)
		return false;
	name_filter_add(((Grouping *) grouping)->names, batch_hash(row));
	add_under_batch(grouping, row);
	return true;
}

/* The items' returns take part only if a row of such a kind names the batch. */
static void
drop_returns_unless_booked(Grouping *grouping)
{
	RecordList *all = grouping->candidates;
	bool has_returns = false;
	JournalRow row;

	while (record_list_next(grouping->rows, &row))
		has_returns |= kind_is_return(row.kind);
	if (has_returns)
		return;

	while (record_list_next(all, &row))
		if (!kind_is_return(row.kind))
			record_list_add(grouping->spare, &row);
	record_list_clear(all);
	grouping->candidates = grouping->spare;
	grouping->spare = all;
}

/* Returns whether it settled some batches, and left others. */
static bool
run_pass(Matching *matching, bool is_last)
{
	MemoryContext scratch = matching->reconciliation->scratch;
	Grouping *grouping = grouping_begin(matching, true);
	bool settled_some = false;
	bool left_some = false;
	JournalRow member;

	take_unplaced_rows(matching, take_if_it_names_a_batch, grouping);
	MemoryContextSwitchTo(scratch);
	for (; record_list_next(matching->members, &member); MemoryContextReset(scratch))
		if (name_filter_has(grouping->names, batch_hash(&member)))
			add_under_batch(grouping, &member);

	while (grouping_next(grouping))
	{
		drop_returns_unless_booked(grouping);
		if (is_last)
			settle_group(grouping);
		else if (settle_group_if_it_adds_up(grouping))
			settled_some = true;
		else
			left_some = true;
	}
	grouping_end(grouping);
	return settled_some && left_some;
}

void
match_by_batch(Matching *matching)
{
	if (record_list_count(matching->members) == 0)
		return;
	while (run_pass(matching, false))
		;
	run_pass(matching, true);
}
