/*
 * tally.c
 *	  The rows of one item, added up by currency, and how its two sides differ.
 */
#include "postgres.h"

#include "common/amount.h"
#include "diff/tally.h"

static const char *const difference_names[] = {
	[IN_TRANSIT] = "in_transit",
	[MISSING_IN_LEDGER] = "missing_in_ledger",
	[MISSING_IN_OUTBOX] = "missing_in_outbox",
	[DUPLICATE_IN_LEDGER] = "duplicate_in_ledger",
	[DUPLICATE_IN_OUTBOX] = "duplicate_in_outbox",
	[STATUS_MISMATCH] = "status_mismatch",
	[CURRENCY_MISMATCH] = "currency_mismatch",
	[AMOUNT_MISMATCH] = "amount_mismatch",
};

const char *
difference_name(Difference difference)
{
	return difference_names[difference];
}

/* Looks among the sums from that one on. */
static Sum *
sum_for(Tally *tally, Span currency, int from)
{
	Sum *sum;

	for (int i = Max(from, 0); i < list_length(tally->sums); i++)
		if (span_equal(((Sum *) list_nth(tally->sums, i))->currency, currency))
			return list_nth(tally->sums, i);

	sum = palloc0(sizeof(Sum));
	sum->currency = (Span){span_string(currency), currency.length};
	tally->sums = lappend(tally->sums, sum);
	return sum;
}

static Sum *
sum_add(Sum *sum, const Row *row)
{
	Numeric *total = &sum->amount[row_side(row)];
	Numeric amount = value_varlena(span_value(row->amount));

	sum->count[row_side(row)]++;
	sum->unsound |= !amount_is_finite(row->amount);
	if (amount && *total)
	{
		Numeric before = *total;

		*total = amount_sum(before, amount);
		pfree(before);
		pfree(amount);
	}
	else if (amount)
		*total = amount;
	return sum;
}

/* Rows must come grouped by currency.  Any number of them takes the memory of one. */
Sum *
tally_add(Tally *tally, const Row *row)
{
	return sum_add(sum_for(tally, row->currency, list_length(tally->sums) - 1), row);
}

/* For a tally with few currencies. */
Sum *
tally_add_out_of_turn(Tally *tally, const Row *row)
{
	return sum_add(sum_for(tally, row->currency, 0), row);
}

static int64
tally_count(const Tally *tally, Side side)
{
	int64 count = 0;
	ListCell *cell;

	foreach (cell, tally->sums)
		count += ((const Sum *) lfirst(cell))->count[side];
	return count;
}

Difference
tally_difference(const Tally *tally)
{
	int64 ours = tally_count(tally, OURS);
	int64 theirs = tally_count(tally, THEIRS);
	const Sum *sum;

	if (theirs > 1)
		return DUPLICATE_IN_LEDGER;
	if (ours > 1)
		return DUPLICATE_IN_OUTBOX;
	if (ours != theirs)
		return ours > theirs ? MISSING_IN_LEDGER : MISSING_IN_OUTBOX;
	if (tally->sums == NIL)
		return NO_DIFFERENCE;
	if (ours == 0)
		return MISSING_IN_OUTBOX;
	if (list_length(tally->sums) > 1)
		return CURRENCY_MISMATCH;

	sum = linitial(tally->sums);
	if (sum->unsound || amount_compare(sum->amount[OURS], sum->amount[THEIRS]) != 0)
		return AMOUNT_MISMATCH;
	return NO_DIFFERENCE;
}

/* Zero for a side with no rows, and NULL for one whose amounts are all NULL. */
SqlValue
sum_amount(const Sum *sum, Side side)
{
	if (sum->amount[side] == NULL && sum->count[side] == 0)
		return pointer_value(int64_to_numeric(0));
	return pointer_value(sum->amount[side]);
}
