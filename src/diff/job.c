/*
 * job.c
 *	  A step of a diff, as it is shared with parallel workers.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "utils/snapmgr.h"

#include "diff/job.h"
#include "diff/spool.h"

/* As the planner would: one for the least that it scans in parallel, and more as that triples. */
int
workers_for(const Job *job, uint64 bytes)
{
	int most = Min(max_parallel_workers_per_gather, MAX_DIFF_WORKERS);
	uint64 enough = (uint64) Max(min_parallel_table_scan_size, 1) * BLCKSZ;
	int workers = 0;

	if (IsInParallelMode() || !IsUnderPostmaster)
		return 0;

	/* Each needs its buffers. */
	most = Min(most, (int) (job->memory / ((Size) SHARED_BLOCK_SIZE * PARTITIONS)) - 1);
	for (; workers < most && bytes >= enough; enough *= 3)
		workers++;
	return workers;
}

static Size
job_size(int nsources)
{
	return offsetof(Job, sources) + sizeof(DiffSource) * nsources;
}

Job *
job_create(JobKind kind, int nsources, Size memory)
{
	Job *job = palloc0(job_size(nsources));

	job->kind = kind;
	job->memory = memory;
	job->nsources = nsources;
	pg_atomic_init_u32(&job->next_partition, 0);
	pg_atomic_init_u64(&job->bytes_done, 0);
	pg_atomic_init_u64(&job->rows_done, 0);
	return job;
}

/* Something to put in the workers' shared memory. */
static void
plan_entry(ParallelContext *workers, Size size)
{
	shm_toc_estimate_chunk(&workers->estimator, size);
	shm_toc_estimate_keys(&workers->estimator, 1);
}

static void *
add_entry(ParallelContext *workers, uint64 key, Size size)
{
	void *entry = shm_toc_allocate(workers->toc, size);

	shm_toc_insert(workers->toc, key, entry);
	return entry;
}

/* Returns the job's copy in shared memory. */
Job *
job_share(ParallelContext *workers, const Job *job, const void *state)
{
	Relation *relations = palloc(sizeof(Relation) * job->nsources);
	Snapshot snapshot = GetActiveSnapshot();

	plan_entry(workers, job_size(job->nsources));
	plan_entry(workers, job->state_size);
	for (int i = 0; i < job->nsources; i++)
	{
		relations[i] = table_open(job->sources[i].relid, NoLock);
		plan_entry(workers, table_parallelscan_estimate(relations[i], snapshot));
	}
	InitializeParallelDSM(workers);

	for (int i = 0; i < job->nsources; i++)
	{
		Size size = table_parallelscan_estimate(relations[i], snapshot);

		table_parallelscan_initialize(relations[i], add_entry(workers, TOC_SCANS + i, size),
									  snapshot);
		table_close(relations[i], NoLock);
	}
	memcpy(add_entry(workers, TOC_STATE, job->state_size), state, job->state_size);
	return memcpy(add_entry(workers, TOC_JOB, job_size(job->nsources)), job,
				  job_size(job->nsources));
}
