/*
 * table_day.h
 *	  Reads the day on which a table's row is booked.
 */
#ifndef BATCHRECON_LEDGER_TABLE_DAY_H
#define BATCHRECON_LEDGER_TABLE_DAY_H

#include "ledger/readers/reading.h"
#include "ledger/readers/rows.h"

/* What the rows of one table have shown so far. */
typedef struct DayReader
{
	const Reading *reading;
	PartOrder order;
	bool short_years_checked;
	DateADT day; /* of the row before; DATEVAL_NOBEGIN at first, DATEVAL_NOEND if none has one */
	int last_digits;   /* how many digits ended that row's date */
	int position;	   /* of that date's column */
	pg_tz *zone;	   /* that this column is written in; or NULL */
	pg_tz *named_zone; /* that a date last named; or NULL */
} DayReader;

extern DayReader day_reader_begin(const Reading *reading);
extern bool day_read(DayReader *days, const TableLine *row, DateADT *day);

#endif
