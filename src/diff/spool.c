/*
 * spool.c
 *	  Packed rows in partitions, in memory and in temporary files.
 *
 * Each partition has a buffer, which grows to the block size and is then
 * appended to this process's file.  A block ends with the place of the
 * partition's previous block, so nothing in memory grows with the input.
 *
 * A full buffer is written whole, its unused end too, and its size is a power of two.  The
 * kernel writes, reads and frees such aligned blocks in about half the time.
 *
 * Workers pass rows to each other through the same files.  That is as quick as
 * fresh shared memory, and cannot fill a container's small /dev/shm.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "storage/sharedfileset.h"

#include "diff/spool.h"
#include "diff/temp_file.h"

#define FIRST_BUFFER_SIZE 512

typedef struct Place
{
	int64 offset;
	int64 length; /* 0 for none */
} Place;

typedef struct Chain
{
	Place last;
	uint64 rows;
	uint64 bytes;
} Chain;

/* A writer changes only its own chains, and they are read once it has finished with them. */
struct SharedSpool
{
	SharedFileSet files;
	Chain chains[MAX_WRITERS][ALL_PARTITIONS];
	int64 file_ends[MAX_WRITERS];
};

void
spool_init(Spool *spool, Size block_size)
{
	*spool =
		(Spool){.block_size = pg_prevpower2_size_t(block_size), .context = CurrentMemoryContext};
}

/* The files go with the segment, also after an error. */
dsm_handle
spool_share(Spool *spool)
{
	if (spool->segment == NULL)
	{
		spool->segment = dsm_create(sizeof(SharedSpool), 0);
		spool->shared = memset(dsm_segment_address(spool->segment), 0, sizeof(SharedSpool));
		SharedFileSetInit(&spool->shared->files, spool->segment);
	}
	return dsm_segment_handle(spool->segment);
}

void
spool_attach(Spool *spool, dsm_handle handle, int writer)
{
	spool->writer = writer;
	spool->segment = dsm_attach(handle);
	if (spool->segment == NULL)
		elog(ERROR, "could not attach to the diff's shared memory");
	spool->shared = dsm_segment_address(spool->segment);
	SharedFileSetAttach(&spool->shared->files, spool->segment);
}

static File
file_of(Spool *spool, int writer)
{
	if (spool->files[writer] <= 0)
	{
		FileSet *set = (FileSet *) &spool->shared->files;
		char name[16];

		/* A worker goes on with the file that its namesake wrote in an earlier step. */
		snprintf(name, sizeof(name), "diff%d", writer);
		if (writer == spool->writer && spool->shared->file_ends[writer] == 0)
			spool->files[writer] = FileSetCreate(set, name);
		else
			spool->files[writer] =
				FileSetOpen(set, name, writer == spool->writer ? O_RDWR : O_RDONLY);
		if (spool->files[writer] <= 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not open temporary file \"%s\": %m", name));
	}
	return spool->files[writer];
}

/* Empties the buffer into the file, where it takes "length" bytes. */
static void
write_block(Spool *spool, int partition, int length)
{
	SpoolBuffer *buffer = &spool->buffers[partition];
	int size = (int) (buffer->next - buffer->start);
	Place place = {.length = size + (int) sizeof(Place)};
	Chain *chain;
	int64 *file_end;
	File file;

	spool_share(spool);
	chain = &spool->shared->chains[spool->writer][partition];
	file_end = &spool->shared->file_ends[spool->writer];
	file = file_of(spool, spool->writer);
	place.offset = *file_end;

	memcpy(buffer->next, &chain->last, sizeof(Place));
	memset(buffer->start + place.length, 0, length - place.length);
	temp_file_write(file, buffer->start, length, place.offset);

	*chain = (Chain){place, chain->rows + buffer->rows, chain->bytes + size};
	*file_end += length;
	buffer->next = buffer->start;
	buffer->rows = 0;
}

