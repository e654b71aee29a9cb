/*
 * row.h
 *	  What the diff engine compares, and how it packs that into bytes.
 */
#ifndef BATCHRECON_ROW_H
#define BATCHRECON_ROW_H

#include "storage/itemptr.h"

#include "common/span.h"

#define MAX_ROW_BYTES 16384
#define MAX_CURRENCY_BYTES 255

/* As the number of rows that a key has: more than two. */
#define MANY_ROWS 3

typedef enum Side
{
	OURS,
	THEIRS
} Side;

typedef enum RowFlag
{
	ROW_THEIRS = 1 << 0,

	/* The caller's own two marks.  Rows agree only if they all carry the same ones. */
	ROW_MARK_1 = 1 << 1,
	ROW_MARK_2 = 1 << 2,

	ROW_ADDS_UP = 1 << 3,	   /* any number of such rows agree if the sides' sums are equal */
	ROW_NEVER_AGREES = 1 << 4, /* it keeps all rows of its key unmatched */
	ROW_PASSIVE = 1 << 5,	   /* it is never compared, and only diff_recall() returns it */

	/* These two are private to packing. */
	ROW_KEYLESS = 1 << 6,
	ROW_HAS_PARTS = 1 << 7
} RowFlag;

#define ROW_MARKS (ROW_MARK_1 | ROW_MARK_2)

/* Where a row is stored.  The caller numbers its tables. */
typedef struct RowAddress
{
	ItemPointerData tid;
	uint16 table;
} RowAddress;

/* A stored row that a DiffRow stands for, if the caller wants to find it again. */
typedef struct RowPart
{
	uint32 aliases[2]; /* name_hash() of its other names, or NO_NAME */
	RowAddress address;
} RowPart;

#define NO_NAME 0

/* A scope has a kind in its low bits.  diff_recall() returns all kinds of a key together. */
#define SCOPE_KIND_BITS 4

static inline uint32
make_scope(uint32 number, uint32 kind)
{
	return number << SCOPE_KIND_BITS | kind;
}

typedef struct DiffRow
{
	uint8 flags;
	Span key;	   /* a row without one is always unmatched */
	Span amount;   /* a numeric, less its varlena header; likewise */
	Span currency; /* empty is the same as NULL */

	/* In one diff, all rows have parts or none does.  With several, the amount is their sum. */
	const RowPart *parts;
	int nparts;
	uint32 scope; /* 0 without parts.  Equal keys in different scopes are different keys. */
} DiffRow;

/* A packed row: this, the scope if it has parts, the bytes of each span, then the parts. */
typedef struct PackedRow
{
	uint32 hash; /* of its key or, once it is unmatched, how many rows its key has */
	uint16 size; /* of it all, padded to keep the next row aligned */
	uint16 key_length;
	uint16 amount_length;
	uint8 currency_length;
	uint8 flags;
} PackedRow;

static inline Side
row_side(const DiffRow *row)
{
	return (row->flags & ROW_THEIRS) ? THEIRS : OURS;
}

static inline uint64
hash_mix(uint64 hash, const char *bytes, int length)
{
	uint64 word = 0;

	memcpy(&word, bytes, length);
	hash = (hash ^ word) * UINT64CONST(0x9E3779B97F4A7C15);
	return hash ^ hash >> 29;
}

/*
 * The hash of a key or of another name; NO_NAME only for NULL.  It is never stored.  It takes
 * eight bytes at a time, inline, because hash_bytes() would take a tenth of the whole diff.
 */
static inline uint32
name_hash(uint32 scope, Span name)
{
	uint64 hash = ((uint64) scope << 32 | (uint32) name.length) * UINT64CONST(0xC2B2AE3D27D4EB4F);

	if (name.data == NULL)
		return NO_NAME;
	for (int at = 0; at + 8 < name.length; at += 8)
		hash = hash_mix(hash, name.data + at, 8);
	if (name.length >= 8)
		hash = hash_mix(hash, name.data + name.length - 8, 8);
	else
		for (int at = 0; at < name.length; at++)
			hash = hash_mix(hash, name.data + at, 1);
	return Max((uint32) (hash * UINT64CONST(0xBF58476D1CE4E5B9) >> 32), NO_NAME + 1);
}

