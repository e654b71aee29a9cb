/*
 * reading.h
 *	  One pass over a file, and the rules for values that all kinds of file share.
 */
#ifndef BATCHRECON_LEDGER_READING_H
#define BATCHRECON_LEDGER_READING_H

#include "ledger/values/amount.h"
#include "ledger/readers/format.h"
#include "ledger/files/source.h"

typedef struct Reading
{
	const Source *source;
	Format *format;
	pg_tz *partner_zone;
	const char *partner; /* in UTF-8 */

	/* Gets each row, in a memory context that is reset soon after. */
	void (*deliver)(void *arg, const Entry *entry);
	void *arg;

	int64 skipped;
	MemoryContext memory; /* lasts for the whole import */
	List *mismatches;	  /* see figures.h */
} Reading;

extern void cell_currency(Cell cell, char *currency);
extern Numeric amount_value(const WrittenAmount *amount, bool negative);
extern DateADT written_day(const WrittenDate *date);
extern DateADT booking_day(const Reading *reading, const WrittenDate *date, pg_tz *written_in);

#endif
