/*
 * format.h
 *	  The description of a ledger file.
 */
#ifndef BATCHRECON_LEDGER_FORMAT_H
#define BATCHRECON_LEDGER_FORMAT_H

#include "nodes/pg_list.h"
#include "pgtime.h"
#include "utils/jsonb.h"

#include "ledger/values/date.h"
#include "ledger/entry.h"

#define MAX_CHOICES 16

/* A column by name or by number.  Like all text that is compared with a file's, it is UTF-8. */
typedef struct ColumnName
{
	const char *name; /* or NULL */
	int number;		  /* from 1 */
} ColumnName;

/* Where a value comes from: the first of some columns that is not empty, or a constant. */
typedef struct Field
{
	const char *key;
	ColumnName choices[MAX_CHOICES];
	int nchoices;
	const char *constant;
	bool optional; /* a file may have none of its columns */
	text *pattern; /* that cuts an id out of a cell */

	/* The choices that the file in hand has, from 0.  Its reader sets them. */
	int positions[MAX_CHOICES];
	int npositions;
} Field;

typedef struct KindRule
{
	const char *pattern; /* as for LIKE */
	EntryKind kind;
} KindRule;

typedef struct KindMap
{
	Field field;
	List *rules;
} KindMap;

typedef enum Overlap
{
	OVERLAP_REFUSE,
	OVERLAP_MERGE,
	OVERLAP_KEEP
} Overlap;

typedef struct Format
{
	Jsonb *description; /* without its preset spelled out */
	bool camt053;
	const char *encoding; /* NULL for UTF-8 */
	Overlap overlap;
	bool negate;
	Field item_id;
	Field partner_reference;
	pg_tz *timezone; /* of times that have no offset; NULL to take their day as written */

	/* The rest is for CSV.  What is zero, the file has to show. */
	List *fields; /* every Field that names a column */
	bool needs_id_column;
	Field partner;
	char delimiter;
	bool headless;
	int header_line;
	Field only;
	List *only_values;
	Field amount; /* or credit and debit */
	Field credit;
	Field debit;
	Field flag;
	const char *credit_flag;
	const char *debit_flag;
	char decimal_mark;
	int implied_decimals;
	Field currency;
	Field booked_on;
	PartOrder date_order;
	List *kind_maps;
} Format;

extern Format *format_read(Jsonb *given, Jsonb *partners_own);

#endif
