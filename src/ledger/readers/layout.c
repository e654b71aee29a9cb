/*
 * layout.c
 *	  Finds a table's delimiter and header, and the columns that a format names.
 *
 * The header is the first record, under any delimiter, that has the columns
 * which the format needs.  So nothing is guessed from how often a character occurs.
 */
#include "postgres.h"

#include "common/unicode_norm.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "ledger/readers/layout.h"

#define MAX_TITLE_RECORDS 200
#define MAX_TITLE_BYTES (256 * 1024)
#define MAX_NAME_BYTES 500
#define USUAL_DELIMITERS ",;\t|"

/* A name without what people vary: case, spacing, and how accents are composed. */
static char *
folded(Span name)
{
	int len = pg_encoding_mbcliplen(PG_UTF8, name.data, name.length, MAX_NAME_BYTES);
	pg_wchar characters[MAX_NAME_BYTES + 1];
	StringInfoData result;

	pg_encoding_mb2wchar_with_len(PG_UTF8, name.data, characters, len);
	initStringInfo(&result);
	for (pg_wchar *c = unicode_normalize(UNICODE_NFKD, characters); *c; c++)
	{
		unsigned char bytes[MAX_MULTIBYTE_CHAR_LEN];

		if (*c <= ' ' || *c == '_' || *c == '-' || *c == 0xFEFF)
			continue;
		unicode_to_utf8(*c < 0x80 ? ascii_lower(*c) : *c, bytes);
		appendBinaryStringInfo(&result, (char *) bytes, pg_utf_mblen(bytes));
	}
	return result.data;
}

/* With "is_final", this is the header for sure, and a name that two columns have is an error. */
static int
find_column(const Field *column, const Record *header, char **folded_names, bool is_final)
{
	char *wanted = folded(span_of_string(column->name));
	int found = NO_POSITION;

	for (int i = 0; i < header->ncells; i++)
	{
		if (header->cells[i].length == 0 || strcmp(folded_names[i], wanted) != 0)
			continue;
		if (found != NO_POSITION && is_final)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
					errmsg("line %d: more than one column is named \"%s\"", header->line,
						   shown(span_of_string(column->name))),
					errhint("Give \"%s\" in the format as the column's number.", column->key));
		found = i;
	}
	return found;
}

/* Takes the record for the header, and sets the positions of the format's columns. */
static void
place_columns(Format *format, const Record *header, bool is_final)
{
	char **folded_names = palloc(sizeof(char *) * header->ncells);
	ListCell *item;

	for (int i = 0; i < header->ncells; i++)
		folded_names[i] = folded(header->cells[i]);
	foreach (item, format->columns)
	{
		Field *column = lfirst(item);

		if (column->name)
			column->position = find_column(column, header, folded_names, is_final);
		else
			column->position = column->number <= header->ncells ? column->number - 1 : NO_POSITION;
	}
}

/* Lists the columns that a field lacks, the first after this separator. */
static void
describe_missing(StringInfo list, const Field *field, const char *separator)
{
	ListCell *item;

	if (field->source == FIELD_COLUMN && field->name)
		appendStringInfo(list, "%s\"%s\"", separator, shown(span_of_string(field->name)));
	else if (field->source == FIELD_COLUMN)
		appendStringInfo(list, "%scolumn %d", separator, field->number);

	foreach (item, field->parts)
		if (!field_is_present(lfirst(item)))
		{
			describe_missing(list, lfirst(item), separator);
			separator = field->source == FIELD_FIRST ? " or " : ", ";
		}
}

/* Gives how many fields the header has columns for, and lists the needed ones that it lacks. */
static int
count_fields(const Format *format, StringInfo missing)
{
	int count = 0;
	ListCell *item;

	foreach (item, format->fields)
	{
		const Field *field = lfirst(item);

		if (field_first_position(field) != NO_POSITION)
			count++;
		if (!field->optional && !field_is_present(field))
			describe_missing(missing, field, missing->len > 0 ? ", " : "");
	}
	if (format->needs_id_column && format->item_id && !field_is_present(format->item_id) &&
		!field_is_present(format->partner_reference))
		describe_missing(missing, format->item_id, missing->len > 0 ? ", " : "");
	return count;
}

/*
 * Notes the record if it makes a better header than any so far.  True if it lacks
 * nothing.  What the search keeps is put in "memory".
 */
static bool
consider_header(HeaderSearch *search, const Grid *grid, const Record *record, MemoryContext memory)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ledger header", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	StringInfo missing = makeStringInfo();
	int score;
	bool complete;

	place_columns(search->format, record, false);
	score = count_fields(search->format, missing);
	complete = missing->len == 0;
	if (complete || (search->missing && score > search->score))
	{
		if (score > 0 || complete)
			search->grid = grid;
		search->line = record->line;
		search->score = score;
		search->missing = complete ? NULL : MemoryContextStrdup(memory, missing->data);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return complete;
}

static int
record_bytes(const Record *record)
{
	int bytes = record->ncells;

	for (int i = 0; i < record->ncells; i++)
		bytes += record->cells[i].length;
	return bytes;
}

