/*
 * slice.h
 *	  A piece of UTF-8 text inside someone else's buffer, and ways to take it apart.
 */
#ifndef BATCHRECON_LEDGER_SLICE_H
#define BATCHRECON_LEDGER_SLICE_H

typedef struct Slice
{
	const char *data;
	int len;
} Slice;

#define NO_TEXT ((Slice){"", 0})
#define NO_BREAK_SPACE "\xC2\xA0"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static inline Slice
slice_of(const char *string)
{
	return (Slice){string, (int) strlen(string)};
}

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
peek(Slice text)
{
	return text.len > 0 ? text.data[0] : '\0';
}

static inline Slice
take_bytes(Slice *text, int count)
{
	Slice taken = {text->data, count};

	text->data += count;
	text->len -= count;
	return taken;
}

static inline Slice
take_while(Slice *text, bool (*fits)(char))
{
	int count = 0;

	while (count < text->len && fits(text->data[count]))
		count++;
	return take_bytes(text, count);
}

/* Takes the word if the text starts with it, in any ASCII case. */
static inline bool
take(Slice *text, const char *word)
{
	int count = 0;

	for (; word[count]; count++)
		if (count == text->len || ascii_lower(text->data[count]) != ascii_lower(word[count]))
			return false;
	take_bytes(text, count);
	return true;
}

/* Takes the first that fits of some words, which a NULL ends. */
static inline bool
take_any(Slice *text, const char *const *words)
{
	for (; text->len > 0 && *words; words++)
		if (take(text, *words))
			return true;
	return false;
}

/* Is the text this word, in any ASCII case? */
static inline bool
slice_is(Slice text, const char *word)
{
	return take(&text, word) && text.len == 0;
}

static inline void
skip_blanks(Slice *text)
{
	do
		take_while(text, is_blank);
	while (take(text, NO_BREAK_SPACE));
}

static inline Slice
trimmed(Slice text)
{
	skip_blanks(&text);
	for (;;)
	{
		if (text.len > 0 && is_blank(text.data[text.len - 1]))
			text.len--;
		else if (text.len > 1 && memcmp(text.data + text.len - 2, NO_BREAK_SPACE, 2) == 0)
			text.len -= 2;
		else
			return text;
	}
}

/* The value of at most 18 digits. */
static inline int64
digits_value(Slice digits)
{
	int64 value = 0;

	for (int i = 0; i < digits.len; i++)
		value = value * 10 + (digits.data[i] - '0');
	return value;
}

#endif
