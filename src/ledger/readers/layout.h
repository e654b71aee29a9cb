/*
 * layout.h
 *	  Finds a table's delimiter and header, and the columns that a format names.
 */
#ifndef BATCHRECON_LEDGER_LAYOUT_H
#define BATCHRECON_LEDGER_LAYOUT_H

#include "ledger/readers/format.h"
#include "ledger/readers/grid.h"

typedef struct Layout
{
	Grid grid;
	int last_head_line;	  /* the rows follow it: the header's line, or that of a sep= line */
	const Record *header; /* or NULL */
} Layout;

/* The best that has been found for a header, in all the grids that were tried. */
typedef struct HeaderSearch
{
	Format *format;
	List *grids;
	int skipped_lines; /* a sep= line */
	const Grid *grid;
	int line;
	int score;
	const char *missing; /* what that line lacks for a header; NULL if nothing */
} HeaderSearch;

extern HeaderSearch layout_search_csv(Format *format, const Source *source);
extern HeaderSearch layout_search_sheet(Format *format, const Sheet *sheet);
extern Layout layout_settle(const HeaderSearch *search);

#endif
