/*
 * sheet_value.c
 *	  Turns what a workbook stores for a cell into the text that the cell means.
 *
 * A workbook keeps every number as a binary fraction, and writes 17 digits of it:
 * 130.73 is stored as 130.72999999999999.  Any decimal of up to 15 digits comes
 * back exactly when that is rounded to 15, which is what spreadsheets show.
 * A date is a number of days, and only its number format tells it from an amount.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "common/shortest_dec.h"
#include "mb/pg_wchar.h"
#include "utils/datetime.h"

#include "ledger/files/sheet_value.h"

/* From here on, 15 digits would not reach the cents. */
#define FIRST_WITHOUT_CENTS 1e13

/* From here on, they would not reach the units. */
#define FIRST_ROUNDED 1e15

/* Below this, a number is what binary arithmetic leaves of a zero. */
#define SMALLEST_NUMBER 1e-30

#define LAST_SERIAL_DAY 2958465 /* 9999-12-31 */
#define MSECS_PER_SEC 1000
#define MAX_PADDING 30
#define MAX_ADDRESS_LETTERS 3
#define LETTERS 26
#define ESCAPE_LENGTH 7 /* of _x000D_ */

/* ECMA-376, part 1, 18.8.30.  Those from 27 to 36 and from 50 on are East Asian and Thai. */
NumberStyle
built_in_number_style(int id)
{
	bool is_day = (id >= 14 && id <= 17) || (id >= 27 && id <= 31) || (id >= 34 && id <= 36) ||
				  (id >= 50 && id <= 58) || (id >= 71 && id <= 74) || id == 81;
	bool is_time = (id >= 18 && id <= 21) || id == 32 || id == 33 || (id >= 45 && id <= 47) ||
				   id == 75 || id == 76 || (id >= 78 && id <= 80);
	bool is_both = id == 22 || id == 77;

	return (NumberStyle){is_day || is_both, is_time || is_both};
}

static void
skip_past(Span *text, char last)
{
	while (text->length > 0 && peek(take_bytes(text, 1)) != last)
		continue;
}

static bool
is_zero(char c)
{
	return c == '0';
}

/* Of a code such as dd.mm.yyyy or #,##0.00 "USD".  Its letters count only outside literals. */
NumberStyle
custom_number_style(Span code)
{
	NumberStyle style = {false};
	Span rest = code;
	bool has_month_or_minute = false;

	if (take_while(&rest, is_zero).length == code.length && code.length <= MAX_PADDING)
		return (NumberStyle){.min_digits = (uint8) code.length};

	while (code.length > 0)
	{
		char c = ascii_lower(peek(take_bytes(&code, 1)));

		if (c == '"' || c == '[')
			skip_past(&code, c == '"' ? '"' : ']');
		else if ((c == '\\' || c == '_' || c == '*') && code.length > 0)
			take_bytes(&code, 1);
		else if (c == '#' || (c == '0' && !style.shows_time))
			return (NumberStyle){false}; /* digits, so any letters are those of a currency */
		else if (c == 'a' && (take(&code, "m/pm") || take(&code, "/p")))
			style.shows_time = true;
		else
		{
			style.shows_day |= c == 'd' || c == 'y';
			style.shows_time |= c == 'h' || c == 's';
			has_month_or_minute |= c == 'm';
		}
	}
	style.shows_day |= has_month_or_minute && !style.shows_time;
	return style;
}

/* A time that the format hides is kept, since it can decide the day in another zone. */
static void
write_moment(double serial, NumberStyle style, int day_zero, char *text)
{
	int64 seconds = (int64) rint(serial * SECS_PER_DAY * MSECS_PER_SEC) / MSECS_PER_SEC;
	int days = (int) (seconds / SECS_PER_DAY);
	int time = (int) (seconds % SECS_PER_DAY);
	int length = 0;

	if (style.shows_day && days > 0)
	{
		int year;
		int month;
		int day;

		j2date(day_zero + days, &year, &month, &day);
		length = snprintf(text, SHEET_NUMBER_SIZE, "%04d-%02d-%02d", year, month, day);
	}
	if (length == 0 || style.shows_time || time > 0)
		snprintf(text + length, SHEET_NUMBER_SIZE - length, "%s%02d:%02d:%02d",
				 length > 0 ? " " : "", time / SECS_PER_HOUR,
				 time / SECS_PER_MINUTE % MINS_PER_HOUR, time % SECS_PER_MINUTE);
}

