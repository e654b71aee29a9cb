/*
 * currency.h
 *	  The one rule for a currency code, in requests and in ledgers, and its minor unit.
 */
#ifndef BATCHRECON_CURRENCY_H
#define BATCHRECON_CURRENCY_H

#include "common/span.h"

/* Longer than ISO 4217's three letters, for the likes of USDC. */
#define MIN_CURRENCY_LETTERS 3
#define MAX_CURRENCY_LETTERS 5

#define NO_EXPONENT (-1)

/* Goes on from "currency must be". */
#define CURRENCY_RULE "a code of 3 to 5 letters, such as USD"

/*
 * Is the text a currency code, in any case?  If so, "code" gets it in capitals,
 * in at most MAX_CURRENCY_LETTERS + 1 bytes.
 */
static inline bool
currency_parse(Span text, char *code)
{
	if (text.length < MIN_CURRENCY_LETTERS || text.length > MAX_CURRENCY_LETTERS)
		return false;
	for (int i = 0; i < text.length; i++)
	{
		char letter = text.data[i];

		if (letter >= 'a' && letter <= 'z')
			letter -= 'a' - 'A';
		if (letter < 'A' || letter > 'Z')
			return false;
		code[i] = letter;
	}
	code[text.length] = '\0';
	return true;
}

extern int currency_exponent(const char *code);

#endif
