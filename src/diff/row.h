/*
 * row.h
 *	  What the diff engine compares, and how it packs that into bytes.
 */
#ifndef BATCHRECON_ROW_H
#define BATCHRECON_ROW_H

#include "utils/numeric.h"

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
	ROW_WANTED = 1 << 1,  /* a pair in which only their row has this does not cancel */
	ROW_OPPOSED = 1 << 2, /* set by the engine, if it saw the key on the other side too */
	ROW_USER_1 = 1 << 3,
	ROW_USER_2 = 1 << 4,
	ROW_USER_3 = 1 << 5,
	ROW_KEYLESS = 1 << 6, /* these two are private to packing */
	ROW_ANNEXED = 1 << 7
} RowFlag;

typedef struct Row
{
	uint8 flags;
	uint32 scope;  /* keys in different scopes are different keys */
	Span key;	   /* a row without one never cancels */
	Span amount;   /* a numeric, less its varlena header; likewise */
	Span currency; /* empty is the same as NULL */

	/* The engine only carries these.  Empty is the same as NULL. */
	int32 tag;
	Span note;
	Span link;
} Row;

/* A packed row: this, an Annex if flagged, then the bytes of each span. */
typedef struct Packed
{
	uint32 hash; /* or, once left over, how many rows its key has */
	uint16 size; /* of it all, padded to keep the next row aligned */
	uint16 key_length;
	uint16 amount_length;
	uint8 currency_length;
	uint8 flags;
} Packed;

typedef struct Annex
{
	uint32 scope;
	int32 tag;
	uint16 note_length;
	uint16 link_length;
} Annex;

static inline Side
row_side(const Row *row)
{
	return (row->flags & ROW_THEIRS) ? THEIRS : OURS;
}

static inline bool
row_has_annex(const Row *row)
{
	return (row->scope | (uint32) row->tag | (uint32) row->note.length |
			(uint32) row->link.length) != 0;
}

static inline Size
packed_size(const Row *row)
{
	return INTALIGN(sizeof(Packed) + (row_has_annex(row) ? sizeof(Annex) : 0) +
					(Size) row->key.length + row->amount.length + row->currency.length +
					row->note.length + row->link.length);
}

static inline uint32
packed_scope(const Packed *packed)
{
	return (packed->flags & ROW_ANNEXED) ? ((const Annex *) (packed + 1))->scope : 0;
}

/* The key, which the amount and then the currency follow. */
static inline const char *
packed_bytes(const Packed *packed)
{
	return (const char *) (packed + 1) + ((packed->flags & ROW_ANNEXED) ? sizeof(Annex) : 0);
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

/* Into packed_size() bytes, which the caller has checked against the limits. */
static inline void
row_pack(const Row *row, uint32 hash, Packed *packed, Size size)
{
	char *out = (char *) (packed + 1);

	memset((char *) packed + size - sizeof(int), 0, sizeof(int));
	*packed = (Packed){hash,
					   (uint16) size,
					   (uint16) row->key.length,
					   (uint16) row->amount.length,
					   (uint8) row->currency.length,
					   (uint8) (row->flags | (row->key.data ? 0 : ROW_KEYLESS))};
	if (row_has_annex(row))
	{
		packed->flags |= ROW_ANNEXED;
		*(Annex *) out =
			(Annex){row->scope, row->tag, (uint16) row->note.length, (uint16) row->link.length};
		out += sizeof(Annex);
	}
	out = pack_span(pack_span(pack_span(out, row->key), row->amount), row->currency);
	pack_span(pack_span(out, row->note), row->link);
}

extern Row row_unpack(const Packed *packed);
extern void row_check_size(const Row *row);
extern bool amount_is_finite(Span amount);
extern bool amounts_look_equal(const char *a, const char *b, int length);
extern Span amount_without_scale(Span amount);

#endif
