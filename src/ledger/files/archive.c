/*
 * archive.c
 *	  Reads the files of a ZIP archive, through libzip.
 *
 * An error must not jump through libzip.  One that arises while it reads the
 * source is therefore caught, and raised again once libzip has returned.
 */
#include "postgres.h"

#include <zip.h>

#include "common/int.h"

#include "ledger/files/archive.h"
#include "ledger/values/cell.h"

struct Archive
{
	const Source *source;
	int64 offset; /* where libzip reads next */
	zip_error_t source_error;
	ErrorData *caught;
	MemoryContextCallback cleanup;
	zip_t *zip;

	zip_file_t *file; /* that is being read; or NULL */
	uint64 unread;	  /* of the size that the archive states for it */
};

static zip_int64_t
read_source(Archive *archive, void *buffer, zip_uint64_t size)
{
	MemoryContext caller = CurrentMemoryContext;
	volatile int count = -1;

	/* The source may be in no state to be read again. */
	if (archive->caught)
		return -1;
	PG_TRY();
	{
		count =
			source_read(archive->source, archive->offset, buffer, (int) Min(size, PG_INT32_MAX));
		archive->offset += count;
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		archive->caught = CopyErrorData();
		FlushErrorState();
		zip_error_set(&archive->source_error, ZIP_ER_READ, EIO);
	}
	PG_END_TRY();
	return count;
}

static zip_int64_t
seek_source(Archive *archive, void *arguments, zip_uint64_t size)
{
	zip_int64_t offset = zip_source_seek_compute_offset(archive->offset, archive->source->size,
														arguments, size, &archive->source_error);

	if (offset < 0)
		return -1;
	archive->offset = offset;
	return 0;
}

static zip_int64_t
describe_source(const Archive *archive, zip_stat_t *status)
{
	zip_stat_init(status);
	status->size = archive->source->size;
	status->valid = ZIP_STAT_SIZE;
	return sizeof(zip_stat_t);
}

/* What libzip calls in place of the file system. */
static zip_int64_t
serve_libzip(void *arg, void *data, zip_uint64_t size, zip_source_cmd_t command)
{
	Archive *archive = arg;

	switch (command)
	{
		case ZIP_SOURCE_SUPPORTS:
			return ZIP_SOURCE_SUPPORTS_SEEKABLE;
		case ZIP_SOURCE_OPEN:
			archive->offset = 0;
			return 0;
		case ZIP_SOURCE_READ:
			return read_source(archive, data, size);
		case ZIP_SOURCE_SEEK:
			return seek_source(archive, data, size);
		case ZIP_SOURCE_TELL:
			return archive->offset;
		case ZIP_SOURCE_STAT:
			return describe_source(archive, data);
		case ZIP_SOURCE_ERROR:
			return zip_error_to_data(&archive->source_error, data, size);
		case ZIP_SOURCE_CLOSE:
		case ZIP_SOURCE_FREE:
			return 0;
		default:
			zip_error_set(&archive->source_error, ZIP_ER_OPNOTSUPP, 0);
			return -1;
	}
}

static void
raise_caught_error(const Archive *archive)
{
	if (archive->caught)
		ReThrowError(archive->caught);
}

static _Noreturn void
refuse_archive(const Archive *archive, int code)
{
	raise_caught_error(archive);
	if (code == ZIP_ER_MEMORY)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	if (code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the ZIP archive has a password"), errhint("Unpack it first."));
	if (code == ZIP_ER_COMPNOTSUPP)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the ZIP archive is compressed by a method that is not known"),
				errhint("Unpack it first."));
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the ZIP archive or workbook is damaged or cut off"),
			errhint("Fetch it again, as binary data."));
}

static void
close_file(Archive *archive)
{
	if (archive->file)
		zip_fclose(archive->file);
	archive->file = NULL;
}

static void
close_archive(void *arg)
{
	Archive *archive = arg;

	close_file(archive);
	if (archive->zip)
		zip_discard(archive->zip);
}

