/*
 * sheet.c
 *	  The rows of a workbook's sheet.
 *
 * A sheet's XML is parsed once.  Its rows are stored as the text of their filled
 * cells, in a temporary source, which can then be scanned as often as a CSV file.
 * The shared strings are stored likewise, so memory does not grow with either.
 */
#include "postgres.h"

#include "ledger/files/sheet.h"
#include "ledger/files/unpack_limit.h"

#define MAX_NUMBER_DIGITS 9

/* A stored row is one of these, and then a StoredCell and its text for each filled cell. */
typedef struct StoredRow
{
	int line;
	int nbytes; /* that follow */
} StoredRow;

typedef struct StoredCell
{
	uint16 position;
	uint16 type;
	int length;
} StoredCell;

/* What a cell's attribute "t" says that its value is. */
typedef enum Storage
{
	STORED_NUMBER,
	STORED_SHARED_STRING,
	STORED_TEXT,
	STORED_BOOLEAN,
	STORED_ISO_DATE,
	STORED_ERROR
} Storage;

typedef struct SheetLoader
{
	SheetStore *store;
	int line;
	StringInfoData row;

	/* Of the cell that is open. */
	int position;
	Storage storage;
	NumberStyle style;
	bool has_formula;
	bool has_value;
	StringInfoData text;
} SheetLoader;

/* Text with several fonts comes in runs.  Its phonetic reading, <rPh>, is left out. */
enum
{
	STRING,
	STRING_TEXT,
	STRING_RUN,
	STRING_RUN_TEXT
};

static const XmlElement string_elements[] = {
	[STRING] = {0, "si"},
	[STRING_TEXT] = {STRING, "t"},
	[STRING_RUN] = {STRING, "r"},
	[STRING_RUN_TEXT] = {STRING_RUN, "t"},
};

enum
{
	SHEET_DATA,
	ROW,
	CELL,
	FORMULA,
	VALUE,
	INLINE,
	INLINE_TEXT,
	INLINE_RUN,
	INLINE_RUN_TEXT
};

static const XmlElement sheet_elements[] = {
	[SHEET_DATA] = {0, "sheetData"},
	[ROW] = {SHEET_DATA, "row"},
	[CELL] = {ROW, "c"},
	[FORMULA] = {CELL, "f"},
	[VALUE] = {CELL, "v"},
	[INLINE] = {CELL, "is"},
	[INLINE_TEXT] = {INLINE, "t"},
	[INLINE_RUN] = {INLINE, "r"},
	[INLINE_RUN_TEXT] = {INLINE_RUN, "t"},
};

enum
{
	ADDRESS_ATTRIBUTE,
	TYPE_ATTRIBUTE,
	STYLE_ATTRIBUTE
};

/* The value of an attribute or a cell that counts something; -1 if it is no such number. */
int
whole_number(Span text)
{
	Span digits = take_while(&text, is_digit);

	if (text.length > 0 || digits.length == 0 || digits.length > MAX_NUMBER_DIGITS)
		return -1;
	return (int) digits_value(digits);
}

SheetStore
sheet_store_begin(int64 packed_size)
{
	return (SheetStore){.packed_size = packed_size,
						.day_zero = JULIAN_DAY_ZERO_1900,
						.strings = source_temporary(),
						.string_ends = source_temporary(),
						.rows = source_temporary()};
}

void
sheet_store_end(const SheetStore *store)
{
	source_close(&store->strings);
	source_close(&store->string_ends);
	source_close(&store->rows);
}

static void
append_text(StringInfo text, Span more)
{
	if (text->len + more.length > MAX_RECORD_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a row may have at most %d bytes", MAX_RECORD_BYTES));
	appendBinaryStringInfo(text, more.data, more.length);
}

/* "input" says only how to read the XML. */
void
sheet_store_load_strings(SheetStore *store, XmlRequest input)
{
	XmlReader *reader;
	const XmlEvent *event;
	StringInfoData text;

	input.elements = string_elements;
	input.nelements = lengthof(string_elements);
	reader = xml_open(&input);
	initStringInfo(&text);
	while ((event = xml_next(reader)) != NULL)
	{
		if (event->element == STRING_TEXT || event->element == STRING_RUN_TEXT)
			append_text(&text, event->text);
		else if (event->element == STRING && !event->opening)
		{
			source_append(&store->strings, text.data, sheet_unescape(text.data, text.len));
			source_append(&store->string_ends, &store->strings.size, sizeof(int64));
			resetStringInfo(&text);
		}
	}
}

static _Noreturn void
refuse_sheet(const SheetLoader *loader, const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("cell %s: the workbook is damaged",
				   cell_address(loader->line, Max(loader->position, 0))),
			errdetail("%s", problem));
}

