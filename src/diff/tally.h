/*
 * tally.h
 *	  The rows of one item, added up by currency, and how its two sides differ.
 */
#ifndef BATCHRECON_TALLY_H
#define BATCHRECON_TALLY_H

#include "diff/row.h"

typedef enum Difference
{
	NO_DIFFERENCE,
	IN_TRANSIT,
	MISSING_IN_LEDGER,
	MISSING_IN_OUTBOX,
	DUPLICATE_IN_LEDGER,
	DUPLICATE_IN_OUTBOX,
	STATUS_MISMATCH,
	CURRENCY_MISMATCH,
	AMOUNT_MISMATCH
} Difference;

/* Each array is by Side. */
typedef struct Sum
{
	Span currency;
	int64 count[2];
	Numeric amount[2]; /* NULL while there is none */
	bool unsound;	   /* some amount was NULL, NaN or infinite */
} Sum;

/* As the columns outbox_count, outbox_amount, ledger_count and ledger_amount. */
#define SUM_VALUES(sum) \
	value_of(Int64GetDatum((sum)->count[OURS])), sum_amount(sum, OURS), \
		value_of(Int64GetDatum((sum)->count[THEIRS])), sum_amount(sum, THEIRS)

/* Start one as all zeros.  It grows in the current memory context. */
typedef struct Tally
{
	List *sums;
} Tally;

extern Sum *tally_add(Tally *tally, const Row *row);
extern Sum *tally_add_out_of_turn(Tally *tally, const Row *row);
extern Difference tally_difference(const Tally *tally);
extern SqlValue sum_amount(const Sum *sum, Side side);
extern const char *difference_name(Difference difference);

#endif
