/*
 * diff.c
 *	  The diff engine: two streams of (key, amount, currency) in, the rows that differ out.
 *
 * Rows are dealt into partitions by the hash of their key, so that each
 * partition can then be cancelled on its own, in the processor's cache.  Both
 * steps are shared with as many parallel workers as the server grants, and
 * the leader alone does the same work in the same way.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "diff/cancel.h"
#include "diff/diff.h"
#include "diff/heap_reader.h"
#include "diff/job.h"
#include "diff/progress.h"

struct Diff
{
	Spool spool;
	MemoryContext context;
	Progress progress;

	/* Where diff_next() is. */
	SpoolCursor leftovers;
	char *block;
	Size block_used;
	Size block_read;
	uint64 bytes_returned;
};

static int diff_memory = 256 * 1024;

void
diff_define_settings(void)
{
	DefineCustomIntVariable("batchrecon.diff_memory",
							"Sets the memory for one reconciliation, its workers included.",
							"What does not fit goes to temporary files.", &diff_memory, 256 * 1024,
							32 * 1024, MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, NULL, NULL, NULL);
}

/*
 * A quarter of the memory buffers partitions, and a quarter cancels them.  The
 * rest is for the few sorts and lists that callers keep at once, in kB each.
 */
int
diff_sort_memory(void)
{
	return diff_memory / 8;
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

static inline uint64
mix(uint64 hash, const char *bytes, int length)
{
	uint64 word = 0;

	memcpy(&word, bytes, length);
	hash = (hash ^ word) * UINT64CONST(0x9E3779B97F4A7C15);
	return hash ^ hash >> 29;
}

/* Eight bytes at a time, and inline: hash_bytes() would take a tenth of the whole diff. */
static inline uint32
hash_key(const Row *row)
{
	const char *key = row->key.data;
	int length = row->key.length;
	uint64 hash = (uint64) row->scope << 32 | length;

	hash *= UINT64CONST(0xC2B2AE3D27D4EB4F);
	for (int at = 0; at + 8 < length; at += 8)
		hash = mix(hash, key + at, 8);
	if (length >= 8)
		hash = mix(hash, key + length - 8, 8);
	else
		for (int at = 0; at < length; at++)
			hash = mix(hash, key + at, 1);
	return (uint32) (hash * UINT64CONST(0xBF58476D1CE4E5B9) >> 32);
}

/* Copies the row. */
void
diff_add(Diff *diff, const Row *row)
{
	Size size = packed_size(row);
	uint32 hash = row->key.data ? hash_key(row) : 1;
	int partition = row->key.data ? (int) (hash >> (32 - PARTITION_BITS)) : LEFTOVERS;

	if (unlikely(size > MAX_ROW_BYTES || row->currency.length > MAX_CURRENCY_BYTES))
		row_check_size(row);
	row_pack(row, hash, spool_reserve(&diff->spool, partition, size, 1), size);
}

static void
count_work(Diff *diff, Job *job, uint64 bytes, uint64 rows)
{
	progress_show(&diff->progress, pg_atomic_add_fetch_u64(&job->bytes_done, (int64) bytes),
				  pg_atomic_add_fetch_u64(&job->rows_done, (int64) rows));
}

static void
scan_source(Diff *diff, Job *job, HeapReader *heap, const Reader *reader, void *state)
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
cancel_partitions(Diff *diff, Job *job)
{
	Canceller *canceller = canceller_create(&diff->spool, job->memory);
	uint32 partition;

	while ((partition = pg_atomic_fetch_add_u32(&job->next_partition, 1)) < PARTITIONS)
		count_work(diff, job, cancel_partition(canceller, (int) partition), 0);
}

/* One process's share of the job.  Without a table of contents, that is all of it. */
static void
do_job(Diff *diff, Job *job, shm_toc *toc, const Reader *reader, void *state)
{
	MemoryContext work =
		AllocSetContextCreate(diff->context, "batchrecon job", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(work);

	if (job->nsources == 0)
		cancel_partitions(diff, job);
	for (int i = 0; i < job->nsources; i++)
		scan_source(diff, job,
					heap_reader_begin(&job->sources[i],
									  toc ? shm_toc_lookup(toc, TOC_SCANS + i, false) : NULL),
					reader, state);
	if (job->nsources > 0 && reader->end)
		reader->end(diff, state);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(work);
}

/* A worker's main function.  It reads with a copy of the leader's state. */
void
diff_work(shm_toc *toc, const Reader *reader)
{
	Job *job = shm_toc_lookup(toc, TOC_JOB, false);
	void *state =
		memcpy(palloc(job->state_size), shm_toc_lookup(toc, TOC_STATE, false), job->state_size);
	Diff *diff = diff_create(SHARED_BLOCK_SIZE);

	spool_attach(&diff->spool, job->spool, job->first_writer + ParallelWorkerNumber);
	do_job(diff, job, toc, reader, state);
	spool_flush(&diff->spool);
	diff_end(diff);
}

DIFF_WORKER(batchrecon_cancel_worker, NULL);

static void
run_job(Diff *diff, Job *job, int nworkers, const Reader *reader, void *state)
{
	ParallelContext *workers;

	if (nworkers <= 0)
	{
		do_job(diff, job, NULL, reader, state);
		return;
	}

	job->spool = spool_share(&diff->spool);
	job->first_writer = job->nsources > 0 ? 1 : 1 + MAX_DIFF_WORKERS;
	job->memory /= nworkers + 1;
	diff->spool.block_size = SHARED_BLOCK_SIZE;
	spool_flush(&diff->spool);

	EnterParallelMode();
	workers = CreateParallelContext("batchrecon", reader->worker, nworkers);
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
diff_scan(Diff *diff, const List *sources, const Reader *reader, void *state, Size state_size)
{
	Job *job = job_create(list_length(sources), quarter_of_memory());
	bool shareable = true;
	uint64 bytes = 0;

	for (int i = 0; i < job->nsources; i++)
	{
		Relation relation;

		job->sources[i] = *(const Source *) list_nth(sources, i);
		relation = table_open(job->sources[i].relid, NoLock);
		heap_check_not_rewritten(relation);
		bytes += (uint64) RelationGetNumberOfBlocks(relation) * BLCKSZ;
		shareable &= !RelationUsesLocalBuffers(relation);
		table_close(relation, NoLock);
	}

	job->state_size = state_size;
	progress_expect(&diff->progress, bytes);
	if (sources != NIL)
		run_job(diff, job, shareable ? workers_for(job, bytes) : 0, reader, state);
}

/* After the last row was added.  Returns how many are left for diff_next(). */
uint64
diff_cancel(Diff *diff)
{
	static const Reader no_reader = {"batchrecon_cancel_worker"};
	Job *job = job_create(0, quarter_of_memory());
	uint64 total = 0;
	uint64 rows;
	uint64 bytes;

	for (int partition = 0; partition < PARTITIONS; partition++)
	{
		spool_measure(&diff->spool, partition, &rows, &bytes);
		total += bytes;
	}

	/* Rows that never left memory are cancelled sooner than they could be handed over. */
	progress_expect(&diff->progress, total);
	run_job(diff, job, diff->spool.shared ? workers_for(job, total / 2) : 0, &no_reader, "");

	diff->leftovers = spool_open(&diff->spool, LEFTOVERS);
	spool_measure(&diff->spool, LEFTOVERS, &rows, &bytes);
	progress_expect(&diff->progress, bytes);
	return rows;
}

/*
 * The rows that did not cancel, each lasting until the next call.  Returns how
 * many its key has, or 0 at the end.  Two come one after the other; MANY_ROWS
 * come in no order.
 */
int
diff_next(Diff *diff, Row *row)
{
	const Packed *packed;

	if (diff->block_read == diff->block_used)
	{
		Size room = spool_next_size(&diff->leftovers);

		CHECK_FOR_INTERRUPTS();
		if (room == 0)
			return 0;
		diff->block =
			diff->block ? repalloc(diff->block, room) : MemoryContextAlloc(diff->context, room);
		diff->block_used = spool_read(&diff->leftovers, diff->block);
		diff->block_read = 0;
		diff->bytes_returned += diff->block_used;
		progress_show(&diff->progress, diff->bytes_returned, 0);
	}

	packed = (const Packed *) (diff->block + diff->block_read);
	diff->block_read += packed->size;
	*row = row_unpack(packed);
	return (int) packed->hash;
}