/* Where the parts start, after so many bytes of spans. */
static inline Size
parts_offset(Size span_bytes, bool has_parts)
{
	return INTALIGN(sizeof(PackedRow) + (has_parts ? sizeof(uint32) : 0) + span_bytes);
}

static inline Size
packed_size(const DiffRow *row)
{
	return parts_offset((Size) row->key.length + row->amount.length + row->currency.length,
						row->nparts > 0) +
		   sizeof(RowPart) * row->nparts;
}

static inline uint32
packed_scope(const PackedRow *packed)
{
	return (packed->flags & ROW_HAS_PARTS) ? *(const uint32 *) (packed + 1) : 0;
}

/* The key, which the amount and then the currency follow. */
static inline const char *
packed_bytes(const PackedRow *packed)
{
	return (const char *) (packed + 1) + ((packed->flags & ROW_HAS_PARTS) ? sizeof(uint32) : 0);
}

/* They go on to the end of the row. */
static inline const RowPart *
packed_parts(const PackedRow *packed)
{
	Size span_bytes = (Size) packed->key_length + packed->amount_length + packed->currency_length;

	return (const RowPart *) ((const char *) packed +
							  parts_offset(span_bytes, packed->flags & ROW_HAS_PARTS));
}

static inline const PackedRow *
packed_next(const PackedRow *packed)
{
	return (const PackedRow *) ((const char *) packed + packed->size);
}

/* Spans are mostly short, and for those two moves that overlap beat a call. */
static inline char *
pack_span(char *out, Span span)
{
	int length = span.length;

	Assert(span.data != NULL || length == 0);
	if (length > 32)
		memcpy(out, span.data, length);
	else if (length >= 16)
	{
		memcpy(out, span.data, 16);
		memcpy(out + length - 16, span.data + length - 16, 16);
	}
	else if (length >= 8)
	{
		memcpy(out, span.data, 8);
		memcpy(out + length - 8, span.data + length - 8, 8);
	}
	else if (length >= 4)
	{
		memcpy(out, span.data, 4);
		memcpy(out + length - 4, span.data + length - 4, 4);
	}
	else if (length > 0)
	{
		out[0] = span.data[0];
		out[length / 2] = span.data[length / 2];
		out[length - 1] = span.data[length - 1];
	}
	return out + length;
}

/* Likewise for span_equal(). */
static pg_attribute_always_inline bool
short_spans_equal(Span a, Span b)
{
	int length = a.length;

	if (length != b.length)
		return false;
	if (length >= 8)
	{
		for (int at = 0; at + 8 < length; at += 8)
			if (memcmp(a.data + at, b.data + at, 8) != 0)
				return false;
		return memcmp(a.data + length - 8, b.data + length - 8, 8) == 0;
	}
	if (length >= 4)
		return memcmp(a.data, b.data, 4) == 0 &&
			   memcmp(a.data + length - 4, b.data + length - 4, 4) == 0;
	return length == 0 || (a.data[0] == b.data[0] && a.data[length / 2] == b.data[length / 2] &&
						   a.data[length - 1] == b.data[length - 1]);
}

/* Into packed_size() bytes, which the caller has checked against the limits. */
static inline void
row_pack(const DiffRow *row, uint32 hash, PackedRow *packed, Size size)
{
	char *out = (char *) (packed + 1);

	*packed = (PackedRow){hash,
						  (uint16) size,
						  (uint16) row->key.length,
						  (uint16) row->amount.length,
						  (uint8) row->currency.length,
						  (uint8) (row->flags | (row->key.data ? 0 : ROW_KEYLESS))};
	if (row->nparts > 0)
	{
		RowPart *parts = (RowPart *) ((char *) packed + size) - row->nparts;

		packed->flags |= ROW_HAS_PARTS;
		*(uint32 *) out = row->scope;
		out += sizeof(uint32);
		parts[0] = row->parts[0];
		if (row->nparts > 1)
			memcpy(parts, row->parts, sizeof(RowPart) * row->nparts);
	}
	pack_span(pack_span(pack_span(out, row->key), row->amount), row->currency);
}

extern DiffRow row_unpack(const PackedRow *packed);
extern void row_check_size(const DiffRow *row);

#endif
