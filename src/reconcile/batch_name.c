/*
 * batch_name.c
 *	  How a ledger row names one of our batches.
 *
 * Only four spellings count, so that a cleared row that names a batch can be found by index.
 */
#include "postgres.h"

#include "reconcile/batch_name.h"

#define SPELLED_WITH_HYPHENS 1
#define SPELLED_IN_CAPITALS 2

#define DIGITS (2 * UUID_LEN)
#define HYPHENS 4

static bool
has_hyphen_before(int digit)
{
	return digit == 8 || digit == 12 || digit == 16 || digit == 20;
}

bool
parse_batch_name(Span name, pg_uuid_t *batch_id)
{
	const char *in = name.data;
	bool has_small = false;
	bool has_capital = false;

	if (name.length != DIGITS && name.length != DIGITS + HYPHENS)
		return false;

	for (int digit = 0; digit < DIGITS; digit++, in++)
	{
		unsigned char *byte = &batch_id->data[digit / 2];
		int value;

		if (name.length > DIGITS && has_hyphen_before(digit) && *in++ != '-')
			return false;
		if (!isxdigit((unsigned char) *in))
			return false;
		value = *in <= '9' ? *in - '0' : pg_ascii_tolower(*in) - 'a' + 10;
		has_small |= *in >= 'a';
		has_capital |= *in >= 'A' && *in <= 'F';
		*byte = (unsigned char) (digit % 2 == 0 ? value << 4 : *byte | value);
	}
	return !(has_small && has_capital);
}

/* The spelling is a number below BATCH_SPELLINGS. */
Span
spell_batch_name(const pg_uuid_t *batch_id, int spelling)
{
	const char *digits = (spelling & SPELLED_IN_CAPITALS) ? "0123456789ABCDEF" : "0123456789abcdef";
	char *name = palloc(DIGITS + HYPHENS);
	int length = 0;

	for (int digit = 0; digit < DIGITS; digit++)
	{
		unsigned char byte = batch_id->data[digit / 2];

		if ((spelling & SPELLED_WITH_HYPHENS) && has_hyphen_before(digit))
			name[length++] = '-';
		name[length++] = digits[digit % 2 == 0 ? byte >> 4 : byte & 15];
	}
	return (Span){name, length};
}

/* The partner's batch that a row's id, or else its reference, names. */
bool
find_named_batch(Lookup *lookup, const char *partner, Span id, Span reference, FoundBatch *batch)
{
	return (parse_batch_name(id, &batch->batch_id) && lookup_batch(lookup, partner, batch)) ||
		   (parse_batch_name(reference, &batch->batch_id) && lookup_batch(lookup, partner, batch));
}
