/*
 * amount.h
 *	  Exact arithmetic on money.
 */
#ifndef BATCHRECON_AMOUNT_H
#define BATCHRECON_AMOUNT_H

#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

/* Far beyond any money, and short enough that every amount and sum can be reconciled. */
#define MAX_AMOUNT_LENGTH 1000

static inline bool
amount_is_too_long(Numeric amount)
{
	return strlen(DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(amount)))) >
		   MAX_AMOUNT_LENGTH;
}

static inline int
amount_compare(Numeric a, Numeric b)
{
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(a), NumericGetDatum(b)));
}

static inline int
amount_sign(Numeric amount)
{
	return amount_compare(amount, int64_to_numeric(0));
}

static inline Numeric
amount_negated(Numeric amount)
{
	return DatumGetNumeric(DirectFunctionCall1(numeric_uminus, NumericGetDatum(amount)));
}

static inline Numeric
amount_sum(Numeric a, Numeric b)
{
	return DatumGetNumeric(
		DirectFunctionCall2(numeric_add, NumericGetDatum(a), NumericGetDatum(b)));
}

static inline Numeric
amount_difference(Numeric a, Numeric b)
{
	return DatumGetNumeric(
		DirectFunctionCall2(numeric_sub, NumericGetDatum(a), NumericGetDatum(b)));
}

static inline Numeric
amount_size(Numeric amount)
{
	return DatumGetNumeric(DirectFunctionCall1(numeric_abs, NumericGetDatum(amount)));
}

/* Either may be NULL. */
static inline bool
same_amount(Numeric a, Numeric b)
{
	return a && b ? a == b || amount_compare(a, b) == 0 : a == b;
}

#endif
