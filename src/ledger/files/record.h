/*
 * record.h
 *	  One line of a table: a record of a CSV file, or a row of a sheet.
 */
#ifndef BATCHRECON_LEDGER_RECORD_H
#define BATCHRECON_LEDGER_RECORD_H

#include "ledger/values/cell.h"

#define MAX_COLUMNS 2000
#define MAX_RECORD_BYTES (1024 * 1024)

typedef struct Record
{
	int line; /* on which it starts */
	int ncells;
	const uint8 *types;		 /* a CellType for each cell; NULL in a CSV file */
	Span cells[MAX_COLUMNS]; /* unquoted and trimmed */
} Record;

/* A short record's missing cells are empty. */
static inline Span
record_text(const Record *record, int position)
{
	return position < record->ncells ? record->cells[position] : NO_TEXT;
}

static inline CellType
record_type(const Record *record, int position)
{
	if (record->types == NULL)
		return CELL_PLAIN;
	return position < record->ncells ? (CellType) record->types[position] : CELL_TEXT;
}

/* How many cells it has, without the empty ones at its end. */
static inline int
record_filled_width(const Record *record)
{
	int width = record->ncells;

	while (width > 0 && record->cells[width - 1].length == 0)
		width--;
	return width;
}

#endif
