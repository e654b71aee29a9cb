/*
 * decoder.c
 *	  A file's text, as valid UTF-8.
 */
#include "postgres.h"

#include <iconv.h>

#include "mb/pg_wchar.h"

#include "ledger/files/source.h"
#include "ledger/values/text.h"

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
				errmsg("encoding %s is not known", quoted(encoding)),
				errhint("Use a name that iconv knows, such as CP1252, CP949 or UTF-16."));
	return converter;
}

void
decoder_check_encoding(const char *encoding)
{
	iconv_close(open_converter(encoding));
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

/* For CP1255 and CP1258, iconv holds each letter back, in case an accent follows. */
static int
flush_converter(Decoder *decoder, char *buffer, int size)
{
	char *out = buffer;
	size_t out_left = size;

	iconv(decoder->converter, NULL, NULL, &out, &out_left);
	return (int) (out - buffer);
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
	if (text.length == 0 && decoder->encoding)
		text.length = flush_converter(decoder, buffer, size);
	count_lines(decoder, buffer, text.length);
	return text.length;
}
