/*
 * tally.c
 *	  The rows of one key of reconcile_tables(), added up by currency, and how its sides differ.
 */
#include "postgres.h"

#include "diff/tally.h"

/* Finds or adds a currency.  If they come in order, only the last one is looked at. */
CurrencyTally *
tally_currency(List **tally, Span currency, bool in_order)
{
	CurrencyTally *sums;

	for (int i = in_order ? Max(list_length(*tally) - 1, 0) : 0; i < list_length(*tally); i++)
	{
		sums = list_nth(*tally, i);
		if (short_spans_equal(sums->currency, currency))
			return sums;
	}

	sums = palloc0(sizeof(CurrencyTally));
	sums->currency = (Span){span_string(currency), currency.length};
	*tally = lappend(*tally, sums);
	return sums;
}

/* The amount is the sum of so many rows. */
void
tally_add(CurrencyTally *sums, Side side, Span amount, int64 rows)
{
	sums->count[side] += rows;
	sums->unsound |= !amount_is_finite(amount);
	sums->has_amount[side] |= amount.data != NULL;
	if (amount.data)
		sum_add(&sums->amount[side], amount, 1);
}

/* The kind of a row of reconcile_tables(), or NULL if the sides agree. */
const char *
tally_difference(const List *tally)
{
	const CurrencyTally *first = linitial(tally);
	int64 ours = 0;
	int64 theirs = 0;
	ListCell *cell;

	foreach (cell, tally)
	{
		ours += ((const CurrencyTally *) lfirst(cell))->count[OURS];
		theirs += ((const CurrencyTally *) lfirst(cell))->count[THEIRS];
	}

	if (theirs > 1)
		return "duplicate_in_ledger";
	if (ours > 1)
		return "duplicate_in_outbox";
	if (ours != theirs)
		return ours > theirs ? "missing_in_ledger" : "missing_in_outbox";
	if (list_length(tally) > 1)
		return "currency_mismatch";
	if (first->unsound || !sums_equal(&first->amount[OURS], &first->amount[THEIRS]))
		return "amount_mismatch";
	return NULL;
}

/* Zero for a side with no rows, and NULL for one whose amounts are all NULL. */
SqlValue
tally_amount(const CurrencyTally *sums, Side side)
{
	if (sums->count[side] > 0 && !sums->has_amount[side])
		return NULL_VALUE;
	return pointer_value(sum_numeric(&sums->amount[side]));
}