static bool
is_zip(const Source *source)
{
	char start[4];

	/* The second is how an archive of no files starts. */
	return source_read(source, 0, start, sizeof(start)) == sizeof(start) &&
		   (memcmp(start, "PK\3\4", sizeof(start)) == 0 ||
			memcmp(start, "PK\5\6", sizeof(start)) == 0);
}

/* NULL if the source is no ZIP archive.  It lasts as long as the current memory context. */
Archive *
archive_open(const Source *source)
{
	Archive *archive;
	zip_source_t *callback;
	zip_error_t error;

	if (!is_zip(source))
		return NULL;
	archive = palloc0(sizeof(Archive));
	archive->source = source;
	archive->cleanup = (MemoryContextCallback){close_archive, archive};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &archive->cleanup);
	zip_error_init(&archive->source_error);
	zip_error_init(&error);

	callback = zip_source_function_create(serve_libzip, archive, &error);
	if (callback)
		archive->zip = zip_open_from_source(callback, ZIP_RDONLY, &error);
	if (archive->zip == NULL)
	{
		zip_source_free(callback);
		refuse_archive(archive, zip_error_code_zip(&error));
	}
	raise_caught_error(archive);
	if (zip_get_num_entries(archive->zip, 0) > MAX_ARCHIVE_FILES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a ZIP archive may hold at most %d files", MAX_ARCHIVE_FILES));
	return archive;
}

/* Its files and folders are numbered from 0. */
int
archive_count(const Archive *archive)
{
	return (int) zip_get_num_entries(archive->zip, 0);
}

/* The number of the file with this path, in any case; else NO_FILE. */
int
archive_find(const Archive *archive, const char *name)
{
	zip_int64_t file = zip_name_locate(archive->zip, name, ZIP_FL_NOCASE);

	/* Some programs on Windows write backslashes. */
	if (file < 0 && strchr(name, '/'))
	{
		char *windows_name = pstrdup(name);

		for (char *slash = windows_name; (slash = strchr(slash, '/')) != NULL;)
			*slash = '\\';
		file = zip_name_locate(archive->zip, windows_name, ZIP_FL_NOCASE);
		pfree(windows_name);
	}
	return file < 0 ? NO_FILE : (int) file;
}

Span
archive_name(const Archive *archive, int file)
{
	const char *name = zip_get_name(archive->zip, file, 0);

	return name ? span_of_string(name) : NO_TEXT;
}

static uint64
stated_size(const Archive *archive, int file)
{
	zip_stat_t status;

	if (zip_stat_index(archive->zip, file, 0, &status) != 0)
		refuse_archive(archive, zip_error_code_zip(zip_get_error(archive->zip)));
	return status.size;
}

/* Of all its files, as it states them.  archive_read() gives no more than is stated. */
int64
archive_unpacked_size(const Archive *archive)
{
	int64 total = 0;

	for (int file = 0; file < archive_count(archive); file++)
	{
		uint64 size = stated_size(archive, file);

		if (size > PG_INT64_MAX || pg_add_s64_overflow(total, (int64) size, &total))
			return PG_INT64_MAX;
	}
	return total;
}

/* Makes archive_read() give this file. */
void
archive_start(Archive *archive, int file)
{
	close_file(archive);
	archive->unread = stated_size(archive, file);
	archive->file = zip_fopen_index(archive->zip, file, 0);
	if (archive->file == NULL || archive->caught)
		refuse_archive(archive, zip_error_code_zip(zip_get_error(archive->zip)));
}

/* Gives up to size bytes, and 0 at the file's end, where libzip checks its checksum. */
int
archive_read(void *arg, char *buffer, int size)
{
	Archive *archive = arg;
	zip_int64_t count = zip_fread(archive->file, buffer, size);

	if (count < 0 || archive->caught)
		refuse_archive(archive, zip_error_code_zip(zip_file_get_error(archive->file)));
	if ((uint64) count > archive->unread || (count == 0 && archive->unread > 0))
		refuse_archive(archive, ZIP_ER_INCONS);
	archive->unread -= count;
	return (int) count;
}
