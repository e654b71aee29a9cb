/*
 * syntax.c
 *	  The table of readers: one row for each syntax that a ledger file can have.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "ledger/files/unpack.h"
#include "ledger/readers/bai2.h"
#include "ledger/readers/bank.h"
#include "ledger/readers/camt.h"
#include "ledger/readers/layout.h"
#include "ledger/readers/mt940.h"
#include "ledger/readers/syntax.h"
#include "ledger/readers/table.h"

/* How much of a file's start shows its syntax. */
#define START_SIZE 2048

#define TABLE_HINT "Start from the format {\"preset\": \"csv\"}, and name its columns."

/* Each has a preset of its name. */
static const Syntax syntaxes[] = {
	{"csv", "CSV", NULL, NULL, table_read_file},
	{"camt053", "an ISO 20022 camt message", camt_columns, camt_recognises, camt_read},
	{"mt940", "an MT940 statement", mt940_columns, mt940_recognises, mt940_read},
	{"bai2", "a BAI2 report", bai2_columns, bai2_recognises, bai2_read},
};

/* Files that no reader takes, by their first bytes. */
static const struct
{
	const char *start;
	const char *title;
	const char *hint;
} signatures[] = {
	{"\xD0\xCF\x11\xE0", "an old .xls workbook, or one with a password",
	 "Save it as .xlsx without a password, or as CSV."},
	{"%PDF-", "a PDF", "Ask the partner for CSV or camt.053."},
	{"<!DOCTYPE html", "a web page", "The download may have failed."},
	{"<html", "a web page", "The download may have failed."},
};

/* NULL names the default, CSV. */
const Syntax *
syntax_named(const char *name)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = 0; i < lengthof(syntaxes); i++)
	{
		if (name == NULL || strcmp(name, syntaxes[i].name) == 0)
			return &syntaxes[i];
		appendStringInfo(&names, "%s%s", i > 0 ? ", " : "", syntaxes[i].name);
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"syntax\" of a ledger format must be one of %s", names.data));
}

/* The first of a column's names. */
Span
syntax_column_name(const char *const *columns, int column)
{
	int length = 0;

	while (columns[column][length] != '\0' && columns[column][length] != '|')
		length++;
	return (Span){columns[column], length};
}

static bool
has_name(const char *names, const char *name)
{
	Span rest = span_of_string(names);

	do
	{
		if (take(&rest, name) && (rest.length == 0 || peek(rest) == '|'))
			return true;
		take_bytes(&rest, (int) strcspn(rest.data, "|"));
	} while (take(&rest, "|"));
	return false;
}

static _Noreturn void
refuse_column(const Syntax *syntax, const Field *column)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = 0; syntax->columns[i]; i++)
	{
		Span name = syntax_column_name(syntax->columns, i);

		appendStringInfo(&names, "%s%.*s", i > 0 ? ", " : "", name.length, name.data);
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" of a ledger format must name a value of %s", column->key, syntax->title),
			errhint("They are: %s.", names.data));
}

/* Gives each Field of the list the position of its name among a bank format's columns. */
void
syntax_place_columns(const Syntax *syntax, List *columns)
{
	ListCell *item;

	foreach (item, columns)
	{
		Field *column = lfirst(item);

		for (int i = 0; column->name && syntax->columns[i]; i++)
			if (has_name(syntax->columns[i], column->name))
				column->position = i;
		if (column->position == NO_POSITION)
			refuse_column(syntax, column);
		if (strcmp(column->key, "only") == 0 && column->position != ACCOUNT_COLUMN)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"only\" of a bank's ledger format must name the column \"account\""),
					errhint("To leave single rows out, give them the kind skip."));
	}
}

static _Noreturn void
refuse_file(const Reading *reading, const char *title, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the file is %s, not %s", title, reading->format->syntax->title),
			errhint("%s", hint));
}

/* For a bank format's reader that finds the file to be of some other kind. */
void
syntax_refuse(const Reading *reading, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the file is not %s", reading->format->syntax->title), errdetail("%s", detail),
			errhint("Check the format's preset against batchrecon.ledger_presets."));
}

/* CSV has no mark of its own, but its header may fit a preset. */
static const char *
hint_for_csv(const Reading *reading)
{
	ListCell *name;

	foreach (name, format_preset_names())
	{
		Format *preset = format_of_preset(lfirst(name));

		preset->encoding = reading->format->encoding;
		if (!preset->syntax->columns && !layout_search_csv(preset, reading->source).missing)
			return psprintf("Use the format {\"preset\": \"%s\"}.", (char *) lfirst(name));
	}
	return TABLE_HINT;
}

static bool
starts_as_table(Span start)
{
	Span line = {start.data, 0};

	while (line.length < start.length && !is_line_end(start.data[line.length]))
		line.length++;
	for (const char *delimiter = ",;\t"; *delimiter; delimiter++)
		if (memchr(line.data, *delimiter, line.length))
			return !strchr("<:{", peek(start)) && !take(&start, "01,");
	return false;
}

/* Refuses a file whose start shows that it is not what the format describes. */
static void
check_start(const Reading *reading)
{
	const Syntax *described = reading->format->syntax;
	char buffer[START_SIZE];
	Span start = {buffer, source_read(reading->source, 0, buffer, sizeof(buffer))};

	if (described->recognises && described->recognises(start))
		return;
	for (int i = 0; i < lengthof(syntaxes); i++)
		if (syntaxes[i].recognises && syntaxes[i].recognises(start))
			refuse_file(reading, syntaxes[i].title,
						psprintf("Use the format {\"preset\": \"%s\"}.", syntaxes[i].name));

	if (take(&start, "\xFF\xFE") || take(&start, "\xFE\xFF"))
	{
		/* XML declares its own encoding. */
		if (!reading->format->encoding && described->read != camt_read)
			ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
					errmsg("the file is UTF-16 text, not UTF-8"),
					errhint("Add \"encoding\": \"UTF-16\" to the format."));
		return;
	}

	take(&start, BYTE_ORDER_MARK);
	skip_blanks(&start);
	for (int i = 0; i < lengthof(signatures); i++)
		if (take(&start, signatures[i].start))
			refuse_file(reading, signatures[i].title, signatures[i].hint);
	if (described->read != camt_read && (take(&start, "<?xml") || take(&start, "<Document")))
		refuse_file(reading, "XML",
					"For a bank statement, use the format {\"preset\": \"camt053\"}.");
	if (described->columns && take(&start, "PK\x03\x04"))
		refuse_file(reading, "a workbook", TABLE_HINT);
	if (described->columns && starts_as_table(start))
		refuse_file(reading, "CSV", hint_for_csv(reading));
}

static void
read_file(void *arg, const Source *file)
{
	Reading *reading = arg;
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "ledger file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);

	reading->source = file;
	reading->files++;
	check_start(reading);
	reading->format->syntax->read(reading);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

/* Makes one pass over reading->source, or over each file that is packed in it. */
void
syntax_read(Reading *reading)
{
	const Source *source = reading->source;

	reading->files = 0;
	reading->skipped = 0;
	reading->mismatches = NIL;
	unpack_each(source, read_file, reading);
	reading->source = source;
}
