/*
 * grid.c
 *	  The records of a CSV file or of a workbook's sheet, which are read alike from here on.
 */
#include "postgres.h"

#include "ledger/readers/grid.h"

/* The scan lasts as long as the current memory context. */
GridScan
grid_begin(const Grid *grid)
{
	GridScan scan = {NULL};

	if (grid->sheet)
	{
		scan.sheet = sheet_scan_begin(grid->sheet);
		scan.record = &scan.sheet->record;
	}
	else
	{
		scan.csv =
			csv_open(grid->delimiter, decoder_read, decoder_open(grid->source, grid->encoding));
		scan.record = &scan.csv->record;
	}
	return scan;
}

static void
refuse_size(int line, const char *what, int limit, const char *unit)
{
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("line %d: a %s may have at most %d %s", line, what, limit, unit));
}

/* False at the end; raises if the file cannot be read on. */
bool
grid_next(GridScan *scan)
{
	CsvStatus status;
	int line;

	if (scan->sheet)
		return sheet_scan_next(scan->sheet);

	status = csv_next(scan->csv);
	line = scan->record->line;
	if (status == CSV_OPEN_QUOTE)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("line %d: the file is cut off inside a quoted value", line));
	if (status == CSV_TOO_LONG)
		refuse_size(line, "row", MAX_RECORD_BYTES, "bytes");
	if (status == CSV_TOO_WIDE)
		refuse_size(line, "row", MAX_COLUMNS, "columns");
	if (status == CSV_TOO_MANY_LINES)
		refuse_size(line, "file", line, "lines");
	return status == CSV_RECORD;
}

/* For trying a delimiter out: a record that cannot be split counts as the end. */
bool
grid_try_next(GridScan *scan)
{
	return scan->sheet ? sheet_scan_next(scan->sheet) : csv_next(scan->csv) == CSV_RECORD;
}
