/*
 * fuzz.h
 *	  What the libFuzzer targets share: the little that the parsers need of a server.
 */
#ifndef BATCHRECON_FUZZ_H
#define BATCHRECON_FUZZ_H

#include "postgres.h"

#include "ledger/values/text.h"

#undef snprintf

#define CHECK(condition) ((condition) ? (void) 0 : abort())

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void *
palloc(Size size)
{
	return malloc(size);
}

void *
repalloc(void *pointer, Size size)
{
	return realloc(pointer, size);
}

void
pfree(void *pointer)
{
	free(pointer);
}

int
pg_strncasecmp(const char *a, const char *b, size_t len)
{
	return strncasecmp(a, b, len);
}

#endif
