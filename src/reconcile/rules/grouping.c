/*
 * grouping.c
 *	  Brings together the unplaced rows and the candidates that share a name, one name at a time.
 *
 * Each step reads the name's two lists once, from start to end.  So time is near linear and
 * memory is bounded, even when a million rows share one name.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "diff/tally.h"
#include "reconcile/credits.h"
#include "reconcile/rules/grouping.h"

/* With in_order, names come in the order of their bytes however many there are. */
Grouping *
grouping_begin(Matching *matching, bool in_order)
{
	MemoryContext memory =
		AllocSetContextCreate(matching->context, "batchrecon rule", ALLOCSET_DEFAULT_SIZES);
	uint64 rows = record_list_count(matching->unplaced);
	Grouping *grouping;

	MemoryContextSwitchTo(memory);
	grouping = palloc(sizeof(Grouping));
	*grouping = (Grouping){matching,
						   sorter_begin(JOURNAL_ROW, in_order ? 0 : rows),
						   name_filter_create(rows, (Size) diff_sort_memory() * 1024 / 4),
						   record_list_begin(JOURNAL_ROW),
						   record_list_begin(JOURNAL_ROW),
						   record_list_begin(JOURNAL_ROW)};
	MemoryContextSwitchTo(matching->context);
	return grouping;
}

/* Call it in scratch memory, after putting the row's name. */
void
grouping_add(Grouping *grouping, const JournalRow *row)
{
	Sorter *sorter = grouping->sorter;

	sorter_end_group(sorter);
	sorter_put_number(sorter, row->role == ROLE_CANDIDATE);
	sorter_put_text(sorter, row->currency);
	sorter_put_bytes(sorter, amount_without_scale(row->amount));
	sorter_put_number(sorter, row->standing);
	sorter_put_number(sorter, row->day);
	sorter_put_number(sorter, row->entry_id);
	sorter_put_text(sorter, row->item_id);
	sorter_add(sorter, row);
}

/* Goes on to the next name that some row has, and switches to fresh scratch memory. */
bool
grouping_next(Grouping *grouping)
{
	MemoryContext scratch = grouping->matching->reconciliation->scratch;
	JournalRow row;

	MemoryContextSwitchTo(scratch);
	MemoryContextReset(scratch);
	while (record_list_next(grouping->rows, &row))
	{
		row.is_sure = false;
		record_list_add(grouping->matching->unplaced, &row);
	}
	record_list_clear(grouping->rows);
	record_list_clear(grouping->candidates);

	while (record_list_count(grouping->rows) == 0 && sorter_next_group(grouping->sorter))
		while (sorter_next(grouping->sorter, &row))
			if (row.role == ROLE_LEDGER)
				record_list_add(grouping->rows, &row);
			else if (record_list_count(grouping->rows) > 0)
				record_list_add(grouping->candidates, &row);
	return record_list_count(grouping->rows) > 0;
}

/* Once grouping_next() has returned false, or if nothing was added. */
void
grouping_end(Grouping *grouping)
{
	MemoryContextSwitchTo(grouping->matching->context);
	sorter_end(grouping->sorter);
	record_list_end(grouping->candidates);
	record_list_end(grouping->rows);
	record_list_end(grouping->spare);
	MemoryContextDelete(GetMemoryChunkContext(grouping));
}

/* The choice is any number of Choice bits. */
bool
is_chosen(const Grouping *grouping, const JournalRow *candidate, int choice)
{
	const Matching *matching = grouping->matching;

	/* An earlier send that was refused counts only for being credited back. */
	if (choice & CHOOSE_ALL)
		return !candidate->was_refused;
	if (candidate->standing == STANDING_UNPAID)
		return (choice & CHOOSE_CREDITED_BACK) && has_free_credit(matching, candidate);
	if (leg_is_booked(matching, candidate->item, leg_of_kind(candidate->kind)) ||
		((choice & BUT_NOT_SENT_AGAIN) && candidate->sent_again))
		return false;
	return (choice & (candidate->standing == STANDING_PAID ? CHOOSE_OPEN : CHOOSE_IN_DOUBT)) != 0;
}

static bool
next_chosen(Grouping *grouping, int choice, JournalRow *candidate)
{
	while (record_list_next(grouping->candidates, candidate))
		if (is_chosen(grouping, candidate, choice))
			return true;
	return false;
}

uint64
count_chosen(Grouping *grouping, int choice)
{
	JournalRow candidate;
	uint64 count = 0;

	while (next_chosen(grouping, choice, &candidate))
		count++;
	return count;
}

