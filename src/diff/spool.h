/*
 * spool.h
 *	  Packed rows in partitions, in memory and in temporary files.  Private to diff/.
 */
#ifndef BATCHRECON_SPOOL_H
#define BATCHRECON_SPOOL_H

#include "storage/dsm.h"

#include "diff/row.h"

#define PARTITION_BITS 8
#define PARTITIONS (1 << PARTITION_BITS)

/* Two more: for the rows that a step found, and for what the readers tell the leader. */
#define OUTPUT PARTITIONS
#define MESSAGES (PARTITIONS + 1)
#define ALL_PARTITIONS (PARTITIONS + 2)

#define MAX_DIFF_WORKERS 16

/* Each process appends to a file of its own.  The leader is writer 0. */
#define MAX_WRITERS (1 + MAX_DIFF_WORKERS)

typedef struct SpoolBuffer
{
	char *next;
	char *end;
	char *start;
	uint64 rows;
} SpoolBuffer;

typedef struct SharedSpool SharedSpool;

typedef struct Spool
{
	SpoolBuffer buffers[ALL_PARTITIONS];
	Size block_size;
	MemoryContext context;
	int writer;
	dsm_segment *segment; /* NULL until a file or a worker needs it */
	SharedSpool *shared;
	int files[MAX_WRITERS];
} Spool;

/* Goes through a partition's blocks. */
typedef struct SpoolCursor
{
	Spool *spool;
	int partition;
	int writer;
	int64 offset;
	int64 length;
} SpoolCursor;

extern void spool_init(Spool *spool, Size block_size);
extern dsm_handle spool_share(Spool *spool);
extern void spool_attach(Spool *spool, dsm_handle handle, int writer);
extern void spool_make_room(Spool *spool, int partition, Size size);
extern void spool_flush(Spool *spool);
extern void spool_clear(Spool *spool, int partition);
extern void spool_end(Spool *spool);

extern bool spool_is_empty(const Spool *spool);
extern void spool_measure(const Spool *spool, int partition, uint64 *rows, uint64 *bytes);
extern SpoolCursor spool_open(Spool *spool, int partition);
extern Size spool_next_size(SpoolCursor *cursor);
extern Size spool_read(SpoolCursor *cursor, char *destination);

static inline int
partition_of_hash(uint32 hash)
{
	return (int) (hash >> (32 - PARTITION_BITS));
}

static inline PackedRow *
spool_reserve(Spool *spool, int partition, Size size, int rows)
{
	SpoolBuffer *buffer = &spool->buffers[partition];

	if (unlikely((Size) (buffer->end - buffer->next) < size))
		spool_make_room(spool, partition, size);
	buffer->rows += rows;
	buffer->next += size;
	__builtin_prefetch(buffer->next + 64, 1);
	return (PackedRow *) (buffer->next - size);
}

#endif
