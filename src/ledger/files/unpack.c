/*
 * unpack.c
 *	  Opens gzip files and ZIP archives, within a limit on their unpacked size.
 *
 * Readers go over a file more than once, so each is unpacked into a temporary
 * source, one at a time.
 */
#include "postgres.h"

#include <zlib.h>

#include "utils/memutils.h"

#include "ledger/files/unpack.h"
#include "ledger/files/unpack_limit.h"
#include "ledger/files/workbook.h"
#include "ledger/values/like.h"

#define PIECE_SIZE (64 * 1024)
#define MAX_NESTING 3
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define TAR_MAGIC_OFFSET 257

typedef struct Unpacker
{
	FileVisitor visit;
	void *arg;
	MemoryContext visitor_memory;
	int64 packed; /* the size of the outermost file */
	int64 unpacked;
	int nfiles;
} Unpacker;

static void open_file(Unpacker *unpacker, const Source *source, int nesting);

static bool
has_bytes_at(const Source *source, int64 offset, const char *bytes, int count)
{
	char found[16];

	Assert(count <= (int) sizeof(found));
	return offset + count <= source->size && source_read(source, offset, found, count) == count &&
		   memcmp(found, bytes, count) == 0;
}

static bool
is_gzip(const Source *source)
{
	return has_bytes_at(source, 0, "\x1F\x8B", 2);
}

static bool
is_tar(const Source *source)
{
	return has_bytes_at(source, TAR_MAGIC_OFFSET, "ustar\0", 6) ||
		   has_bytes_at(source, TAR_MAGIC_OFFSET, "ustar  \0", 8);
}

static void
count_unpacked(Unpacker *unpacker, int64 size)
{
	check_unpacked_size(size, unpacker->packed);
	unpacker->unpacked += size;
	check_unpacked_size(unpacker->unpacked, unpacker->packed);
}

/* With these, zlib's memory goes with the memory context. */
static void *
zlib_allocate(void *opaque, unsigned int count, unsigned int size)
{
	return palloc_extended((Size) count * size, MCXT_ALLOC_NO_OOM);
}

static void
zlib_free(void *opaque, void *pointer)
{
	pfree(pointer);
}

static _Noreturn void
refuse_gzip(int status, const char *problem)
{
	if (status == Z_MEM_ERROR)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the gzip file is %s", problem),
			errhint("Fetch it again, as binary data."));
}

/* gzip files that were joined are one file, as they are to gunzip. */
static Source
gunzip(Unpacker *unpacker, const Source *source)
{
	Source file = source_temporary();
	z_stream stream = {.zalloc = zlib_allocate, .zfree = zlib_free};
	char *packed = palloc(PIECE_SIZE);
	char *piece = palloc(PIECE_SIZE);
	int64 offset = 0;
	int status = inflateInit2(&stream, GZIP_WINDOW_BITS);

	while (status == Z_OK || (status == Z_STREAM_END && stream.avail_in + source->size > offset))
	{
		if (status == Z_STREAM_END)
			inflateReset(&stream);
		if (stream.avail_in == 0)
		{
			stream.next_in = (Bytef *) packed;
			stream.avail_in = source_read(source, offset, packed, PIECE_SIZE);
			offset += stream.avail_in;
		}
		stream.next_out = (Bytef *) piece;
		stream.avail_out = PIECE_SIZE;
		status = inflate(&stream, Z_NO_FLUSH);

		source_append(&file, piece, PIECE_SIZE - (int) stream.avail_out);
		count_unpacked(unpacker, PIECE_SIZE - stream.avail_out);

		/* gzip states no size beforehand, so the ratio is checked on the way. */
		check_unpacked_size(file.size, offset);
	}
	if (status != Z_STREAM_END)
		refuse_gzip(status, status == Z_BUF_ERROR ? "cut off" : "damaged");
	return file;
}

/* Folders, and what macOS and Windows add to them, are no files of the partner's. */
static bool
is_clutter(Span path)
{
	return is_like(path, "%/") || is_like(path, "\\_\\_MACOSX/%") ||
		   is_like(path, "%.DS\\_Store") || is_like(path, "%Thumbs.db");
}

static void
name_member(void *arg)
{
	errcontext("file \"%s\" of the archive", (const char *) arg);
}

static void
open_member(Unpacker *unpacker, Archive *archive, int number, int nesting)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "unpacked file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	ErrorContextCallback context = {error_context_stack, name_member,
									shown(archive_name(archive, number))};
	Source file = source_temporary();
	char *piece = palloc(PIECE_SIZE);
	int count;

	error_context_stack = &context;
	archive_start(archive, number);
	while ((count = archive_read(archive, piece, PIECE_SIZE)) > 0)
		source_append(&file, piece, count);
	open_file(unpacker, &file, nesting + 1);
	error_context_stack = context.previous;

	source_close(&file);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

static void
visit_file(Unpacker *unpacker, const Source *file)
{
	MemoryContext caller;

	if (file->size == 0)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the file is empty"),
				errhint("The export may have failed. A quiet day's file still has its header."));
	if (is_tar(file))
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the file is a tar archive"),
				errhint("Import each file in it, or pack them with zip."));
	if (++unpacker->nfiles > MAX_ARCHIVE_FILES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a ZIP archive may hold at most %d files", MAX_ARCHIVE_FILES));

	caller = MemoryContextSwitchTo(unpacker->visitor_memory);
	unpacker->visit(unpacker->arg, file);
	MemoryContextSwitchTo(caller);
}

/* "nesting" is how many packed files this one is inside. */
static void
open_file(Unpacker *unpacker, const Source *source, int nesting)
{
	Archive *archive = archive_open(source);

	if (archive)
		count_unpacked(unpacker, archive_unpacked_size(archive));
	if (archive ? is_office_document(archive) : !is_gzip(source))
		visit_file(unpacker, source);
	else if (nesting == MAX_NESTING)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("packed files may be nested at most %d deep", MAX_NESTING));
	else if (archive)
	{
		for (int number = 0; number < archive_count(archive); number++)
			if (!is_clutter(archive_name(archive, number)))
				open_member(unpacker, archive, number, nesting);
	}
	else
	{
		Source file = gunzip(unpacker, source);

		open_file(unpacker, &file, nesting + 1);
		source_close(&file);
	}
}

/*
 * Visits each file that is packed in the source, or else the source itself.  A
 * workbook is one file.  The visitor runs in the caller's memory context, and
 * the file is good only until it returns.
 */
void
unpack_each(const Source *source, FileVisitor visit, void *arg)
{
	Unpacker unpacker = {visit, arg, CurrentMemoryContext, source->size};
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "unpacking", ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(memory);
	open_file(&unpacker, source, 0);
	MemoryContextSwitchTo(unpacker.visitor_memory);
	MemoryContextDelete(memory);
	if (unpacker.nfiles == 0)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the ZIP archive holds no file"));
}
