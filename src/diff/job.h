/*
 * job.h
 *	  A step of a diff, as it is shared with parallel workers.  Private to diff/.
 */
#ifndef BATCHRECON_JOB_H
#define BATCHRECON_JOB_H

#include "access/parallel.h"

#include "diff/diff.h"

/* Small enough that the buffers of all partitions stay in the cache. */
#define SHARED_BLOCK_SIZE (32 * 1024)

/* Entries in the workers' table of contents.  Each source's scan follows the last. */
enum
{
	TOC_JOB = 1,
	TOC_STATE,
	TOC_SCANS
};

typedef enum JobKind
{
	JOB_SCAN,	 /* its state is the DiffReader's */
	JOB_COMPARE, /* it has no state */
	JOB_RECALL	 /* its state is two NameFilters: of keys, and then of aliases */
} JobKind;

/* What the leader and the workers do together. */
typedef struct Job
{
	dsm_handle spool;
	JobKind kind;
	Size memory; /* for each of them */
	Size state_size;
	pg_atomic_uint32 next_partition;
	pg_atomic_uint64 bytes_done;
	pg_atomic_uint64 rows_done;
	int nsources; /* of a scan */
	DiffSource sources[FLEXIBLE_ARRAY_MEMBER];
} Job;

extern Job *job_create(JobKind kind, int nsources, Size memory);
extern int workers_for(const Job *job, uint64 bytes);
extern Job *job_share(ParallelContext *workers, const Job *job, const void *state);

#endif
