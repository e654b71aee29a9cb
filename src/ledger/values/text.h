/*
 * text.h
 *	  Ways to take a span of UTF-8 text apart.
 */
#ifndef BATCHRECON_LEDGER_TEXT_H
#define BATCHRECON_LEDGER_TEXT_H

#include "common/span.h"

#define NO_TEXT ((Span){"", 0})
#define NO_BREAK_SPACE "\xC2\xA0"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Unlike those of <ctype.h>, these do not depend on the locale. */
static inline bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline char
ascii_lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

static inline bool
is_letter(char c)
{
	return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

static inline bool
is_line_end(char c)
{
	return c == '\n' || c == '\r';
}

static inline bool
is_blank(char c)
{
	return c == ' ' || c == '\t' || is_line_end(c);
}

/* The first byte, or NUL at the end. */
static inline char
peek(Span text)
{
	return text.length > 0 ? text.data[0] : '\0';
}

static inline Span
take_bytes(Span *text, int count)
{
	Span taken = {text->data, count};

	text->data += count;
	text->length -= count;
	return taken;
}

/* Takes one UTF-8 character from text that is not empty. */
static inline Span
take_character(Span *text)
{
	int count = 1;

	while (count < text->length && (text->data[count] & 0xC0) == 0x80)
		count++;
	return take_bytes(text, count);
}

static inline Span
take_while(Span *text, bool (*fits)(char))
{
	int count = 0;

	while (count < text->length && fits(text->data[count]))
		count++;
	return take_bytes(text, count);
}

/* Takes the word if the text starts with it, in any ASCII case. */
static inline bool
take(Span *text, const char *word)
{
	int count = 0;

	for (; word[count]; count++)
		if (count == text->length || ascii_lower(text->data[count]) != ascii_lower(word[count]))
			return false;
	take_bytes(text, count);
	return true;
}

/* Takes the first that fits of some words, which a NULL ends. */
static inline bool
take_any(Span *text, const char *const *words)
{
	for (; text->length > 0 && *words; words++)
		if (take(text, *words))
			return true;
	return false;
}

/* Is the text this word, in any ASCII case? */
static inline bool
span_is(Span text, const char *word)
{
	return take(&text, word) && text.length == 0;
}

static inline void
skip_blanks(Span *text)
{
	do
		take_while(text, is_blank);
	while (take(text, NO_BREAK_SPACE));
}

static inline Span
trimmed(Span text)
{
	/* Most text starts and ends in printable ASCII. */
	if (text.length == 0 ||
		((signed char) text.data[0] > ' ' && (signed char) text.data[text.length - 1] > ' '))
		return text;

	skip_blanks(&text);
	for (;;)
	{
		if (text.length > 0 && is_blank(text.data[text.length - 1]))
			text.length--;
		else if (text.length > 1 && memcmp(text.data + text.length - 2, NO_BREAK_SPACE, 2) == 0)
			text.length -= 2;
		else
			return text;
	}
}

static inline bool
has_digit(Span text)
{
	for (int i = 0; i < text.length; i++)
		if (is_digit(text.data[i]))
			return true;
	return false;
}

/* Exports put an apostrophe or a backtick first, to keep a spreadsheet from reading a number. */
static inline void
skip_text_marker(Span *text)
{
	if (peek(*text) == '\'' || peek(*text) == '`')
		take_bytes(text, 1);
}

/* The value of at most 18 digits. */
static inline int64
digits_value(Span digits)
{
	int64 value = 0;

	for (int i = 0; i < digits.length; i++)
		value = value * 10 + (digits.data[i] - '0');
	return value;
}

#endif
