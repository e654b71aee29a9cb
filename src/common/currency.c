/*
 * currency.c
 *	  A currency's minor unit, from ICU.
 */
#include "postgres.h"

#include <unicode/putil.h>
#include <unicode/ucurr.h>

#include "common/currency.h"

#define ISO_CODE_LETTERS 3

/* ICU gives these no decimals, since their minor units are out of use.  ISO 4217 has them. */
static const struct
{
	const char *code;
	int exponent;
} unused_minor_units[] = {
	{"AFN", 2}, {"ALL", 2}, {"COP", 2}, {"HUF", 2}, {"IDR", 2}, {"IQD", 3},
	{"IRR", 2}, {"KPW", 2}, {"LAK", 2}, {"LBP", 2}, {"MGA", 2}, {"MMK", 2},
	{"PKR", 2}, {"RSD", 2}, {"SLL", 2}, {"SOS", 2}, {"SYP", 2}, {"YER", 2},
};

/* How many decimals ISO 4217 gives a code in capitals; NO_EXPONENT if it has no such code. */
int
currency_exponent(const char *code)
{
	UErrorCode status = U_ZERO_ERROR;
	UChar wide[ISO_CODE_LETTERS + 1];

	if (strlen(code) != ISO_CODE_LETTERS)
		return NO_EXPONENT;
	for (int i = 0; i < lengthof(unused_minor_units); i++)
		if (strcmp(code, unused_minor_units[i].code) == 0)
			return unused_minor_units[i].exponent;

	u_charsToUChars(code, wide, lengthof(wide));
	if (!ucurr_isAvailable(wide, U_DATE_MIN, U_DATE_MAX, &status))
		return NO_EXPONENT;
	return ucurr_getDefaultFractionDigits(wide, &status);
}
