/*
 * fuzz.h
 *	  What the libFuzzer targets share.
 */
#ifndef BATCHRECON_FUZZ_H
#define BATCHRECON_FUZZ_H

#include "postgres.h"

#include "ledger/values/text.h"

#undef snprintf

#define CHECK(condition) ((condition) ? (void) 0 : abort())

/* Text that a parser is given in pieces of at most some size. */
typedef struct Pieces
{
	Span rest;
	int size;
} Pieces;

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

extern bool fuzz_try(void (*check)(Span input), const uint8_t *data, size_t size);
extern int fuzz_read_piece(void *pieces, char *buffer, int size);
extern void fuzz_touch(Span text);

#endif