/* Replaces the cell's text, which is a number, by that shared string. */
static void
fetch_shared_string(SheetLoader *loader)
{
	const SheetStore *store = loader->store;
	StringInfo text = &loader->text;
	int64 number = whole_number(trimmed((Span){text->data, text->len}));
	int64 ends[2] = {0}; /* of the string before, and of this one */

	if (number < 0 || number >= store->string_ends.size / (int64) sizeof(int64))
		refuse_sheet(loader, "The cell refers to a text that is not there.");
	if (number == 0)
		source_read(&store->string_ends, 0, (char *) &ends[1], sizeof(int64));
	else
		source_read(&store->string_ends, (number - 1) * (int64) sizeof(int64), (char *) ends,
					sizeof(ends));

	resetStringInfo(text);
	enlargeStringInfo(text, (int) (ends[1] - ends[0]));
	text->len = source_read(&store->strings, ends[0], text->data, (int) (ends[1] - ends[0]));
}

/* A row or a cell without an address follows the one before. */
static void
begin_row(SheetLoader *loader, Span address)
{
	int line = address.data ? whole_number(address) : loader->line + 1;

	if (line <= loader->line || line == PG_INT32_MAX)
		refuse_sheet(loader, "The rows are out of order.");
	loader->line = line;
	loader->position = -1;
	resetStringInfo(&loader->row);
}

static Storage
storage_named(const SheetLoader *loader, Span name)
{
	if (name.length == 0 || span_is(name, "n"))
		return STORED_NUMBER;
	if (span_is(name, "s"))
		return STORED_SHARED_STRING;
	if (span_is(name, "inlineStr") || span_is(name, "str"))
		return STORED_TEXT;
	if (span_is(name, "b"))
		return STORED_BOOLEAN;
	if (span_is(name, "d"))
		return STORED_ISO_DATE;
	if (span_is(name, "e"))
		return STORED_ERROR;
	refuse_sheet(loader, "The cell has a type that is not known.");
}

static void
begin_cell(SheetLoader *loader, const Span *attributes)
{
	Span address = attributes[ADDRESS_ATTRIBUTE];
	int position = address.data ? sheet_column_position(address) : loader->position + 1;
	int style = attributes[STYLE_ATTRIBUTE].data ? whole_number(attributes[STYLE_ATTRIBUTE]) : 0;

	if (position <= loader->position || position == PG_INT32_MAX)
		refuse_sheet(loader, "The cells are out of order.");
	loader->position = position;
	loader->storage = storage_named(loader, attributes[TYPE_ATTRIBUTE]);
	loader->style = (NumberStyle){false};
	if (style >= 0 && style < loader->store->nstyles)
		loader->style = loader->store->styles[style];
	loader->has_formula = loader->has_value = false;
	resetStringInfo(&loader->text);
}

static void
store_cell(SheetLoader *loader, CellType type, Span text)
{
	StoredCell cell = {(uint16) loader->position, type, text.length};

	if (text.length == 0)
		return;
	if (loader->position >= MAX_COLUMNS || loader->row.len + text.length > MAX_RECORD_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cell %s: a row may have at most %d columns and %d bytes",
					   cell_address(loader->line, loader->position), MAX_COLUMNS,
					   MAX_RECORD_BYTES));
	appendBinaryStringInfo(&loader->row, (const char *) &cell, sizeof(cell));
	appendBinaryStringInfo(&loader->row, text.data, text.length);
}

