/*
 * layout.c
 *	  Finds a CSV file's delimiter and header, and the columns that a format names.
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

/* The best that has been found, under all delimiters tried. */
typedef struct Search
{
	const Source *source;
	Format *format;
	int skipped_lines; /* a sep= line */
	char delimiter;
	int line;
	int score;
	const char *missing; /* what that line lacks for a header; NULL if nothing */
} Search;

/* Files that are passed off as CSV, by their first bytes. */
static const struct
{
	const char *start;
	const char *what;
	const char *hint;
} signatures[] = {
	{"PK\x03\x04", "a workbook or a ZIP archive", "Save the sheet as CSV, or unpack the archive."},
	{"\xD0\xCF\x11\xE0", "a workbook", "Save the sheet as CSV."},
	{"%PDF-", "a PDF", "Ask the partner for CSV or camt.053."},
	{"\x1F\x8B", "compressed with gzip", "Unpack it first."},
	{"<?xml", "XML", "For a bank statement, use the format {\"preset\": \"camt053\"}."},
	{"<Document", "XML", "For a bank statement, use the format {\"preset\": \"camt053\"}."},
	{"<!DOCTYPE", "a web page", "The download may have failed."},
	{"<html", "a web page", "The download may have failed."},
};

static void
check_signature(const Source *source, const Format *format)
{
	char buffer[32];
	Span start = {buffer, source_read(source, 0, buffer, sizeof(buffer))};

	if (!format->encoding && (take(&start, "\xFF\xFE") || take(&start, "\xFE\xFF")))
		ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
				errmsg("the file is UTF-16 text, not UTF-8"),
				errhint("Add \"encoding\": \"UTF-16\" to the format."));

	take(&start, BYTE_ORDER_MARK);
	skip_blanks(&start);
	for (int i = 0; i < lengthof(signatures); i++)
		if (take(&start, signatures[i].start))
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("the file is %s, not CSV", signatures[i].what),
					errhint("%s", signatures[i].hint));
}

CsvReader *
layout_open(const Source *source, const Format *format, char delimiter)
{
	return csv_open(delimiter, decoder_read, decoder_open(source, format->encoding));
}

static void
refuse_size(const CsvReader *csv, const char *what, int limit, const char *unit)
{
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("line %d: a %s may have at most %d %s", csv->line, what, limit, unit));
}

/* False at the end; raises if the file cannot be read on. */
bool
layout_next(CsvReader *csv)
{
	CsvStatus status = csv_next(csv);

	if (status == CSV_OPEN_QUOTE)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("line %d: the file is cut off inside a quoted value", csv->line));
	if (status == CSV_TOO_LONG)
		refuse_size(csv, "row", CSV_MAX_RECORD_BYTES, "bytes");
	if (status == CSV_TOO_WIDE)
		refuse_size(csv, "row", CSV_MAX_COLUMNS, "columns");
	if (status == CSV_TOO_MANY_LINES)
		refuse_size(csv, "file", csv->line, "lines");
	return status == CSV_RECORD;
}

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

/* Where the name is in a header; -1 for nowhere.  Says if another column has it too. */
static int
find_name(const char *name, const CsvReader *csv, char **folded_names, bool *twice)
{
	char *wanted = folded(span_of_string(name));
	int found = -1;

	for (int i = csv->ncells - 1; i >= 0; i--)
		if (csv->cells[i].length > 0 && strcmp(folded_names[i], wanted) == 0)
		{
			*twice |= found >= 0;
			found = i;
		}
	return found;
}

/* With "final", this is the header for sure, and a name that is ambiguous is an error. */
static void
place_field(Field *field, const CsvReader *csv, char **folded_names, bool final)
{
	field->npositions = 0;
	for (int i = 0; i < field->nchoices; i++)
	{
		const ColumnName *column = &field->choices[i];
		bool twice = false;
		int position =
			column->name ? find_name(column->name, csv, folded_names, &twice) : column->number - 1;

		if (twice && final)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
					errmsg("line %d: more than one column is named \"%s\"", csv->line,
						   shown(span_of_string(column->name))),
					errhint("Give \"%s\" in the format as the column's number.", field->key));
		if (position >= 0 && position < csv->ncells)
			field->positions[field->npositions++] = position;
	}
}

static void
describe_field(StringInfo list, const Field *field)
{
	for (int i = 0; i < field->nchoices; i++)
	{
		const ColumnName *column = &field->choices[i];

		appendStringInfoString(list, i > 0 ? " or " : list->len > 0 ? ", " : "");
		if (column->name)
			appendStringInfo(list, "\"%s\"", shown(span_of_string(column->name)));
		else
			appendStringInfo(list, "column %d", column->number);
	}
}

/* Takes the record for the header.  Gives how many fields it has, and lists those that it lacks. */
static int
place_fields(Format *format, const CsvReader *csv, bool final, StringInfo missing)
{
	char **folded_names = palloc(sizeof(char *) * csv->ncells);
	int found = 0;
	ListCell *cell;

	for (int i = 0; i < csv->ncells; i++)
		folded_names[i] = folded(csv->cells[i]);
	foreach (cell, format->fields)
	{
		Field *field = lfirst(cell);

		place_field(field, csv, folded_names, final);
		found += field->npositions > 0;
		if (field->npositions == 0 && !field->optional)
			describe_field(missing, field);
	}
	if (format->needs_id_column &&
		format->item_id.npositions + format->partner_reference.npositions == 0)
		describe_field(missing, &format->item_id);
	return found;
}

