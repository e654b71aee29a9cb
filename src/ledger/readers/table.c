/*
 * table.c
 *	  Reads a CSV file, or a workbook's sheets, as ledger entries.
 */
#include "postgres.h"

#include "ledger/files/workbook.h"
#include "ledger/readers/table.h"
#include "ledger/readers/table_day.h"
#include "ledger/readers/table_payouts.h"
#include "ledger/readers/table_totals.h"

typedef struct TableReader
{
	Reading *reading;
	DayReader days;
	MoneyReader money;
	TotalsChecker totals;
	HTAB *payout_groups; /* or NULL */
} TableReader;

static void
check_partner(const TableReader *table, const TableLine *row)
{
	Cell cell = field_cell(row->format->partner, &row->input);

	if (cell.text.length > 0 && !span_is(cell.text, table->reading->partner))
		refuse_cell(cell, "is not the partner that the file is imported for",
					"To leave other partners' rows out, add \"only\" to the format.");
}

/* False if the row has to be skipped. */
static bool
read_row(TableReader *table, TableLine *row)
{
	const Format *format = row->format;
	const FieldInput *input = &row->input;
	Entry entry = {.line = input->line};

	/* The date comes first, since lacking one is what tells a total or a note. */
	if (!day_read(&table->days, row, &entry.booked_on))
		return false;
	if (format->partner)
		check_partner(table, row);
	money_read(&table->money, row, &entry);
	if (format->totals_lines)
		totals_add_row(&table->totals, &table->money);

	entry.item_id = field_id(format->item_id, input);
	entry.partner_reference = field_id(format->partner_reference, input);
	entry.payout_id = field_id(format->payout_id, input);
	if (entry.payout_id.length == 0 && table->payout_groups)
		entry.payout_id = payout_of_group(table->payout_groups, row);
	entry.description = field_text(format->text, input);
	entry.fingerprint =
		format->row_key ? row_key_fingerprint(format, input, &entry) : row_fingerprint(row);

	table->reading->deliver(table->reading->arg, &entry);
	return true;
}

/* Titles and the header count for nothing.  Any other line that gives no row counts as skipped. */
static bool
read_line(void *arg, TableLine *line)
{
	TableReader *table = arg;

	if (line->role == LINE_ROW && read_row(table, line))
		return true;
	if (line->role != LINE_ROW)
		totals_check_line(&table->totals, &table->money.numbers, line);
	if (line->role != LINE_HEAD)
		table->reading->skipped++;
	return true;
}

static void
read_table(Reading *reading, const HeaderSearch *search)
{
	const Format *format = reading->format;
	Layout layout = layout_settle(search);
	TableReader table = {.reading = reading,
						 .days = day_reader_begin(reading),
						 .money.numbers.decimal_mark = format->decimal_mark,
						 .totals = totals_begin(reading),
						 .payout_groups = payout_groups_find(format, &layout)};

	rows_scan(format, &layout, read_line, &table);
	totals_end(&table.totals);
	money_check_signs(&table.money, format);
}

static void
read_sheet(Reading *reading, const HeaderSearch *search)
{
	ErrorContextCallback context = {error_context_stack, sheet_error_context,
									(void *) search->grid->sheet};

	error_context_stack = &context;
	read_table(reading, search);
	error_context_stack = context.previous;
}

/*
 * The one sheet that has the format's header, or else the one that comes closest.
 * A second sheet that has it may hold more rows, or the same rows again.
 */
static HeaderSearch
search_sheets(Format *format, Workbook *workbook)
{
	HeaderSearch best = {NULL};
	ListCell *item;

	foreach (item, workbook_visible_tabs(workbook))
	{
		const Sheet *sheet = workbook_load_sheet(workbook, lfirst(item));
		HeaderSearch search = layout_search_sheet(format, sheet);

		if (sheet->start == sheet->end)
			continue;
		if (best.grid && !best.missing && !search.missing)
			ereport(
				ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the sheets \"%s\" and \"%s\" both fit the format",
					   shown(best.grid->sheet->name), shown(sheet->name)),
				errhint("Name the one to read under \"sheet\" in the format, or list several."));
		if (!best.grid || !search.missing || (best.missing && search.score > best.score))
			best = search;
	}
	if (best.grid == NULL)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the workbook is empty"),
				errhint("The export may have failed. A quiet day's file still has its header."));
	return best;
}

static void
read_workbook(Reading *reading, Workbook *workbook)
{
	Format *format = reading->format;
	HeaderSearch search;
	ListCell *item;

	if (format->sheets == NIL)
	{
		search = search_sheets(format, workbook);
		read_sheet(reading, &search);
	}
	foreach (item, workbook_named_tabs(workbook, format->sheets))
	{
		search = layout_search_sheet(format, workbook_load_sheet(workbook, lfirst(item)));
		read_sheet(reading, &search);
	}
	workbook_close(workbook);
}

/* What it allocates goes with the current memory context, which should be the file's. */
void
table_read_file(Reading *reading)
{
	Workbook *workbook = workbook_open(reading->source);

	if (workbook)
		read_workbook(reading, workbook);
	else
	{
		HeaderSearch search = layout_search_csv(reading->format, reading->source);

		read_table(reading, &search);
	}
}
