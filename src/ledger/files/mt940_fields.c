/*
 * mt940_fields.c
 *	  Splits SWIFT MT940 and MT942 messages into their fields.
 *
 * A field starts with its tag, as in ":61:", and runs until the next one.  Banks
 * put headers of their own between the messages, or SWIFT's envelope around each:
 *
 *		{1:...}{2:...}{4:
 *		:20:...
 *		-}{5:...}
 */
#include "postgres.h"

#include "ledger/files/mt940_fields.h"

#define MAX_REFERENCE_LENGTH 16

typedef struct TagName
{
	const char *name;
	Mt940Tag tag;

	/* Wrapped text can start a line with the likes of ":20:15".  But it never does with these. */
	bool ends_any_text;
} TagName;

static const TagName tag_names[] = {
	{":61:", MT940_ENTRY, true},	{":86:", MT940_TEXT, true},		{":60F:", MT940_OPENING, true},
	{":60M:", MT940_OPENING, true}, {":62F:", MT940_CLOSING, true}, {":62M:", MT940_CLOSING, true},
	{":60:", MT940_OPENING, true},	{":62:", MT940_CLOSING, true},	{":90D:", MT940_DEBITS, true},
	{":90C:", MT940_CREDITS, true}, {":64:", MT940_OTHER, true},	{":65:", MT940_OTHER, true},
	{":NS:", MT940_OTHER, true},	{":20:", MT940_START, false},	{":21:", MT940_OTHER, false},
	{":25:", MT940_ACCOUNT, false}, {":25P:", MT940_ACCOUNT, true}, {":28:", MT940_NUMBER, false},
	{":28C:", MT940_NUMBER, true},	{":34F:", MT940_INTERIM, true}, {":13:", MT940_INTERIM, false},
	{":13D:", MT940_INTERIM, true},
};

Mt940Fields
mt940_fields_open(ReadPiece read, void *input)
{
	return (Mt940Fields){.lines = lines_open(read, input), .buffer = palloc(MAX_LINE_BYTES)};
}

/* Some banks frame each message with SOH and ETX, or put a byte order mark before each. */
static Span
without_framing(Span line)
{
	while (take(&line, "\x01") || take(&line, "\x03") || take(&line, BYTE_ORDER_MARK))
		;
	while (line.length > 0 && line.data[line.length - 1] == '\x03')
		line.length--;
	return line;
}

/* Takes what ends a message, and the envelope before the next.  False if the line has neither. */
static bool
take_envelope(Mt940Fields *fields, Span *line)
{
	const char *text_block;
	bool closes = take(line, "-}") || (!fields->awaits_closing && take(line, "}"));

	if (closes)
		fields->in_envelope = false;
	else if (fields->awaits_closing)
		return false;

	text_block = memmem(line->data, line->length, "{4:", 3);
	if (text_block || memmem(line->data, line->length, "{1:", 3))
	{
		fields->in_envelope = true;
		take_bytes(line, text_block ? (int) (text_block - line->data) + 3 : line->length);
		return true;
	}
	return closes || span_is(trimmed(*line), "-");
}

static Mt940Tag
take_tag(const Mt940Fields *fields, Span *line)
{
	bool in_text = fields->tag == MT940_TEXT && fields->awaits_closing;
	Span rest = *line;

	/* A tag may be indented, but the blanks that start a line of text are part of it. */
	take_while(&rest, is_blank);
	if (peek(rest) != ':')
		return MT940_NO_FIELD;
	for (int i = 0; i < lengthof(tag_names); i++)
		if ((tag_names[i].ends_any_text || !in_text) && take(&rest, tag_names[i].name))
		{
			*line = rest;
			return tag_names[i].tag;
		}
	return MT940_NO_FIELD;
}

static void
append_line(Mt940Fields *fields, Span line)
{
	if (fields->value.length + 1 + line.length > MAX_LINE_BYTES)
	{
		fields->problem = "a field is too long";
		return;
	}
	fields->buffer[fields->value.length] = '\n';
	memcpy(fields->buffer + fields->value.length + 1, line.data, line.length);
	fields->value.length += 1 + line.length;
}

/* Reads up to the next line that has a tag.  Lines before it continue the field in hand. */
static void
read_ahead(Mt940Fields *fields)
{
	bool continues = fields->tag != MT940_NO_FIELD;
	Span line;

	fields->next_tag = MT940_NO_FIELD;
	while (!fields->problem && lines_next(&fields->lines, &line))
	{
		line = without_framing(line);
		if (peek(line) != ':' && take_envelope(fields, &line))
			continues = false;
		fields->next_tag = take_tag(fields, &line);
		fields->next_value = line;
		if (fields->next_tag != MT940_NO_FIELD)
			return;
		if (continues && line.length > 0)
			append_line(fields, line);
	}
	if (fields->lines.too_long)
		fields->problem = "the line is too long";
	else if (!fields->problem && (fields->awaits_closing || fields->in_envelope))
		fields->problem = "the file is cut off";
}