static void
end_cell(SheetLoader *loader)
{
	StringInfo stored = &loader->text;
	char number[SHEET_NUMBER_SIZE];
	CellType type = CELL_TEXT;
	Span text;

	if (loader->storage == STORED_SHARED_STRING && stored->len > 0)
		fetch_shared_string(loader);
	else if (loader->storage == STORED_TEXT)
		stored->len = sheet_unescape(stored->data, stored->len);
	text = trimmed((Span){stored->data, stored->len});

	/* A program that writes formulas may leave it to the spreadsheet to work them out. */
	if (loader->has_formula && text.length == 0 &&
		(loader->storage == STORED_NUMBER || !loader->has_value))
	{
		type = CELL_ERROR;
		text = span_of_string("a formula with no stored result");
	}
	else if (text.length == 0)
		return;
	else if (loader->storage == STORED_NUMBER)
	{
		type = sheet_number_text(text, loader->style, loader->store->day_zero, number);
		text = span_of_string(number);
	}
	else if (loader->storage == STORED_BOOLEAN)
		text = span_of_string(span_is(text, "0") ? "FALSE" : "TRUE");
	else if (loader->storage == STORED_ISO_DATE)
		type = CELL_DATE;
	else if (loader->storage == STORED_ERROR)
		type = CELL_ERROR;
	store_cell(loader, type, text);
}

static void
end_row(SheetLoader *loader)
{
	SheetStore *store = loader->store;
	StoredRow row = {loader->line, loader->row.len};

	if (row.nbytes == 0)
		return;
	source_append(&store->rows, &row, sizeof(row));
	source_append(&store->rows, loader->row.data, row.nbytes);

	/* Shared strings are a way of packing too. */
	check_unpacked_size(store->rows.size, store->packed_size);
}

static void
on_closing(SheetLoader *loader, const XmlEvent *event)
{
	switch (event->element)
	{
		case VALUE:
		case INLINE_TEXT:
		case INLINE_RUN_TEXT:
			append_text(&loader->text, event->text);
			loader->has_value = true;
			break;
		case FORMULA:
			loader->has_formula = true;
			break;
		case CELL:
			end_cell(loader);
			break;
		case ROW:
			end_row(loader);
			break;
		default:
			break;
	}
}

/* "input" says only how to read the XML. */
void
sheet_load(Sheet *sheet, SheetStore *store, XmlRequest input)
{
	SheetLoader loader = {store};
	XmlReader *reader;
	const XmlEvent *event;

	input.elements = sheet_elements;
	input.nelements = lengthof(sheet_elements);
	input.attributes[ADDRESS_ATTRIBUTE] = "r";
	input.attributes[TYPE_ATTRIBUTE] = "t";
	input.attributes[STYLE_ATTRIBUTE] = "s";
	reader = xml_open(&input);
	initStringInfo(&loader.row);
	initStringInfo(&loader.text);

	sheet->store = store;
	sheet->start = store->rows.size;
	while ((event = xml_next(reader)) != NULL)
	{
		if (!event->opening)
			on_closing(&loader, event);
		else if (event->element == CELL)
			begin_cell(&loader, event->attributes);
		else if (event->element == ROW)
			begin_row(&loader, event->attributes[ADDRESS_ATTRIBUTE]);
	}
	sheet->end = store->rows.size;
}

SheetScan *
sheet_scan_begin(const Sheet *sheet)
{
	SheetScan *scan = palloc(sizeof(SheetScan));

	scan->record.line = scan->record.ncells = 0;
	scan->record.types = scan->types;
	scan->sheet = sheet;
	scan->offset = sheet->start;
	initStringInfo(&scan->bytes);
	return scan;
}

static void
add_cell(SheetScan *scan, CellType type, Span text)
{
	scan->types[scan->record.ncells] = type;
	scan->record.cells[scan->record.ncells++] = text;
}

/* False at the end.  Empty rows are left out. */
bool
sheet_scan_next(SheetScan *scan)
{
	const Source *rows = &scan->sheet->store->rows;
	StoredRow row;
	Span rest;

	if (scan->offset == scan->sheet->end)
		return false;
	scan->offset += source_read(rows, scan->offset, (char *) &row, sizeof(row));
	enlargeStringInfo(&scan->bytes, row.nbytes);
	scan->offset += source_read(rows, scan->offset, scan->bytes.data, row.nbytes);

	scan->record.line = row.line;
	scan->record.ncells = 0;
	for (rest = (Span){scan->bytes.data, row.nbytes}; rest.length > 0;)
	{
		StoredCell cell;

		memcpy(&cell, take_bytes(&rest, sizeof(cell)).data, sizeof(cell));
		Assert(cell.position >= scan->record.ncells && cell.position < MAX_COLUMNS);
		while (scan->record.ncells < cell.position)
			add_cell(scan, CELL_TEXT, NO_TEXT);
		add_cell(scan, cell.type, take_bytes(&rest, cell.length));
	}
	return true;
}
