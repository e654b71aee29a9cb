/*
 * tally.h
 *	  The rows of one key of reconcile_tables(), added up by currency, and how its sides differ.
 */
#ifndef BATCHRECON_TALLY_H
#define BATCHRECON_TALLY_H

#include "diff/row.h"
#include "diff/sum.h"

/* Each array is by Side. */
typedef struct CurrencyTally
{
	Span currency;
	int64 count[2];
	Sum amount[2];
	bool has_amount[2]; /* some amount was not NULL */
	bool unsound;		/* some amount was NULL, NaN or infinite */
} CurrencyTally;

/* A key's tally is a list of those, which grows in the current memory context. */
extern CurrencyTally *tally_currency(List **tally, Span currency, bool in_order);
extern void tally_add(CurrencyTally *sums, Side side, Span amount, int64 rows);
extern const char *tally_difference(const List *tally);
extern SqlValue tally_amount(const CurrencyTally *sums, Side side);

#endif
