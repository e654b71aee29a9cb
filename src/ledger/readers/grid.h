/*
 * grid.h
 *	  The records of a CSV file or of a workbook's sheet, which are read alike from here on.
 */
#ifndef BATCHRECON_LEDGER_GRID_H
#define BATCHRECON_LEDGER_GRID_H

#include "ledger/files/csv.h"
#include "ledger/files/sheet.h"

/* It can be scanned any number of times, also at once. */
typedef struct Grid
{
	const Sheet *sheet; /* or NULL, and the rest describes CSV */
	const Source *source;
	const char *encoding;
	char delimiter;
} Grid;

typedef struct GridScan
{
	const Record *record; /* the current one */
	CsvReader *csv;		  /* or NULL */
	SheetScan *sheet;
} GridScan;

extern GridScan grid_begin(const Grid *grid);
extern bool grid_next(GridScan *scan);
extern bool grid_try_next(GridScan *scan);

#endif
