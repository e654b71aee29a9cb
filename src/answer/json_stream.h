/*
 * json_stream.h
 *	  Finds values in JSON text, and holds only one of them at a time.
 */
#ifndef BATCHRECON_JSON_STREAM_H
#define BATCHRECON_JSON_STREAM_H

#include "answer/selector.h"
#include "common/span.h"

typedef struct JsonSearch
{
	const Selector *selector;
	bool unwrap; /* visit the elements of an array that is found, and not the array */

	/* The value, and all that the visitor allocates, last only until it returns. */
	void (*visit)(void *arg, const JsonbValue *value);
	void *arg;
} JsonSearch;

extern int json_stream_search(Span json, const JsonSearch *search);

#endif
