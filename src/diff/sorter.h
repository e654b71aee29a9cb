/*
 * sorter.h
 *	  Any number of records in bounded memory, read back in groups.
 */
#ifndef BATCHRECON_SORTER_H
#define BATCHRECON_SORTER_H

#include "diff/record.h"

/*
 * Up to so many records, groups come in their natural order, for people to read.
 * More are ordered by a hash first, which is much quicker.
 */
#define MAX_ROWS_IN_NATURAL_ORDER 50000

typedef struct Sorter Sorter;

/* Put a record's group, end the group, put its order within the group, and add the record. */
extern Sorter *sorter_begin(RecordType type, uint64 expected_records);
extern void sorter_put_text(Sorter *sorter, Span text);
extern void sorter_put_bytes(Sorter *sorter, Span bytes);
extern void sorter_put_number(Sorter *sorter, int64 number);
extern void sorter_end_group(Sorter *sorter);
extern void sorter_add(Sorter *sorter, const void *record);

/* Read them back as: while (sorter_next_group(s)) while (sorter_next(s, &record)) ... */
extern bool sorter_next_group(Sorter *sorter);
extern bool sorter_next(Sorter *sorter, void *record);
extern void sorter_end(Sorter *sorter);

#endif
