/*
 * source.h
 *	  A file's bytes, from a bytea or a large object, and its text.
 */
#ifndef BATCHRECON_LEDGER_SOURCE_H
#define BATCHRECON_LEDGER_SOURCE_H

/* It can be read more than once, and gives the same bytes each time. */
typedef struct Source
{
	int64 size;
	const char *bytes; /* NULL for a large object */
	int descriptor;	   /* of the large object */
} Source;

/* One pass over a source, which gives valid UTF-8. */
typedef struct Decoder Decoder;

extern Source source_from_bytea(const bytea *content);
extern Source source_from_large_object(Oid oid);
extern void source_close(const Source *source);
extern int source_read(const Source *source, int64 offset, char *buffer, int size);
extern bytea *source_sha256(const Source *source);

extern Decoder *decoder_open(const Source *source, const char *encoding);
extern int decoder_read(void *decoder, char *buffer, int size);

#endif
