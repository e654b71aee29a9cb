/*
 * sheet.h
 *	  The rows of a workbook's sheet.
 */
#ifndef BATCHRECON_LEDGER_SHEET_H
#define BATCHRECON_LEDGER_SHEET_H

#include "lib/stringinfo.h"

#include "common/xml.h"
#include "ledger/files/record.h"
#include "ledger/files/sheet_value.h"
#include "ledger/files/source.h"

/* What the sheets of one workbook share. */
typedef struct SheetStore
{
	int64 packed_size; /* of the workbook */
	int day_zero;	   /* the Julian day from which it counts */
	NumberStyle *styles;
	int nstyles;
	Source strings;		/* the shared strings, one after another */
	Source string_ends; /* an int64 for each: its end in "strings" */
	Source rows;		/* of the sheets that were loaded */
} SheetStore;

typedef struct Sheet
{
	Span name;
	const SheetStore *store;
	int64 start; /* of its rows in the store */
	int64 end;
} Sheet;

typedef struct SheetScan
{
	Record record;
	const Sheet *sheet;
	int64 offset;
	StringInfoData bytes; /* of the current row */
	uint8 types[MAX_COLUMNS];
} SheetScan;

extern SheetStore sheet_store_begin(int64 packed_size);
extern void sheet_store_load_strings(SheetStore *store, XmlRequest input);
extern void sheet_store_end(const SheetStore *store);
extern void sheet_load(Sheet *sheet, SheetStore *store, XmlRequest input);

extern SheetScan *sheet_scan_begin(const Sheet *sheet);
extern bool sheet_scan_next(SheetScan *scan);
extern int whole_number(Span text);

#endif
