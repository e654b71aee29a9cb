/*
 * sorter.c
 *	  Records kept in bounded memory: in a list, or to be read back in order.
 *
 * Both hold each record as one string of bytes, in PostgreSQL's tuplestore and tuplesort.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/tuplesort.h"
#include "utils/tuplestore.h"

#include "diff/diff.h"
#include "diff/sorter.h"

#define NULL_LENGTH (-1)

struct RecordList
{
	RecordType type;
	MemoryContext context;
	Tuplestorestate *store;
	TupleTableSlot *slot;
	StringInfoData bytes;
	uint64 count;
};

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
	bool by_hash;

	/* While records are added. */
	StringInfoData bytes;
	int group_end;

	/* While they are read. */
	bool sorted;
	char *returned; /* the one that the caller has */
	char *ahead;	/* the next one, or NULL at the end */
	bool ahead_starts_group;
};

static void
append_record(StringInfo bytes, RecordType type, const void *record)
{
	const Span *spans = record;
	int plain_size = type.size - type.nspans * (int) sizeof(Span);
	int size = plain_size;
	char *out;

	for (int i = 0; i < type.nspans; i++)
		size += (int) sizeof(int32) + spans[i].length;
	enlargeStringInfo(bytes, size);
	out = bytes->data + bytes->len;
	bytes->len += size;

	for (int i = 0; i < type.nspans; i++)
	{
		int32 length = spans[i].data ? spans[i].length : NULL_LENGTH;

		memcpy(out, &length, sizeof(length));
		out = pack_span(out + sizeof(length), spans[i]);
	}
	memcpy(out, spans + type.nspans, plain_size);
}

/* The record's spans point into the bytes. */
static void
read_record(const char *in, RecordType type, void *record)
{
	Span *spans = record;

	for (int i = 0; i < type.nspans; i++)
	{
		int32 length;

		memcpy(&length, in, sizeof(length));
		in += sizeof(length);
		spans[i] = length == NULL_LENGTH ? (Span){NULL} : (Span){in, length};
		in += spans[i].length;
	}
	memcpy(spans + type.nspans, in, type.size - type.nspans * sizeof(Span));
}

RecordList *
record_list_begin(RecordType type)
{
	RecordList *list = palloc0(sizeof(RecordList));
	TupleDesc shape = CreateTemplateTupleDesc(1);

	TupleDescInitBuiltinEntry(shape, 1, "record", TEXTOID, -1, 0);
	list->type = type;
	list->context = CurrentMemoryContext;
	list->store = tuplestore_begin_heap(false, false, diff_sort_memory());
	list->slot = MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple);
	initStringInfo(&list->bytes);
	return list;
}

void
record_list_add(RecordList *list, const void *record)
{
	Datum value;
	bool isnull = false;

	list->bytes.len = VARHDRSZ;
	append_record(&list->bytes, list->type, record);
	SET_VARSIZE(list->bytes.data, list->bytes.len);
	value = PointerGetDatum(list->bytes.data);
	tuplestore_putvalues(list->store, list->slot->tts_tupleDescriptor, &value, &isnull);
	list->count++;
}

uint64
record_list_count(const RecordList *list)
{
	return list->count;
}

void
record_list_rewind(RecordList *list)
{
	tuplestore_rescan(list->store);
}

/* Each record lasts until the next call.  After the last, the list is rewound. */
bool
record_list_next(RecordList *list, void *record)
{
	MemoryContext caller = MemoryContextSwitchTo(list->context);
	bool found = tuplestore_gettupleslot(list->store, true, false, list->slot);
	bool isnull;

	MemoryContextSwitchTo(caller);
	CHECK_FOR_INTERRUPTS();
	if (found)
		read_record(VARDATA_ANY(DatumGetPointer(slot_getattr(list->slot, 1, &isnull))), list->type,
					record);
	else
		record_list_rewind(list);
	return found;
}

void
record_list_clear(RecordList *list)
{
	ExecClearTuple(list->slot);
	tuplestore_clear(list->store);
	list->count = 0;
}

void
record_list_end(RecordList *list)
{
	ExecDropSingleTupleTableSlot(list->slot);
	tuplestore_end(list->store);
}

Sorter *
sorter_begin(RecordType type, uint64 expected_records)
{
	Sorter *sorter = palloc0(sizeof(Sorter));

	sorter->type = type;
	sorter->context = CurrentMemoryContext;
	sorter->sort = tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false,
										 diff_sort_memory(), NULL, 0);
	sorter->by_hash = expected_records > MAX_ROWS_IN_NATURAL_ORDER;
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
	sorter_put_number(sorter, bytes.data ? bytes.length : NULL_LENGTH);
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
	uint32 hash =
		sorter->by_hash ? hash_bytes((unsigned char *) group, sorter->bytes.len - GROUP_START) : 0;

	/* Without a hash, the group moves up into its place, where the sort looks first. */
	if (sorter->by_hash)
		memcpy(group - sizeof(hash), &hash, sizeof(hash));
	else
	{
		memmove(group - sizeof(hash), group, sorter->bytes.len - GROUP_START);
		sorter->bytes.len -= sizeof(hash);
	}
	sorter->group_end = sorter->bytes.len;
}

void
sorter_add(Sorter *sorter, const void *record)
{
	StringInfo bytes = &sorter->bytes;
	Trailer trailer = {sorter->group_end, bytes->len};

	append_record(bytes, sorter->type, record);
	appendBinaryStringInfoNT(bytes, (const char *) &trailer, sizeof(trailer));
	SET_VARSIZE(bytes->data, bytes->len);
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
advance(Sorter *sorter)
{
	MemoryContext caller = MemoryContextSwitchTo(sorter->context);
	Datum value;
	bool isnull;

	CHECK_FOR_INTERRUPTS();
	if (sorter->returned)
		pfree(sorter->returned);
	sorter->returned = sorter->ahead;
	sorter->ahead = tuplesort_getdatum(sorter->sort, true, true, &value, &isnull, NULL)
						? DatumGetPointer(value)
						: NULL;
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
	read_record(sorter->returned + trailer_of(sorter->returned).record_start, sorter->type, record);
	return true;
}

void
sorter_end(Sorter *sorter)
{
	tuplesort_end(sorter->sort);
}
