/*
 * table_totals.c
 *	  Checks the totals and the trailer that a table has on lines of their own.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "common/currency.h"
#include "ledger/readers/figures.h"
#include "ledger/readers/table_totals.h"

/* Limits a section's currencies, so that a plain list can hold their totals. */
#define MAX_CURRENCIES 1000

/* A section's rows in one currency.  Both sums are positive. */
typedef struct CurrencyTotals
{
	char currency[CURRENCY_SIZE];
	int64 nrows;
	Numeric credits;
	Numeric debits;
} CurrencyTotals;

TotalsChecker
totals_begin(Reading *reading)
{
	const Format *format = reading->format;

	return (TotalsChecker){.reading = reading,
						   .trailer_is_due = format->trailer && !format->trailer_after,
						   .memory = AllocSetContextCreate(CurrentMemoryContext, "ledger totals",
														   ALLOCSET_SMALL_SIZES)};
}

static void
begin_section(TotalsChecker *totals)
{
	MemoryContextReset(totals->memory);
	totals->currencies = NIL;
	totals->nrows = 0;
	totals->is_ended = totals->has_skipped_rows = false;
}

static CurrencyTotals *
totals_in(TotalsChecker *totals, const char *currency)
{
	MemoryContext caller;
	CurrencyTotals *sums;
	ListCell *item;

	foreach (item, totals->currencies)
		if (strcmp(((CurrencyTotals *) lfirst(item))->currency, currency) == 0)
			return lfirst(item);
	if (list_length(totals->currencies) == MAX_CURRENCIES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a file with totals may have at most %d currencies", MAX_CURRENCIES));

	caller = MemoryContextSwitchTo(totals->memory);
	sums = palloc(sizeof(CurrencyTotals));
	*sums = (CurrencyTotals){.credits = int64_to_numeric(0), .debits = int64_to_numeric(0)};
	strlcpy(sums->currency, currency, CURRENCY_SIZE);
	totals->currencies = lappend(totals->currencies, sums);
	MemoryContextSwitchTo(caller);
	return sums;
}

static void
add_to(TotalsChecker *totals, Numeric *sum, Numeric amount)
{
	MemoryContext caller = MemoryContextSwitchTo(totals->memory);
	Numeric before = *sum;

	*sum = amount_sum(before, amount);
	pfree(before);
	MemoryContextSwitchTo(caller);
}

/* Counts the row that "money" has just read. */
void
totals_add_row(TotalsChecker *totals, const MoneyReader *money)
{
	CurrencyTotals *sums;

	if (totals->is_ended)
		begin_section(totals);
	sums = totals_in(totals, money->currency);
	sums->nrows++;
	totals->nrows++;
	if (amount_sign(money->booked) < 0)
		add_to(totals, &sums->debits, amount_negated(money->booked));
	else
		add_to(totals, &sums->credits, money->booked);
}

static void
check_sum(TotalsChecker *totals, NumberReader *numbers, const TableLine *line, const Field *field,
		  FigurePlace place, Numeric found)
{
	WrittenAmount stated;

	if (is_blank_number(field_text(field, &line->input)))
		return;
	number_read(numbers, line, field_cell(field, &line->input), place.currency, &stated);
	check_figure(totals->reading, place, amount_value(&stated, false), found);
}

/* A line for one currency may count the rows in that currency, or all of them, as PayPal's does. */
static void
check_count(TotalsChecker *totals, const TableLine *line, const Field *field,
			const CurrencyTotals *sums)
{
	FigurePlace place = {line->input.line, "the number of rows", sums ? sums->currency : NULL};
	WrittenAmount written;
	Numeric stated;

	if (is_blank_number(field_text(field, &line->input)))
		return;
	if (!parse_amount(field_text(field, &line->input), '.', &written))
		refuse_cell(field_cell(field, &line->input), "is not a number of rows", NULL);
	stated = amount_value(&written, false);
	if (amount_compare(stated, int64_to_numeric(totals->nrows)) != 0)
		check_figure(totals->reading, place, stated,
					 int64_to_numeric(sums ? sums->nrows : totals->nrows));
}

/* A line that should name a currency and does not is of some other layout, and is passed. */
static void
check_figures(TotalsChecker *totals, NumberReader *numbers, const TableLine *line,
			  const TotalsLine *figures)
{
	char currency[CURRENCY_SIZE];
	CurrencyTotals *sums;

	if (figures->currency == NULL)
		check_count(totals, line, figures->count, NULL);
	if (!currency_parse(field_text(figures->currency, &line->input), currency))
		return;

	sums = totals_in(totals, currency);
	check_sum(totals, numbers, line, figures->credits,
			  (FigurePlace){line->input.line, "the sum of credits", currency}, sums->credits);
	check_sum(totals, numbers, line, figures->debits,
			  (FigurePlace){line->input.line, "the sum of debits", currency}, sums->debits);
	check_count(totals, line, figures->count, sums);
}

/* Looks at a line that is no row. */
void
totals_check_line(TotalsChecker *totals, NumberReader *numbers, const TableLine *line)
{
	const Format *format = line->format;
	bool has_totals = false;
	ListCell *item;

	if (format->trailer_after && row_filter_takes(format->trailer_after, &line->input))
		totals->trailer_is_due = true;
	if (format->trailer && row_filter_takes(format->trailer, &line->input))
		totals->trailer_is_due = false;
	if (line->role == LINE_HEAD)
		return;

	foreach (item, format->totals_lines)
	{
		const TotalsLine *figures = lfirst(item);

		if (!row_filter_takes(figures->filter, &line->input))
			continue;
		if (!totals->has_skipped_rows)
			check_figures(totals, numbers, line, figures);
		has_totals = totals->is_ended = true;
	}
	if (has_totals)
		return;
	if (line->role == LINE_REPEATED_HEADER || (line->role == LINE_SKIPPED && totals->is_ended))
		begin_section(totals);
	if (line->role == LINE_SKIPPED)
		totals->has_skipped_rows = true;
}

void
totals_end(const TotalsChecker *totals)
{
	if (totals->trailer_is_due)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the file is cut off"),
			errdetail("It lacks its trailer, the line with \"%s\".",
					  shown(span_of_string(linitial(totals->reading->format->trailer->values)))));
}
