/*
 * html.h
 *	  Writes query results into a page, as text.
 */
#ifndef BATCHRECON_HTML_H
#define BATCHRECON_HTML_H

#include "lib/stringinfo.h"

#include "common/owner.h"

typedef enum CellStyle
{
	CELL_TEXT,
	CELL_WORD,	 /* never broken across lines */
	CELL_ID,	 /* may be long, and have no spaces */
	CELL_NUMBER, /* set right, in groups of three digits */
	CELL_ALARM	 /* a number that stands out unless it is zero */
} CellStyle;

typedef struct Heading
{
	const char *title;
	CellStyle style;
} Heading;

extern void html_number(StringInfo page, const char *digits);
extern void html_count(StringInfo page, int64 count, const char *one, const char *many);
extern void html_table(StringInfo page, const Heading *headings, Rows rows);

/* chart.c */
#define CHART_RUNS 30

extern void html_chart(StringInfo page, Rows runs);

#endif
