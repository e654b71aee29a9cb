/*
 * rows.c
 *	  Tells a CSV file's ledger rows from its other lines, and gives each its kind.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "ledger/import/fingerprint.h"
#include "ledger/readers/rows.h"

/* As ILIKE, for ASCII letters.  That operator itself would cost several copies for each rule. */
bool
matches_pattern(Span text, const char *pattern)
{
	const char *after_wildcard = NULL;
	Span retry = NO_TEXT;

	while (text.length > 0)
	{
		bool escaped = pattern[0] == '\\' && pattern[1];

		if (*pattern == '%')
		{
			after_wildcard = ++pattern;
			retry = text;
		}
		else if (*pattern == '_')
		{
			take_bytes(&text, pg_utf_mblen((const unsigned char *) text.data));
			pattern++;
		}
		else if (ascii_lower(pattern[escaped]) == ascii_lower(peek(text)))
		{
			take_bytes(&text, 1);
			pattern += 1 + escaped;
		}
		else if (after_wildcard)
		{
			take_bytes(&retry, pg_utf_mblen((const unsigned char *) retry.data));
			text = retry;
			pattern = after_wildcard;
		}
		else
			return false;
	}
	while (*pattern == '%')
		pattern++;
	return *pattern == '\0';
}

/* The first rule that matches decides. */
static EntryKind
row_kind(const RowScan *scan)
{
	const KindMap *last = NULL;
	ListCell *map_cell;

	foreach (map_cell, scan->format->kind_maps)
	{
		const KindMap *map = lfirst(map_cell);
		Span word;
		ListCell *cell;

		if (map->field.npositions == 0 && !map->field.constant)
			continue;
		word = rows_cell(scan, &map->field).text;
		foreach (cell, map->rules)
			if (matches_pattern(word, ((KindRule *) lfirst(cell))->pattern))
				return ((KindRule *) lfirst(cell))->kind;
		last = map;
	}
	if (last)
		refuse_cell(
			rows_cell(scan, &last->field), "is not a kind of row that the format knows",
			"Map it under \"kind\" to payment, refund, return or other; a total or a note, to skip.");
	return ENTRY_BY_SIGN;
}

static bool
is_wanted(const RowScan *scan)
{
	ListCell *cell;

	foreach (cell, scan->format->only_values)
		if (span_is(rows_cell(scan, &scan->format->only).text, lfirst(cell)))
			return true;
	return scan->format->only_values == NIL;
}

/* It does not depend on the delimiter, the quoting, the padding or the line end. */
static Fingerprint
record_fingerprint(RowScan *scan)
{
	int width = csv_filled_width(scan->csv);
	char *end;

	enlargeStringInfo(&scan->cells, scan->csv->raw.length + 1);
	end = scan->cells.data;
	for (int i = 0; i < width; i++)
	{
		Span cell = scan->csv->cells[i];

		take(&cell, BYTE_ORDER_MARK);
		memcpy(end, cell.data, cell.length);
		end += cell.length;
		*end++ = '\0';
	}
	return fingerprint_add(NO_FINGERPRINT, (Span){scan->cells.data, end - scan->cells.data});
}

static int
last_position(const Field *field)
{
	int last = -1;

	for (int i = 0; i < field->npositions; i++)
		last = Max(last, field->positions[i]);
	return last;
}

/*
 * A delimiter that should have been quoted moves the cells after it.  If the
 * last one that is imported is the date or the currency, that cannot go unnoticed.
 */
static bool
shift_would_show(const Format *format)
{
	int checked = Max(last_position(&format->booked_on), last_position(&format->currency));
	ListCell *cell;

	foreach (cell, format->fields)
		if (last_position(lfirst(cell)) > checked)
			return false;
	return true;
}

static void
check_width(RowScan *scan)
{
	const CsvReader *csv = scan->csv;
	int width = scan->layout->width;

	if (csv->unterminated && csv->ncells < scan->narrowest)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("line %d: the file is cut off in the middle of a row", csv->line),
				errhint("If the row is complete, end it with a line break."));
	if (width && csv->ncells > width && csv_filled_width(csv) > width &&
		!shift_would_show(scan->format))
		refuse_cell(rows_cell_at(scan, csv_filled_width(csv) - 1),
					"lies beyond the header's last column",
					"A value that holds the delimiter must be in quotes.");
	scan->narrowest = scan->narrowest ? Min(scan->narrowest, csv->ncells) : csv->ncells;
}

