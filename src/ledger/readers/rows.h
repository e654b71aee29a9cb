/*
 * rows.h
 *	  Tells a CSV file's ledger rows from its other lines, and gives each its kind.
 */
#ifndef BATCHRECON_LEDGER_ROWS_H
#define BATCHRECON_LEDGER_ROWS_H

#include "lib/stringinfo.h"

#include "ledger/readers/layout.h"

typedef struct RowScan
{
	const Format *format;
	const Layout *layout;
	CsvReader *csv; /* at the current row */
	EntryKind kind; /* never ENTRY_SKIP */
	Fingerprint fingerprint;
	int64 skipped;

	Fingerprint header;
	int narrowest; /* the fewest cells that a row has had */
	StringInfoData cells;
} RowScan;

extern RowScan *rows_begin(const Reading *reading, const Layout *layout);
extern bool rows_next(RowScan *scan);
extern bool matches_pattern(Span text, const char *pattern);

static inline Cell
rows_cell_at(const RowScan *scan, int position)
{
	return (Cell){csv_cell(scan->csv, position), scan->csv->line,
				  position < scan->layout->width ? scan->layout->names[position] : NO_TEXT,
				  position};
}

/* The first of the field's cells that is not empty, or else the first. */
static inline Cell
rows_cell(const RowScan *scan, const Field *field)
{
	if (field->npositions == 0)
		return (Cell){span_of_string(field->constant ? field->constant : ""), scan->csv->line,
					  span_of_string(field->key)};
	for (int i = 0; i < field->npositions; i++)
		if (csv_cell(scan->csv, field->positions[i]).length > 0)
			return rows_cell_at(scan, field->positions[i]);
	return rows_cell_at(scan, field->positions[0]);
}

#endif
