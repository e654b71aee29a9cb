/*
 * fuzz_amount.c
 *	  An amount has exactly the digits of its text, and as many decimals as follow the mark.
 */
#include "fuzz.h"

#include "ledger/values/amount.h"

static void
check_text(Span text, char mark)
{
	WrittenAmount amount;
	bool past_mark = false;
	int ndigits = 0;
	int scale = 0;

	if (!parse_amount(text, mark, &amount))
		return;
	for (int i = 0; i < text.length; i++)
	{
		past_mark |= text.data[i] == mark;
		if (!is_digit(text.data[i]))
			continue;
		CHECK(ndigits < amount.ndigits && amount.digits[ndigits++] == text.data[i]);
		scale += past_mark;
	}
	CHECK(ndigits == amount.ndigits && scale == amount.scale);
	CHECK(amount.negative ||
		  !(memchr(text.data, '-', text.length) || memchr(text.data, '(', text.length)));
	CHECK(amount.uses_marks ==
		  (memchr(text.data, '.', text.length) || memchr(text.data, ',', text.length)));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_text((Span){(const char *) data, size}, '.');
	check_text((Span){(const char *) data, size}, ',');
	return 0;
}
