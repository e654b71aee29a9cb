/*
 * figures.c
 *	  Checks a file's own balances, counts and control totals against its rows.
 *
 * A figure that disagrees does not stop the import, since the rows may be right.
 * It is kept with the import, and the daily run reports a statement_mismatch.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "ledger/readers/figures.h"

#define MAX_MISMATCHES 100

/* So many digits always fit an int64, even after they are shifted to become a numeric. */
#define MAX_SUM_DIGITS 15
#define MAX_SUM_UNITS INT64CONST(1000000000000000)

Numeric
running_sum_value(const RunningSum *sum)
{
	Numeric units = int64_div_fast_to_numeric(sum->units, sum->scale);

	return sum->rest ? amount_sum(units, sum->rest) : units;
}

static void
add_to_rest(Reading *reading, RunningSum *sum, Numeric amount)
{
	Numeric total = sum->rest ? amount_sum(sum->rest, amount) : amount;
	MemoryContext caller = MemoryContextSwitchTo(reading->memory);

	if (sum->rest)
		pfree(sum->rest);
	sum->rest = DatumGetNumericCopy(NumericGetDatum(total));
	MemoryContextSwitchTo(caller);
}

/* Multiplies by a power of ten.  False if the result is too large for a sum's units. */
static bool
shift_units(int64 *units, int places)
{
	for (; places > 0 && llabs(*units) < MAX_SUM_UNITS; places--)
		*units *= 10;
	return llabs(*units) < MAX_SUM_UNITS;
}

/* Adds the amount's digits, with this sign. */
void
running_sum_add(Reading *reading, RunningSum *sum, const WrittenAmount *amount, bool negative)
{
	int scale = Max(sum->scale, amount->scale);
	int64 before = sum->units;
	int64 added = amount->ndigits <= MAX_SUM_DIGITS
					  ? digits_value((Span){amount->digits, amount->ndigits})
					  : MAX_SUM_UNITS;

	if (shift_units(&before, scale - sum->scale) && shift_units(&added, scale - amount->scale) &&
		before + added < MAX_SUM_UNITS && before - added > -MAX_SUM_UNITS)
	{
		sum->units = before + (negative ? -added : added);
		sum->scale = scale;
	}
	else
		add_to_rest(reading, sum, amount_value(amount, negative));
}

void
row_totals_add(Reading *reading, RowTotals *totals, const WrittenAmount *amount, bool is_debit)
{
	if (is_debit)
		totals->debits++;
	else
		totals->credits++;
	running_sum_add(reading, is_debit ? &totals->debit_sum : &totals->credit_sum, amount, false);
}

static char *
number_text(Numeric number)
{
	return DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(number)));
}

void
check_figure(Reading *reading, FigurePlace place, Numeric stated, Numeric found)
{
	List *mismatches = reading->mismatches;
	bool leads = !place.is_partial && (!mismatches || !((Mismatch *) linitial(mismatches))->stated);
	Mismatch *mismatch;
	MemoryContext caller;

	if (amount_compare(stated, found) == 0 || (list_length(mismatches) >= MAX_MISMATCHES && !leads))
		return;

	caller = MemoryContextSwitchTo(reading->memory);
	mismatch = palloc0(sizeof(Mismatch));
	mismatch->sentence = psprintf("line %d: the file states %s as %s, but its rows give %s",
								  place.line, place.what, number_text(stated), number_text(found));
	if (leads)
	{
		mismatch->currency = place.currency ? pstrdup(place.currency) : NULL;
		mismatch->account = place.account ? shown(span_of_string(place.account)) : NULL;
		mismatch->stated = DatumGetNumericCopy(NumericGetDatum(stated));
		mismatch->found = DatumGetNumericCopy(NumericGetDatum(found));
	}
	reading->mismatches = leads ? lcons(mismatch, mismatches) : lappend(mismatches, mismatch);
	MemoryContextSwitchTo(caller);
}
