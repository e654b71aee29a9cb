/*
 * rows.h
 *	  Tells a table's ledger rows from its other lines, and finds each row's kind rule.
 */
#ifndef BATCHRECON_LEDGER_ROWS_H
#define BATCHRECON_LEDGER_ROWS_H

#include "ledger/readers/layout.h"

typedef enum LineRole
{
	LINE_ROW,
	LINE_HEAD, /* a title, or the header */
	LINE_REPEATED_HEADER,
	LINE_UNWANTED, /* by the format's "only" */
	LINE_SKIPPED   /* by a kind rule */
} LineRole;

/* The line that a scan is at. */
typedef struct TableLine
{
	const Format *format;
	const Layout *layout;
	const Record *record;
	const CsvReader *csv; /* NULL in a sheet */
	FieldInput input;
	LineRole role;
	const KindRule *rule; /* of a LINE_ROW */
} TableLine;

typedef bool (*LineVisitor)(void *arg, TableLine *row);

extern void rows_scan(const Format *format, const Layout *layout, LineVisitor visit, void *arg);
extern Fingerprint row_fingerprint(const TableLine *row);

#endif
