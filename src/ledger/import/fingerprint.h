/*
 * fingerprint.h
 *	  Finds the rows of a file that earlier files also had.
 */
#ifndef BATCHRECON_LEDGER_OVERLAPS_H
#define BATCHRECON_LEDGER_OVERLAPS_H

#include "common/hashfn.h"
#include "utils/tuplesort.h"

#include "ledger/entry.h"

#define FINGERPRINTS_PER_CHUNK 1000

/* The fingerprints of one file's rows. */
typedef struct FilePrints
{
	Tuplesortstate *sort;
	uint32 count;

	/* What file_prints_store() finds of the rows that earlier files had. */
	uint32 nknown;
	uint8 *known; /* a bit for each row, by its number from 0 */
	int first_known_line;
} FilePrints;

extern FilePrints file_prints_begin(void);
extern void file_prints_note(FilePrints *prints, const Entry *entry);
extern void file_prints_store(FilePrints *prints, const char *partner, int64 import_id,
							  bool find_known);

static inline bool
file_prints_is_known(const FilePrints *prints, uint32 row)
{
	return prints->known && prints->known[row / 8] & (1 << row % 8);
}

#endif
