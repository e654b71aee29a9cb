/*
 * fuzz_amount.c
 *	  An amount has exactly the digits of its text, and as many decimals as follow the mark.
 *
 * Sources: ledger/values/amount.c
 */
#include "fuzz.h"

#include "ledger/values/amount.h"

static void
check_text(Span text, char mark)
{
	WrittenAmount amount;
	bool past_mark = false;
	bool has_mark = false;
	int ndigits = 0;
	int scale = 0;

	if (parse_scientific(text, &amount))
		CHECK(amount.ndigits > 0 && amount.scale <= MAX_AMOUNT_DIGITS);
	if (!parse_amount_with_unit(text, mark, &amount))
		return;

	/* Only the dashes of "5,-" may stand in a number that is not negative. */
	CHECK(amount.negative || !memchr(text.data, '(', text.length));
	CHECK(amount.negative || !memchr(text.data, '-', text.length) ||
		  (amount.uses_marks && amount.scale == 0));
	for (int i = 0; i < text.length; i++)
	{
		if (text.data + i >= amount.unit.data &&
			text.data + i < amount.unit.data + amount.unit.length)
		{
			CHECK(!is_digit(text.data[i]));
			continue;
		}
		has_mark |= text.data[i] == '.' || text.data[i] == ',';
		past_mark |= text.data[i] == mark;
		if (!is_digit(text.data[i]))
			continue;
		CHECK(ndigits < amount.ndigits && amount.digits[ndigits++] == text.data[i]);
		scale += past_mark;
	}
	CHECK(ndigits == amount.ndigits && scale == amount.scale);
	CHECK(amount.uses_marks == has_mark);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_text((Span){(const char *) data, size}, '.');
	check_text((Span){(const char *) data, size}, ',');
	return 0;
}
