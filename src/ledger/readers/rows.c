/*
 * rows.c
 *	  Tells a table's ledger rows from its other lines, and finds each row's kind rule.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "ledger/readers/rows.h"
#include "ledger/values/amount.h"

/* With no rules for the file's columns, a row goes by its sign. */
static const KindRule *
find_rule(const TableLine *row)
{
	const KindRule *rule = kind_rule_find(row->format->kind_maps, &row->input);

	for (int i = list_length(row->format->kind_maps) - 1; rule == NULL && i >= 0; i--)
	{
		const KindMap *map = list_nth(row->format->kind_maps, i);

		if (map->applies)
			refuse_cell(field_cell(map->field, &row->input),
						"is not a kind of row that the format knows",
						"Map it under \"kind\" to payment, refund, return, fee, payout or other; "
						"a total or a note, to skip.");
	}
	return rule ? rule : &by_sign_rule;
}

/* A file that was joined to another has its byte order mark inside. */
static Span
without_mark(Span cell)
{
	take(&cell, BYTE_ORDER_MARK);
	return cell;
}

/* It stands for all of the row's cells, whatever the delimiter, quoting, padding or line end. */
Fingerprint
row_fingerprint(const TableLine *row)
{
	const Record *record = row->record;
	int width = record_filled_width(record);
	int size = width;
	char *cells;
	char *end;

	for (int i = 0; i < width; i++)
		size += record->cells[i].length;
	cells = end = palloc(size);
	for (int i = 0; i < width; i++)
	{
		Span cell = without_mark(record->cells[i]);

		memcpy(end, cell.data, cell.length);
		end += cell.length;
		*end++ = '\0';
	}
	return fingerprint_add(NO_FINGERPRINT, (Span){cells, (int) (end - cells)});
}

/* Files that were joined repeat their header. */
static bool
repeats_header(const TableLine *row)
{
	const Record *header = row->layout->header;

	if (header == NULL)
		return false;
	for (int i = 0; i < Max(header->ncells, row->record->ncells); i++)
	{
		Span cell = without_mark(record_text(row->record, i));
		Span name = record_text(header, i);

		/* After a byte order mark, the quotes of a quoted name have stayed. */
		if (i == 0 && cell.length == name.length + 2 && take(&cell, "\""))
			cell.length--;
		if (!span_equal(cell, name))
			return false;
	}
	return true;
}

/*
 * A delimiter that should have been quoted moves the cells after it.  If the
 * last one that is imported is the date or the currency, that cannot go unnoticed.
 * A description that loses its end does no harm.
 */
static bool
shift_would_show(const Format *format)
{
	int checked =
		Max(field_last_position(format->booked_on), field_last_position(format->currency));
	ListCell *item;

	foreach (item, format->fields)
		if (lfirst(item) != format->text && field_last_position(lfirst(item)) > checked)
			return false;
	return true;
}

/* "narrowest" is the fewest cells that a row has had, or 0. */
static void
check_width(const TableLine *row, int *narrowest)
{
	const Record *record = row->record;
	const Record *header = row->layout->header;

	if (row->csv->unterminated && record->ncells < *narrowest)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("line %d: the file is cut off in the middle of a row", record->line),
				errhint("If the row is complete, end it with a line break."));
	if (header && record->ncells > header->ncells && record_filled_width(record) > header->ncells &&
		!shift_would_show(row->format))
		refuse_cell(record_cell(record, header, record_filled_width(record) - 1),
					"lies beyond the header's last column",
					"A value that holds the delimiter must be in quotes.");
	*narrowest = *narrowest ? Min(*narrowest, record->ncells) : record->ncells;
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
check_inner_lines(const TableLine *row)
{
	const CsvReader *csv = row->csv;
	int date_position = field_first_position(row->format->booked_on);
	Span rest = csv->raw;

	while (rest.length > 0)
		if (!looks_like_date(row->format, take_line_for_cell(&rest, csv->delimiter, date_position)))
			return;
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("line %d: a stray quote joins this row to line %d", csv->record.line,
				   csv->record.line + csv->inner_breaks));
}

static bool
has_amount(const TableLine *row, const Field *field)
{
	Span text = field_text(field, &row->input);
	WrittenAmount amount;

	/* "Page 1" is no amount, so a word beside the number must be as short as a code. */
	return (parse_amount_with_unit(text, '.', &amount) ||
			parse_amount_with_unit(text, ',', &amount)) &&
		   amount.unit.length <= 3;
}

/* Refuses a line that would be skipped as a title or the header, but looks like a ledger row. */
static void
check_head_line(const TableLine *row)
{
	const Format *format = row->format;

	if (!format->header_line && row_filter_takes(format->only, &row->input) &&
		looks_like_date(format, field_text(format->booked_on, &row->input)) &&
		(has_amount(row, linitial(format->amount->terms)) ||
		 has_amount(row, format->amount->debit)))
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("line %d: a row comes before any header", row->record->line),
				errhint("Set \"header\" in the format: false if the file has none, or else "
						"the number of its line."));
}

static LineRole
find_role(TableLine *row)
{
	if (row->record->line <= row->layout->last_head_line)
	{
		check_head_line(row);
		return LINE_HEAD;
	}
	if (row->csv && row->csv->inner_breaks > 0)
		check_inner_lines(row);
	if (repeats_header(row))
		return LINE_REPEATED_HEADER;
	if (!row_filter_takes(row->format->only, &row->input))
		return LINE_UNWANTED;

	row->rule = find_rule(row);
	row->input.kind = row->rule->kind;
	return row->rule->effect == RULE_SKIP ? LINE_SKIPPED : LINE_ROW;
}

/*
 * Visits each line that is not empty, until the visitor returns false.  It runs in
 * a memory context that is reset after each line, and may start another scan.
 */
void
rows_scan(const Format *format, const Layout *layout, LineVisitor visit, void *arg)
{
	MemoryContext scan_memory =
		AllocSetContextCreate(CurrentMemoryContext, "ledger scan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext row_memory =
		AllocSetContextCreate(scan_memory, "ledger row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scan_memory);
	GridScan scan = grid_begin(&layout->grid);
	TableLine row = {
		format, layout, scan.record, scan.csv, {.record = scan.record, .header = layout->header}};
	int narrowest = layout->header ? record_filled_width(layout->header) : 0;
	bool going_on = true;

	MemoryContextSwitchTo(row_memory);
	while (going_on && grid_next(&scan))
	{
		CHECK_FOR_INTERRUPTS();
		if (record_filled_width(row.record) == 0)
			continue;
		row.input.line = row.record->line;
		row.input.kind = ENTRY_OTHER;
		row.role = find_role(&row);
		if (row.role == LINE_ROW && row.csv)
			check_width(&row, &narrowest);
		going_on = visit(arg, &row);
		MemoryContextReset(row_memory);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scan_memory);
}
