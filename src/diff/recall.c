/*
 * recall.c
 *	  Finds rows of a diff again by any of their names, whether or not they agreed.
 *
 * Rows that agreed did so together with the other rows of their key.  So a row is never
 * recalled alone: its whole key comes with it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "diff/recall.h"

/* A few names in 100,000 are then claimed falsely. */
#define FILTER_BYTES_PER_NAME 16

NameFilter *
name_filter_create(uint64 expected_names, Size most_bytes)
{
	uint64 bytes = Min(Max(expected_names, 64) * FILTER_BYTES_PER_NAME * 2, most_bytes);
	uint32 words = pg_prevpower2_32((uint32) (Min(bytes, MaxAllocSize / 2) / sizeof(uint64)));
	NameFilter *filter = palloc0(offsetof(NameFilter, words) + sizeof(uint64) * words);

	filter->word_mask = words - 1;
	return filter;
}

Size
name_filter_size(const NameFilter *filter)
{
	return offsetof(NameFilter, words) + sizeof(uint64) * (filter->word_mask + 1);
}

void
name_filter_add(NameFilter *filter, uint32 name)
{
	filter->words[name & filter->word_mask] |= bits_of_name(name);
}

static inline bool
has_alias(const PackedRow *row, const NameFilter *aliases)
{
	const RowPart *end = (const RowPart *) packed_next(row);

	for (const RowPart *part = packed_parts(row); part < end; part++)
		if (name_filter_has(aliases, part->aliases[0]) ||
			name_filter_has(aliases, part->aliases[1]))
			return true;
	return false;
}

/*
 * Copies to the output each row whose key is wanted.  Given a filter of aliases, it also returns
 * the keys of the other rows that have one, or NULL if there are none.
 */
static NameFilter *
put_out_keys(Spool *spool, int partition, const NameFilter *wanted, const NameFilter *aliases,
			 uint64 rows)
{
	SpoolCursor cursor = spool_open(spool, partition);
	NameFilter *more_keys = NULL;
	Size room;

	while ((room = spool_next_size(&cursor)) > 0)
	{
		char *block = palloc(room);
		const char *end = block + spool_read(&cursor, block);

		CHECK_FOR_INTERRUPTS();
		for (const PackedRow *row = (PackedRow *) block; (const char *) row < end;
			 row = packed_next(row))
		{
			if (name_filter_has(wanted, row->hash))
				memcpy(spool_reserve(spool, OUTPUT, row->size, 1), row, row->size);
			else if (aliases && has_alias(row, aliases))
			{
				if (more_keys == NULL)
					more_keys = name_filter_create(rows, name_filter_size(aliases));
				name_filter_add(more_keys, row->hash);
			}
		}
		pfree(block);
	}
	return more_keys;
}

/* A row may go out twice.  Returns the bytes that it held. */
uint64
recall_partition(Spool *spool, int partition, const NameFilter *keys, const NameFilter *aliases)
{
	NameFilter *more_keys;
	uint64 rows;
	uint64 bytes;

	spool_measure(spool, partition, &rows, &bytes);
	more_keys = put_out_keys(spool, partition, keys, aliases, rows);
	if (more_keys)
	{
		put_out_keys(spool, partition, more_keys, NULL, rows);
		pfree(more_keys);
	}
	return bytes;
}
