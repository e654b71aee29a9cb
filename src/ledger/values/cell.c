/*
 * cell.c
 *	  Errors that name a value from a file, and where it stands there.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"

#include "ledger/values/cell.h"

#define MAX_SHOWN_BYTES 60
#define LETTERS 26

/* Raises if the database's encoding lacks one of the characters. */
char *
in_server_encoding(Span text)
{
	return pg_any_to_server(pnstrdup(text.data, text.length), text.length, PG_UTF8);
}

/* The same for text that only people read: such a character becomes a question mark. */
char *
in_server_encoding_or_marks(Span text)
{
	int encoding = GetDatabaseEncoding();
	int size = text.length * MAX_CONVERSION_GROWTH + 1;
	Oid conversion;
	char *result;
	int length = 0;

	if (encoding == PG_UTF8 || encoding == PG_SQL_ASCII || text.length == 0)
		return in_server_encoding(text);
	conversion = FindDefaultConversionProc(PG_UTF8, encoding);
	if (!OidIsValid(conversion))
		return in_server_encoding(text);

	result = palloc(size);
	while (text.length > 0)
	{
		take_bytes(&text, pg_do_encoding_conversion_buf(
							  conversion, PG_UTF8, encoding, (unsigned char *) text.data,
							  text.length, (unsigned char *) result + length, size - length, true));
		length += (int) strlen(result + length);
		if (text.length > 0)
		{
			take_character(&text);
			result[length++] = '?';
		}
	}
	result[length] = '\0';
	return result;
}

/* The start of some text from a file, for a message: on one line, and with no control character. */
char *
shown(Span text)
{
	Span rest = {text.data, Min(text.length, MAX_SHOWN_BYTES)};
	StringInfoData start;

	rest.length = pg_encoding_verifymbstr(PG_UTF8, rest.data, rest.length);
	initStringInfo(&start);
	while (rest.length > 0)
	{
		pg_wchar code = utf8_to_unicode((const unsigned char *) rest.data);
		Span character = take_character(&rest);

		if (code < ' ' || (code >= 0x7F && code <= 0x9F))
			character = span_of_string(" ");
		appendBinaryStringInfo(&start, character.data, character.length);
	}
	if (rest.data < text.data + text.length)
		appendStringInfoString(&start, "...");
	return in_server_encoding_or_marks((Span){start.data, start.len});
}

/* As a spreadsheet names it: the fifth cell of line 9 is E9. */
char *
cell_address(int line, int position)
{
	char *address = psprintf("%d", line);

	for (int rest = position + 1; rest > 0; rest = (rest - 1) / LETTERS)
		address = psprintf("%c%s", 'A' + (rest - 1) % LETTERS, address);
	return address;
}

static char *
place_of(Cell cell)
{
	if (cell.type == CELL_PLAIN && cell.column.length > 0)
		return psprintf("line %d, column \"%s\"", cell.line, shown(cell.column));
	if (cell.type == CELL_PLAIN)
		return psprintf("line %d, column %d", cell.line, cell.position + 1);
	if (cell.column.length > 0)
		return psprintf("cell %s, column \"%s\"", cell_address(cell.line, cell.position),
						shown(cell.column));
	return psprintf("cell %s", cell_address(cell.line, cell.position));
}

/* The problem goes on from the value, as in: "x" is not a date. */
void
refuse_cell(Cell cell, const char *problem, const char *hint)
{
	char *value = cell.text.length > 0 ? psprintf("\"%s\"", shown(cell.text)) : "an empty value";

	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("%s: %s %s", place_of(cell), value, problem), hint ? errhint("%s", hint) : 0);
}
