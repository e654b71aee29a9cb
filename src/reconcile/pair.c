/*
 * pair.c
 *	  Finds the item of each ledger row that does not name it.
 *
 * Such a row has the partner's reference, or is a refund under its original's
 * id.  Several payments may fit it, so it is paired in rounds, from the surest
 * clue to the weakest.  A round is a merge of two sorts, which keeps memory
 * bounded and time near linear even when a million rows share one reference.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "reconcile/match.h"

typedef enum Clue
{
	BY_REFERENCE,
	BY_ORIGINALS_REFERENCE, /* which only tells a refund its original */
	BY_ORIGINAL_AND_REFERENCE,
	BY_ORIGINAL
} Clue;

/* Among which payments, and whether the amount and the currency must agree. */
typedef enum Fit
{
	EQUAL_AND_UNBOOKED,
	EQUAL,
	UNBOOKED,
	SOLE /* the only one that has the clue */
} Fit;

typedef struct Round
{
	Clue clue;
	Fit fit;
} Round;

static const Round rounds[] = {
	{BY_REFERENCE, EQUAL_AND_UNBOOKED},
	{BY_REFERENCE, EQUAL},
	{BY_REFERENCE, UNBOOKED},
	{BY_REFERENCE, SOLE},
	{BY_ORIGINALS_REFERENCE, SOLE},
	{BY_ORIGINAL_AND_REFERENCE, EQUAL_AND_UNBOOKED},
	{BY_ORIGINAL_AND_REFERENCE, EQUAL},
	{BY_ORIGINAL_AND_REFERENCE, UNBOOKED},
	{BY_ORIGINAL, EQUAL_AND_UNBOOKED},
	{BY_ORIGINAL, EQUAL},
	{BY_ORIGINAL, UNBOOKED},
};

typedef struct Pairing
{
	Match *match;
	Leftovers *leftovers;
	Filter *filter;
	RowList *everyone; /* candidates in any status, read when first needed */
	Round round;
} Pairing;

/* One round's candidates, as the merge goes through them. */
typedef struct Candidates
{
	Sorter *sorter;
	Sorted next;
	bool more;
	Row held; /* valid until a second one is read after it */
	bool holding;
	bool crowded; /* the held one is not alone in its group */
} Candidates;

static bool
takes_unbooked(Round round)
{
	return round.fit == EQUAL_AND_UNBOOKED || round.fit == UNBOOKED;
}

static bool
has_clue(const Row *row, Clue clue)
{
	bool linked = row->link.data != NULL;
	bool is_refund = row_kind(row) == ENTRY_REFUND;

	switch (clue)
	{
		case BY_REFERENCE:
			return row->note.data && (row_side(row) == OURS || !linked);
		case BY_ORIGINALS_REFERENCE:
			return row->note.data && !linked &&
				   row_kind(row) == (row_side(row) == OURS ? ENTRY_PAYMENT : ENTRY_REFUND);
		case BY_ORIGINAL_AND_REFERENCE:
			return is_refund && linked && row->note.data;
		case BY_ORIGINAL:
			return is_refund && linked;
	}
	pg_unreachable();
}

static void
sort_by_clue(Sorter *sorter, const Row *row, Round round)
{
	sorter_put_number(sorter, round.clue == BY_ORIGINALS_REFERENCE ? row_book(row) : row->scope);
	if (round.clue >= BY_ORIGINAL_AND_REFERENCE)
		sorter_put_text(sorter, row->link);
	if (round.clue != BY_ORIGINAL)
		sorter_put_text(sorter, row->note);
	if (round.fit <= EQUAL)
	{
		sorter_put_text(sorter, row->currency);
		sorter_put_bytes(sorter, amount_without_scale(row->amount));
	}
	sorter_end_group(sorter);

	/* The earliest first, or the best rank. */
	sorter_put_number(sorter, (uint32) row->tag ^ 0x80000000);
	sorter_put_text(sorter, row->key);
	sorter_add(sorter, row);
}

/* Sorts the rows that have the round's clue.  Unless *list is kept, it is left with the others. */
static Sorter *
sort_list(Pairing *pairing, RowList **list, bool keep, uint64 expected)
{
	Sorter *sorter = sorter_begin(expected);
	RowList *others = keep ? NULL : row_list_begin();
	MemoryContext caller = MemoryContextSwitchTo(pairing->match->scratch);
	Row row;

	for (; row_list_next(*list, &row); MemoryContextReset(CurrentMemoryContext))
		if (has_clue(&row, pairing->round.clue))
			sort_by_clue(sorter, &row, pairing->round);
		else if (others)
			row_list_add(others, &row);
	MemoryContextSwitchTo(caller);

	if (others)
	{
		row_list_end(*list);
		*list = others;
	}
	return sorter;
}

static void
read_everyone(Pairing *pairing)
{
	Diff *diff = match_read(pairing->match, pairing->filter);
	Row row;

	pairing->everyone = row_list_begin();
	diff_cancel(diff);
	while (diff_next(diff, &row))
		row_list_add(pairing->everyone, &row);
	diff_end(diff);
}

