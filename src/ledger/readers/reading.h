/*
 * reading.h
 *	  One pass over a file, and the rules for values that all kinds of file share.
 */
#ifndef BATCHRECON_LEDGER_READING_H
#define BATCHRECON_LEDGER_READING_H

#include "ledger/values/amount.h"
#include "ledger/readers/format.h"
#include "ledger/readers/source.h"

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

/* A value, and what an error needs to say where it is. */
typedef struct Cell
{
	Span text;
	int line;
	Span column;  /* its name, or empty */
	int position; /* from 0, if it has no name */
} Cell;

extern char *shown(Span text);
extern _Noreturn void refuse_cell(Cell cell, const char *problem, const char *hint);

extern Span cell_id(Cell cell, const Field *field);
extern bool is_currency_code(Span text);
extern void cell_currency(Cell cell, char *currency);
extern Numeric amount_value(const WrittenAmount *amount, bool negative);
extern DateADT written_day(const WrittenDate *date);
extern DateADT booking_day(const Reading *reading, const WrittenDate *date, pg_tz *written_in);

#endif