static bool
looks_like_date(const Format *format, Span text)
{
	WrittenDate date;

	if (format->date_order > ORDER_YMD)
		return is_digit(peek(text));
	return parse_date(text, ORDER_DMY, &date) || parse_date(text, ORDER_MDY, &date) ||
		   parse_date(text, ORDER_YMD, &date);
}

/* Takes a line, and gives one of its cells as if quotes meant nothing. */
static Span
take_line_for_cell(Span *text, char delimiter, int position)
{
	Span wanted = NO_TEXT;

	for (int at = 0; text->length > 0 && !is_line_end(peek(*text));)
	{
		Span next = take_bytes(text, 1);

		if (peek(next) == delimiter)
			at++;
		else if (at == position && peek(next) != '"')
			wanted = wanted.length ? (Span){wanted.data, text->data - wanted.data} : next;
	}
	take_while(text, is_line_end);
	return trimmed(wanted);
}

/*
 * Two stray quotes can pair up by the rules, and enclose the rows between them.
 * The sign of it is that each of the record's lines has a date where a row does.
 */
static void
check_inner_lines(const RowScan *scan)
{
	const CsvReader *csv = scan->csv;
	const Field *day = &scan->format->booked_on;
	Span rest = csv->raw;

	while (rest.length > 0)
		if (day->npositions == 0 ||
			!looks_like_date(scan->format,
							 take_line_for_cell(&rest, csv->delimiter, day->positions[0])))
			return;
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("line %d: a stray quote joins this row to line %d", csv->line,
				   csv->line + csv->inner_breaks));
}

static bool
has_date_and_amount(const RowScan *scan)
{
	const Format *format = scan->format;
	const Field *amounts[] = {&format->amount, &format->credit, &format->debit};
	WrittenAmount amount;

	if (!looks_like_date(format, rows_cell(scan, &format->booked_on).text))
		return false;
	for (int i = 0; i < lengthof(amounts); i++)
		if (amounts[i]->npositions > 0 &&
			(parse_amount(rows_cell(scan, amounts[i]).text, '.', &amount) ||
			 parse_amount(rows_cell(scan, amounts[i]).text, ',', &amount)))
			return true;
	return false;
}

/* A row must not be lost as a title, or as the header. */
static void
pass_titles_and_header(RowScan *scan)
{
	const Layout *layout = scan->layout;
	int lines = layout->title_lines + (layout->names != NULL);

	while (scan->csv->next_line <= lines && layout_next(scan->csv))
		if (!scan->format->header_line && is_wanted(scan) && has_date_and_amount(scan))
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("line %d: a row comes before any header", scan->csv->line),
					errhint("Set \"header\" in the format: false if the file has none, or else "
							"the number of its line."));
	if (layout->names)
		scan->header = record_fingerprint(scan);
}

RowScan *
rows_begin(const Reading *reading, const Layout *layout)
{
	RowScan *scan = palloc(sizeof(RowScan));

	*scan = (RowScan){.format = reading->format,
					  .layout = layout,
					  .csv = layout_open(reading->source, reading->format, layout->delimiter),
					  .narrowest = layout->named_width};
	initStringInfo(&scan->cells);
	pass_titles_and_header(scan);
	return scan;
}

/* Files that were joined repeat their header. */
static bool
is_ledger_row(RowScan *scan)
{
	if (!is_wanted(scan))
		return false;
	scan->fingerprint = record_fingerprint(scan);
	if (fingerprint_compare(&scan->fingerprint, &scan->header) == 0)
		return false;
	scan->kind = row_kind(scan);
	return scan->kind != ENTRY_SKIP;
}

/* False at the end.  Empty lines count for nothing; others that are passed count as skipped. */
bool
rows_next(RowScan *scan)
{
	while (layout_next(scan->csv))
	{
		if (csv_filled_width(scan->csv) == 0)
			continue;
		if (scan->csv->inner_breaks > 0)
			check_inner_lines(scan);
		if (is_ledger_row(scan))
		{
			check_width(scan);
			return true;
		}
		scan->skipped++;
	}
	return false;
}
