/*
 * span.h
 *	  A run of bytes inside someone else's buffer.
 */
#ifndef BATCHRECON_SPAN_H
#define BATCHRECON_SPAN_H

#include "common/call.h"

/* Bytes that live elsewhere.  With no data, it is SQL's NULL. */
typedef struct Span
{
	const char *data;
	int length;
} Span;

static inline Span
span_of_string(const char *string)
{
	return (Span){string, string ? (int) strlen(string) : 0};
}

/* The bytes of a text or a numeric. */
static inline Span
span_of_value(SqlValue value)
{
	struct varlena *datum = (struct varlena *) DatumGetPointer(value.value);

	if (value.isnull)
		return (Span){NULL};
	if (unlikely(VARATT_IS_COMPRESSED(datum) || VARATT_IS_EXTERNAL(datum)))
		datum = pg_detoast_datum_packed(datum);
	return (Span){VARDATA_ANY(datum), (int) VARSIZE_ANY_EXHDR(datum)};
}

/* A copy, as a text or a numeric. */
static inline SqlValue
span_value(Span span)
{
	return pointer_value(span.data ? cstring_to_text_with_len(span.data, span.length) : NULL);
}

static inline Span
span_copy(Span span)
{
	return span_of_value(span_value(span));
}

static inline char *
span_string(Span span)
{
	return span.data ? pnstrdup(span.data, span.length) : NULL;
}

static inline bool
span_equal(Span a, Span b)
{
	return a.length == b.length && (!a.data || !b.data || memcmp(a.data, b.data, a.length) == 0);
}

/* In the order of the "C" collation. */
static inline int
span_compare(Span a, Span b)
{
	int order = a.data && b.data ? memcmp(a.data, b.data, Min(a.length, b.length)) : 0;

	return order != 0 ? order : a.length - b.length;
}

#endif
