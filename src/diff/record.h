/*
 * record.h
 *	  A struct with Spans as one string of bytes, for a RecordList or a Sorter.
 */
#ifndef BATCHRECON_DIFF_RECORD_H
#define BATCHRECON_DIFF_RECORD_H

#include "lib/stringinfo.h"

#include "common/span.h"

/* A record is a struct that starts with its Spans, and holds no other pointer. */
typedef struct RecordType
{
	int size;
	int nspans;
} RecordType;

/* For a struct whose last Span is the given field. */
#define RECORD_TYPE(type, last_span) \
	((RecordType){sizeof(type), offsetof(type, last_span) / sizeof(Span) + 1})

/* Private to diff/. */
extern void record_append(StringInfo bytes, RecordType type, const void *record);
extern int record_read(const char *bytes, RecordType type, void *record);

#endif
