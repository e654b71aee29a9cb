/*
 * sheet_value.h
 *	  Turns what a workbook stores for a cell into the text that the cell means.
 */
#ifndef BATCHRECON_LEDGER_SHEET_VALUE_H
#define BATCHRECON_LEDGER_SHEET_VALUE_H

#include "ledger/values/cell.h"

/* The Julian days from which workbooks count. */
#define JULIAN_DAY_ZERO_1900 2415019
#define JULIAN_DAY_ZERO_1904 2416481

#define SHEET_NUMBER_SIZE 64

/* What a cell's number format says of its number. */
typedef struct NumberStyle
{
	bool shows_day;
	bool shows_time;
	uint8 min_digits; /* under a format such as 000000, which pads an id with zeros */
} NumberStyle;

extern NumberStyle built_in_number_style(int id);
extern NumberStyle custom_number_style(Span code);
extern CellType sheet_number_text(Span stored, NumberStyle style, int day_zero, char *text);
extern int sheet_unescape(char *text, int length);
extern int sheet_column_position(Span address);

#endif
