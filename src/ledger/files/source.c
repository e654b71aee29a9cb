/*
 * source.c
 *	  A file's bytes, from a bytea or a large object, or unpacked from one.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "common/cryptohash.h"
#include "common/sha2.h"
#include "libpq/be-fsstubs.h"
#include "libpq/libpq-fs.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/buffile.h"
#include "utils/fmgrprotos.h"

#include "compat.h"
#include "ledger/files/source.h"

#define PIECE_SIZE (32 * 1024)

/* Of a temporary source.  What is appended beyond this goes to a temporary file. */
#define MAX_BYTES_IN_MEMORY (8 * 1024 * 1024)

/* A large object is unpacked on every reading, so one of up to this size is read only once. */
#define MAX_COPIED_OBJECT_BYTES (1024 * 1024)

struct TempBytes
{
	MemoryContext memory;
	StringInfoData start;
	BufFile *rest; /* or NULL */
	int64 rest_position;
};

Source
source_from_bytea(const bytea *content)
{
	return (Source){.size = VARSIZE_ANY_EXHDR(content), .bytes = VARDATA_ANY(content)};
}

static int64
seek(int descriptor, int64 offset, int whence)
{
	return DatumGetInt64(DirectFunctionCall3(be_lo_lseek64, Int32GetDatum(descriptor),
											 Int64GetDatum(offset), Int32GetDatum(whence)));
}

/* Checks the caller's right to read it.  Later changes to it are not seen. */
Source
source_from_large_object(Oid oid)
{
	int descriptor = DatumGetInt32(
		DirectFunctionCall2(be_lo_open, ObjectIdGetDatum(oid), Int32GetDatum(INV_READ)));
	Source object = {.size = seek(descriptor, 0, SEEK_END), .descriptor = descriptor};
	char *copy;

	if (object.size > MAX_COPIED_OBJECT_BYTES)
		return object;
	copy = palloc(object.size);
	object.size = source_read(&object, 0, copy, (int) object.size);
	source_close(&object);
	return (Source){.size = object.size, .bytes = copy};
}

/* An empty source, to append to. */
Source
source_temporary(void)
{
	TempBytes *temp = palloc0(sizeof(TempBytes));

	temp->memory = CurrentMemoryContext;
	initStringInfo(&temp->start);
	return (Source){.temp = temp};
}

/* The offset is that in the whole source, and the file is then used for "count" bytes. */
static void
seek_temp(TempBytes *temp, int64 offset, int count)
{
	int64 position = offset - temp->start.len;

	if (position != temp->rest_position &&
		BufFileSeek(temp->rest, 0, position - temp->rest_position, SEEK_CUR) != 0)
		elog(ERROR, "could not seek in a temporary file");
	temp->rest_position = position + count;
}

void
source_append(Source *source, const void *bytes, int count)
{
	TempBytes *temp = source->temp;

	if (temp->rest == NULL && count < MAX_BYTES_IN_MEMORY - temp->start.len)
		appendBinaryStringInfo(&temp->start, bytes, count);
	else
	{
		MemoryContext caller = MemoryContextSwitchTo(temp->memory);

		if (temp->rest == NULL)
			temp->rest = BufFileCreateTemp(false);
		seek_temp(temp, source->size, count);
		BufFileWrite(temp->rest, (void *) bytes, count);
		MemoryContextSwitchTo(caller);
	}
	source->size += count;
}

static void
read_temp(TempBytes *temp, int64 offset, char *buffer, int count)
{
	int in_memory = offset < temp->start.len ? (int) Min(count, temp->start.len - offset) : 0;
	int in_file = count - in_memory;

	if (in_memory > 0)
		memcpy(buffer, temp->start.data + offset, in_memory);
	if (in_file == 0)
		return;
	seek_temp(temp, offset + in_memory, in_file);
	if (BufFileRead(temp->rest, buffer + in_memory, in_file) != (size_t) in_file)
		elog(ERROR, "could not read from a temporary file");
}

/* After an error, the abort does it. */
void
source_close(const Source *source)
{
	if (source->temp && source->temp->rest)
		BufFileClose(source->temp->rest);
	if (source->temp == NULL && source->bytes == NULL)
		DirectFunctionCall1(be_lo_close, Int32GetDatum(source->descriptor));
}

/* Gives fewer bytes than were asked for only at the end. */
int
source_read(const Source *source, int64 offset, char *buffer, int size)
{
	int count = (int) Min(size, source->size - offset);

	Assert(offset >= 0 && offset <= source->size);
	CHECK_FOR_INTERRUPTS();
	if (source->temp)
	{
		read_temp(source->temp, offset, buffer, count);
		return count;
	}
	pgstat_progress_update_param(PROGRESS_COPY_BYTES_PROCESSED, offset + count);
	if (source->bytes)
	{
		memcpy(buffer, source->bytes + offset, count);
		return count;
	}
	seek(source->descriptor, offset, SEEK_SET);
	return lo_read(source->descriptor, buffer, count);
}

bytea *
source_sha256(const Source *source)
{
	pg_cryptohash_ctx *hash = pg_cryptohash_create(PG_SHA256);
	bytea *digest = palloc(VARHDRSZ + PG_SHA256_DIGEST_LENGTH);
	char *piece = palloc(PIECE_SIZE);
	bool ok = pg_cryptohash_init(hash) == 0;

	for (int64 offset = 0; ok && offset < source->size; offset += PIECE_SIZE)
		ok = pg_cryptohash_update(hash, (uint8 *) piece,
								  source_read(source, offset, piece, PIECE_SIZE)) == 0;
	if (!ok || pg_cryptohash_final(hash, (uint8 *) VARDATA(digest), PG_SHA256_DIGEST_LENGTH) != 0)
		elog(ERROR, "could not compute SHA-256");

	SET_VARSIZE(digest, VARHDRSZ + PG_SHA256_DIGEST_LENGTH);
	pg_cryptohash_free(hash);
	pfree(piece);
	return digest;
}
