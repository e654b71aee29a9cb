/*
 * html.c
 *	  Writes query results into a page, as text.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "monitor/html.h"

/* The page is plain ASCII, so that it reads the same however it is saved or mailed. */
static void
html_text(StringInfo page, const char *text)
{
	const char *c = pg_server_to_any(text, (int) strlen(text), PG_UTF8);

	for (; *c; c += pg_utf_mblen((const unsigned char *) c))
	{
		pg_wchar code = utf8_to_unicode((const unsigned char *) c);

		if (code < ' ' || code > '~' || strchr("&<>\"'", *c))
			appendStringInfo(page, "&#%u;", code);
		else
			appendStringInfoChar(page, *c);
	}
}

void
html_number(StringInfo page, const char *digits)
{
	size_t whole;

	if (*digits == '-')
	{
		appendStringInfoString(page, "&minus;");
		digits++;
	}
	for (whole = strspn(digits, "0123456789"); whole > 0; whole--)
	{
		appendStringInfoChar(page, *digits++);
		if (whole > 1 && whole % 3 == 1)
			appendStringInfoChar(page, ',');
	}
	html_text(page, digits);
}

void
html_count(StringInfo page, int64 count, const char *one, const char *many)
{
	html_number(page, psprintf(INT64_FORMAT, count));
	appendStringInfo(page, " %s", count == 1 ? one : many);
}

static void
open_cell(StringInfo page, const char *tag, CellStyle style)
{
	static const char *const classes[] = {[CELL_TEXT] = "",
										  [CELL_WORD] = " class=word",
										  [CELL_ID] = " class=id",
										  [CELL_NUMBER] = " class=number",
										  [CELL_ALARM] = " class='number alarm'"};

	appendStringInfo(page, "<%s%s>", tag, classes[style]);
}

static void
write_cell(StringInfo page, CellStyle style, const char *text)
{
	if (style == CELL_ALARM && (text == NULL || strpbrk(text, "123456789") == NULL))
		style = CELL_NUMBER;

	open_cell(page, "td", style);
	if (text && style >= CELL_NUMBER)
		html_number(page, text);
	else if (text)
		html_text(page, text);
	appendStringInfoString(page, "</td>");
}

/* Every column of the rows is text, and has a heading. */
void
html_table(StringInfo page, const Heading *headings, Rows rows)
{
	appendStringInfoString(page, "<div class=scroll><table>\n<thead><tr>");
	for (int column = 0; column < rows.width; column++)
	{
		open_cell(page, "th", headings[column].style >= CELL_NUMBER ? CELL_NUMBER : CELL_TEXT);
		appendStringInfo(page, "%s</th>", headings[column].title);
	}
	appendStringInfoString(page, "</tr></thead>\n");

	for (uint64 i = 0; i < rows.count; i++)
	{
		appendStringInfoString(page, "<tr>");
		for (int column = 0; column < rows.width; column++)
			write_cell(page, headings[column].style, value_string(row_at(rows, i)[column]));
		appendStringInfoString(page, "</tr>\n");
	}
	appendStringInfoString(page, "</table></div>\n");
}
