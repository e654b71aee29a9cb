/*
 * heap_reader.c
 *	  A few columns of every row of a heap, a page at a time.
 *
 * The heap's own scan finds the page and its visible rows.  Walking those here,
 * and only as far as the last column that is wanted, halves the cost of a row.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "diff/heap_reader.h"

#define CACHE_LINE_BYTES 64
#define CACHE_LINES_PREFETCHED 3

/* A column of the table, up to the last that is wanted. */
typedef struct Step
{
	int16 length;
	bool by_value;
	char alignment;
	SqlValue *value; /* where it goes */
} Step;

struct HeapReader
{
	const DiffSource *source;
	Relation relation;
	TableScanDesc scan;
	MemoryContext scratch; /* for reading one page */
	int nsteps;
	Step *steps;
	SqlValue values[MAX_SOURCE_COLUMNS];
	SqlValue unwanted;
};

/* Uses the active snapshot, unless the scan is shared and has its own. */
HeapReader *
heap_reader_begin(const DiffSource *source, ParallelTableScanDesc shared)
{
	HeapReader *heap = palloc0(sizeof(HeapReader));

	heap->source = source;
	heap->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon page", ALLOCSET_DEFAULT_SIZES);
	heap->relation = table_open(source->relid, AccessShareLock);
	heap->scan = shared ? table_beginscan_parallel(heap->relation, shared)
						: table_beginscan(heap->relation, GetActiveSnapshot(), 0, NULL);
	Assert(heap->scan->rs_flags & SO_ALLOW_PAGEMODE);

	for (int i = 0; i < source->ncolumns; i++)
		heap->nsteps = Max(heap->nsteps, source->columns[i]);
	heap->steps = palloc(sizeof(Step) * heap->nsteps);
	for (int i = 0; i < heap->nsteps; i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(heap->relation), i);

		heap->steps[i] =
			(Step){column->attlen, column->attbyval, column->attalign, &heap->unwanted};
	}
	for (int i = 0; i < source->ncolumns; i++)
		heap->steps[source->columns[i] - 1].value = &heap->values[i];
	return heap;
}

/* Columns that were added after the row was written have their values in the catalog. */
static inline void
deform(const HeapReader *heap, HeapTupleHeader tuple)
{
	const bits8 *bitmap = (tuple->t_infomask & HEAP_HASNULL) ? tuple->t_bits : NULL;
	const char *data = (const char *) tuple + tuple->t_hoff;
	int stored = Min(HeapTupleHeaderGetNatts(tuple), heap->nsteps);
	const Step *step = heap->steps;
	uintptr_t offset = 0;

	for (int i = 0; i < stored; i++, step++)
	{
		SqlValue *value = step->value;

		value->isnull = bitmap && att_isnull(i, bitmap);
		if (value->isnull)
			continue;
		if (step->length == -1 && VARATT_IS_SHORT(data + offset) &&
			!VARATT_IS_EXTERNAL(data + offset))
		{
			value->value = PointerGetDatum(data + offset);
			offset += VARSIZE_SHORT(data + offset);
			continue;
		}
		offset = att_align_pointer(offset, step->alignment, step->length, data + offset);
		value->value = fetch_att(data + offset, step->by_value, step->length);
		offset = att_addlength_pointer(offset, step->length, data + offset);
	}
	for (int i = stored; unlikely(i < heap->nsteps); i++, step++)
		step->value->value =
			getmissingattr(RelationGetDescr(heap->relation), i + 1, &step->value->isnull);
}

static inline HeapTupleHeader
visible_row(HeapScanDesc scan, Page page, int row)
{
	return (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, scan->rs_vistuples[row]));
}

/* Reads the next page that has visible rows, and returns their number: 0 at the end. */
int
heap_reader_page(HeapReader *heap, const DiffReader *reader, Diff *diff, void *state)
{
	HeapScanDesc scan = (HeapScanDesc) heap->scan;
	RowAddress address = {.table = (uint16) heap->source->number};
	MemoryContext caller;
	Page page;
	int rows;

	if (heap_getnext(heap->scan, ForwardScanDirection) == NULL)
		return 0;

	/* The scan's pin keeps the rows where they are. */
	page = BufferGetPage(scan->rs_cbuf);
	ItemPointerSetBlockNumber(&address.tid, scan->rs_cblock);
	rows = (int) scan->rs_ntuples;
	for (int row = 0; row < rows; row++)
		for (int line = 0; line < CACHE_LINES_PREFETCHED; line++)
			__builtin_prefetch((char *) visible_row(scan, page, row) +
							   (Size) line * CACHE_LINE_BYTES);

	caller = MemoryContextSwitchTo(heap->scratch);
	for (int row = 0; row < rows; row++)
	{
		ItemPointerSetOffsetNumber(&address.tid, scan->rs_vistuples[row]);
		deform(heap, visible_row(scan, page, row));
		reader->read(diff, state, &address, heap->values);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(heap->scratch);

	scan->rs_cindex = rows - 1;
	return rows;
}

void
heap_reader_end(HeapReader *heap)
{
	MemoryContextDelete(heap->scratch);
	table_endscan(heap->scan);
	table_close(heap->relation, NoLock);
}
