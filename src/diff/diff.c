/*
 * diff.c
 *	  The diff engine: two streams of (key, amount, currency) in, the rows that differ out.
 *
 * Rows are dealt into partitions by the hash of their key, so that each
 * partition can then be compared on its own, in the processor's cache.  Both
 * steps are shared with as many parallel workers as the server grants, and
 * the leader alone does the same work in the same way.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "common/library.h"
#include "diff/compare.h"
#include "diff/diff.h"
#include "diff/heap_reader.h"
#include "diff/job.h"
#include "diff/progress.h"

#define MAX_UNPARTITIONED_BYTES (128 * 1024)

/* Goes through the rows of one partition. */
typedef struct RowCursor
{
	SpoolCursor blocks;
	char *block;
	Size block_used;
	Size block_read;
} RowCursor;

struct Diff
{
	Spool spool;
	MemoryContext context;
	Progress progress;
	int partition_mask; /* all partitions, or only the first for a small diff */
	RowCursor output;
	RowCursor messages;
};

static int diff_memory = 256 * 1024;

void
diff_define_settings(void)
{
	if (setting_taken_over("batchrecon.diff_memory", &diff_memory))
		return;
	DefineCustomIntVariable("batchrecon.diff_memory",
							"Sets the memory for one reconciliation, its workers included.",
							"What does not fit goes to temporary files.", &diff_memory, 256 * 1024,
							32 * 1024, MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, NULL, NULL, NULL);
}

/*
 * A quarter of the memory buffers partitions, and a quarter compares them.  The
 * rest is for the sorts and filters that callers keep at once, in kB each.
 */
int
diff_sort_memory(void)
{
	return diff_memory / 12;
}

static Size
quarter_of_memory(void)
{
	return (Size) diff_memory * 1024 / 4;
}

static Diff *
diff_create(Size block_size)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon diff", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Diff *diff = palloc0(sizeof(Diff));

	diff->context = context;
	diff->partition_mask = PARTITIONS - 1;
	spool_init(&diff->spool, block_size);
	MemoryContextSwitchTo(caller);
	return diff;
}

Diff *
diff_begin(void)
{
	Diff *diff = diff_create(Min(quarter_of_memory(), MaxAllocSize) / PARTITIONS);

	progress_begin(&diff->progress);
	return diff;
}

void
diff_end(Diff *diff)
{
	progress_end(&diff->progress);
	spool_end(&diff->spool);
	MemoryContextDelete(diff->context);
}

/* Copies the row. */
void
diff_add(Diff *diff, const DiffRow *row)
{
	Size size = packed_size(row);
	uint32 hash = row->key.data ? name_hash(row->scope >> SCOPE_KIND_BITS, row->key) : 1;
	int partition = row->key.data ? partition_of_hash(hash) & diff->partition_mask : OUTPUT;

	if (unlikely(size > MAX_ROW_BYTES || row->currency.length > MAX_CURRENCY_BYTES))
		row_check_size(row);
	row_pack(row, hash, spool_reserve(&diff->spool, partition, size, 1), size);
}

/* From a reader to the leader, who gets it from diff_receive() once the scan is over. */
void
diff_send(Diff *diff, Span message)
{
	DiffRow row = {.key = message};
	Size size = packed_size(&row);

	row_check_size(&row);
	row_pack(&row, 0, spool_reserve(&diff->spool, MESSAGES, size, 1), size);
}

static void
count_work(Diff *diff, Job *job, uint64 bytes, uint64 rows)
{
	progress_show(&diff->progress, pg_atomic_add_fetch_u64(&job->bytes_done, (int64) bytes),
				  pg_atomic_add_fetch_u64(&job->rows_done, (int64) rows));
}

static void
scan_source(Diff *diff, Job *job, HeapReader *heap, const DiffReader *reader, void *state)
{
	uint64 pages = 0;
	uint64 rows = 0;
	int found;

	do
	{
		CHECK_FOR_INTERRUPTS();
		found = heap_reader_page(heap, reader, diff, state);
		rows += found;
		if (found == 0 || ++pages == PAGES_PER_REPORT)
		{
			count_work(diff, job, pages * BLCKSZ, rows);
			pages = rows = 0;
		}
	} while (found > 0);

	heap_reader_end(heap);
}

