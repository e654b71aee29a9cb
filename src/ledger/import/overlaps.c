/*
 * overlaps.c
 *	  Finds the rows of a file that earlier files also had.
 *
 * ledger_fingerprints has a fingerprint for each row that an import added.  An
 * index entry apiece would cost more than the rest of an import, so each import
 * stores its own in order, by day, in chunks.  Equal rows share a day.  A file's
 * sorted fingerprints are merged with the chunks of the days that it has, and a
 * chunk is read only if one of them falls into its range.
 *
 * The caller holds the partner's ledger lock, so chunks stay where they are.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/array.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "common/owner.h"
#include "common/table_writer.h"
#include "ledger/import/overlaps.h"

#define SORT_MEMORY_KB (16 * 1024)

/* A bytea that sorts by its fields in this order, so the numbers are big-endian. */
typedef struct SortedRow
{
	int32 header;
	uint32 julian_day;
	Fingerprint fingerprint;
	uint32 row;
	int32 line;
} SortedRow;

/* A stored chunk, from the fingerprint that the merge has reached. */
typedef struct FingerprintChunk
{
	Datum address;
	Fingerprint next;
	Fingerprint highest;
	ArrayType *array; /* NULL until it is needed */
	int position;
} FingerprintChunk;

/* The merge of one day. */
typedef struct DayMerge
{
	TableWriter *writer;
	SqlValue partner;
	int64 import_id;
	DateADT day;
	binaryheap *earlier; /* its chunks, the lowest "next" on top; NULL to keep all rows */
	Fingerprint fresh[FINGERPRINTS_PER_CHUNK];
	int nfresh;
} DayMerge;

/* How often the files of an archive have had the fingerprint in hand. */
typedef struct Copies
{
	Fingerprint fingerprint;
	int file;
	int in_file;
	int most_before; /* in any one earlier file */
} Copies;

static const Column columns[] = {
	{"partner", TEXTOID}, {"booked_on", DATEOID}, {"import_id", INT8OID},
	{"lowest", UUIDOID},  {"highest", UUIDOID},	  {"fingerprints", UUIDARRAYOID},
};

static Table ledger_fingerprints = {"ledger_fingerprints", columns, lengthof(columns)};

Overlaps
overlaps_begin(void)
{
	return (Overlaps){.sort = tuplesort_begin_datum(
						  BYTEAOID, lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr,
						  InvalidOid, false, SORT_MEMORY_KB, NULL, 0),
					  .memory = CurrentMemoryContext};
}

