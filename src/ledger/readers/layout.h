/*
 * layout.h
 *	  Finds a CSV file's delimiter and header, and the columns that a format names.
 */
#ifndef BATCHRECON_LEDGER_LAYOUT_H
#define BATCHRECON_LEDGER_LAYOUT_H

#include "ledger/readers/csv.h"
#include "ledger/readers/reading.h"

typedef struct Layout
{
	char delimiter;
	int title_lines; /* that come before the header, or before the rows if there is none */
	Span *names;	 /* of the columns; NULL if there is no header */
	int width;		 /* of the header */
	int named_width; /* without the empty cells at its end */
} Layout;

extern Layout layout_find(const Source *source, Format *format);
extern CsvReader *layout_open(const Source *source, const Format *format, char delimiter);
extern bool layout_next(CsvReader *csv);

#endif
