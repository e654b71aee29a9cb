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

/* Adds the amount's digits, with this sign.  A file's amounts mostly have one scale. */
void
running_sum_add(Reading *reading, RunningSum *sum, const WrittenAmount *amount, bool negative)
{
	Numeric total;
	MemoryContext caller;

	if (amount->scale == sum->scale && amount->ndigits <= MAX_SUM_DIGITS)
	{
		int64 units = digits_value((Span){amount->digits, amount->ndigits});

		units = sum->units + (negative ? -units : units);
		if (units > -MAX_SUM_UNITS && units < MAX_SUM_UNITS)
		{
			sum->units = units;
			return;
		}
	}

	total = amount_sum(running_sum_value(sum), amount_value(amount, negative));
	if (sum->rest)
		pfree(sum->rest);
	caller = MemoryContextSwitchTo(reading->memory);
	*sum = (RunningSum){0, amount->scale, DatumGetNumericCopy(NumericGetDatum(total))};
	MemoryContextSwitchTo(caller);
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
	Mismatch *mismatch;
	MemoryContext caller;

	if (amount_compare(stated, found) == 0 || list_length(reading->mismatches) == MAX_MISMATCHES)
		return;

	caller = MemoryContextSwitchTo(reading->memory);
	mismatch = palloc(sizeof(Mismatch));
	*mismatch = (Mismatch){
		.currency = place.currency ? pstrdup(place.currency) : NULL,
		.account = place.account ? shown(span_of_string(place.account)) : NULL,
		.stated = DatumGetNumericCopy(NumericGetDatum(stated)),
		.found = DatumGetNumericCopy(NumericGetDatum(found)),
		.sentence = psprintf("line %d: the file states %s as %s, but its rows give %s", place.line,
							 place.what, number_text(stated), number_text(found))};
	reading->mismatches = lappend(reading->mismatches, mismatch);
	MemoryContextSwitchTo(caller);
}
