/*
 * bai2_records.c
 *	  Splits a BAI2 file into its records, and joins their continuations.
 *
 * A physical record is a code of two digits and fields, with commas between them
 * and a slash at the end.  Text has no slash after it, and may hold both.  Most
 * banks write one record a line, and some several.
 */
#include "postgres.h"

#include "ledger/files/bai2_records.h"

#define USUAL_RECORD_LENGTH 80
#define FIELDS_BEFORE_TEXT 5

/* A line with no code.  Banks that leave line breaks in their text write these. */
#define BARE_TEXT (-1)

Bai2Records
bai2_records_open(ReadPiece read, void *input)
{
	return (Bai2Records){.full_length = USUAL_RECORD_LENGTH,
						 .lines = lines_open(read, input),
						 .buffer = palloc(MAX_LINE_BYTES)};
}

/* Takes the code that starts a record, or gives BARE_TEXT. */
static int
take_code(Span *text)
{
	Span rest = *text;
	Span digits = take_while(&rest, is_digit);

	if (digits.length != 2 || span_is(digits, "00") ||
		!(take(&rest, ",") || (span_is(digits, "88") && take(&rest, ":"))))
		return BARE_TEXT;
	*text = rest;
	return (int) digits_value(digits);
}

/* Does a record start after this slash?  In text, such as "1/02,", only what can follow it does. */
static bool
starts_record(Span text, bool in_text)
{
	bool after_blank = take_while(&text, is_blank).length > 0;
	int code = take_code(&text);

	if (!in_text || code == BARE_TEXT)
		return code != BARE_TEXT;
	if (code == BAI2_TRANSACTION)
		return take_while(&text, is_digit).length == 3 && take(&text, ",");
	if (code == BAI2_ACCOUNT_END)
		return (take(&text, "+") || take(&text, "-") || is_digit(peek(text))) &&
			   take_while(&text, is_digit).length > 0 && take(&text, ",") &&
			   take_while(&text, is_digit).length > 0 && take(&text, "/");
	return code == BAI2_CONTINUATION && after_blank;
}

/* Takes a physical record's fields, without the slash and the blanks that pad it. */
static Span
take_fields(Span *line, bool in_text)
{
	const char *end = line->data + line->length;
	const char *slash = line->data;

	while ((slash = memchr(slash, '/', end - slash)))
	{
		Span after = {slash + 1, (int) (end - slash - 1)};
		Span fields = {line->data, (int) (slash - line->data)};

		take_while(&after, is_blank);
		if (after.length == 0 || starts_record((Span){slash + 1, (int) (end - slash - 1)}, in_text))
		{
			*line = after;
			return fields;
		}
		slash++;
	}
	return take_bytes(line, line->length);
}

/* Skips empty lines, and the mark with which DOS ends a file. */
static bool
read_line(Bai2Records *records)
{
	Span line;

	while (lines_next(&records->lines, &line))
	{
		take(&line, "\x1A");
		take(&line, BYTE_ORDER_MARK);
		take_while(&line, is_blank);
		records->rest_of_line = line;
		if (line.length > 0)
			return true;
	}
	if (records->lines.too_long)
		records->problem = "the line is too long";
	return false;
}

static void
read_ahead(Bai2Records *records)
{
	Span *line = &records->rest_of_line;
	const char *start;
	bool continues;

	records->next_code = BAI2_NO_RECORD;
	if (line->length == 0 && !read_line(records))
		return;

	start = line->data;
	records->next_code = take_code(line);
	continues = records->next_code == BAI2_CONTINUATION || records->next_code == BARE_TEXT;
	records->next_fields =
		take_fields(line, (continues ? records->code : records->next_code) == BAI2_TRANSACTION);
	records->next_is_full = records->next_fields.data + records->next_fields.length == line->data &&
							line->data - start == records->full_length;
}

static bool
has_reached_text(const Bai2Records *records)
{
	Span fields = records->fields;

	if (records->code != BAI2_TRANSACTION)
		return false;
	for (int i = 0; i < FIELDS_BEFORE_TEXT; i++)
		if (i != 2)
			bai2_take_field(&fields);
		else
			bai2_take_funds_type(&fields);
	return fields.length > 0;
}

static void
append(Bai2Records *records, Span text)
{
	if (records->fields.length + text.length > MAX_LINE_BYTES)
	{
		records->problem = "a record is too long";
		return;
	}
	memcpy(records->buffer + records->fields.length, text.data, text.length);
	records->fields.length += text.length;
}

/* False at the end of the file, or if there is a problem. */
bool
bai2_records_next(Bai2Records *records)
{
	bool is_wrapped = true;

	if (records->lines.number == 0)
		read_ahead(records);
	if (records->next_code == BAI2_NO_RECORD || records->problem)
		return false;

	records->code = records->next_code;
	records->line = records->lines.number;
	records->count = 0;
	records->fields = (Span){records->buffer, 0};
	do
	{
		if (!is_wrapped)
			append(records, span_of_string("\n"));
		append(records, records->next_fields);
		records->count += records->next_code != BARE_TEXT;
		is_wrapped = records->next_is_full && has_reached_text(records);
		if (!records->problem)
			read_ahead(records);
	} while (!records->problem &&
			 (records->next_code == BAI2_CONTINUATION ||
			  (records->next_code == BARE_TEXT && records->code == BAI2_TRANSACTION)));
	return !records->problem;
}

static bool
is_in_field(char c)
{
	return c != ',' && c != '\n';
}

/* Takes a field that is not text.  One that the record leaves out is empty. */
Span
bai2_take_field(Span *fields)
{
	Span field = take_while(fields, is_in_field);

	take_bytes(fields, Min(fields->length, 1));
	return trimmed(field);
}

/* Takes the fields that say when funds are available.  False if their type is not known. */
bool
bai2_take_funds_type(Span *fields)
{
	Span type = bai2_take_field(fields);
	int64 following = 0;

	if (span_is(type, "V")) /* a date and a time */
		following = 2;
	else if (span_is(type, "S")) /* the amounts for today, tomorrow and later */
		following = 3;
	else if (span_is(type, "D")) /* a count, and as many pairs of days and amount */
	{
		Span count = bai2_take_field(fields);
		Span digits = take_while(&count, is_digit);

		if (count.length > 0 || digits.length > 6)
			return false;
		following = 2 * digits_value(digits);
	}
	else if (type.length > 1 || (type.length == 1 && !strchr("012Zz", peek(type))))
		return false;

	while (following-- > 0 && fields->length > 0)
		bai2_take_field(fields);
	return true;
}
