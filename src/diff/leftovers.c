/*
 * leftovers.c
 *	  Adds up, key by key, the rows that did not cancel.
 *
 * Rows are added up in the runs in which the engine gives them.  A run that is
 * all of its key needs no sort.  Any other is sorted as one row for each side
 * and currency, whose tag says how many more rows it stands for.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "diff/leftovers.h"
#include "diff/sorter.h"

#define MAX_RUN_ROWS 1000000
#define MAX_RUN_CURRENCIES 16

static Span
copy_key(Span key)
{
	return (Span){key.data ? memcpy(palloc(key.length), key.data, key.length) : NULL, key.length};
}

static void
sort_run(Sorter *sorter, Span key, bool keys_are_text, const Tally *run)
{
	ListCell *cell;

	foreach (cell, run->sums)
		for (Side side = OURS; side <= THEIRS; side++)
		{
			const Sum *sum = lfirst(cell);

			if (sum->count[side] == 0)
				continue;
			(keys_are_text ? sorter_put_text : sorter_put_bytes)(sorter, key);
			sorter_end_group(sorter);
			sorter_put_text(sorter, sum->currency);
			sorter_add(sorter,
					   &(Row){side == THEIRS ? ROW_THEIRS : 0, .key = key,
							  .amount = span_of_value(pointer_value(sum->amount[side])),
							  .currency = sum->currency, .tag = (int32) sum->count[side] - 1});
		}
}

static void
take_runs(Diff *diff, Sorter *sorter, bool sort_all, bool keys_are_text, TallyReceiver receive,
		  void *state)
{
	Row row;
	int key_rows = diff_next(diff, &row);

	for (; key_rows > 0; MemoryContextReset(CurrentMemoryContext))
	{
		bool is_whole = key_rows < MANY_ROWS;
		int room = is_whole ? key_rows : MAX_RUN_ROWS;
		Span key = copy_key(row.key);
		Tally run = {NIL};

		do
			tally_add_out_of_turn(&run, &row);
		while ((key_rows = diff_next(diff, &row)) > 0 && --room > 0 && row.key.data &&
			   span_equal(row.key, key) && list_length(run.sums) < MAX_RUN_CURRENCIES);

		if (is_whole && !sort_all)
			receive(state, key, &run);
		else
			sort_run(sorter, key, keys_are_text, &run);
	}
}

static void
take_sorted(Sorter *sorter, TallyReceiver receive, void *state)
{
	Sorted next;
	bool more = sorter_next(sorter, &next);

	for (; more; MemoryContextReset(CurrentMemoryContext))
	{
		Span key = copy_key(next.row.key);
		Tally tally = {NIL};

		do
			tally_add(&tally, &next.row)->count[row_side(&next.row)] += next.row.tag;
		while ((more = sorter_next(sorter, &next)) && next.same_group && key.data);
		receive(state, key, &tally);
	}
}

/* Cancels the diff, whose rows have no scopes or tags.  Each row without a key stands alone. */
void
tally_leftovers(Diff *diff, bool keys_are_text, TallyReceiver receive, void *state)
{
	uint64 rows = diff_cancel(diff);
	Sorter *sorter = sorter_begin(rows);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon key", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	take_runs(diff, sorter, rows <= MAX_ROWS_IN_NATURAL_ORDER, keys_are_text, receive, state);
	take_sorted(sorter, receive, state);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	sorter_end(sorter);
}
