/*
 * row.c
 *	  Unpacks the diff engine's rows, and refuses one that is too large.
 */
#include "postgres.h"

#include "diff/row.h"

static Span
next_span(const char **in, int length)
{
	Span span = {length > 0 ? *in : NULL, length};

	*in += length;
	return span;
}

/* The row points into the packed one. */
DiffRow
row_unpack(const PackedRow *packed)
{
	const char *in = packed_bytes(packed);
	DiffRow row = {packed->flags & ~(ROW_KEYLESS | ROW_HAS_PARTS), .parts = packed_parts(packed),
				   .scope = packed_scope(packed)};

	row.nparts = (int) ((const RowPart *) packed_next(packed) - row.parts);
	row.key = (Span){(packed->flags & ROW_KEYLESS) ? NULL : in, packed->key_length};
	in += packed->key_length;
	row.amount = next_span(&in, packed->amount_length);
	row.currency = next_span(&in, packed->currency_length);
	return row;
}

void
row_check_size(const DiffRow *row)
{
	if (packed_size(row) > MAX_ROW_BYTES || row->currency.length > MAX_CURRENCY_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a row is too large to reconcile"),
				errdetail("Its key and amount may take %d bytes together, and its currency %d.",
						  MAX_ROW_BYTES - (int) sizeof(PackedRow) - MAX_CURRENCY_BYTES,
						  MAX_CURRENCY_BYTES));
}
