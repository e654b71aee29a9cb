/*
 * figures.h
 *	  Checks a file's own balances, counts and control totals against its rows.
 */
#ifndef BATCHRECON_LEDGER_FIGURES_H
#define BATCHRECON_LEDGER_FIGURES_H

#include "ledger/readers/reading.h"

/* A running sum that needs no memory of its own, so it outlasts any row.  All zeros is 0. */
typedef struct RunningSum
{
	int64 units; /* the part that fits, in units of 10^-scale */
	int scale;
	Numeric rest; /* what does not; in the reading's memory, or NULL */
} RunningSum;

/* The rows of one statement, section or currency.  Both sums are positive. */
typedef struct RowTotals
{
	int64 credits;
	int64 debits;
	RunningSum credit_sum;
	RunningSum debit_sum;
} RowTotals;

/* Where a file states a figure, and of what. */
typedef struct FigurePlace
{
	int line;
	const char *what;	  /* as in "the sum of credits" */
	const char *currency; /* or NULL */
	const char *account;  /* in UTF-8, or NULL */
	bool is_partial;	  /* the rows need not give all of it, so a difference is only a warning */
} FigurePlace;

/* A figure that disagrees with the rows.  Its text is in the server's encoding. */
typedef struct Mismatch
{
	char *sentence;

	/* Only a file's first mismatch has these, which make its finding. */
	char *currency;
	char *account;
	Numeric stated;
	Numeric found;
} Mismatch;

extern void running_sum_add(Reading *reading, RunningSum *sum, const WrittenAmount *amount,
							bool negative);
extern Numeric running_sum_value(const RunningSum *sum);
extern void row_totals_add(Reading *reading, RowTotals *totals, const WrittenAmount *amount,
						   bool is_debit);

extern void check_figure(Reading *reading, FigurePlace place, Numeric stated, Numeric found);

static inline bool
running_sum_is_empty(const RunningSum *sum)
{
	return sum->units == 0 && sum->rest == NULL;
}

#endif
