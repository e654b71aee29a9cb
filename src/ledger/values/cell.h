/*
 * cell.h
 *	  A value from a file, and where it stands there.
 */
#ifndef BATCHRECON_LEDGER_CELL_H
#define BATCHRECON_LEDGER_CELL_H

#include "ledger/values/text.h"

/* Only a workbook says what its cells are. */
typedef enum CellType
{
	CELL_PLAIN, /* from any other file */
	CELL_TEXT,
	CELL_NUMBER,  /* digits, with a point for the decimal mark */
	CELL_ROUNDED, /* a number with more digits than a workbook keeps */
	CELL_DATE,	  /* a day, a time or both, as in ISO 8601 */
	CELL_ERROR	  /* such as #N/A */
} CellType;

typedef struct Cell
{
	Span text; /* UTF-8 */
	int line;
	Span column;  /* its name, or empty */
	int position; /* from 0 */
	CellType type;
} Cell;

extern char *in_server_encoding(Span text);
extern char *in_server_encoding_or_marks(Span text);
extern char *shown(Span text);
extern char *cell_address(int line, int position);
extern _Noreturn void refuse_cell(Cell cell, const char *problem, const char *hint);

#endif
