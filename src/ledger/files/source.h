/*
 * source.h
 *	  A file's bytes, and its text.
 */
#ifndef BATCHRECON_LEDGER_SOURCE_H
#define BATCHRECON_LEDGER_SOURCE_H

typedef struct TempBytes TempBytes;

/* It can be read more than once, and gives the same bytes each time. */
typedef struct Source
{
	int64 size;
	const char *bytes; /* of a bytea or a small large object; else NULL */
	TempBytes *temp;   /* of a temporary source; else NULL */
	int descriptor;	   /* of a large object */
} Source;

/* One pass over a source, which gives valid UTF-8. */
typedef struct Decoder Decoder;

extern Source source_from_bytea(const bytea *content);
extern Source source_from_large_object(Oid oid);
extern Source source_temporary(void);
extern void source_append(Source *source, const void *bytes, int count);
extern void source_close(const Source *source);
extern int source_read(const Source *source, int64 offset, char *buffer, int size);
extern bytea *source_sha256(const Source *source);

extern void decoder_check_encoding(const char *encoding);
extern Decoder *decoder_open(const Source *source, const char *encoding);
extern int decoder_read(void *decoder, char *buffer, int size);

#endif