static void
go_through_partitions(Diff *diff, Job *job, const char *state)
{
	const NameFilter *keys = (const NameFilter *) state;
	Comparer *comparer =
		job->kind == JOB_COMPARE ? comparer_create(&diff->spool, job->memory) : NULL;
	int partition;

	while ((partition = (int) pg_atomic_fetch_add_u32(&job->next_partition, 1)) <=
		   diff->partition_mask)
	{
		uint64 bytes =
			comparer ? compare_partition(comparer, partition)
					 : recall_partition(&diff->spool, partition, keys,
										(const NameFilter *) (state + name_filter_size(keys)));

		count_work(diff, job, bytes, 0);
	}
}

/* One process's share of the job.  Without a table of contents, that is all of it. */
static void
do_job(Diff *diff, Job *job, shm_toc *toc, const DiffReader *reader, void *state)
{
	MemoryContext work =
		AllocSetContextCreate(diff->context, "batchrecon job", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(work);

	if (job->kind != JOB_SCAN)
		go_through_partitions(diff, job, state);
	for (int i = 0; i < job->nsources; i++)
		scan_source(diff, job,
					heap_reader_begin(&job->sources[i],
									  toc ? shm_toc_lookup(toc, TOC_SCANS + i, false) : NULL),
					reader, state);
	if (job->kind == JOB_SCAN && reader->end)
		reader->end(diff, state);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(work);
}

/* A worker's main function.  It reads with a copy of the leader's state. */
void
diff_work(shm_toc *toc, const DiffReader *reader)
{
	Job *job = shm_toc_lookup(toc, TOC_JOB, false);
	void *state =
		memcpy(palloc(job->state_size), shm_toc_lookup(toc, TOC_STATE, false), job->state_size);
	Diff *diff = diff_create(SHARED_BLOCK_SIZE);

	spool_attach(&diff->spool, job->spool, 1 + ParallelWorkerNumber);
	do_job(diff, job, toc, reader, state);
	spool_flush(&diff->spool);
	diff_end(diff);
}

DIFF_WORKER(batchrecon_partition_worker, NULL);

static void
run_job(Diff *diff, Job *job, int nworkers, const DiffReader *reader, void *state)
{
	const char *library = nworkers > 0 ? library_for_workers() : NULL;
	ParallelContext *workers;

	if (library == NULL)
	{
		do_job(diff, job, NULL, reader, state);
		return;
	}

	job->spool = spool_share(&diff->spool);
	job->memory /= nworkers + 1;
	diff->spool.block_size = SHARED_BLOCK_SIZE;
	spool_flush(&diff->spool);

	EnterParallelMode();
	workers = CreateParallelContext(library, reader->worker, nworkers);
	job = job_share(workers, job, state);
	LaunchParallelWorkers(workers);
	do_job(diff, job, workers->toc, reader, state);
	WaitForParallelWorkersToFinish(workers);
	DestroyParallelContext(workers);
	ExitParallelMode();
}

/*
 * Adds the rows of the sources that the active snapshot sees.  Once for a diff.
 * The reader's state must hold no pointers, since workers get a copy of it.
 */
void
diff_scan(Diff *diff, const List *sources, const DiffReader *reader, void *state, Size state_size)
{
	bool is_all = spool_is_empty(&diff->spool);
	Job *job = job_create(JOB_SCAN, list_length(sources), quarter_of_memory());
	bool shareable = true;
	uint64 bytes = 0;

	for (int i = 0; i < job->nsources; i++)
	{
		Relation relation;

		job->sources[i] = *(const DiffSource *) list_nth(sources, i);
		relation = table_open(job->sources[i].relid, NoLock);
		bytes += (uint64) RelationGetNumberOfBlocks(relation) * BLCKSZ;
		shareable &= !RelationUsesLocalBuffers(relation);
		table_close(relation, NoLock);
	}

	/* Nobody has added rows yet, and these few fit the processor's cache as they are. */
	if (is_all && bytes <= MAX_UNPARTITIONED_BYTES && workers_for(job, bytes) == 0)
		diff->partition_mask = 0;

	job->state_size = state_size;
	progress_expect(&diff->progress, bytes);
	if (sources != NIL)
		run_job(diff, job, shareable ? workers_for(job, bytes) : 0, reader, state);
	diff->messages.blocks = spool_open(&diff->spool, MESSAGES);
}

/* Does a job on all partitions, and opens what it puts out.  Returns how many rows that is. */
static uint64
run_on_partitions(Diff *diff, JobKind kind, void *state, Size state_size)
{
	static const DiffReader no_reader = {"batchrecon_partition_worker"};
	Job *job = job_create(kind, 0, quarter_of_memory());
	uint64 total = 0;
	uint64 rows;
	uint64 bytes;

	for (int partition = 0; partition <= diff->partition_mask; partition++)
	{
		spool_measure(&diff->spool, partition, &rows, &bytes);
		total += bytes;
	}

	/* Rows that never left memory are done with sooner than they could be handed over. */
	job->state_size = state_size;
	progress_expect(&diff->progress, total);
	run_job(diff, job, diff->spool.shared ? workers_for(job, total / 2) : 0, &no_reader, state);

	diff->output.blocks = spool_open(&diff->spool, OUTPUT);
	spool_measure(&diff->spool, OUTPUT, &rows, &bytes);
	return rows;
}

/* After the last row was added.  Returns how many rows did not agree, for diff_next(). */
uint64
diff_compare(Diff *diff)
{
	return run_on_partitions(diff, JOB_COMPARE, "", 0);
}

/*
 * Once diff_next() has come to the end, makes it return all rows of these keys, and of each key in
 * which some row has one of these aliases.  It may return more than that, and a row twice.
 */
void
diff_recall(Diff *diff, const NameFilter *keys, const NameFilter *aliases)
{
	Size size = name_filter_size(keys) + name_filter_size(aliases);
	char *both = palloc(size);

	memcpy(both, keys, name_filter_size(keys));
	memcpy(both + name_filter_size(keys), aliases, name_filter_size(aliases));
	spool_clear(&diff->spool, OUTPUT);
	run_on_partitions(diff, JOB_RECALL, both, size);
	pfree(both);
}

static const PackedRow *
next_row(Diff *diff, RowCursor *cursor)
{
	const PackedRow *packed;

	if (cursor->block_read == cursor->block_used)
	{
		Size room = spool_next_size(&cursor->blocks);

		CHECK_FOR_INTERRUPTS();
		if (room == 0)
			return NULL;
		cursor->block =
			cursor->block ? repalloc(cursor->block, room) : MemoryContextAlloc(diff->context, room);
		cursor->block_used = spool_read(&cursor->blocks, cursor->block);
		cursor->block_read = 0;
	}

	packed = (const PackedRow *) (cursor->block + cursor->block_read);
	cursor->block_read += packed->size;
	return packed;
}

/*
 * The rows that the last step found, each lasting until the next call.  Returns 0 at the end.
 * After diff_compare(), it otherwise returns how many rows the key has: two come one after the
 * other, and MANY_ROWS come in no order.
 */
int
diff_next(Diff *diff, DiffRow *row)
{
	const PackedRow *packed = next_row(diff, &diff->output);

	if (packed == NULL)
		return 0;
	*row = row_unpack(packed);
	return (int) Min(packed->hash, MANY_ROWS);
}

/* Read them all before diff_compare().  Each lasts until the next call. */
bool
diff_receive(Diff *diff, Span *message)
{
	const PackedRow *packed = next_row(diff, &diff->messages);

	if (packed)
		*message = row_unpack(packed).key;
	return packed != NULL;
}