/* "file" counts the files of an archive. */
void
overlaps_note(Overlaps *overlaps, const Entry *entry, int file)
{
	SortedRow sorted = {.julian_day = pg_hton32(entry->booked_on + POSTGRES_EPOCH_JDATE),
						.fingerprint = entry->fingerprint,
						.row = pg_hton32(overlaps->nrows),
						.line = entry->line};

	if (file != overlaps->last_file)
	{
		MemoryContext caller = MemoryContextSwitchTo(overlaps->memory);

		overlaps->file_starts = lappend_int(overlaps->file_starts, overlaps->nrows);
		overlaps->last_file = file;
		MemoryContextSwitchTo(caller);
	}
	if (++overlaps->nrows == PG_INT32_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the file has too many rows"));
	SET_VARSIZE(&sorted, sizeof(SortedRow));
	tuplesort_putdatum(overlaps->sort, PointerGetDatum(&sorted), false);
}

static bool
next_sorted_row(Overlaps *overlaps, SortedRow *sorted)
{
	Datum value;
	bool isnull;

	if (!tuplesort_getdatum(overlaps->sort, true, true, &value, &isnull, NULL))
		return false;
	memcpy(sorted, DatumGetPointer(value), sizeof(SortedRow));
	pfree(DatumGetPointer(value));
	return true;
}

static int
compare_chunks(Datum a, Datum b, void *arg)
{
	return fingerprint_compare(&((FingerprintChunk *) DatumGetPointer(b))->next,
							   &((FingerprintChunk *) DatumGetPointer(a))->next);
}

static binaryheap *
list_chunks(const DayMerge *day)
{
	static OwnerQuery query = {"SELECT ctid, lowest, highest FROM batchrecon.ledger_fingerprints "
							   "WHERE partner = $1 AND booked_on = $2",
							   {TEXTOID, DATEOID},
							   .latest = true,
							   .by_index = true};
	Rows rows = owner_query(&query, VALUES(day->partner, value_of(DateADTGetDatum(day->day))));
	binaryheap *heap = binaryheap_allocate(rows.count, compare_chunks, NULL);
	FingerprintChunk *chunks = palloc(sizeof(FingerprintChunk) * rows.count);

	for (uint64 i = 0; i < rows.count; i++)
	{
		SqlValue *row = row_at(rows, i);

		chunks[i] = (FingerprintChunk){row[0].value, *DatumGetUUIDP(row[1].value),
									   *DatumGetUUIDP(row[2].value)};
		binaryheap_add(heap, PointerGetDatum(&chunks[i]));
	}
	return heap;
}

static void
load_chunk(FingerprintChunk *chunk)
{
	static OwnerQuery query = {
		"SELECT fingerprints FROM batchrecon.ledger_fingerprints WHERE ctid = $1",
		{TIDOID},
		.latest = true,
		.by_index = true};
	Rows rows = owner_query(&query, VALUES(value_of(chunk->address)));

	if (rows.count != 1)
		elog(ERROR, "a chunk of fingerprints has gone");
	chunk->array = DatumGetArrayTypePCopy(row_at(rows, 0)->value);
}

/* Moves the top chunk on by one fingerprint, or drops it if it has no more that can match. */
static void
advance_top(binaryheap *heap, const Fingerprint *wanted)
{
	FingerprintChunk *chunk = (FingerprintChunk *) DatumGetPointer(binaryheap_first(heap));

	if (fingerprint_compare(&chunk->highest, wanted) >= 0)
	{
		if (chunk->array == NULL)
			load_chunk(chunk);
		if (++chunk->position < ARR_DIMS(chunk->array)[0])
		{
			chunk->next = ((Fingerprint *) ARR_DATA_PTR(chunk->array))[chunk->position];
			binaryheap_replace_first(heap, PointerGetDatum(chunk));
			return;
		}
	}
	if (chunk->array)
		pfree(chunk->array);
	binaryheap_remove_first(heap);
}

/* Uses up one earlier row that is equal, so that each accounts for only one of the file's. */
static bool
take_earlier(binaryheap *heap, const Fingerprint *wanted)
{
	while (!binaryheap_empty(heap))
	{
		int order = fingerprint_compare(
			&((FingerprintChunk *) DatumGetPointer(binaryheap_first(heap)))->next, wanted);

		if (order > 0)
			break;
		advance_top(heap, wanted);
		if (order == 0)
			return true;
	}
	return false;
}

static void
store_fresh(DayMerge *day)
{
	Datum elements[FINGERPRINTS_PER_CHUNK];
	ArrayType *array;

	if (day->nfresh == 0)
		return;
	for (int i = 0; i < day->nfresh; i++)
		elements[i] = UUIDPGetDatum(&day->fresh[i]);
	array = construct_array(elements, day->nfresh, UUIDOID, UUID_LEN, false, TYPALIGN_CHAR);
	table_writer_insert(day->writer,
						(SqlValue[]){day->partner, day_value(day->day),
									 value_of(Int64GetDatum(day->import_id)), value_of(elements[0]),
									 value_of(elements[day->nfresh - 1]), pointer_value(array)});
	pfree(array);
	day->nfresh = 0;
}

static int
file_of_row(const Overlaps *overlaps, int row)
{
	int low = 0;
	int high = list_length(overlaps->file_starts);

	while (high - low > 1)
	{
		int middle = (low + high) / 2;

		if (list_nth_int(overlaps->file_starts, middle) <= row)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/*
 * Did an earlier file of the same archive have this row?  Equal rows come in the order of
 * their files.  A file's second copy is a repeat only if one earlier file had two, and so
 * on.
 */
static bool
is_repeated(const Overlaps *overlaps, const SortedRow *sorted, Copies *copies)
{
	int file = file_of_row(overlaps, (int) pg_ntoh32(sorted->row));

	if (fingerprint_compare(&sorted->fingerprint, &copies->fingerprint) != 0)
		*copies = (Copies){sorted->fingerprint, file};
	else if (file != copies->file)
		*copies = (Copies){sorted->fingerprint, file, 0, Max(copies->most_before, copies->in_file)};
	return ++copies->in_file <= copies->most_before;
}

static void
mark_row(Overlaps *overlaps, const SortedRow *sorted, RowOverlap overlap)
{
	uint32 row = pg_ntoh32(sorted->row);

	overlaps->rows[row / 4] |= overlap << (row % 4 * 2);
	if (overlaps->count++ == 0 || sorted->line < overlaps->first_line)
		overlaps->first_line = sorted->line;
}

/*
 * Merges one day's rows, starting with "sorted", and leaves the next day's first row there.
 * Returns false if there is no next day.
 */
static bool
merge_day(Overlaps *overlaps, DayMerge *day, SortedRow *sorted)
{
	uint32 julian_day = sorted->julian_day;
	Copies copies = {0};
	bool more;

	day->day = (DateADT) pg_ntoh32(julian_day) - POSTGRES_EPOCH_JDATE;
	day->earlier = overlaps->rows ? list_chunks(day) : NULL;
	do
	{
		CHECK_FOR_INTERRUPTS();
		if (day->earlier && is_repeated(overlaps, sorted, &copies))
			mark_row(overlaps, sorted, ROW_IS_REPEATED);
		else if (day->earlier && take_earlier(day->earlier, &sorted->fingerprint))
			mark_row(overlaps, sorted, ROW_IS_KNOWN);
		else
			day->fresh[day->nfresh++] = sorted->fingerprint;
		if (day->nfresh == FINGERPRINTS_PER_CHUNK)
			store_fresh(day);
		more = next_sorted_row(overlaps, sorted);
	} while (more && sorted->julian_day == julian_day);
	store_fresh(day);
	return more;
}

/* Finds the rows that are not new, unless all are kept, and stores the others' fingerprints. */
void
overlaps_find(Overlaps *overlaps, const char *partner, int64 import_id, bool keep_all)
{
	DayMerge day = {.writer = table_writer_begin(&ledger_fingerprints),
					.partner = string_value(partner),
					.import_id = import_id};
	MemoryContext day_memory =
		AllocSetContextCreate(CurrentMemoryContext, "ledger day", ALLOCSET_DEFAULT_SIZES);
	SortedRow sorted;
	bool more;

	if (!keep_all)
		overlaps->rows = palloc0(overlaps->nrows / 4 + 1);
	tuplesort_performsort(overlaps->sort);
	for (more = next_sorted_row(overlaps, &sorted); more; MemoryContextReset(day_memory))
	{
		MemoryContext caller = MemoryContextSwitchTo(day_memory);

		more = merge_day(overlaps, &day, &sorted);
		MemoryContextSwitchTo(caller);
	}
	tuplesort_end(overlaps->sort);
	table_writer_end(day.writer);
	MemoryContextDelete(day_memory);
}
