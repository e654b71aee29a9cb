/*
 * syntax.h
 *	  The table of readers: one row for each syntax that a ledger file can have.
 */
#ifndef BATCHRECON_LEDGER_SYNTAX_H
#define BATCHRECON_LEDGER_SYNTAX_H

#include "nodes/pg_list.h"

#include "common/span.h"

struct Reading;

typedef struct Syntax
{
	const char *name;  /* as "syntax" in a ledger format has it */
	const char *title; /* as in: the file is ... */

	/*
	 * The names of the cells that a bank's format gives each row, up to a NULL.
	 * They stand in for a header, and "KREF|PREF" has two names.  NULL for a table.
	 */
	const char *const *columns;

	/* Does a file that starts with these bytes have this syntax?  NULL if nothing shows it. */
	bool (*recognises)(Span start);

	void (*read)(struct Reading *reading);
} Syntax;

extern const Syntax *syntax_named(const char *name);
extern void syntax_place_columns(const Syntax *syntax, List *columns);
extern Span syntax_column_name(const char *const *columns, int column);
extern _Noreturn void syntax_refuse(const struct Reading *reading, const char *detail);
extern void syntax_read(struct Reading *reading);

#endif
