/*
 * csv.c
 *	  Splits a stream of text into records and cells.
 *
 * A cell that is quoted as RFC 4180 says is read so, line breaks included.  Any
 * other quote is a stray one: it is text, and never reaches past its own line.
 * COPY's reader would run on to the next quote, and merge the rows between.
 *
 * A record is parsed in place.  One that runs into the end of the buffer is
 * parsed again after a refill.  This file raises no errors, so that a caller can
 * try several delimiters, and a fuzzer can run it without a server.
 */
#include "postgres.h"

#include "ledger/files/csv.h"

#ifndef FIRST_BUFFER_SIZE
#define FIRST_BUFFER_SIZE (32 * 1024)
#endif

/* What became of an attempt to read a cell. */
typedef enum Attempt
{
	CELL_READ,
	CELL_NOT_QUOTED,
	CELL_NEEDS_MORE,
	CELL_CUT_OFF
} Attempt;

CsvReader *
csv_open(char delimiter, CsvInput input, void *arg)
{
	CsvReader *csv = palloc(sizeof(CsvReader));

	csv->record.ncells = 0;
	csv->record.types = NULL;
	csv->record.line = csv->next_line = 1;
	csv->delimiter = delimiter;
	csv->input = input;
	csv->arg = arg;
	csv->drained = false;
	csv->size = FIRST_BUFFER_SIZE;
	csv->buffer = palloc(csv->size + CSV_MIN_READ);
	csv->unquoted = palloc(csv->size + CSV_MIN_READ);
	csv->unread = (Span){csv->buffer, 0};
	return csv;
}

void
csv_close(CsvReader *csv)
{
	pfree(csv->buffer);
	pfree(csv->unquoted);
	pfree(csv);
}

static bool
buffer_is_at_limit(const CsvReader *csv)
{
	return csv->unread.length >= MAX_RECORD_BYTES;
}

/* Moves what is unread to the front, and reads more behind it. */
static void
refill(CsvReader *csv)
{
	int kept = csv->unread.length;
	int count;

	memmove(csv->buffer, csv->unread.data, kept);
	if (kept > csv->size / 2 && csv->size < MAX_RECORD_BYTES)
	{
		csv->size *= 2;
		csv->buffer = repalloc(csv->buffer, csv->size + CSV_MIN_READ);
		csv->unquoted = repalloc(csv->unquoted, csv->size + CSV_MIN_READ);
	}
	count = csv->input(csv->arg, csv->buffer + kept, Max(csv->size - kept, CSV_MIN_READ));
	csv->drained = count == 0;
	csv->unread = (Span){csv->buffer, kept + count};
}

static inline bool
ends_cell(const CsvReader *csv, char c)
{
	return c == csv->delimiter || is_line_end(c);
}

static inline void
skip_padding(const CsvReader *csv, Span *text)
{
	while ((peek(*text) == ' ' || peek(*text) == '\t') && peek(*text) != csv->delimiter)
		take_bytes(text, 1);
}

