/*
 * locale_data.c
 *	  What the world calls currencies and months, from ICU.
 *
 * A name counts if any major language uses it, which here means one that ICU
 * can sort.  Names are read when one is first needed, and kept for the session.
 */
#include "postgres.h"

#include <unicode/uchar.h>
#include <unicode/ucol.h>
#include <unicode/ucurr.h>
#include <unicode/udat.h>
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
	HTAB *names; /* NULL until they are read */
} Currency;

/* Those in use today. */
static Currency currencies[512];
static int ncurrencies = 0;

/* Writes a name without what people vary: case, width, and a final dot.  False if it is too long.
 */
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

/* Adds a currency's signs and names in every language, and if asked, the names' last words. */
static void
add_currency_names(HTAB *names, const char *code, int meaning, bool last_words)
{
	static const UCurrNameStyle styles[] = {UCURR_SYMBOL_NAME, UCURR_NARROW_SYMBOL_NAME,
											UCURR_VARIANT_SYMBOL_NAME, UCURR_LONG_NAME};
	UChar wide[CODE_LENGTH + 1];

	u_charsToUChars(code, wide, CODE_LENGTH + 1);
	for (int locale = 0; locale < ucol_countAvailable(); locale++)
		for (int i = 0; i < lengthof(styles); i++)
		{
			UErrorCode status = U_ZERO_ERROR;
			int length;
			const UChar *name =
				ucurr_getName(wide, ucol_getAvailable(locale), styles[i], NULL, &length, &status);
			int start;

			if (U_FAILURE(status))
				continue;
			add_name(names, name, length, meaning);
			start = last_word_start(name, length);
			if (last_words && start > 0)
				add_name(names, name + start, length - start, meaning);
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

/* Is this the currency's code, or one of its signs or names, such as "zł" or "$"? */
bool
currency_is_called(const char *code, Span name)
{
	if (span_is(name, code))
		return true;

	list_currencies();
	for (Currency *currency = currencies; currency < currencies + ncurrencies; currency++)
	{
		if (strcmp(currency->code, code) != 0)
			continue;
		if (currency->names == NULL)
		{
			HTAB *names = new_names();

			add_currency_names(names, code, 0, true);
			currency->names = names;
		}
		return find_name(currency->names, name) != NULL;
	}

	/* ICU does not know the likes of USDC, whose amounts are written with "$". */
	return span_is(name, "$");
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
	{
		CHECK_FOR_INTERRUPTS();
		add_currency_names(names, currencies[ndone].code, ndone, false);
	}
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