void
spool_make_room(Spool *spool, int partition, Size size)
{
	SpoolBuffer *buffer = &spool->buffers[partition];
	Size allocated = buffer->start ? buffer->end - buffer->start + sizeof(Place) : 0;
	Size used = buffer->next - buffer->start;
	char *grown;

	if (allocated >= spool->block_size && used > 0)
	{
		write_block(spool, partition, (int) allocated);
		used = 0;
		if (size + sizeof(Place) <= allocated)
			return;
	}

	allocated = Max(Min(Max(allocated * 4, FIRST_BUFFER_SIZE), spool->block_size),
					pg_nextpower2_size_t(used + size + sizeof(Place)));
	grown = buffer->start ? repalloc(buffer->start, allocated)
						  : MemoryContextAlloc(spool->context, allocated);
	*buffer = (SpoolBuffer){grown + used, grown + allocated - sizeof(Place), grown, buffer->rows};
}

/* Makes all that this process has spooled readable by the others. */
void
spool_flush(Spool *spool)
{
	for (int partition = 0; partition < ALL_PARTITIONS; partition++)
	{
		const SpoolBuffer *buffer = &spool->buffers[partition];

		if (buffer->next > buffer->start)
			write_block(spool, partition, (int) (buffer->next - buffer->start + sizeof(Place)));
	}
}

/* Forgets a partition's rows.  No worker may be running. */
void
spool_clear(Spool *spool, int partition)
{
	spool->buffers[partition].next = spool->buffers[partition].start;
	spool->buffers[partition].rows = 0;
	for (int writer = 0; spool->shared && writer < MAX_WRITERS; writer++)
		spool->shared->chains[writer][partition] = (Chain){0};
}

void
spool_end(Spool *spool)
{
	for (int partition = 0; partition < ALL_PARTITIONS; partition++)
		if (spool->buffers[partition].start)
			pfree(spool->buffers[partition].start);
	for (int writer = 0; writer < MAX_WRITERS; writer++)
		if (spool->files[writer] > 0)
			FileClose(spool->files[writer]);
	if (spool->segment)
		dsm_detach(spool->segment);
}

bool
spool_is_empty(const Spool *spool)
{
	for (int partition = 0; partition < PARTITIONS; partition++)
		if (spool->buffers[partition].start)
			return false;
	return true;
}

void
spool_measure(const Spool *spool, int partition, uint64 *rows, uint64 *bytes)
{
	const SpoolBuffer *buffer = &spool->buffers[partition];

	*rows = buffer->rows;
	*bytes = buffer->next - buffer->start;
	for (int writer = 0; spool->shared && writer < MAX_WRITERS; writer++)
	{
		*rows += spool->shared->chains[writer][partition].rows;
		*bytes += spool->shared->chains[writer][partition].bytes;
	}
}

/* First comes what is still in the buffer, as writer -1, and then each writer's file. */
SpoolCursor
spool_open(Spool *spool, int partition)
{
	const SpoolBuffer *buffer = &spool->buffers[partition];

	return (SpoolCursor){spool, partition, -1, 0, buffer->next - buffer->start};
}

/* The room that spool_read() needs, or 0 at the end. */
Size
spool_next_size(SpoolCursor *cursor)
{
	while (cursor->length == 0 && cursor->spool->shared && cursor->writer + 1 < MAX_WRITERS)
	{
		Place last = cursor->spool->shared->chains[++cursor->writer][cursor->partition].last;

		cursor->offset = last.offset;
		cursor->length = last.length;
	}
	return cursor->length;
}

/* Copies out the next block, and returns how many of its bytes are rows. */
Size
spool_read(SpoolCursor *cursor, char *destination)
{
	int length = (int) cursor->length;
	Place previous = {0};

	if (cursor->writer < 0)
		memcpy(destination, cursor->spool->buffers[cursor->partition].start, length);
	else
	{
		temp_file_read(file_of(cursor->spool, cursor->writer), destination, length, cursor->offset);
		length -= sizeof(Place);
		memcpy(&previous, destination + length, sizeof(Place));
	}
	cursor->offset = previous.offset;
	cursor->length = previous.length;
	return length;
}
