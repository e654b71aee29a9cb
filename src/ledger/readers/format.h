/*
 * format.h
 *	  The description of a ledger file.
 */
#ifndef BATCHRECON_LEDGER_FORMAT_H
#define BATCHRECON_LEDGER_FORMAT_H

#include "pgtime.h"

#include "ledger/readers/kind_rules.h"
#include "ledger/readers/syntax.h"
#include "ledger/values/date.h"

/* For implied_decimals: as many as ISO 4217 gives the row's currency. */
#define DECIMALS_BY_CURRENCY (-1)

typedef enum Overlap
{
	OVERLAP_REFUSE,
	OVERLAP_MERGE,
	OVERLAP_KEEP
} Overlap;

typedef enum SignSource
{
	SIGN_UNSTATED, /* as written, but a file that seems to have no signs is refused */
	SIGN_AS_WRITTEN,
	SIGN_BY_KIND
} SignSource;

/* Picks the rows in which a field has one of some values. */
typedef struct RowFilter
{
	Field *field;
	List *values; /* of strings */
} RowFilter;

/* Where a table has a sum of money: the terms, less the debit. */
typedef struct MoneyField
{
	List *terms;  /* of Field */
	Field *debit; /* or NULL */
	Field *flag;  /* that says whether the terms are a credit or a debit; or NULL */
	List *credit_flags;
	List *debit_flags;
	bool negate;
} MoneyField;

/* A line on which a file states totals of the rows above it.  A field that it lacks is NULL. */
typedef struct TotalsLine
{
	RowFilter *filter;
	Field *currency;
	Field *credits;
	Field *debits;
	Field *count;
} TotalsLine;

/* What a description does not have is NULL. */
typedef struct Format
{
	Jsonb *description; /* without its preset spelled out */
	const Syntax *syntax;
	const char *encoding; /* NULL for UTF-8 */
	Overlap overlap;
	bool negate;
	pg_tz *timezone; /* of times that have no offset; NULL to take their day as written */
	RowFilter *only;
	List *kind_maps;
	Field *item_id;
	Field *partner_reference;
	Field *payout_id;
	Field *text; /* for the column "description" */
	List *row_key;

	List *fields;  /* all that a row has, without their parts */
	List *columns; /* every part of those that is a column */

	/* The rest is for tables: CSV and XLSX.  What is zero, the file has to show. */
	List *sheets; /* their names, in UTF-8, or their numbers as text */
	char delimiter;
	bool headless;
	int header_line;
	bool needs_id_column;
	Field *partner;

	MoneyField *amount;
	Field *currency;
	Field *original_amount;
	Field *original_currency;
	MoneyField *fee;
	MoneyField *net;
	Field *net_currency;
	SignSource sign;
	char decimal_mark;
	int implied_decimals;

	Field *booked_on;
	PartOrder date_order;
	Field *payout_group;
	List *totals_lines;
	RowFilter *trailer;		  /* the line that ends a whole file */
	RowFilter *trailer_after; /* if set, only a file with such a line has a trailer */
} Format;

extern Format *format_read(Jsonb *given, Jsonb *partners_own);
extern List *format_preset_names(void);
extern Format *format_of_preset(const char *name);

extern bool row_filter_takes(const RowFilter *filter, const FieldInput *input);
extern bool is_one_of(Span text, List *words);
extern Fingerprint row_key_fingerprint(const Format *format, const FieldInput *input,
									   const Entry *entry);

#endif