/* Passes the candidates before the group, or all if there is none. */
static void
pass_candidates(Pairing *pairing, Candidates *candidates, const Span *group)
{
	while (candidates->more && (group == NULL || span_compare(candidates->next.group, *group) < 0))
	{
		if (takes_unbooked(pairing->round))
			row_list_add(pairing->leftovers->unbooked, &candidates->next.row);
		candidates->more = sorter_next(candidates->sorter, &candidates->next);
	}
}

/*
 * The candidate for a row, or NULL.  One that is unbooked or in doubt takes a
 * single row.  Rows beyond those are booked twice, and stay with the last.
 */
static const Row *
choose(Pairing *pairing, Candidates *candidates, const Sorted *row)
{
	bool unbooked = takes_unbooked(pairing->round);

	if (!row->same_group)
	{
		candidates->holding = candidates->crowded = false;
		pass_candidates(pairing, candidates, &row->group);
	}

	if (candidates->more && span_compare(candidates->next.group, row->group) == 0 &&
		(unbooked || !candidates->holding || candidates->held.tag == RANK_IN_DOUBT))
	{
		candidates->held = candidates->next.row;
		candidates->holding = true;
		candidates->more = sorter_next(candidates->sorter, &candidates->next);
		candidates->crowded |= candidates->more && candidates->next.same_group;
		if (unbooked)
			place_row(pairing->leftovers, &candidates->held);
	}
	else if (unbooked)
		return NULL;

	if (!candidates->holding || (pairing->round.fit == SOLE && candidates->crowded))
		return NULL;
	return &candidates->held;
}

static void
merge(Pairing *pairing, Sorter *rows, Sorter *payments)
{
	Candidates candidates = {payments};
	Sorted next;

	candidates.more = sorter_next(payments, &candidates.next);
	while (sorter_next(rows, &next))
	{
		const Row *chosen = choose(pairing, &candidates, &next);
		Row row = next.row;

		if (chosen && pairing->round.clue != BY_ORIGINALS_REFERENCE)
		{
			row.key = chosen->key;
			row.flags |= candidates.crowded ? ROW_GUESSED : 0;
			place_row(pairing->leftovers, &row);
			continue;
		}
		if (chosen)
			row.link = chosen->key;
		row_list_add(pairing->leftovers->loose, &row);
	}
	pass_candidates(pairing, &candidates, NULL);
}

static void
play_round(Pairing *pairing)
{
	Leftovers *leftovers = pairing->leftovers;
	uint64 loose = row_list_count(leftovers->loose);
	Sorter *rows = sort_list(pairing, &leftovers->loose, false, loose);

	if (row_list_count(leftovers->loose) < loose)
	{
		Sorter *payments;

		if (takes_unbooked(pairing->round))
			payments = sort_list(pairing, &leftovers->unbooked, false, loose);
		else
		{
			if (pairing->everyone == NULL)
				read_everyone(pairing);
			payments = sort_list(pairing, &pairing->everyone, true, loose);
		}
		merge(pairing, rows, payments);
		sorter_end(payments);
	}
	sorter_end(rows);
}

static void
swap_id_and_reference(Row *row)
{
	Span id = row->key;

	row->key = row->note;
	row->note = id;
}

static void
list_row(Leftovers *leftovers, const Row *row)
{
	row_list_add(row_side(row) == OURS ? leftovers->unbooked : leftovers->loose, row);
}

/* Takes a loose row of theirs, or an unbooked one of ours. */
void
hold_for_pairing(Leftovers *leftovers, Row *row)
{
	if (!has_clue(row, BY_REFERENCE))
		list_row(leftovers, row);
	else
	{
		swap_id_and_reference(row);
		diff_add(leftovers->by_reference, row);
	}
}

/* Where a reference has one row and one payment, the engine does the first round's work faster. */
static void
cancel_by_reference(Leftovers *leftovers)
{
	Row row;

	diff_cancel(leftovers->by_reference);
	while (diff_next(leftovers->by_reference, &row))
	{
		swap_id_and_reference(&row);
		row.flags &= ~ROW_OPPOSED;
		list_row(leftovers, &row);
	}
	diff_end(leftovers->by_reference);
}

/* Places the list's rows under their own ids, but for those that pass the filter, if given. */
static RowList *
place_list(Leftovers *leftovers, RowList *list, const Filter *filter)
{
	RowList *kept = filter ? row_list_begin() : NULL;
	Row row;

	while (row_list_next(list, &row))
		if (filter && filter_passes(filter, &row))
			row_list_add(kept, &row);
		else
			place_row(leftovers, &row);
	row_list_end(list);
	return kept;
}

/* Leaves every row placed. */
void
pair_loose_rows(Match *match, Leftovers *leftovers)
{
	Pairing pairing = {match, leftovers};
	Row row;

	cancel_by_reference(leftovers);
	if (row_list_count(leftovers->loose) > 0)
	{
		pairing.filter = palloc0(sizeof(Filter));
		while (row_list_next(leftovers->loose, &row))
			filter_add(pairing.filter, &row);
		leftovers->unbooked = place_list(leftovers, leftovers->unbooked, pairing.filter);
	}

	for (int i = 0; i < lengthof(rounds) && row_list_count(leftovers->loose) > 0; i++)
	{
		pairing.round = rounds[i];
		play_round(&pairing);
	}

	place_list(leftovers, leftovers->unbooked, NULL);
	place_list(leftovers, leftovers->loose, NULL);
	if (pairing.everyone)
		row_list_end(pairing.everyone);
}