/* Writes 15 digits of the number, with no exponent and no zeros at the end of its decimals. */
static void
write_rounded(double number, char *text)
{
	int decimals;
	int length;

	snprintf(text, SHEET_NUMBER_SIZE, "%.*e", DBL_DIG - 1, number);
	decimals = DBL_DIG - 1 - (int) strtol(strchr(text, 'e') + 1, NULL, 10);
	Assert(decimals > 0);
	length = snprintf(text, SHEET_NUMBER_SIZE, "%.*f", decimals, number);
	while (text[length - 1] == '0')
		length--;
	if (text[length - 1] == '.')
		length--;
	text[length] = '\0';
}

static void
pad_with_zeros(char *text, int min_digits)
{
	Span rest = span_of_string(text);
	int ndigits = take_while(&rest, is_digit).length;

	if (rest.length > 0 || ndigits >= min_digits)
		return;
	memmove(text + min_digits - ndigits, text, ndigits + 1);
	memset(text, '0', min_digits - ndigits);
}

/* Has it at most 15 digits, with no exponent?  Then it is written as it is meant. */
static bool
is_short_decimal(Span text)
{
	int ndigits;

	take(&text, "-");
	ndigits = take_while(&text, is_digit).length;
	if (take(&text, "."))
	{
		Span decimals = take_while(&text, is_digit);

		/* Some programs store the whole number 123 as 123.0. */
		if (decimals.length == 0 || decimals.data[decimals.length - 1] == '0')
			return false;
		ndigits += decimals.length;
	}
	return text.length == 0 && ndigits > 0 && ndigits <= DBL_DIG;
}

/*
 * Writes what a number cell means, in at most SHEET_NUMBER_SIZE bytes, and gives its
 * type.  That is CELL_ERROR if what is stored is no number.
 */
CellType
sheet_number_text(Span stored, NumberStyle style, int day_zero, char *text)
{
	bool is_moment = style.shows_day || style.shows_time;
	int length = Min(stored.length, SHEET_NUMBER_SIZE - 1);
	double number;
	char *end;

	memcpy(text, stored.data, length);
	text[length] = '\0';
	if (is_moment || !is_short_decimal(stored))
	{
		number = strtod(text, &end);
		if (end == text || end != text + stored.length || !isfinite(number) || strpbrk(text, "xX"))
		{
			strlcpy(text, "#NUM!", SHEET_NUMBER_SIZE);
			return CELL_ERROR;
		}
		if (is_moment && number >= 0 && number <= LAST_SERIAL_DAY)
		{
			write_moment(number, style, day_zero, text);
			return CELL_DATE;
		}
		if (fabs(number) >= FIRST_ROUNDED)
			return CELL_ROUNDED;

		if (fabs(number) >= FIRST_WITHOUT_CENTS)
			double_to_shortest_decimal_buf(number, text);
		else
			write_rounded(fabs(number) < SMALLEST_NUMBER ? 0 : number, text);
	}
	pad_with_zeros(text, style.min_digits);
	return CELL_NUMBER;
}

/* The character of an escape such as _x000D_ at the start of the text; else 0. */
static pg_wchar
escaped_character(Span text)
{
	char digits[5] = "";

	if (text.length < ESCAPE_LENGTH || memcmp(text.data, "_x", 2) != 0 ||
		text.data[ESCAPE_LENGTH - 1] != '_')
		return 0;
	memcpy(digits, text.data + 2, 4);
	return strspn(digits, "0123456789ABCDEFabcdef") == 4 ? (pg_wchar) strtol(digits, NULL, 16) : 0;
}

/* Workbooks escape the characters that XML cannot hold.  Gives the text's new length. */
int
sheet_unescape(char *text, int length)
{
	Span rest = {text, length};
	char *end = text;

	if (memchr(text, '_', length) == NULL)
		return length;
	while (rest.length > 0)
	{
		pg_wchar character = escaped_character(rest);

		if (character == 0 || is_utf16_surrogate_first(character) ||
			is_utf16_surrogate_second(character))
			*end++ = peek(take_bytes(&rest, 1));
		else
		{
			take_bytes(&rest, ESCAPE_LENGTH);
			unicode_to_utf8(character, (unsigned char *) end);
			end += pg_utf_mblen((unsigned char *) end);
		}
	}
	return (int) (end - text);
}

/* Of an address such as E9, from 0; negative if it is none. */
int
sheet_column_position(Span address)
{
	Span letters = take_while(&address, is_letter);
	int number = 0;

	for (int i = 0; letters.length <= MAX_ADDRESS_LETTERS && i < letters.length; i++)
		number = number * LETTERS + (ascii_lower(letters.data[i]) - 'a' + 1);
	return number - 1;
}
