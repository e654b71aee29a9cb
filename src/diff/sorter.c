/*
 * sorter.c
 *	  Any number of records in bounded memory, read back in groups.
 *
 * PostgreSQL's tuplesort does the sorting.  Many records are first dealt into partitions by the
 * hash of their group, as the diff's rows are, so that it has only to sort each in memory.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/tuplesort.h"

#include "diff/diff.h"
#include "diff/sorter.h"

/* What is sorted: a varlena header, a hash, the group, the order, the record, and a Trailer. */
typedef struct Trailer
{
	int32 group_end;
	int32 record_start;
} Trailer;

#define GROUP_START (VARHDRSZ + (int) sizeof(uint32))

struct Sorter
{
	RecordType type;
	MemoryContext context;
	Tuplesortstate *sort;
	Spool *partitions; /* NULL if the records are few, and go straight to the sort */

	/* While records are added. */
	StringInfoData bytes;
	int group_end;
	uint32 hash;

	/* While they are read. */
	bool sorted;
	int next_partition;
	char *returned; /* the one that the caller has */
	char *ahead;	/* the next one, or NULL at the end */
	bool ahead_starts_group;
};

Sorter *
sorter_begin(RecordType type, uint64 expected_records)
{
	Sorter *sorter = palloc0(sizeof(Sorter));

	sorter->type = type;
	sorter->context = CurrentMemoryContext;
	sorter->sort = tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false,
										 diff_sort_memory(), NULL, 0);
	if (expected_records > MAX_ROWS_IN_NATURAL_ORDER)
	{
		sorter->partitions = palloc(sizeof(Spool));
		spool_init(sorter->partitions,
				   Min((Size) diff_sort_memory() * 1024 / 2, MaxAllocSize) / PARTITIONS);
	}
	initStringInfo(&sorter->bytes);
	sorter->bytes.len = GROUP_START;
	return sorter;
}

/* Sorts as text does in the "C" collation, NULL first. */
void
sorter_put_text(Sorter *sorter, Span text)
{
	appendStringInfoCharMacro(&sorter->bytes, text.data ? 1 : 0);
	if (text.data)
		appendBinaryStringInfoNT(&sorter->bytes, text.data, text.length);
	appendStringInfoCharMacro(&sorter->bytes, '\0');
}

/* Sorts by length first, NULL before all. */
void
sorter_put_bytes(Sorter *sorter, Span bytes)
{
	sorter_put_number(sorter, bytes.data ? bytes.length : -1);
	if (bytes.data)
		appendBinaryStringInfoNT(&sorter->bytes, bytes.data, bytes.length);
}

/* A number that is small and not negative takes one byte.  Any other takes a marker and eight. */
void
sorter_put_number(Sorter *sorter, int64 number)
{
	uint64 big_endian = pg_hton64((uint64) number);

	if (number >= 0 && number < PG_UINT8_MAX - 1)
		appendStringInfoCharMacro(&sorter->bytes, (char) (number + 1));
	else
	{
		appendStringInfoCharMacro(&sorter->bytes, (char) (number < 0 ? 0 : PG_UINT8_MAX));
		appendBinaryStringInfoNT(&sorter->bytes, (const char *) &big_endian, sizeof(big_endian));
	}
}

void
sorter_end_group(Sorter *sorter)
{
	char *group = sorter->bytes.data + GROUP_START;
	int length = sorter->bytes.len - GROUP_START;

	/* Without a hash, the group moves up into its place, where the sort looks first. */
	if (sorter->partitions)
	{
		sorter->hash = name_hash(0, (Span){group, length});
		memcpy(group - sizeof(uint32), &sorter->hash, sizeof(uint32));
	}
	else
	{
		memmove(group - sizeof(uint32), group, length);
		sorter->bytes.len -= sizeof(uint32);
	}
	sorter->group_end = sorter->bytes.len;
}

void
sorter_add(Sorter *sorter, const void *record)
{
	StringInfo bytes = &sorter->bytes;
	Trailer trailer = {sorter->group_end, bytes->len};

	record_append(bytes, sorter->type, record);
	appendBinaryStringInfoNT(bytes, (const char *) &trailer, sizeof(trailer));
	SET_VARSIZE(bytes->data, bytes->len);
	if (sorter->partitions)
		memcpy(spool_reserve(sorter->partitions, partition_of_hash(sorter->hash),
							 INTALIGN(bytes->len), 1),
			   bytes->data, bytes->len);
	else
		tuplesort_putdatum(sorter->sort, PointerGetDatum(bytes->data), false);
	bytes->len = GROUP_START;
}

static Trailer
trailer_of(const char *sorted)
{
	Trailer trailer;

	memcpy(&trailer, sorted + VARSIZE(sorted) - sizeof(trailer), sizeof(trailer));
	return trailer;
}

static Span
group_of(const char *sorted)
{
	return (Span){sorted + VARHDRSZ, trailer_of(sorted).group_end - VARHDRSZ};
}

static void
sort_next_partition(Sorter *sorter)
{
	SpoolCursor cursor = spool_open(sorter->partitions, sorter->next_partition++);
	Size room;

	tuplesort_reset(sorter->sort);
	while ((room = spool_next_size(&cursor)) > 0)
	{
		char *block = palloc(room);
		const char *end = block + spool_read(&cursor, block);

		CHECK_FOR_INTERRUPTS();
		for (const char *record = block; record < end; record += INTALIGN(VARSIZE(record)))
			tuplesort_putdatum(sorter->sort, PointerGetDatum(record), false);
		pfree(block);
	}
	tuplesort_performsort(sorter->sort);
}

/* A copy, or NULL at the end. */
static char *
next_sorted(Sorter *sorter)
{
	Datum value;
	bool isnull;

	while (!tuplesort_getdatum(sorter->sort, true, true, &value, &isnull, NULL))
	{
		if (sorter->partitions == NULL || sorter->next_partition == PARTITIONS)
			return NULL;
		sort_next_partition(sorter);
	}
	return DatumGetPointer(value);
}

static void
advance(Sorter *sorter)
{
	MemoryContext caller = MemoryContextSwitchTo(sorter->context);

	CHECK_FOR_INTERRUPTS();
	if (sorter->returned)
		pfree(sorter->returned);
	sorter->returned = sorter->ahead;
	sorter->ahead = next_sorted(sorter);
	sorter->ahead_starts_group = !sorter->ahead || !sorter->returned ||
								 !span_equal(group_of(sorter->ahead), group_of(sorter->returned));
	MemoryContextSwitchTo(caller);
}

/* Passes whatever is left of the current group.  False if no group follows. */
bool
sorter_next_group(Sorter *sorter)
{
	if (!sorter->sorted)
	{
		tuplesort_performsort(sorter->sort);
		sorter->sorted = true;
		advance(sorter);
	}
	while (!sorter->ahead_starts_group)
		advance(sorter);
	sorter->ahead_starts_group = sorter->ahead == NULL;
	return sorter->ahead != NULL;
}

/* The current group's next record, which lasts until another is read. */
bool
sorter_next(Sorter *sorter, void *record)
{
	if (sorter->ahead_starts_group)
		return false;
	advance(sorter);
	record_read(sorter->returned + trailer_of(sorter->returned).record_start, sorter->type, record);
	return true;
}

void
sorter_end(Sorter *sorter)
{
	tuplesort_end(sorter->sort);
	if (sorter->partitions)
		spool_end(sorter->partitions);
}
