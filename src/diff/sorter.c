/*
 * sorter.c
 *	  Rows kept in bounded memory: in a list, or to be read back in order.
 *
 * Both hold each row as one bytea, in PostgreSQL's tuplestore and tuplesort.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/tuplesort.h"
#include "utils/tuplestore.h"

#include "diff/diff.h"
#include "diff/sorter.h"

struct RowList
{
	MemoryContext context;
	Tuplestorestate *store;
	TupleTableSlot *slot;
	StringInfoData bytes;
	uint64 count;
};

/* What is sorted: a varlena header, a hash, the group, the order, the packed row, a Trailer. */
typedef struct Trailer
{
	int32 group_length;
	int32 row_offset;
} Trailer;

#define GROUP_OFFSET (VARHDRSZ + (int) sizeof(uint32))

struct Sorter
{
	Tuplesortstate *sort;
	bool by_hash;
	bool sorted;
	StringInfoData bytes;
	int group_length;
	StringInfoData returned[2];
	int turn;
	Span last_group;
};

/* Pads with zeros first, to align the row.  Returns its offset. */
static int
append_row(StringInfo bytes, const Row *row)
{
	Size size = packed_size(row);
	int offset = INTALIGN(bytes->len);

	enlargeStringInfo(bytes, (int) (size + sizeof(int)));
	memset(bytes->data + bytes->len, 0, offset - bytes->len);
	row_pack(row, 0, (Packed *) (bytes->data + offset), size);
	bytes->len = offset + (int) size;
	return offset;
}

RowList *
row_list_begin(void)
{
	RowList *list = palloc0(sizeof(RowList));
	TupleDesc shape = CreateTemplateTupleDesc(1);

	TupleDescInitBuiltinEntry(shape, 1, "row", TEXTOID, -1, 0);
	list->context = CurrentMemoryContext;
	list->store = tuplestore_begin_heap(false, false, diff_sort_memory());
	list->slot = MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple);
	initStringInfo(&list->bytes);
	return list;
}

void
row_list_add(RowList *list, const Row *row)
{
	Datum value;
	bool isnull = false;

	list->bytes.len = VARHDRSZ;
	append_row(&list->bytes, row);
	SET_VARSIZE(list->bytes.data, list->bytes.len);
	value = PointerGetDatum(list->bytes.data);
	tuplestore_putvalues(list->store, list->slot->tts_tupleDescriptor, &value, &isnull);
	list->count++;
}

uint64
row_list_count(const RowList *list)
{
	return list->count;
}

/* Each row lasts until the next call.  After the last, the list can be read again. */
bool
row_list_next(RowList *list, Row *row)
{
	MemoryContext caller = MemoryContextSwitchTo(list->context);
	bool found = tuplestore_gettupleslot(list->store, true, false, list->slot);
	Span stored;
	bool isnull;

	MemoryContextSwitchTo(caller);
	CHECK_FOR_INTERRUPTS();
	if (!found)
	{
		tuplestore_rescan(list->store);
		return false;
	}

	/* A copy is aligned, which a short varlena is not. */
	stored = span_of_value(value_of(slot_getattr(list->slot, 1, &isnull)));
	resetStringInfo(&list->bytes);
	appendBinaryStringInfoNT(&list->bytes, stored.data, stored.length);
	*row = row_unpack((const Packed *) list->bytes.data);
	return true;
}

void
row_list_end(RowList *list)
{
	ExecDropSingleTupleTableSlot(list->slot);
	tuplestore_end(list->store);
}

/* Sorters that are merged must expect the same number of rows. */
Sorter *
sorter_begin(uint64 expected_rows)
{
	Sorter *sorter = palloc0(sizeof(Sorter));

	sorter->sort = tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false,
										 diff_sort_memory(), NULL, 0);
	sorter->by_hash = expected_rows > MAX_ROWS_IN_NATURAL_ORDER;
	initStringInfo(&sorter->bytes);
	initStringInfo(&sorter->returned[0]);
	initStringInfo(&sorter->returned[1]);
	sorter->bytes.len = GROUP_OFFSET;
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

/* Sorts by length first. */
void
sorter_put_bytes(Sorter *sorter, Span bytes)
{
	sorter_put_number(sorter, bytes.data ? bytes.length + 1 : 0);
	if (bytes.data)
		appendBinaryStringInfoNT(&sorter->bytes, bytes.data, bytes.length);
}

void
sorter_put_number(Sorter *sorter, uint32 number)
{
	uint32 big_endian = pg_hton32(number);

	appendBinaryStringInfoNT(&sorter->bytes, (const char *) &big_endian, sizeof(big_endian));
}

void
sorter_end_group(Sorter *sorter)
{
	int length = sorter->bytes.len - GROUP_OFFSET;
	unsigned char *group = (unsigned char *) sorter->bytes.data + GROUP_OFFSET;
	uint32 hash = sorter->by_hash ? hash_bytes(group, length) : 0;

	memcpy(group - sizeof(hash), &hash, sizeof(hash));
	sorter->group_length = (int) sizeof(hash) + length;
}

/* Ties are broken by the rows' own bytes, so the order of adding never shows. */
void
sorter_add(Sorter *sorter, const Row *row)
{
	StringInfo bytes = &sorter->bytes;
	Trailer trailer = {sorter->group_length, append_row(bytes, row)};

	appendBinaryStringInfoNT(bytes, (const char *) &trailer, sizeof(trailer));
	SET_VARSIZE(bytes->data, bytes->len);
	tuplesort_putdatum(sorter->sort, PointerGetDatum(bytes->data), false);
	bytes->len = GROUP_OFFSET;
}

/* Groups come in the order of memcmp() on their bytes. */
bool
sorter_next(Sorter *sorter, Sorted *sorted)
{
	StringInfo copy = &sorter->returned[sorter->turn ^= 1];
	const Trailer *trailer;
	Datum value;
	bool isnull;

	CHECK_FOR_INTERRUPTS();
	if (!sorter->sorted)
		tuplesort_performsort(sorter->sort);
	sorter->sorted = true;
	if (!tuplesort_getdatum(sorter->sort, true, true, &value, &isnull, NULL))
		return false;

	resetStringInfo(copy);
	appendBinaryStringInfoNT(copy, DatumGetPointer(value), (int) VARSIZE(DatumGetPointer(value)));
	pfree(DatumGetPointer(value));
	trailer = (const Trailer *) (copy->data + copy->len) - 1;
	sorted->group = (Span){copy->data + VARHDRSZ, trailer->group_length};
	sorted->same_group = span_equal(sorted->group, sorter->last_group);
	sorter->last_group = sorted->group;
	sorted->row = row_unpack((const Packed *) (copy->data + trailer->row_offset));
	return true;
}

void
sorter_end(Sorter *sorter)
{
	tuplesort_end(sorter->sort);
}
