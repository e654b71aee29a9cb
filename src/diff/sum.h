/*
 * sum.h
 *	  Compares and adds up amounts as they are stored, without building a numeric for each.
 *
 * An amount here is a Span: the bytes of a numeric, less its varlena header.  Their layout is
 * part of PostgreSQL's format on disk.  A first word holds the sign, the weight and how many
 * decimals to show.  Digits in base 10000 follow, with no zeros at either end.
 */
#ifndef BATCHRECON_SUM_H
#define BATCHRECON_SUM_H

#include "common/int.h"
#include "utils/numeric.h"

#include "diff/row.h"

#define NUMERIC_FORM_BITS 0xC000
#define NUMERIC_FORM_SHORT 0x8000
#define NUMERIC_FORM_SPECIAL 0xC000
#define NUMERIC_SHORT_SIGN_BIT 0x2000
#define NUMERIC_SHORT_SCALE_BITS 0x1F80
#define NUMERIC_SHORT_SCALE_SHIFT 7
#define NUMERIC_SHORT_WEIGHT_SIGN_BIT 0x0040
#define NUMERIC_SHORT_WEIGHT_BITS 0x003F
#define NUMERIC_LONG_SCALE_BITS 0x3FFF

/* An exact sum: whole + fraction / 10^8 + rest.  Start one as all zeros. */
typedef struct Sum
{
	int64 whole;
	int64 fraction;
	Numeric rest; /* what did not fit those two, or NULL */
	int scale;	  /* the most decimals that any amount showed */
} Sum;

static inline uint16
amount_word(const char *amount, int position)
{
	uint16 word;

	Assert(amount != NULL);
	memcpy(&word, amount + position * sizeof(word), sizeof(word));
	return word;
}

static inline uint16
first_word_without_scale(const char *amount)
{
	uint16 word = amount_word(amount, 0);

	if ((word & NUMERIC_FORM_BITS) == NUMERIC_FORM_SHORT)
		return word & ~NUMERIC_SHORT_SCALE_BITS;
	if ((word & NUMERIC_FORM_BITS) == NUMERIC_FORM_SPECIAL)
		return word;
	return word & ~NUMERIC_LONG_SCALE_BITS;
}

/* False for NULL, NaN and the infinities, which equal nothing. */
static inline bool
amount_is_finite(Span amount)
{
	return amount.length > 0 &&
		   (amount_word(amount.data, 0) & NUMERIC_FORM_BITS) != NUMERIC_FORM_SPECIAL;
}

/*
 * For two amounts and whatever follows them, of one length.  Never true of unequal amounts.
 * Equal ones look different only if one shows over 63 decimals.
 */
static inline bool
amounts_look_equal(const char *a, const char *b, int length)
{
	return first_word_without_scale(a) == first_word_without_scale(b) &&
		   (amount_word(a, 0) & NUMERIC_FORM_BITS) != NUMERIC_FORM_SPECIAL &&
		   short_spans_equal((Span){a + sizeof(uint16), length - (int) sizeof(uint16)},
							 (Span){b + sizeof(uint16), length - (int) sizeof(uint16)});
}

extern bool amount_is_positive(Span amount);
extern int compare_without_scale(Span a, Span b);

extern bool sum_add_small(Sum *sum, Span amount, int sign);
extern void sum_add(Sum *sum, Span amount, int sign);
extern void sum_add_sum(Sum *sum, const Sum *other, int sign);
extern bool sum_is_zero(const Sum *sum);
extern bool sums_equal(const Sum *a, const Sum *b);
extern Numeric sum_numeric(const Sum *sum);

extern Numeric span_numeric(Span amount);
extern Span numeric_span(Numeric amount);
extern Span amount_without_scale(Span amount);

#endif
