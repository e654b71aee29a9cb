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

char *
in_server_encoding(Span text)
{
	return pg_any_to_server(pnstrdup(text.data, text.length), text.length, PG_UTF8);
}

/* Appends one character, or a question mark if the database's encoding lacks it. */
static void
append_converted(StringInfo result, Span character)
{
	int encoding = GetDatabaseEncoding();
	char converted[MAX_MULTIBYTE_CHAR_LEN * MAX_CONVERSION_GROWTH + 1];
	Oid conversion;

	if (character.length == 1 || encoding == PG_UTF8 || encoding == PG_SQL_ASCII)
	{
		appendBinaryStringInfo(result, character.data, character.length);
		return;
	}
	conversion = FindDefaultConversionProc(PG_UTF8, encoding);
	if (OidIsValid(conversion) &&
		pg_do_encoding_conversion_buf(
			conversion, PG_UTF8, encoding, (unsigned char *) character.data, character.length,
			(unsigned char *) converted, sizeof(converted), true) == character.length)
		appendStringInfoString(result, converted);
	else
		appendStringInfoChar(result, '?');
}

/* The start of some text from a file, for a message: on one line, and with no control character. */
char *
shown(Span text)
{
	Span rest = {text.data, Min(text.length, MAX_SHOWN_BYTES)};
	StringInfoData result;

	rest.length = pg_encoding_verifymbstr(PG_UTF8, rest.data, rest.length);
	initStringInfo(&result);
	while (rest.length > 0)
	{
		pg_wchar code = utf8_to_unicode((const unsigned char *) rest.data);
		Span character = take_character(&rest);

		if (code < ' ' || (code >= 0x7F && code <= 0x9F))
			appendStringInfoChar(&result, ' ');
		else
			append_converted(&result, character);
	}
	if (rest.data < text.data + text.length)
		appendStringInfoString(&result, "...");
	return result.data;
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
