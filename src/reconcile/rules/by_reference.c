/*
 * by_reference.c
 *	  The third rule: the row has the reference that the partner's answer gave an item.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "reconcile/rules/grouping.h"

static void
add_under_reference(Grouping *grouping, const JournalRow *row, EntryKind kind, Span reference)
{
	sorter_put_number(grouping->sorter, row->partner);
	sorter_put_text(grouping->sorter, reference);
	sorter_put_number(grouping->sorter, kind);
	grouping_add(grouping, row);
}

typedef struct ReferenceRule
{
	Grouping *grouping;
	bool has_kind[COMPARED_KINDS];
	bool has_rows;
} ReferenceRule;

static bool
take_if_it_has_a_reference(Matching *matching, JournalRow *row, void *state)
{
	ReferenceRule *rule = state;

	if (row->item != NO_ITEM || row->reference.data == NULL)
		return false;
	rule->has_rows = rule->has_kind[row->kind] = true;
	name_filter_add(rule->grouping->names, name_hash(row->partner, row->reference));
	add_under_reference(rule->grouping, row, row->kind, row->reference);
	return true;
}

/* A row of the kind return may be a refund's too. */
static void
add_candidates(const ReferenceRule *rule, const MatchItem *item)
{
	for (Leg leg = LEG_OWN; leg <= LEG_RETURN; leg++)
	{
		JournalRow candidate;

		if (leg == LEG_RETURN && !rule->has_kind[ENTRY_RETURN] &&
			!rule->has_kind[ENTRY_REFUND_RETURN])
			break;
		candidate = candidate_of(item, leg);
		if (rule->has_kind[candidate.kind])
			add_under_reference(rule->grouping, &candidate, candidate.kind, item->reference);
		if (candidate.kind == ENTRY_REFUND_RETURN && rule->has_kind[ENTRY_RETURN])
			add_under_reference(rule->grouping, &candidate, ENTRY_RETURN, item->reference);
	}
}

void
match_by_reference(Matching *matching)
{
	MemoryContext scratch = matching->reconciliation->scratch;
	ReferenceRule rule = {0};
	Grouping *grouping;
	MatchItem item;

	if (record_list_count(matching->unplaced) == 0)
		return;
	grouping = rule.grouping = grouping_begin(matching, false);
	take_unplaced_rows(matching, take_if_it_has_a_reference, &rule);

	MemoryContextSwitchTo(scratch);
	for (; rule.has_rows && record_list_next(matching->items, &item); MemoryContextReset(scratch))
		if (name_filter_has(grouping->names, name_hash(item.partner, item.reference)))
			add_candidates(&rule, &item);

	while (grouping_next(grouping))
		if (record_list_count(grouping->candidates) > 1)
			settle_group(grouping);
		else if (record_list_count(grouping->candidates) == 1)
		{
			mark_rows_sure(grouping);
			give_all_rows_to(grouping, CHOOSE_ALL);
		}
	grouping_end(grouping);
}