static int
count_line_breaks(Span text)
{
	int count = 0;

	for (int i = 0; i < text.length; i++)
		count +=
			text.data[i] == '\r' || (text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\r'));
	return count;
}

static Span
undouble_quotes(CsvReader *csv, Span text)
{
	char *copy = csv->unquoted + csv->unquoted_len;
	int len = 0;

	for (int i = 0; i < text.length; i++)
	{
		copy[len++] = text.data[i];
		if (text.data[i] == '"' && i + 1 < text.length && text.data[i + 1] == '"')
			i++;
	}
	csv->unquoted_len += len;
	return (Span){copy, len};
}

/* No quote follows.  On the last line the file was cut off; before it, the quote is a stray one. */
static Attempt
never_closed(const CsvReader *csv, Span inside)
{
	if (!csv->drained)
		return buffer_is_at_limit(csv) ? CELL_NOT_QUOTED : CELL_NEEDS_MORE;
	if (count_line_breaks(trimmed(inside)) == 0 || !is_line_end(inside.data[inside.length - 1]))
		return CELL_CUT_OFF;
	return CELL_NOT_QUOTED;
}

/* Reads a cell that is quoted by the rules.  "inside" starts after the opening quote. */
static Attempt
read_quoted(CsvReader *csv, Span inside, Span *rest, Span *cell)
{
	Span after = inside;
	bool doubled = false;

	for (;;)
	{
		const char *quote = memchr(after.data, '"', after.length);

		if (quote == NULL)
			return never_closed(csv, inside);
		take_bytes(&after, quote + 1 - after.data);
		if (!take(&after, "\""))
			break;
		doubled = true;
	}

	*cell = (Span){inside.data, after.data - 1 - inside.data};
	skip_padding(csv, &after);
	if (after.length == 0 && !csv->drained)
		return CELL_NEEDS_MORE;
	if (after.length > 0 && !ends_cell(csv, peek(after)))
		return CELL_NOT_QUOTED;

	csv->inner_breaks += count_line_breaks(*cell);
	if (doubled)
		*cell = undouble_quotes(csv, *cell);
	*rest = after;
	return CELL_READ;
}

/* Reads a quoted cell whose inner quotes are not doubled, if it closes before the next opens. */
static Attempt
read_loosely_quoted(CsvReader *csv, Span inside, Span *rest, Span *cell)
{
	for (int i = 0; i < inside.length; i++)
	{
		Span after = {inside.data + i + 1, inside.length - i - 1};
		char c = inside.data[i];

		if (is_line_end(c))
			return CELL_NOT_QUOTED;
		if (c != '"' && c != csv->delimiter)
			continue;

		skip_padding(csv, &after);
		if (after.length == 0 && !csv->drained)
			return CELL_NEEDS_MORE;
		if (c == csv->delimiter && peek(after) == '"')
			return CELL_NOT_QUOTED;
		if (c == '"' && (after.length == 0 || ends_cell(csv, peek(after))))
		{
			*cell = undouble_quotes(csv, (Span){inside.data, i});
			*rest = after;
			return CELL_READ;
		}
	}
	return csv->drained ? CELL_NOT_QUOTED : CELL_NEEDS_MORE;
}

/* Leaves "rest" at the delimiter or line end that follows the cell. */
static inline Attempt
read_cell(CsvReader *csv, Span *rest, Span *cell)
{
	Span inside = *rest;
	int len = 0;

	skip_padding(csv, &inside);
	if (take(&inside, "\""))
	{
		Attempt attempt = read_quoted(csv, inside, rest, cell);

		if (attempt == CELL_NOT_QUOTED)
			attempt = read_loosely_quoted(csv, inside, rest, cell);
		if (attempt != CELL_NOT_QUOTED)
			return attempt;
	}

	while (len < rest->length && !ends_cell(csv, rest->data[len]))
		len++;
	*cell = take_bytes(rest, len);
	return CELL_READ;
}

/* False if the buffer ends before it is known where the record does. */
static bool
parse_record(CsvReader *csv, CsvStatus *status)
{
	Span rest = csv->unread;

	csv->record.ncells = csv->inner_breaks = csv->unquoted_len = 0;
	for (;;)
	{
		Span cell;
		Attempt attempt = read_cell(csv, &rest, &cell);

		if (attempt == CELL_NEEDS_MORE)
			return false;
		if (attempt == CELL_CUT_OFF || csv->record.ncells == MAX_COLUMNS)
		{
			*status = attempt == CELL_CUT_OFF ? CSV_OPEN_QUOTE : CSV_TOO_WIDE;
			return true;
		}
		csv->record.cells[csv->record.ncells++] = trimmed(cell);
		if (peek(rest) != csv->delimiter)
			break;
		take_bytes(&rest, 1);
	}

	/* It takes two bytes to tell CR from CR LF. */
	if (rest.length < 2 && !csv->drained)
		return false;

	csv->raw = (Span){csv->unread.data, rest.data - csv->unread.data};
	csv->unterminated = rest.length == 0;
	take(&rest, "\r");
	take(&rest, "\n");
	csv->unread = rest;
	csv->next_line += csv->inner_breaks + 1;
	*status = CSV_RECORD;
	return true;
}

CsvStatus
csv_next(CsvReader *csv)
{
	CsvStatus status;

	csv->record.line = csv->next_line;
	if (csv->record.line > PG_INT32_MAX - 2 * MAX_RECORD_BYTES)
		return CSV_TOO_MANY_LINES;

	for (;;)
	{
		if (csv->unread.length == 0 && csv->drained)
			return CSV_END;
		if (parse_record(csv, &status))
			return status;
		if (buffer_is_at_limit(csv))
			return CSV_TOO_LONG;
		refill(csv);
	}
}