/* In each currency.  If no candidate is chosen, it takes several rows that add up to nothing. */
bool
rows_add_up_to(Grouping *grouping, int choice)
{
	List *tally = NIL;
	JournalRow row;
	ListCell *cell;

	while (next_chosen(grouping, choice, &row))
		tally_add(tally_currency(&tally, row.currency, true), OURS, row.amount, 1);
	if (tally == NIL && record_list_count(grouping->rows) < 2)
		return false;
	while (record_list_next(grouping->rows, &row))
		tally_add(tally_currency(&tally, row.currency, false), THEIRS, row.amount, 1);

	foreach (cell, tally)
	{
		const CurrencyTally *sums = lfirst(cell);

		if (!sums_equal(&sums->amount[OURS], &sums->amount[THEIRS]))
			return false;
	}
	return true;
}

/* After a step has read all the rows, and added those that remain to the spare list. */
void
keep_remaining_rows(Grouping *grouping)
{
	RecordList *read = grouping->rows;

	grouping->rows = grouping->spare;
	grouping->spare = read;
	record_list_clear(read);
	record_list_rewind(grouping->candidates);
}

/* In the order of the lists. */
static int
compare_amounts(const JournalRow *a, const JournalRow *b)
{
	int order = span_compare(a->currency, b->currency);

	return order != 0 ? order : compare_without_scale(a->amount, b->amount);
}

/* Goes through both lists in step.  With one_each, a candidate takes a single row. */
static void
merge_by_amount(Grouping *grouping, int choice, bool one_each)
{
	JournalRow candidate;
	JournalRow row;
	bool more = next_chosen(grouping, choice, &candidate);

	if (!more)
		return;
	while (record_list_next(grouping->rows, &row))
	{
		while (more && compare_amounts(&candidate, &row) < 0)
			more = next_chosen(grouping, choice, &candidate);
		if (!more || compare_amounts(&candidate, &row) > 0)
			record_list_add(grouping->spare, &row);
		else
		{
			place_with_item(grouping->matching, &row, candidate.item, candidate.item_id);
			if (one_each)
				more = next_chosen(grouping, choice, &candidate);
		}
	}
	keep_remaining_rows(grouping);
}

/* Gives each chosen candidate one row of its amount and currency. */
void
pair_off_equal_amounts(Grouping *grouping, Choice choice)
{
	merge_by_amount(grouping, choice, true);
}

/* Gives each row to the candidate with its amount and the best Standing, even if that has a row. */
void
book_again_to_equal_amounts(Grouping *grouping)
{
	merge_by_amount(grouping, CHOOSE_ALL, false);
}

/* Sorts a list of the current name by day alone. */
static Sorter *
sort_by_day(const Grouping *grouping, RecordList *list, int choice)
{
	Sorter *sorter = sorter_begin(JOURNAL_ROW, 0);
	JournalRow row;

	while (record_list_next(list, &row))
		if (is_chosen(grouping, &row, choice))
		{
			sorter_end_group(sorter);
			sorter_put_number(sorter, row.day);
			sorter_put_number(sorter, row.entry_id);
			sorter_put_text(sorter, row.item_id);
			sorter_add(sorter, &row);
		}
	sorter_next_group(sorter);
	return sorter;
}

/* Gives the earliest row to the earliest candidate, and so on.  It must be the last step. */
void
pair_off_any_amounts(Grouping *grouping, Choice choice)
{
	Sorter *candidates;
	Sorter *rows;
	JournalRow candidate;
	JournalRow row;

	if (record_list_count(grouping->rows) == 0 || count_chosen(grouping, choice) == 0)
		return;
	candidates = sort_by_day(grouping, grouping->candidates, choice);
	rows = sort_by_day(grouping, grouping->rows, CHOOSE_ALL);
	while (sorter_next(rows, &row))
		if (sorter_next(candidates, &candidate))
			place_with_item(grouping->matching, &row, candidate.item, candidate.item_id);
		else
			record_list_add(grouping->spare, &row);
	keep_remaining_rows(grouping);
	sorter_end(candidates);
	sorter_end(rows);
}

/* To the first candidate that is chosen, if there is one. */
void
give_all_rows_to(Grouping *grouping, int choice)
{
	JournalRow candidate;
	JournalRow row;

	if (!next_chosen(grouping, choice, &candidate))
		return;
	while (record_list_next(grouping->rows, &row))
		place_with_item(grouping->matching, &row, candidate.item, candidate.item_id);
	keep_remaining_rows(grouping);
}

/* For a reference that only one item has: such rows may prove it. */
void
mark_rows_sure(Grouping *grouping)
{
	JournalRow row;

	while (record_list_next(grouping->rows, &row))
	{
		row.is_sure = true;
		record_list_add(grouping->spare, &row);
	}
	keep_remaining_rows(grouping);
}
