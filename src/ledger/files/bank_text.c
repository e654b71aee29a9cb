/*
 * bank_text.c
 *	  The text of an MT940 or BAI2 entry, and the tagged values in it.
 *
 * SWIFT leaves field :86: free.  Banks put an end-to-end id there in three ways:
 *
 *		166?00GUTSCHRIFT?20EREF+pay_1?21SVWZ+Order 7		numbered subfields
 *		/EREF/pay_1/REMI/Order 7							codes between slashes
 *		Order 7 EREF: pay_1									words
 *
 * Lines and subfields have a fixed width, and break anywhere, also inside an id.
 * So the text is first unwrapped, leaving a line feed only where a break is meant.
 */
#include "postgres.h"

#include "ledger/files/bank_text.h"
#include "ledger/files/mt940_fields.h"

#define LINE_WIDTH 65
#define SUBFIELD_WIDTH 27
#define TAG_LENGTH 4
#define CODE_LENGTH 3

static bool
is_capital(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool
is_letter_or_digit(char c)
{
	return is_letter(c) || is_digit(c);
}

static int
count_characters(Span text)
{
	int count = 0;

	for (int i = 0; i < text.length; i++)
		count += (text.data[i] & 0xC0) != 0x80;
	return count;
}

static char *
append(char *end, Span text)
{
	memcpy(end, text.data, text.length);
	return end + text.length;
}

/* As in "?20".  Most banks use the question mark. */
static bool
starts_subfield(Span text, char marker)
{
	return text.length >= 3 && text.data[0] == marker && is_digit(text.data[1]) &&
		   is_digit(text.data[2]);
}

/* The character that marks subfields, or NUL if the field has none. */
static char
subfield_marker(Span field)
{
	if (take_while(&field, is_digit).length > CODE_LENGTH)
		return '\0';
	take(&field, "\n");
	return strchr("?><~^", peek(field)) && starts_subfield(field, peek(field)) ? peek(field) : '\0';
}

/* The three digits before the subfields, which give the type of transaction; or empty. */
Span
mt940_text_code(Span field)
{
	return subfield_marker(field) ? take_while(&field, is_digit) : NO_TEXT;
}

/* As in "SVWZ+" and "MTLG:". */
static bool
starts_with_tag(Span text)
{
	int letters = take_while(&text, is_capital).length;

	return letters >= TAG_LENGTH - 1 && letters <= TAG_LENGTH &&
		   (peek(text) == '+' || peek(text) == ':');
}

/* Subfields 20 to 29, and then 60 to 63, hold one text. */
static bool
is_remittance(int subfield)
{
	return (subfield >= 20 && subfield <= 29) || (subfield >= 60 && subfield <= 63);
}

/* Takes a subfield, from its marker up to the next. */
static Span
take_subfield(Span *text, char marker, int *number)
{
	Span content;

	*number = (int) digits_value((Span){text->data + 1, 2});
	take_bytes(text, 3);
	content = take_bytes(text, 0);
	while (text->length > 0 && !starts_subfield(*text, marker))
		content.length += take_bytes(text, 1).length;
	return content;
}

/* Appends the subfields of the remittance text, or all the others. */
static char *
append_subfields(char *end, Span text, char marker, bool of_remittance)
{
	bool was_full = false;
	bool in_id = false;

	while (text.length > 0)
	{
		int number;
		Span content = take_subfield(&text, marker, &number);
		Span start = content;
		bool is_word = !memchr(content.data, ' ', content.length);

		if (is_remittance(number) != of_remittance)
			continue;
		if (starts_with_tag(content) || !(was_full || (in_id && is_word)))
		{
			*end++ = '\n';
			in_id = take(&start, "EREF+") || take(&start, "KREF+") || take(&start, "MREF+");
		}
		end = append(end, content);

		/* A name goes on from subfield 32 to 33. */
		was_full = (of_remittance || number == 32) && count_characters(content) >= SUBFIELD_WIDTH;
	}
	return end;
}

/* Free text is wrapped only where a line is full.  Some banks count ":86:" in the first. */
static Span
join_lines(Span field, bool is_structured, char *buffer)
{
	char *end = buffer;

	while (field.length > 0)
	{
		bool is_first = end == buffer;
		Span line = mt940_take_line(&field);
		int width = field.length > 0 ? count_characters(line) : 0;

		end = append(end, line);
		if (!is_structured && field.length > 0 && width != LINE_WIDTH &&
			!(is_first && width == LINE_WIDTH - (int) strlen(":86:")))
			*end++ = '\n';
	}
	return (Span){buffer, (int) (end - buffer)};
}

/* The text of field :86:, in a buffer that must be twice as long as the field. */
Span
mt940_text_unwrap(Span field, char *buffer)
{
	char marker = subfield_marker(field);
	Span after_code = field;
	Span joined;
	char *start = buffer + field.length;
	char *end;

	take_while(&after_code, is_digit);
	joined = join_lines(field, marker || peek(after_code) == '/', buffer);
	if (!marker)
		return trimmed(joined);

	take_while(&joined, is_digit);
	end = append_subfields(start, joined, marker, true);
	end = append_subfields(end, joined, marker, false);
	return trimmed((Span){start, (int) (end - start)});
}

/* Does another tag of the same style start here?  "sign" is the character after a tag. */
static bool
starts_next_tag(Span text, char sign)
{
	static const char *const plus_tags[] = {"EREF+", "KREF+", "MREF+", "CRED+", "DEBT+",
											"SVWZ+", "ABWA+", "ABWE+", "COAM+", "OAMT+",
											"IBAN+", "BIC+",  "PURP+", NULL};

	if (sign == '+')
		return is_capital(peek(text)) && take_any(&text, plus_tags);
	if (peek(text) != (sign == '/' ? '/' : ' '))
		return false;
	if (take(&text, "/BIC/"))
		return true;
	take_bytes(&text, 1);
	return take_while(&text, is_capital).length == TAG_LENGTH && peek(text) == sign;
}

/*
 * What follows a tag of four capitals such as EREF, in any of the three styles.
 * It has no data if the text lacks the tag.
 */
Span
tagged_value(Span text, const char *tag)
{
	const char *start = text.data;
	const char *found;

	while ((found = memmem(text.data, text.length, tag, TAG_LENGTH)))
	{
		char before = found > start ? found[-1] : ' ';
		char sign;
		Span value;

		take_bytes(&text, (int) (found - text.data) + TAG_LENGTH);
		sign = peek(text);
		if (!(sign == '+' || (sign == '/' && before == '/') ||
			  (sign == ':' && !is_letter_or_digit(before))))
			continue;

		take_bytes(&text, 1);
		value = take_bytes(&text, 0);
		while (text.length > 0 && peek(text) != '\n' && !starts_next_tag(text, sign))
			value.length += take_bytes(&text, 1).length;
		value = trimmed(value);
		while (sign == '/' && value.length > 0 && value.data[value.length - 1] == '/')
			value.length--;
		return value;
	}
	return (Span){NULL};
}