/* False at the end of the file, or if there is a problem. */
bool
mt940_fields_next(Mt940Fields *fields)
{
	if (fields->lines.number == 0)
		read_ahead(fields);
	if (fields->problem || fields->next_tag == MT940_NO_FIELD)
		return false;

	fields->tag = fields->next_tag;
	fields->line = fields->lines.number;
	fields->value = (Span){fields->buffer, fields->next_value.length};
	memcpy(fields->buffer, fields->next_value.data, fields->next_value.length);
	if (fields->tag == MT940_OPENING || fields->tag == MT940_CLOSING)
		fields->awaits_closing = fields->tag == MT940_OPENING;

	/* SWIFT gives every amount a comma, so a last one without it has been cut short. */
	if (fields->tag == MT940_CLOSING && !fields->lines.terminated &&
		!memchr(fields->value.data, ',', fields->value.length))
		fields->problem = "the file is cut off";
	read_ahead(fields);
	return !fields->problem;
}

/* Takes the first line of a field's value. */
Span
mt940_take_line(Span *value)
{
	const char *end = memchr(value->data, '\n', value->length);
	Span line = take_bytes(value, end ? (int) (end - value->data) : value->length);

	take(value, "\n");
	return line;
}

/* Takes digits with a decimal comma, which some banks leave out of a whole amount. */
Span
mt940_take_amount(Span *text)
{
	Span amount = take_while(text, is_digit);

	if (take(text, ","))
		amount.length += 1 + take_while(text, is_digit).length;
	return amount;
}

/* "RC" reverses a credit, and so is a debit.  A letter of the currency may follow the mark. */
static bool
take_mark(Span *text, Mt940Entry *entry)
{
	entry->is_reversal = take(text, "R");
	entry->is_expected = !entry->is_reversal && take(text, "E");
	if (take(text, "D"))
		entry->is_debit = !entry->is_reversal;
	else if (take(text, "C"))
		entry->is_debit = entry->is_reversal;
	else
		return false;
	if (is_letter(peek(*text)))
		take_bytes(text, 1);
	return true;
}

/* As in "NTRF".  After an amount with its comma, some banks put a blank, or leave the type out. */
static bool
take_type(Span *text, Mt940Entry *entry)
{
	bool amount_has_ended = memchr(entry->amount.data, ',', entry->amount.length) != NULL;
	Span rest = *text;

	entry->type = take_bytes(text, 0);
	if (amount_has_ended && take(&rest, "//"))
		return true;
	if (amount_has_ended && take(&rest, " N"))
		take_bytes(text, 1);
	if (!is_letter(peek(*text)))
		return false;

	entry->type = take_bytes(text, 0);
	for (int i = 0; i < 4 && text->length > 0; i++)
		entry->type.length += take_character(text).length;
	return true;
}

static void
split_references(Span text, Mt940Entry *entry)
{
	/* These only say that field :86: has the reference. */
	static const char *const pointers[] = {"EREF", "KREF",	"PREF", "MARF",
										   "MREF", "KREF+", "EREF+"};
	const char *slashes = memmem(text.data, text.length, "//", 2);
	Span ours = take_bytes(&text, slashes ? (int) (slashes - text.data) : text.length);

	take(&text, "//");
	entry->bank_reference = trimmed(text);

	/* Some banks overrun the reference's length.  Others pad it, and go on with a name. */
	if (ours.length > MAX_REFERENCE_LENGTH && ours.data[MAX_REFERENCE_LENGTH - 1] == ' ')
		ours.length = MAX_REFERENCE_LENGTH;
	entry->customer_reference = trimmed(ours);
	for (int i = 0; i < lengthof(pointers); i++)
		if (span_is(entry->customer_reference, pointers[i]))
			entry->customer_reference = NO_TEXT;
}

/* Field :61:, as in "2603020302C12,50NTRFpay_1//B1".  False if it is not one. */
bool
mt940_parse_entry(Span value, Mt940Entry *entry)
{
	Span line = trimmed(mt940_take_line(&value));
	Span dates = take_while(&line, is_digit);

	if (dates.length != 6 && dates.length != 10)
		return false;
	entry->value_date = take_bytes(&dates, 6);
	entry->entry_date = dates;
	take_while(&line, is_blank);
	if (!take_mark(&line, entry))
		return false;

	entry->amount = mt940_take_amount(&line);
	if (!has_digit(entry->amount) || !take_type(&line, entry))
		return false;
	split_references(line, entry);
	entry->details = trimmed(mt940_take_line(&value));
	return true;
}
