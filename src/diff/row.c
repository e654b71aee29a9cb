/*
 * row.c
 *	  Unpacks rows, and compares amounts without decoding them.
 *
 * A stored numeric has no leading or trailing zeros among its digits.  So two
 * that are equal differ only in the bits of their first word that say how many
 * decimals to show.  That layout is part of PostgreSQL's format on disk.
 */
#include "postgres.h"

#include "diff/row.h"

#define NUMERIC_FORM_BITS 0xC000
#define NUMERIC_FORM_SHORT 0x8000
#define NUMERIC_FORM_SPECIAL 0xC000
#define NUMERIC_SHORT_SCALE_BITS 0x1F80
#define NUMERIC_LONG_SCALE_BITS 0x3FFF

static Span
next_span(const char **in, int length)
{
	Span span = {length > 0 ? *in : NULL, length};

	*in += length;
	return span;
}

/* The row points into the packed one. */
Row
row_unpack(const Packed *packed)
{
	const char *in = packed_bytes(packed);
	Annex annex = (packed->flags & ROW_ANNEXED) ? *(const Annex *) (packed + 1) : (Annex){0};
	Row row = {packed->flags & ~(ROW_KEYLESS | ROW_ANNEXED), annex.scope, .tag = annex.tag};

	row.key = (Span){(packed->flags & ROW_KEYLESS) ? NULL : in, packed->key_length};
	in += packed->key_length;
	row.amount = next_span(&in, packed->amount_length);
	row.currency = next_span(&in, packed->currency_length);
	row.note = next_span(&in, annex.note_length);
	row.link = next_span(&in, annex.link_length);
	return row;
}

void
row_check_size(const Row *row)
{
	if (packed_size(row) > MAX_ROW_BYTES || row->currency.length > MAX_CURRENCY_BYTES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a row is too large to reconcile"),
			errdetail("Its ids and amount may take %d bytes together, and its currency %d.",
					  MAX_ROW_BYTES - (int) (sizeof(Packed) + sizeof(Annex)) - MAX_CURRENCY_BYTES,
					  MAX_CURRENCY_BYTES));
}

static uint16
first_word(const char *amount)
{
	uint16 word;

	memcpy(&word, amount, sizeof(word));
	return word;
}

static uint16
word_without_scale(const char *amount)
{
	uint16 word = first_word(amount);

	if ((word & NUMERIC_FORM_BITS) == NUMERIC_FORM_SPECIAL)
		return word;
	if ((word & NUMERIC_FORM_BITS) == NUMERIC_FORM_SHORT)
		return word & ~NUMERIC_SHORT_SCALE_BITS;
	return word & ~NUMERIC_LONG_SCALE_BITS;
}

/* False for NULL, NaN and the infinities, which equal nothing. */
bool
amount_is_finite(Span amount)
{
	return amount.length > 0 &&
		   (first_word(amount.data) & NUMERIC_FORM_BITS) != NUMERIC_FORM_SPECIAL;
}

/*
 * For two amounts and whatever follows them, of one length.  Never true of
 * unequal amounts.  Equal ones look different only if one shows over 63 decimals.
 */
bool
amounts_look_equal(const char *a, const char *b, int length)
{
	return word_without_scale(a) == word_without_scale(b) &&
		   (first_word(a) & NUMERIC_FORM_BITS) != NUMERIC_FORM_SPECIAL &&
		   memcmp(a + sizeof(uint16), b + sizeof(uint16), length - sizeof(uint16)) == 0;
}

/* Bytes that amounts which look equal have in common, to sort by. */
Span
amount_without_scale(Span amount)
{
	char *copy = memcpy(palloc(amount.length), amount.data, amount.length);
	uint16 word = word_without_scale(amount.data);

	memcpy(copy, &word, sizeof(word));
	return (Span){copy, amount.length};
}
