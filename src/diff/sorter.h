/*
 * sorter.h
 *	  Rows kept in bounded memory: in a list, or to be read back in order.
 */
#ifndef BATCHRECON_SORTER_H
#define BATCHRECON_SORTER_H

#include "lib/stringinfo.h"

#include "diff/row.h"

/*
 * Up to so many rows, groups come in their natural order, for people to read.
 * More are ordered by a hash first, which spares the sort their common prefixes.
 */
#define MAX_ROWS_IN_NATURAL_ORDER 50000

typedef struct RowList RowList;
typedef struct Sorter Sorter;

/* A row from a Sorter, which lasts until the second next one is read. */
typedef struct Sorted
{
	Span group;
	bool same_group; /* as the row before */
	Row row;
} Sorted;

extern RowList *row_list_begin(void);
extern void row_list_add(RowList *list, const Row *row);
extern uint64 row_list_count(const RowList *list);
extern bool row_list_next(RowList *list, Row *row);
extern void row_list_end(RowList *list);

/* Build a row's group, and then its order within the group, and add it. */
extern Sorter *sorter_begin(uint64 expected_rows);
extern void sorter_put_text(Sorter *sorter, Span text);
extern void sorter_put_bytes(Sorter *sorter, Span bytes);
extern void sorter_put_number(Sorter *sorter, uint32 number);
extern void sorter_end_group(Sorter *sorter);
extern void sorter_add(Sorter *sorter, const Row *row);

extern bool sorter_next(Sorter *sorter, Sorted *sorted);
extern void sorter_end(Sorter *sorter);

#endif
