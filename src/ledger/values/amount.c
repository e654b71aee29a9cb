/*
 * amount.c
 *	  Reads an amount as people and banks write it.
 *
 * Digits may be grouped only as some country does, so that "9,00" is no amount
 * where the decimal mark is a point.  This file needs no server.
 */
#include "postgres.h"

#include "ledger/values/amount.h"

#define NARROW_SPACE "\u202F"

static const char *const minus_signs[] = {"-", "\u2212", "\u2013", NULL};
static const char *const group_marks[] = {" ",		"'", NO_BREAK_SPACE, NARROW_SPACE, "\u2009",
										  "\u2019", NULL};

/* What has been seen before and after the number. */
typedef struct Trimmings
{
	int signs;
	int units;
} Trimmings;

static bool
starts_with_any(Span text, const char *const *words)
{
	return take_any(&text, words);
}

static bool
continues_unit(Span text)
{
	char next = peek(text);

	if (!IS_HIGHBIT_SET(next))
		return is_letter(next) || next == '$' || next == '/';
	return !starts_with_any(text, minus_signs) && !starts_with_any(text, group_marks);
}

/* A dot ends the abbreviation in "Rs.5" and "5 kr.", but is a decimal mark in "$.5" and "USD.5". */
static bool
dot_belongs_to_unit(Span unit, Span text)
{
	char last = unit.data[unit.length - 1];

	if (!take(&text, "."))
		return false;
	return !is_digit(peek(text)) || last == '/' || (is_letter(last) && unit.length < 3);
}

/* Takes a currency's code, sign or name: any word that is no number. */
static Span
take_word(Span *text)
{
	Span word = {text->data, 0};

	while (continues_unit(*text) || (word.length > 0 && dot_belongs_to_unit(word, *text)))
		word.length += take_character(text).length;
	return word;
}

static inline void
take_trimmings(Span *text, WrittenAmount *amount, Trimmings *seen)
{
	while (text->length > 0 && !is_digit(peek(*text)))
	{
		Span word;

		skip_blanks(text);
		if (take(text, NARROW_SPACE))
			continue;
		word = take_word(text);
		if (word.length > 0 ? span_is(word, "DR") : take_any(text, minus_signs))
		{
			amount->negative = true;
			seen->signs++;
		}
		else if (word.length > 0 ? span_is(word, "CR") : take(text, "+"))
			seen->signs++;
		else if (word.length > 0)
		{
			amount->unit = word;
			seen->units++;
		}
		else
			break;
	}
}

static inline bool
add_digits(WrittenAmount *amount, Span digits)
{
	if (amount->ndigits + digits.length > MAX_AMOUNT_DIGITS)
		return false;
	memcpy(amount->digits + amount->ndigits, digits.data, digits.length);
	amount->ndigits += digits.length;
	return true;
}

/* Takes a mark that stands between two groups of digits. */
static bool
take_group_mark(Span *text, char decimal_mark, WrittenAmount *amount)
{
	Span rest = *text;
	bool punctuation = take(&rest, decimal_mark == '.' ? "," : ".");

	if (!(punctuation || take_any(&rest, group_marks)) || !is_digit(peek(rest)))
		return false;
	amount->uses_marks |= punctuation;
	*text = rest;
	return true;
}

/* 1234567, 1,234,567 or, as in India, 12,34,567. */
static bool
take_whole_part(Span *text, char decimal_mark, WrittenAmount *amount)
{
	Span first = take_while(text, is_digit);
	Span group = first;
	int middle_len = 0;
	int ngroups = 1;

	if (!add_digits(amount, first))
		return false;
	while (text->length > 0 && peek(*text) != decimal_mark &&
		   take_group_mark(text, decimal_mark, amount))
	{
		if (ngroups > 1)
		{
			if (group.length < 2 || group.length > 3 || (middle_len && group.length != middle_len))
				return false;
			middle_len = group.length;
		}
		group = take_while(text, is_digit);
		ngroups++;
		if (!add_digits(amount, group))
			return false;
	}
	return ngroups == 1 || (group.length == 3 && first.length > 0 && first.data[0] != '0' &&
							first.length <= (middle_len ? middle_len : 3));
}

static bool
take_number(Span *text, char decimal_mark, WrittenAmount *amount)
{
	if (!take_whole_part(text, decimal_mark, amount))
		return false;
	if (peek(*text) == decimal_mark)
	{
		Span decimals;

		take_bytes(text, 1);
		decimals = take_while(text, is_digit);
		amount->scale = decimals.length;
		amount->uses_marks = true;

		/* In "5,-" and "5.--", the dashes stand for no cents. */
		while (decimals.length == 0 && take_any(text, minus_signs))
			continue;
		if (!add_digits(amount, decimals))
			return false;
	}
	return amount->ndigits > 0;
}

/* False if the text is no amount under this decimal mark.  The caller must check its unit. */
bool
parse_amount_with_unit(Span text, char decimal_mark, WrittenAmount *amount)
{
	Trimmings seen = {0};
	bool bracketed;

	amount->ndigits = amount->scale = 0;
	amount->negative = amount->uses_marks = false;
	amount->unit = NO_TEXT;

	skip_text_marker(&text);
	take_trimmings(&text, amount, &seen);
	bracketed = take(&text, "(");
	take_trimmings(&text, amount, &seen);
	if (!take_number(&text, decimal_mark, amount))
		return false;
	take_trimmings(&text, amount, &seen);
	if (bracketed)
	{
		if (!take(&text, ")"))
			return false;
		amount->negative = true;
		seen.signs++;
		take_trimmings(&text, amount, &seen);
	}
	return text.length == 0 && seen.signs <= 1 && seen.units <= 1;
}

/* The same for a bare number. */
bool
parse_amount(Span text, char decimal_mark, WrittenAmount *amount)
{
	return parse_amount_with_unit(text, decimal_mark, amount) && amount->unit.length == 0;
}

/*
 * Reads a number such as 1.23450E+03, with either decimal mark.  Its scale says how
 * far its digits reach, and is negative if they do not reach the units.
 */
bool
parse_scientific(Span text, WrittenAmount *amount)
{
	Span decimals = NO_TEXT;
	Span whole;
	Span exponent;
	bool is_small;

	*amount = (WrittenAmount){.negative = take_any(&text, minus_signs), .unit = NO_TEXT};
	whole = take_while(&text, is_digit);
	if (take(&text, ".") || take(&text, ","))
		decimals = take_while(&text, is_digit);
	if (whole.length != 1 || !take(&text, "E"))
		return false;

	is_small = take(&text, "-");
	if (!is_small)
		take(&text, "+");
	exponent = take_while(&text, is_digit);
	if (text.length > 0 || exponent.length == 0 || exponent.length > 3)
		return false;

	amount->scale = decimals.length + (int) digits_value(exponent) * (is_small ? 1 : -1);
	return amount->scale <= MAX_AMOUNT_DIGITS && add_digits(amount, whole) &&
		   add_digits(amount, decimals);
}
