/*
 * sorter.h
 *	  Records kept in bounded memory: in a list, or to be read back in order.
 */
#ifndef BATCHRECON_SORTER_H
#define BATCHRECON_SORTER_H

#include "common/span.h"

/*
 * Up to so many records, groups come in their natural order, for people to read.
 * More are ordered by a hash first, which spares the sort their common prefixes.
 */
#define MAX_ROWS_IN_NATURAL_ORDER 50000

/* A record is a struct that starts with its Spans, and holds no other pointer. */
typedef struct RecordType
{
	int size;
	int nspans;
} RecordType;

/* For a struct whose last Span is the given field. */
#define RECORD_TYPE(type, last_span) \
	((RecordType){sizeof(type), offsetof(type, last_span) / sizeof(Span) + 1})

typedef struct RecordList RecordList;
typedef struct Sorter Sorter;

extern RecordList *record_list_begin(RecordType type);
extern void record_list_add(RecordList *list, const void *record);
extern uint64 record_list_count(const RecordList *list);
extern void record_list_rewind(RecordList *list);
extern bool record_list_next(RecordList *list, void *record);
extern void record_list_clear(RecordList *list);
extern void record_list_end(RecordList *list);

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