static void
search_header(HeaderSearch *search, const Grid *grid, MemoryContext memory)
{
	GridScan scan = grid_begin(grid);
	const Record *record = scan.record;
	int first_line = Max(search->format->header_line, search->skipped_lines + 1);
	int records_left = search->format->header_line ? 1 : MAX_TITLE_RECORDS;
	int bytes_left = MAX_TITLE_BYTES;

	while (records_left > 0 && bytes_left > 0 && grid_try_next(&scan))
	{
		/* Another delimiter gave a header that is no later than this line. */
		if (search->missing == NULL && record->line >= search->line)
			return;
		if (record->line < first_line || record_filled_width(record) == 0)
			continue;
		if (consider_header(search, grid, record, memory))
			return;
		records_left--;
		bytes_left -= record_bytes(record);
	}
}

/* Without a header, the delimiter is the one that gives most rows all of their columns. */
static void
search_delimiter(HeaderSearch *search, const Grid *grid)
{
	GridScan scan = grid_begin(grid);
	int needed = 0;
	int score = 0;
	ListCell *item;

	foreach (item, search->format->columns)
		needed = Max(needed, ((Field *) lfirst(item))->number);
	for (int i = 0; i < MAX_TITLE_RECORDS && grid_try_next(&scan); i++)
		score += Min(scan.record->ncells, needed);
	if (score > search->score)
	{
		search->grid = grid;
		search->score = score;
		search->missing = NULL;
	}
}

static HeaderSearch
search_grids(Format *format, List *grids, int skipped_lines)
{
	HeaderSearch search = {format,			grids,		 skipped_lines,
						   linitial(grids), .score = -1, .missing = ""};
	MemoryContext scans =
		AllocSetContextCreate(CurrentMemoryContext, "ledger layout", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scans);
	ListCell *item;

	foreach (item, grids)
	{
		if (format->headless)
			search_delimiter(&search, lfirst(item));
		else if (search.missing || search.line > 1)
			search_header(&search, lfirst(item), caller);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scans);
	return search;
}

/* What a first line such as sep=; names; else 0. */
static char
stated_delimiter(const Format *format, const Source *source)
{
	char buffer[4 * CSV_MIN_READ];
	Decoder *decoder = decoder_open(source, format->encoding);
	Span start = {buffer, decoder_read(decoder, buffer, sizeof(buffer))};

	take(&start, "\"");
	if (take(&start, "sep=") && !IS_HIGHBIT_SET(peek(start)) && !strchr("\"\r\n", peek(start)))
		return peek(start);
	return '\0';
}

HeaderSearch
layout_search_csv(Format *format, const Source *source)
{
	char stated = stated_delimiter(format, source);
	char only[] = {format->delimiter ? format->delimiter : stated, '\0'};
	List *grids = NIL;

	for (const char *delimiter = only[0] ? only : USUAL_DELIMITERS; *delimiter; delimiter++)
	{
		Grid *grid = palloc(sizeof(Grid));

		*grid = (Grid){NULL, source, format->encoding, *delimiter};
		grids = lappend(grids, grid);
	}
	return search_grids(format, grids, stated ? 1 : 0);
}

HeaderSearch
layout_search_sheet(Format *format, const Sheet *sheet)
{
	Grid *grid = palloc0(sizeof(Grid));

	grid->sheet = sheet;
	return search_grids(format, list_make1(grid), 0);
}

/* The name of a preset whose header the file has; else NULL. */
static const char *
fitting_preset(const HeaderSearch *failed)
{
	ListCell *item;

	foreach (item, format_preset_names())
	{
		Format *preset = format_of_preset(lfirst(item));

		if (preset->syntax == failed->format->syntax &&
			search_grids(preset, failed->grids, failed->skipped_lines).missing == NULL)
			return lfirst(item);
	}
	return NULL;
}

static void
refuse_headers(const HeaderSearch *search)
{
	GridScan scan = grid_begin(search->grid);
	const char *preset;

	/* A limit or a cut that ended the search is the better explanation. */
	for (int i = 0; i < MAX_TITLE_RECORDS; i++)
		if (!grid_next(&scan))
			break;
	preset = fitting_preset(search);
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the file has no header that fits the format"),
			search->line
				? errdetail("Line %d comes closest, and lacks %s.", search->line, search->missing)
				: 0,
			preset ? errhint("It fits the format {\"preset\": \"%s\"}.", preset)
				   : errhint("Name the file's columns in the format, or use a preset."));
}

/* Raises if the search found no header.  Also sets the positions of the format's columns. */
Layout
layout_settle(const HeaderSearch *search)
{
	Format *format = search->format;
	Layout layout = {*search->grid, search->skipped_lines};
	ListCell *item;

	if (search->missing)
		refuse_headers(search);
	if (format->headless)
	{
		foreach (item, format->columns)
			((Field *) lfirst(item))->position = ((Field *) lfirst(item))->number - 1;
	}
	else
	{
		/* The scan stays open, since the header's names point into it. */
		GridScan scan = grid_begin(search->grid);

		while (grid_next(&scan) && scan.record->line < search->line)
			continue;
		layout.header = scan.record;
		layout.last_head_line = search->line;
		place_columns(format, layout.header, true);
	}
	kind_maps_place(format->kind_maps);
	return layout;
}