/* Notes the record if it makes a better header than any so far.  True if it lacks nothing. */
static bool
consider_header(Search *search, const CsvReader *csv)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ledger header", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	StringInfo missing = makeStringInfo();
	int score = place_fields(search->format, csv, false, missing);
	bool complete = missing->len == 0;

	MemoryContextSwitchTo(caller);
	if (complete || (search->missing && score > search->score))
	{
		if (score > 0 || complete)
			search->delimiter = csv->delimiter;
		search->line = csv->line;
		search->score = score;
		search->missing = complete ? NULL : pstrdup(missing->data);
	}
	MemoryContextDelete(scratch);
	return complete;
}

static void
search_header(Search *search, CsvReader *csv)
{
	int first_line = Max(search->format->header_line, search->skipped_lines + 1);
	int records = search->format->header_line ? 1 : MAX_TITLE_RECORDS;
	int bytes = MAX_TITLE_BYTES;

	while (records > 0 && bytes > 0 && csv_next(csv) == CSV_RECORD &&
		   (search->missing || csv->line < search->line))
		if (csv->line >= first_line && csv_filled_width(csv) > 0)
		{
			records = consider_header(search, csv) ? 0 : records - 1;
			bytes -= csv->raw.length;
		}
}

/* Without a header, the delimiter is the one that gives most rows all of their columns. */
static void
search_delimiter(Search *search, CsvReader *csv)
{
	int needed = 0;
	int score = 0;
	ListCell *cell;

	foreach (cell, search->format->fields)
		needed = Max(needed, ((Field *) lfirst(cell))->choices[0].number);
	for (int i = 0; i < MAX_TITLE_RECORDS && csv_next(csv) == CSV_RECORD; i++)
		score += Min(csv->ncells, needed);
	if (score > search->score)
	{
		search->delimiter = csv->delimiter;
		search->score = score;
	}
}

/* The delimiters to try.  A first line such as sep=; names one. */
static char *
delimiters_to_try(Search *search)
{
	char buffer[CSV_MIN_READ];
	Decoder *decoder = decoder_open(search->source, search->format->encoding);
	Span start = {buffer, decoder_read(decoder, buffer, sizeof(buffer))};

	take(&start, "\"");
	if (take(&start, "sep=") && start.length > 0 && !strchr("\"\r\n", peek(start)))
		search->skipped_lines = 1;
	if (search->format->delimiter)
		return pnstrdup(&search->format->delimiter, 1);
	return search->skipped_lines ? pnstrdup(start.data, 1) : USUAL_DELIMITERS;
}

static void
refuse_headers(const Search *search)
{
	CsvReader *csv = layout_open(search->source, search->format, search->delimiter);

	/* A limit or a cut that ended the search is the better explanation. */
	for (int i = 0; i < MAX_TITLE_RECORDS && layout_next(csv);)
		i++;
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the file has no header that fits the format"),
			search->line
				? errdetail("Line %d comes closest, and lacks %s.", search->line, search->missing)
				: 0,
			errhint("Name the file's columns in the format, or use a preset."));
}

static Layout
headless_layout(const Search *search)
{
	ListCell *cell;

	foreach (cell, search->format->fields)
	{
		Field *field = lfirst(cell);

		for (field->npositions = 0; field->npositions < field->nchoices; field->npositions++)
			field->positions[field->npositions] = field->choices[field->npositions].number - 1;
	}
	return (Layout){.delimiter = search->delimiter, .title_lines = search->skipped_lines};
}

static Layout
layout_under_header(const Search *search)
{
	CsvReader *csv = layout_open(search->source, search->format, search->delimiter);

	while (layout_next(csv) && csv->line < search->line)
		continue;
	place_fields(search->format, csv, true, makeStringInfo());

	/* The reader stays open, since the names point into it. */
	return (Layout){.delimiter = search->delimiter,
					.title_lines = search->line - 1,
					.names = csv->cells,
					.width = csv->ncells,
					.named_width = csv_filled_width(csv)};
}

/* Also sets the positions in the format's fields. */
Layout
layout_find(const Source *source, Format *format)
{
	Search search = {source, format, .score = -1, .missing = ""};
	const char *delimiters;

	check_signature(source, format);
	delimiters = delimiters_to_try(&search);
	search.delimiter = delimiters[0];
	for (const char *delimiter = delimiters; *delimiter; delimiter++)
	{
		CsvReader *csv = layout_open(source, format, *delimiter);

		if (format->headless)
			search_delimiter(&search, csv);
		else
			search_header(&search, csv);
		csv_close(csv);
		if (search.missing == NULL && search.line == 1)
			break;
	}

	if (format->headless)
		return headless_layout(&search);
	if (search.missing)
		refuse_headers(&search);
	return layout_under_header(&search);
}
