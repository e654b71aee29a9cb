/*
 * by_original.c
 *	  The fourth rule: a refund's row carries the id or the reference of the refunded payment.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "reconcile/rules/grouping.h"

/* What the rows and the candidates of one pass share. */
typedef enum SharedName
{
	ORIGINALS_REFERENCE, /* this only tells a row its original */
	ORIGINAL_AND_REFERENCE,
	ORIGINAL
} SharedName;

typedef struct OriginalPass
{
	SharedName name;
	Grouping *grouping;
} OriginalPass;

static void
add_under_name(const OriginalPass *pass, const JournalRow *row, Span original, Span reference)
{
	Sorter *sorter = pass->grouping->sorter;

	sorter_put_number(sorter, row->partner);
	if (pass->name != ORIGINALS_REFERENCE)
	{
		sorter_put_text(sorter, original);
		sorter_put_number(sorter, row->kind);
	}
	if (pass->name != ORIGINAL)
		sorter_put_text(sorter, reference);
	grouping_add(pass->grouping, row);
}

/* What a row or an item goes by in the pass, or NULL if it takes no part. */
static Span
leading_name(SharedName name, Span original, Span reference)
{
	if (name == ORIGINALS_REFERENCE)
		return original.data ? (Span){NULL} : reference;
	return name == ORIGINAL || reference.data ? original : (Span){NULL};
}

static bool
take_if_it_has_the_name(Matching *matching, JournalRow *row, void *state)
{
	const OriginalPass *pass = state;
	Span name = leading_name(pass->name, row->original, row->reference);

	if (!kind_is_of_refund(row->kind) || name.data == NULL)
		return false;
	name_filter_add(pass->grouping->names, name_hash(row->partner, name));
	add_under_name(pass, row, row->original, row->reference);
	return true;
}

static void
add_candidates(const OriginalPass *pass, const MatchItem *item)
{
	Span name = leading_name(pass->name, item->original, item->reference);
	Leg last = pass->name == ORIGINALS_REFERENCE ? LEG_OWN : LEG_RETURN;

	if (!name_filter_has(pass->grouping->names, name_hash(item->partner, name)))
		return;
	for (Leg leg = LEG_OWN; leg <= last; leg++)
	{
		JournalRow candidate = candidate_of(item, leg);

		add_under_name(pass, &candidate, item->original, item->reference);
	}
}

static void
tell_rows_their_original(Grouping *grouping)
{
	JournalRow payment;
	JournalRow row;

	if (record_list_count(grouping->candidates) != 1)
		return;
	record_list_next(grouping->candidates, &payment);
	while (record_list_next(grouping->rows, &row))
	{
		row.original = payment.item_id;
		record_list_add(grouping->spare, &row);
	}
	keep_remaining_rows(grouping);
}

static void
give_rows_to_refunds(Grouping *grouping)
{
	pair_off_equal_amounts(grouping, CHOOSE_OPEN);
	pair_off_equal_amounts(grouping, CHOOSE_IN_DOUBT);
	if (count_chosen(grouping, CHOOSE_OPEN) == 1 && rows_add_up_to(grouping, CHOOSE_OPEN))
		give_all_rows_to(grouping, CHOOSE_OPEN);
	book_again_to_equal_amounts(grouping);
	pair_off_any_amounts(grouping, CHOOSE_OPEN);
}

static void
run_pass(Matching *matching, SharedName name)
{
	MemoryContext scratch = matching->reconciliation->scratch;
	uint64 unplaced = record_list_count(matching->unplaced);
	OriginalPass pass = {name, grouping_begin(matching, false)};
	MatchItem item;

	take_unplaced_rows(matching, take_if_it_has_the_name, &pass);
	MemoryContextSwitchTo(scratch);
	if (record_list_count(matching->unplaced) < unplaced)
		for (; record_list_next(matching->items, &item); MemoryContextReset(scratch))
			add_candidates(&pass, &item);

	while (grouping_next(pass.grouping))
	{
		if (name == ORIGINAL_AND_REFERENCE && record_list_count(pass.grouping->candidates) == 1)
			mark_rows_sure(pass.grouping);
		if (name == ORIGINALS_REFERENCE)
			tell_rows_their_original(pass.grouping);
		else
			give_rows_to_refunds(pass.grouping);
	}
	grouping_end(pass.grouping);
}

void
match_by_original(Matching *matching)
{
	for (SharedName name = ORIGINALS_REFERENCE; name <= ORIGINAL; name++)
		if (matching->has_refund_rows && record_list_count(matching->unplaced) > 0)
			run_pass(matching, name);
}
