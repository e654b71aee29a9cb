/*
 * match.c
 *	  Matches our payments with a partner's ledger, and says where they differ.
 *
 * The diff engine cancels what agrees by id, which is nearly everything.  Of the
 * rest, pair.c finds the item of each ledger row that does not name it, and
 * judge.c then names each item's difference.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "reconcile/match.h"

/* Both books or, given a filter, only the payments that pass it. */
Diff *
match_read(Match *match, const Filter *candidates)
{
	const Reader *reader = candidates ? &candidates_reader : &books_reader;
	Diff *diff = diff_begin();
	Size size;
	Reading *reading = reading_create(&match->scope, candidates, &size);

	reading->counts = match->totals && !candidates;
	reading->counts_final = match->feed == NULL;
	if (match->feed == NULL)
		diff_scan(diff, reading_sources(reading, !candidates), reader, reading, size);
	else
	{
		match->feed(match, diff, reader, reading);
		if (reader->end)
			reader->end(diff, reading);
	}
	return diff;
}

/* The payment that has the row's id, or NULL. */
static Payment *
match_payment(Match *match, const Row *row)
{
	if (row->key.data == NULL)
		return NULL;
	return lookup_payment(match->lookup, match->scope.books[row_book(row)].partner,
						  span_string(row->key));
}

/* Files a row under its id, for judge.c. */
void
place_row(Leftovers *leftovers, const Row *row)
{
	sorter_put_number(leftovers->placed, row_book(row));
	sorter_put_text(leftovers->placed, row->key);
	sorter_end_group(leftovers->placed);
	sorter_put_number(leftovers->placed, row_kind(row));
	sorter_put_text(leftovers->placed, row->currency);
	sorter_add(leftovers->placed, row);
}

/* Does the id leave open which item the row is of?  Links a refund that has its original's. */
static bool
is_loose(Match *match, Row *row)
{
	const Payment *payment;

	if ((row->flags & ROW_OPPOSED) || (row->note.data == NULL && row_kind(row) != ENTRY_REFUND))
		return false;

	payment = match_payment(match, row);
	if (payment == NULL)
		return row->note.data != NULL;
	if (row_kind(row) != ENTRY_REFUND || payment->refunds == NIL)
		return false;
	row->link = row->key;
	return true;
}

/* Has it no row under its id, and something else that a row could go by? */
static bool
is_unbooked(const Row *row)
{
	return !(row->flags & ROW_OPPOSED) && (row->note.data || row->link.data);
}

static void
sort_out(Match *match, Leftovers *leftovers, Row *row)
{
	if (row_kind(row) == MESSAGE)
		take_message(row, &match->scope, match->totals);
	else if (row_side(row) == THEIRS ? is_loose(match, row) : is_unbooked(row))
		hold_for_pairing(leftovers, row);
	else
		place_row(leftovers, row);
}

static Leftovers
cancel_by_id(Match *match)
{
	Diff *diff = match_read(match, NULL);
	Leftovers leftovers = {diff_begin(), row_list_begin(), row_list_begin(),
						   sorter_begin(diff_cancel(diff))};
	MemoryContext caller = MemoryContextSwitchTo(match->scratch);
	Row row;

	for (; diff_next(diff, &row); MemoryContextReset(match->scratch))
		sort_out(match, &leftovers, &row);
	MemoryContextSwitchTo(caller);
	diff_end(diff);
	return leftovers;
}

/* Reads everything with the active snapshot, and writes nothing. */
void
match_books(Match *match)
{
	MemoryContext work =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon match", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(work);

	if (match->scope.count > 0)
	{
		Leftovers leftovers;

		match->scratch = AllocSetContextCreate(work, "batchrecon row", ALLOCSET_DEFAULT_SIZES);
		match->lookup = lookup_begin();
		leftovers = cancel_by_id(match);
		pair_loose_rows(match, &leftovers);
		judge_items(match, leftovers.placed);
		sorter_end(leftovers.placed);
		lookup_end(match->lookup);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(work);
}
