/*
 * table_totals.h
 *	  Checks the totals and the trailer that a table has on lines of their own.
 */
#ifndef BATCHRECON_LEDGER_TABLE_TOTALS_H
#define BATCHRECON_LEDGER_TABLE_TOTALS_H

#include "ledger/readers/table_money.h"

typedef struct TotalsChecker
{
	Reading *reading;
	bool trailer_is_due;

	/* Of the section: the rows since the last lines of totals, or since the last header. */
	MemoryContext memory;
	List *currencies;
	int64 nrows;
	bool is_ended;
	bool has_skipped_rows; /* whose amounts are not read, so that nothing can be checked */
} TotalsChecker;

extern TotalsChecker totals_begin(Reading *reading);
extern void totals_add_row(TotalsChecker *totals, const MoneyReader *money);
extern void totals_check_line(TotalsChecker *totals, NumberReader *numbers, const TableLine *line);
extern void totals_end(const TotalsChecker *totals);

#endif
