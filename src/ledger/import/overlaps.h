/*
 * overlaps.h
 *	  Finds the rows of a file that earlier files also had.
 */
#ifndef BATCHRECON_LEDGER_OVERLAPS_H
#define BATCHRECON_LEDGER_OVERLAPS_H

#include "ledger/entry.h"

#define FINGERPRINTS_PER_CHUNK 1000

typedef enum RowOverlap
{
	ROW_IS_NEW,
	ROW_IS_KNOWN,	 /* from an earlier import */
	ROW_IS_REPEATED, /* from an earlier file of the same archive */
} RowOverlap;

/* The fingerprints of one import's rows. */
typedef struct Overlaps
{
	struct Tuplesortstate *sort;
	MemoryContext memory;
	int nrows;
	int last_file;
	List *file_starts; /* the number of each file's first row, from 0 */

	/* What overlaps_find() finds. */
	int count; /* of the rows that are not new */
	int first_line;
	uint8 *rows; /* a RowOverlap for each, in two bits */
} Overlaps;

extern Overlaps overlaps_begin(void);
extern void overlaps_note(Overlaps *overlaps, const Entry *entry, int file);
extern void overlaps_find(Overlaps *overlaps, const char *partner, int64 import_id, bool keep_all);

static inline RowOverlap
overlap_of_row(const Overlaps *overlaps, int row)
{
	return overlaps->rows ? (overlaps->rows[row / 4] >> (row % 4 * 2)) & 3 : ROW_IS_NEW;
}

#endif
