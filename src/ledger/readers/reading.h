/*
 * reading.h
 *	  One pass over a file, and the rules for values that all kinds of file share.
 */
#ifndef BATCHRECON_LEDGER_READING_H
#define BATCHRECON_LEDGER_READING_H

#include "ledger/files/source.h"
#include "ledger/readers/format.h"
#include "ledger/values/amount.h"

struct BankEntry;
struct Statement;

typedef struct Reading
{
	const Source *source;
	Format *format;
	pg_tz *partner_zone;
	const char *partner; /* in UTF-8 */

	/* Gets each row, in a memory context that is reset soon after. */
	void (*deliver)(void *arg, const Entry *entry);

	/* A bank's reader also gives each entry, after its rows, and each statement.  May be NULL. */
	void (*deliver_bank_entry)(void *arg, const struct BankEntry *entry);
	void (*deliver_statement)(void *arg, const struct Statement *statement);

	/* Is this the key of one of the partner's refunds? */
	bool (*is_refund)(void *arg, Span item_id);
	void *arg;

	int files; /* that have been begun: an archive may hold many */
	int64 skipped;
	MemoryContext memory; /* lasts for the whole import */
	List *mismatches;	  /* see figures.h */
} Reading;

extern void cell_currency(Cell cell, char *currency);
extern Numeric amount_value(const WrittenAmount *amount, bool negative);
extern DateADT written_day(const WrittenDate *date);
extern DateADT booking_day(const Reading *reading, const WrittenDate *date, pg_tz *written_in);

#endif
