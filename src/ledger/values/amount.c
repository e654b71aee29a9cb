/*
 * amount.c
 *	  Reads an amount as people and banks write it.
 *
 * Digits may be grouped only as some country does, so that "9,00" is no amount
 * where the decimal mark is a point.  Exponents are refused: a spreadsheet that
 * writes one has usually dropped digits.  This file needs no server.
 */
#include "postgres.h"

#include "ledger/values/amount.h"

static const char *const minus_signs[] = {"-", "\u2212", "\u2013", NULL};
static const char *const group_marks[] = {" ",		"'", NO_BREAK_SPACE, "\u202F", "\u2009",
										  "\u2019", NULL};

/* A symbol that several currencies share names none. */
static const struct
{
	const char *symbol;
	const char *currency;
} symbols[] = {
	{"$", ""},		   {"\u00A3", ""},	  {"\u00A5", ""},	 {"\u20AC", "EUR"}, {"\u20B9", "INR"},
	{"\u20A9", "KRW"}, {"\uC6D0", "KRW"}, {"\u5186", "JPY"}, {"R$", "BRL"},		{"US$", "USD"},
};

/* What has been seen before and after the number. */
typedef struct Trimmings
{
	int signs;
	int units;
} Trimmings;

static bool
take_unit(Span *text, WrittenAmount *amount)
{
	Span rest = *text;

	for (int i = 0; i < lengthof(symbols); i++)
		if (take(text, symbols[i].symbol))
		{
			amount->currency = span_of_string(symbols[i].currency);
			return true;
		}
	if (take_while(&rest, is_letter).length != 3)
		return false;
	amount->currency = take_bytes(text, 3);
	return true;
}

static bool
take_sign(Span *text, WrittenAmount *amount)
{
	if (take_any(text, minus_signs) || take(text, "DR"))
		return amount->negative = true;
	return take(text, "+") || take(text, "CR");
}

static inline void
take_trimmings(Span *text, WrittenAmount *amount, Trimmings *seen)
{
	for (skip_blanks(text); text->length > 0 && !is_digit(peek(*text)); skip_blanks(text))
	{
		if (take_unit(text, amount))
			seen->units++;
		else if (take_sign(text, amount))
			seen->signs++;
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
	while (peek(*text) != decimal_mark && take_group_mark(text, decimal_mark, amount))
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
		if (!add_digits(amount, decimals))
			return false;
	}
	return amount->ndigits > 0;
}

/* False if the text is no amount under this decimal mark. */
bool
parse_amount(Span text, char decimal_mark, WrittenAmount *amount)
{
	Trimmings seen = {0};
	bool bracketed;

	amount->ndigits = amount->scale = 0;
	amount->negative = amount->uses_marks = false;
	amount->currency = NO_TEXT;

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
