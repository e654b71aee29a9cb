/*
 * sum.c
 *	  Exact sums that cost a few integer operations for ordinary money.
 */
#include "postgres.h"

#include "common/amount.h"
#include "diff/sum.h"

#define FRACTION_DECIMALS 8
#define FRACTION_UNIT INT64CONST(100000000)

/* The places, in base 10000, that whole and fraction hold: from 10^15 down to 10^-8. */
#define HIGHEST_WEIGHT 3
#define LOWEST_WEIGHT (-2)

/* Allocates nothing.  Returns false, and leaves the sum alone, if the amount does not fit. */
bool
sum_add_small(Sum *sum, Span amount, int sign)
{
	static const int64 powers[] = {1, 10000, FRACTION_UNIT, FRACTION_UNIT * 10000};
	uint16 word = amount_word(amount.data, 0);
	int digits = amount.length / (int) sizeof(uint16) - 1;
	int weight = (word & NUMERIC_SHORT_WEIGHT_BITS) - (word & NUMERIC_SHORT_WEIGHT_SIGN_BIT);
	int64 whole = 0;
	int64 fraction = 0;

	if ((word & NUMERIC_FORM_BITS) != NUMERIC_FORM_SHORT || weight > HIGHEST_WEIGHT ||
		weight - digits + 1 < LOWEST_WEIGHT)
		return false;

	for (int i = 1; i <= digits && weight >= LOWEST_WEIGHT; i++, weight--)
		if (weight >= 0)
			whole += amount_word(amount.data, i) * powers[weight];
		else
			fraction += amount_word(amount.data, i) * powers[weight - LOWEST_WEIGHT];
	if (word & NUMERIC_SHORT_SIGN_BIT)
		sign = -sign;

	if (pg_add_s64_overflow(sum->whole, sign * whole, &whole) ||
		pg_add_s64_overflow(sum->fraction, sign * fraction, &fraction))
		return false;
	sum->whole = whole;
	sum->fraction = fraction;
	sum->scale = Max(sum->scale, (word & NUMERIC_SHORT_SCALE_BITS) >> NUMERIC_SHORT_SCALE_SHIFT);
	return true;
}

static void
add_to_rest(Sum *sum, Numeric amount, int sign)
{
	Numeric before = sum->rest ? sum->rest : int64_to_numeric(0);

	sum->rest = DatumGetNumeric(DirectFunctionCall2(
		sign > 0 ? numeric_add : numeric_sub, NumericGetDatum(before), NumericGetDatum(amount)));
	pfree(before);
	pfree(amount);
}

/* The sign is 1 or -1.  An amount that is not small is kept in the current memory context. */
void
sum_add(Sum *sum, Span amount, int sign)
{
	if (!sum_add_small(sum, amount, sign))
		add_to_rest(sum, span_numeric(amount), sign);
}

void
sum_add_sum(Sum *sum, const Sum *other, int sign)
{
	int64 whole;
	int64 fraction;

	if (other->rest || pg_mul_s64_overflow(other->whole, sign, &whole) ||
		pg_mul_s64_overflow(other->fraction, sign, &fraction) ||
		pg_add_s64_overflow(sum->whole, whole, &whole) ||
		pg_add_s64_overflow(sum->fraction, fraction, &fraction))
		add_to_rest(sum, sum_numeric(other), sign);
	else
		*sum = (Sum){whole, fraction, sum->rest, Max(sum->scale, other->scale)};
}

/* The whole and the fraction, with the sum's scale.  Rounding only drops or adds zeros. */
static Numeric
small_numeric(const Sum *sum)
{
	Numeric exact;
	int64 units;

	if (sum->whole == 0 && sum->fraction == 0 && sum->scale == 0)
		return int64_to_numeric(0);
	if (pg_mul_s64_overflow(sum->whole, FRACTION_UNIT, &units) ||
		pg_add_s64_overflow(units, sum->fraction, &units))
		exact = amount_sum(int64_to_numeric(sum->whole),
						   int64_div_fast_to_numeric(sum->fraction, FRACTION_DECIMALS));
	else
		exact = int64_div_fast_to_numeric(units, FRACTION_DECIMALS);
	return DatumGetNumeric(
		DirectFunctionCall2(numeric_round, NumericGetDatum(exact), Int32GetDatum(sum->scale)));
}

/* With as many decimals as SQL's sum() would show. */
Numeric
sum_numeric(const Sum *sum)
{
	return sum->rest ? amount_sum(small_numeric(sum), sum->rest) : small_numeric(sum);
}

bool
sum_is_zero(const Sum *sum)
{
	if (sum->rest)
		return amount_sign(sum_numeric(sum)) == 0;
	return sum->fraction % FRACTION_UNIT == 0 && sum->whole == -(sum->fraction / FRACTION_UNIT);
}

bool
sums_equal(const Sum *a, const Sum *b)
{
	Sum difference = {0};

	sum_add_sum(&difference, a, 1);
	sum_add_sum(&difference, b, -1);
	return sum_is_zero(&difference);
}

/* A copy, or NULL. */
Numeric
span_numeric(Span amount)
{
	return (Numeric) DatumGetPointer(span_value(amount).value);
}

Span
numeric_span(Numeric amount)
{
	return span_of_value(pointer_value(amount));
}

/* Bytes that equal amounts, and only those, have in common: 10.0 and 10.00 give the same. */
Span
amount_without_scale(Span amount)
{
	uint16 word;
	char *copy;

	if ((amount_word(amount.data, 0) & NUMERIC_FORM_BITS) != NUMERIC_FORM_SHORT)
		amount = numeric_span(DatumGetNumeric(
			DirectFunctionCall1(numeric_trim_scale, NumericGetDatum(span_numeric(amount)))));
	word = first_word_without_scale(amount.data);
	copy = memcpy(palloc(amount.length), amount.data, amount.length);
	memcpy(copy, &word, sizeof(word));
	return (Span){copy, amount.length};
}

/* The order of sorter_put_bytes() on amount_without_scale(), which is not that of the numbers. */
int
compare_without_scale(Span a, Span b)
{
	Span first = amount_without_scale(a);
	Span second = amount_without_scale(b);
	int order =
		first.length != second.length ? first.length - second.length : span_compare(first, second);

	pfree(unconstify(char *, first.data));
	pfree(unconstify(char *, second.data));
	return order;
}

bool
amount_is_positive(Span amount)
{
	uint16 word = amount_word(amount.data, 0);

	if ((word & NUMERIC_FORM_BITS) != NUMERIC_FORM_SHORT)
		return amount_sign(span_numeric(amount)) > 0;
	return amount.length > sizeof(word) && !(word & NUMERIC_SHORT_SIGN_BIT);
}
