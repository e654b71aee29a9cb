/*
 * locale_data.c
 *	  What the world calls currencies and months, from ICU.
 *
 * To tell a month or a currency by its name, only the major languages count, which
 * here means those that ICU can sort: among all of them, too many names clash.
 * Names are read when one is first needed, and kept for the session.
 */
#include "postgres.h"

#include <unicode/putil.h>
#include <unicode/uchar.h>
#include <unicode/ucol.h>
#include <unicode/ucurr.h>
#include <unicode/udat.h>
#include <unicode/uloc.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>

#include "miscadmin.h"
#include "utils/hsearch.h"

#include "ledger/values/locale_data.h"

#define NAME_SIZE 64
#define CODE_LENGTH 3
#define MONTHS 12

/* Stands for the meaning of a name that has several. */
#define AMBIGUOUS (-1)

/* A name and its meaning: a month's number, or a currency's place in "currencies". */
typedef struct Meaning
{
	char name[NAME_SIZE];
	int meaning;
} Meaning;

typedef struct Currency
{
	char code[CODE_LENGTH + 1];
	HTAB *names; /* NULL until one is needed */
	int nlocales_read;
} Currency;

/* Those in use today. */
static Currency currencies[512];
static int ncurrencies = 0;

/* Writes a name without what people vary: case, width, a final dot.  False if it is too long. */
static bool
fold_wide(const UChar *name, int length, char *key)
{
	UErrorCode status = U_ZERO_ERROR;
	const UNormalizer2 *normalizer = unorm2_getNFKCCasefoldInstance(&status);
	UChar folded[NAME_SIZE];

	length = unorm2_normalize(normalizer, name, length, folded, NAME_SIZE, &status);
	if (U_FAILURE(status) || length == 0)
		return false;
	if (folded[length - 1] == '.')
		length--;
	u_strToUTF8(key, NAME_SIZE, NULL, folded, length, &status);
	return U_SUCCESS(status) && status != U_STRING_NOT_TERMINATED_WARNING;
}

static HTAB *
new_names(void)
{
	HASHCTL shape = {.keysize = NAME_SIZE, .entrysize = sizeof(Meaning)};

	return hash_create("batchrecon locale data", 256, &shape, HASH_ELEM | HASH_STRINGS);
}

static void
add_name(HTAB *names, const UChar *name, int length, int meaning)
{
	char key[NAME_SIZE];
	Meaning *entry;
	bool known;

	if (!fold_wide(name, length, key))
		return;
	entry = hash_search(names, key, HASH_ENTER, &known);
	entry->meaning = known && entry->meaning != meaning ? AMBIGUOUS : meaning;
}

/* NULL if the name is not among them. */
static const Meaning *
find_name(HTAB *names, Span name)
{
	UErrorCode status = U_ZERO_ERROR;
	UChar wide[NAME_SIZE];
	char key[NAME_SIZE];
	int length;

	u_strFromUTF8(wide, NAME_SIZE, &length, name.data, name.length, &status);
	if (U_FAILURE(status) || !fold_wide(wide, length, key))
		return NULL;
	return hash_search(names, key, HASH_FIND, NULL);
}

/* The "won" of "South Korean won".  Chinese and Japanese have no spaces, and one sign for it. */
static int
last_word_start(const UChar *name, int length)
{
	const UChar *space = u_memrchr(name, ' ', length);

	if (length > 0 && u_hasBinaryProperty(name[length - 1], UCHAR_IDEOGRAPHIC))
		return length - 1;
	return space ? (int) (space - name) + 1 : 0;
}

/* Adds a currency's signs and name in one locale, and if asked, the name's last word. */
static void
add_currency_names(HTAB *names, int currency, const char *locale, bool last_word)
{
	static const UCurrNameStyle styles[] = {UCURR_SYMBOL_NAME, UCURR_NARROW_SYMBOL_NAME,
											UCURR_VARIANT_SYMBOL_NAME, UCURR_LONG_NAME};
	UChar code[CODE_LENGTH + 1];

	CHECK_FOR_INTERRUPTS();
	u_charsToUChars(currencies[currency].code, code, lengthof(code));
	for (int i = 0; i < lengthof(styles); i++)
	{
		UErrorCode status = U_ZERO_ERROR;
		int length;
		const UChar *name = ucurr_getName(code, locale, styles[i], NULL, &length, &status);
		int start;

		if (U_FAILURE(status))
			continue;
		add_name(names, name, length, currency);
		start = last_word_start(name, length);
		if (last_word && styles[i] == UCURR_LONG_NAME && start > 0)
			add_name(names, name + start, length - start, currency);
	}
}

