/*
 * source.c
 *	  A file's bytes, from a bytea or a large object, and its text.
 */
#include "postgres.h"

#include <iconv.h>

#include "commands/progress.h"
#include "common/cryptohash.h"
#include "common/sha2.h"
#include "libpq/be-fsstubs.h"
#include "libpq/libpq-fs.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/fmgrprotos.h"

#include "compat.h"
#include "ledger/values/text.h"
#include "ledger/readers/source.h"

#define PIECE_SIZE (32 * 1024)

struct Decoder
{
	const Source *source;
	int64 offset;
	int line;			  /* counted by line feeds, for the error */
	const char *encoding; /* NULL for UTF-8 */
	iconv_t converter;
	char *piece;
	MemoryContextCallback cleanup;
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

	return (Source){.size = seek(descriptor, 0, SEEK_END), .descriptor = descriptor};
}

/* After an error, the abort does it. */
void
source_close(const Source *source)
{
	if (source->bytes == NULL)
		DirectFunctionCall1(be_lo_close, Int32GetDatum(source->descriptor));
}

int
source_read(const Source *source, int64 offset, char *buffer, int size)
{
	int count = Min(size, source->size - offset);

	CHECK_FOR_INTERRUPTS();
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

static void
close_converter(void *converter)
{
	iconv_close(converter);
}

/* PostgreSQL's own names, such as WIN1252, are understood too. */
static iconv_t
open_converter(const char *encoding)
{
	int known = pg_valid_server_encoding(encoding);
	const char *name = known >= 0 && is_encoding_supported_by_icu(known)
						   ? get_encoding_name_for_icu(known)
						   : encoding;

	/* No name means the locale's encoding, and a suffix such as //IGNORE would drop bytes. */
	iconv_t converter = *name && !strchr(name, '/') ? iconv_open("UTF-8", name) : (iconv_t) -1;

	if (converter == (iconv_t) -1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("encoding \"%s\" is not known", encoding),
				errhint("Use a name that iconv knows, such as CP1252, CP949 or UTF-16."));
	return converter;
}

/* It lasts as long as the current memory context. */
Decoder *
decoder_open(const Source *source, const char *encoding)
{
	Decoder *decoder = palloc(sizeof(Decoder));

	*decoder = (Decoder){.source = source, .line = 1, .encoding = encoding};
	if (encoding)
	{
		decoder->piece = palloc(PIECE_SIZE);
		decoder->converter = open_converter(encoding);
		decoder->cleanup.func = close_converter;
		decoder->cleanup.arg = decoder->converter;
		MemoryContextRegisterResetCallback(CurrentMemoryContext, &decoder->cleanup);
	}
	return decoder;
}

static void
count_lines(Decoder *decoder, const char *text, int len)
{
	for (const char *end = text + len; (text = memchr(text, '\n', end - text)); text++)
		decoder->line++;
}

static void
refuse_bytes(const Decoder *decoder)
{
	ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
			errmsg("line %d: the file is not valid %s text", decoder->line,
				   decoder->encoding ? decoder->encoding : "UTF-8"),
			errdetail("It has another encoding, holds a zero byte, or is cut off."),
			errhint("Name its encoding in the format, as in {\"encoding\": \"CP1252\"}."));
}

/* Stops before a character that is bad or incomplete.  The next call starts there. */
static int
decode_piece(Decoder *decoder, char *buffer, int size)
{
	char *in = decoder->piece;
	char *out = buffer;
	size_t in_left;
	size_t out_left = size;
	int len;

	if (decoder->encoding == NULL)
	{
		len = source_read(decoder->source, decoder->offset, buffer, size);
		len = pg_encoding_verifymbstr(PG_UTF8, buffer, len);
		decoder->offset += len;
		return len;
	}

	in_left = source_read(decoder->source, decoder->offset, in, PIECE_SIZE);
	iconv(decoder->converter, &in, &in_left, &out, &out_left);
	decoder->offset += in - decoder->piece;
	len = pg_encoding_verifymbstr(PG_UTF8, buffer, out - buffer);
	if (len < out - buffer)
	{
		count_lines(decoder, buffer, len);
		refuse_bytes(decoder);
	}
	return len;
}

/* Gives up to size bytes, without a byte order mark, and 0 at the end. */
int
decoder_read(void *arg, char *buffer, int size)
{
	Decoder *decoder = arg;
	Span text = NO_TEXT;

	while (text.length == 0 && decoder->offset < decoder->source->size)
	{
		int64 start = decoder->offset;

		text = (Span){buffer, decode_piece(decoder, buffer, size)};
		if (decoder->offset == start)
			refuse_bytes(decoder);
		if (start == 0 && take(&text, BYTE_ORDER_MARK))
			memmove(buffer, text.data, text.length);
	}
	count_lines(decoder, buffer, text.length);
	return text.length;
}
