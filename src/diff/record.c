/*
 * record.c
 *	  A struct with Spans as one string of bytes: each Span's length and bytes, then the rest.
 */
#include "postgres.h"

#include "diff/record.h"
#include "diff/row.h"

#define NULL_LENGTH (-1)

void
record_append(StringInfo bytes, RecordType type, const void *record)
{
	const Span *spans = record;
	int plain_size = type.size - type.nspans * (int) sizeof(Span);
	int size = plain_size;
	char *out;

	for (int i = 0; i < type.nspans; i++)
		size += (int) sizeof(int32) + spans[i].length;
	enlargeStringInfo(bytes, size);
	out = bytes->data + bytes->len;
	bytes->len += size;

	for (int i = 0; i < type.nspans; i++)
	{
		int32 length = spans[i].data ? spans[i].length : NULL_LENGTH;

		memcpy(out, &length, sizeof(length));
		out = pack_span(out + sizeof(length), spans[i]);
	}
	memcpy(out, spans + type.nspans, plain_size);
}

/* The record's spans point into the bytes.  Returns how many of those it takes. */
int
record_read(const char *bytes, RecordType type, void *record)
{
	const char *in = bytes;
	int plain_size = type.size - type.nspans * (int) sizeof(Span);
	Span *spans = record;

	for (int i = 0; i < type.nspans; i++)
	{
		int32 length;

		memcpy(&length, in, sizeof(length));
		in += sizeof(length);
		spans[i] = length == NULL_LENGTH ? (Span){NULL} : (Span){in, length};
		in += spans[i].length;
	}
	memcpy(spans + type.nspans, in, plain_size);
	return (int) (in - bytes) + plain_size;
}