static void
list_currencies(void)
{
	UErrorCode status = U_ZERO_ERROR;
	UEnumeration *codes;
	const char *code;

	if (ncurrencies > 0)
		return;
	codes = ucurr_openISOCurrencies(UCURR_COMMON | UCURR_NON_DEPRECATED, &status);
	while (ncurrencies < lengthof(currencies) && (code = uenum_next(codes, NULL, &status)) != NULL)
		strlcpy(currencies[ncurrencies++].code, code, CODE_LENGTH + 1);
	uenum_close(codes);
}

/* Is this the currency's code, or its sign or name anywhere, such as "zł" or "$"? */
bool
currency_is_called(const char *code, Span name)
{
	Currency *currency;
	int number = 0;

	if (span_is(name, code))
		return true;

	list_currencies();
	while (number < ncurrencies && strcmp(currencies[number].code, code) != 0)
		number++;

	/* ICU does not know the likes of USDC, whose amounts are written with "$". */
	if (number == ncurrencies)
		return span_is(name, "$");

	/* Most signs are in the first locale, so the others are read only as far as needed. */
	currency = &currencies[number];
	if (currency->names == NULL)
		currency->names = new_names();
	for (; find_name(currency->names, name) == NULL; currency->nlocales_read++)
	{
		if (currency->nlocales_read == uloc_countAvailable())
			return false;
		add_currency_names(currency->names, number, uloc_getAvailable(currency->nlocales_read),
						   true);
	}
	return true;
}

/* The code of the only currency that has this sign or name; else NULL. */
const char *
currency_called(Span name)
{
	static HTAB *names = NULL;
	static int ndone = 0;
	const Meaning *found;

	list_currencies();
	if (names == NULL)
		names = new_names();
	for (; ndone < ncurrencies; ndone++)
		for (int locale = 0; locale < ucol_countAvailable(); locale++)
			add_currency_names(names, ndone, ucol_getAvailable(locale), false);
	found = find_name(names, name);
	return found && found->meaning != AMBIGUOUS ? currencies[found->meaning].code : NULL;
}

static void
add_month_names(HTAB *names, const char *locale)
{
	static const UDateFormatSymbolType styles[] = {
		UDAT_MONTHS, UDAT_SHORT_MONTHS, UDAT_STANDALONE_MONTHS, UDAT_STANDALONE_SHORT_MONTHS};
	static const UChar pattern[] = {'M'};
	char gregorian[NAME_SIZE];
	UErrorCode status = U_ZERO_ERROR;
	UDateFormat *format;

	snprintf(gregorian, sizeof(gregorian), "%s@calendar=gregorian", locale);
	format = udat_open(UDAT_PATTERN, UDAT_PATTERN, gregorian, NULL, 0, pattern, 1, &status);
	if (U_FAILURE(status))
		return;
	for (int i = 0; i < lengthof(styles); i++)
		for (int month = 0; month < MONTHS; month++)
		{
			UChar name[NAME_SIZE];
			int length;

			status = U_ZERO_ERROR;
			length = udat_getSymbols(format, styles[i], month, name, NAME_SIZE, &status);
			if (U_SUCCESS(status))
				add_name(names, name, length, month + 1);
		}
	udat_close(format);
}

/* A month's number from 1; 0 if no language has the name, or two mean different months by it. */
int
month_called(Span name)
{
	static HTAB *names = NULL;
	static int ndone = 0;
	const Meaning *found;

	if (names == NULL)
		names = new_names();
	for (; ndone < ucol_countAvailable(); ndone++)
	{
		CHECK_FOR_INTERRUPTS();
		add_month_names(names, ucol_getAvailable(ndone));
	}
	found = find_name(names, name);
	return found && found->meaning != AMBIGUOUS ? found->meaning : 0;
}
