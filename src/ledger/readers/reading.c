/*
 * reading.c
 *	  The rules for values that all kinds of file share.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "utils/datetime.h"

#include "ledger/readers/reading.h"

#define MAX_SHOWN_BYTES 60

/* That int64_div_fast_to_numeric() can shift by three places without overflow. */
#define MAX_INT64_DIGITS 15

static char *
in_server_encoding(Span text)
{
	return pg_any_to_server(pnstrdup(text.data, text.length), text.length, PG_UTF8);
}

/* The start of some text from a file, on one line, for a message. */
char *
shown(Span text)
{
	int len = pg_encoding_mbcliplen(PG_UTF8, text.data, text.length, MAX_SHOWN_BYTES);
	char *start = in_server_encoding((Span){text.data, len});

	for (char *c = start; *c; c++)
		if ((unsigned char) *c < ' ')
			*c = ' ';
	return len < text.length ? psprintf("%s...", start) : start;
}

/* The problem goes on from the value, as in: "x" is not a date. */
void
refuse_cell(Cell cell, const char *problem, const char *hint)
{
	char *column = cell.column.length > 0 ? psprintf("\"%s\"", shown(cell.column))
										  : psprintf("%d", cell.position + 1);
	char *value = cell.text.length > 0 ? psprintf("\"%s\"", shown(cell.text)) : "an empty value";

	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("line %d, column %s: %s %s", cell.line, column, value, problem),
			hint ? errhint("%s", hint) : 0);
}

/* What the pattern's first group matches, or the whole match if it has no group. */
static Span
cut_out(Span whole, text *pattern)
{
	LOCAL_FCINFO(call, 2);
	Datum match;
	char *id;

	InitFunctionCallInfoData(*call, NULL, 2, C_COLLATION_OID, NULL, NULL);
	call->args[0] = string_value(in_server_encoding(whole));
	call->args[1] = pointer_value(pattern);
	match = textregexsubstr(call);
	if (call->isnull)
		return NO_TEXT;
	id = TextDatumGetCString(match);
	return trimmed(span_of_string(pg_server_to_any(id, strlen(id), PG_UTF8)));
}

/* As in 1.23E+22. */
static inline bool
is_in_exponent_notation(Span id)
{
	if (take_while(&id, is_digit).length != 1)
		return false;
	if (take(&id, ".") || take(&id, ","))
		take_while(&id, is_digit);
	return take(&id, "E+") && take_while(&id, is_digit).length > 0 && id.length == 0;
}

/* The id in a cell; empty if it has none. */
Span
cell_id(Cell cell, const Field *field)
{
	Span id = cell.text;

	/* Exports write ="00123" to keep a spreadsheet from reading a number. */
	if (id.length > 2 && id.data[id.length - 1] == '"' && take(&id, "=\""))
		id.length--;
	if (is_in_exponent_notation(id))
		refuse_cell(cell, "is an id that a spreadsheet has turned into a number",
					"Its digits are lost. Import the file as the partner sent it.");
	if (field->pattern && id.length > 0)
		id = cut_out(id, field->pattern);
	if (id.length > MAX_ID_BYTES)
		refuse_cell(cell, psprintf("is longer than the %d bytes that an id may have", MAX_ID_BYTES),
					NULL);
	return span_is(id, "NOTPROVIDED") || span_is(id, "NONREF") ? NO_TEXT : id;
}

static bool
fits_currency(char c)
{
	return is_letter(c) || is_digit(c) || c == '_';
}

bool
is_currency_code(Span text)
{
	int len = take_while(&text, fits_currency).length;

	return text.length == 0 && len >= 3 && len < CURRENCY_SIZE;
}

/* Writes the code in capitals, in at most CURRENCY_SIZE bytes. */
void
cell_currency(Cell cell, char *currency)
{
	Span code = cell.text;

	if (!is_currency_code(code))
		refuse_cell(
			cell, "is not a currency code",
			"If the file has none, give it in the format: \"currency\": {\"value\": \"EUR\"}.");
	for (int i = 0; i < code.length; i++)
		currency[i] = pg_ascii_toupper(code.data[i]);
	currency[code.length] = '\0';
}

/* A numeric with the digits and the scale that were written, and this sign. */
Numeric
amount_value(const WrittenAmount *amount, bool negative)
{
	char *text;

	if (amount->ndigits <= MAX_INT64_DIGITS)
	{
		int64 units = digits_value((Span){amount->digits, amount->ndigits});

		return int64_div_fast_to_numeric(negative ? -units : units, amount->scale);
	}
	text =
		psprintf("%s%.*se-%d", negative ? "-" : "", amount->ndigits, amount->digits, amount->scale);
	return DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(text),
											   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

DateADT
written_day(const WrittenDate *date)
{
	return date2j(date->year, date->month, date->day) - POSTGRES_EPOCH_JDATE;
}

static int
offset_in_zone(const WrittenDate *date, pg_tz *zone)
{
	struct pg_tm time = {.tm_year = date->year,
						 .tm_mon = date->month,
						 .tm_mday = date->day,
						 .tm_sec = date->seconds};

	return -DetermineTimeZoneOffset(&time, zone);
}

/*
 * A moment is booked on the partner's day.  A time is a moment if it has an
 * offset or the zone that it is written in is known; otherwise its day stands.
 */
DateADT
booking_day(const Reading *reading, const WrittenDate *date, pg_tz *written_in)
{
	pg_time_t moment;
	struct pg_tm *local;

	if (!date->has_time || !(date->has_offset || written_in))
		return written_day(date);

	moment =
		(pg_time_t) (written_day(date) + POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY;
	moment += date->seconds - (date->has_offset ? date->offset : offset_in_zone(date, written_in));
	local = pg_localtime(&moment, reading->partner_zone);
	return date2j(local->tm_year + 1900, local->tm_mon + 1, local->tm_mday) - POSTGRES_EPOCH_JDATE;
}
