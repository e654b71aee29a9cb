/*
 * unmatched.c
 *	  Adds up, key by key, the rows of reconcile_tables() that did not agree.
 *
 * The engine gives a key's rows in runs.  A run that is all of its key needs no sort.  Any
 * other is added up, and sorted as one subtotal for each side and currency.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "diff/sorter.h"
#include "diff/unmatched.h"

#define MAX_RUN_CURRENCIES 16

typedef struct Subtotal
{
	Span key;
	Span currency;
	Span amount;
	int64 rows;
	Side side;
} Subtotal;

static void
sort_run(Sorter *sorter, Span key, bool keys_are_text, const List *run)
{
	ListCell *cell;

	foreach (cell, run)
		for (Side side = OURS; side <= THEIRS; side++)
		{
			const CurrencyTally *sums = lfirst(cell);

			if (sums->count[side] == 0)
				continue;
			if (keys_are_text)
				sorter_put_text(sorter, key);
			else
				sorter_put_bytes(sorter, key);
			sorter_end_group(sorter);
			sorter_put_text(sorter, sums->currency);
			sorter_add(sorter,
					   &(Subtotal){key, sums->currency, span_of_value(tally_amount(sums, side)),
								   sums->count[side], side});
		}
}

static void
take_runs(Diff *diff, Sorter *sorter, bool sort_all, bool keys_are_text, TallyReceiver receive,
		  void *state)
{
	DiffRow row;
	int key_rows = diff_next(diff, &row);

	for (; key_rows > 0; MemoryContextReset(CurrentMemoryContext))
	{
		bool is_whole = key_rows < MANY_ROWS;
		int64 room = is_whole ? key_rows : PG_INT64_MAX;
		Span key = span_copy(row.key);
		List *run = NIL;

		do
			tally_add(tally_currency(&run, row.currency, false), row_side(&row), row.amount, 1);
		while ((key_rows = diff_next(diff, &row)) > 0 && --room > 0 && row.key.data &&
			   short_spans_equal(row.key, key) && list_length(run) < MAX_RUN_CURRENCIES);

		if (is_whole && !sort_all)
			receive(state, key, run);
		else
			sort_run(sorter, key, keys_are_text, run);
	}
}

static void
take_sorted(Sorter *sorter, TallyReceiver receive, void *state)
{
	for (; sorter_next_group(sorter); MemoryContextReset(CurrentMemoryContext))
	{
		Span key = {NULL};
		List *tally = NIL;
		Subtotal next;

		while (sorter_next(sorter, &next))
		{
			if (tally == NIL)
				key = span_copy(next.key);
			tally_add(tally_currency(&tally, next.currency, true), next.side, next.amount,
					  next.rows);

			/* Each row without a key stands alone. */
			if (key.data == NULL)
			{
				receive(state, key, tally);
				tally = NIL;
				MemoryContextReset(CurrentMemoryContext);
			}
		}
		if (tally)
			receive(state, key, tally);
	}
}

/* Compares the diff's rows, and gives each key that may differ to the receiver. */
void
tally_unmatched(Diff *diff, bool keys_are_text, TallyReceiver receive, void *state)
{
	uint64 rows = diff_compare(diff);
	Sorter *sorter = sorter_begin(RECORD_TYPE(Subtotal, amount), rows);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon key", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	take_runs(diff, sorter, rows <= MAX_ROWS_IN_NATURAL_ORDER, keys_are_text, receive, state);
	take_sorted(sorter, receive, state);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	sorter_end(sorter);
}
