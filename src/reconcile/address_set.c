/*
 * address_set.c
 *	  An exact set of rows, by their addresses.
 *
 * PostgreSQL's TIDBitmap cannot say whether it has a row, and forgets rows when memory is short.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "reconcile/address_set.h"

#define ROWS_PER_CHUNK 64

/* Up to 64 neighbouring rows of one page. */
typedef struct Chunk
{
	uint64 key; /* the table, the page and the first offset, in 16, 32 and 16 bits */
	uint64 members;
	uint64 unvisited;
	char status;
} Chunk;

#define SH_PREFIX chunks
#define SH_ELEMENT_TYPE Chunk
#define SH_KEY_TYPE uint64
#define SH_KEY key
#define SH_HASH_KEY(table, key) \
	murmurhash32((uint32) ((key) >> 16) + (uint32) (key) *0x1000193U + (uint32) ((key) >> 48 << 28))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct AddressSet
{
	chunks_hash *chunks;
};

AddressSet *
address_set_create(void)
{
	AddressSet *set = palloc(sizeof(AddressSet));

	set->chunks = chunks_create(CurrentMemoryContext, 16, NULL);
	return set;
}

static uint64
chunk_key(RowAddress address)
{
	return (uint64) address.table << 48 | (uint64) ItemPointerGetBlockNumber(&address.tid) << 16 |
		   (ItemPointerGetOffsetNumber(&address.tid) & ~(ROWS_PER_CHUNK - 1));
}

static uint64
chunk_bit(RowAddress address)
{
	return UINT64CONST(1) << (ItemPointerGetOffsetNumber(&address.tid) % ROWS_PER_CHUNK);
}

/* Returns false if the set had it already. */
bool
address_set_add(AddressSet *set, RowAddress address)
{
	bool known;
	Chunk *chunk = chunks_insert(set->chunks, chunk_key(address), &known);

	if (!known)
		chunk->members = chunk->unvisited = 0;
	if (chunk->members & chunk_bit(address))
		return false;
	chunk->members |= chunk_bit(address);
	chunk->unvisited |= chunk_bit(address);
	return true;
}

/* Adds the stored rows behind all that the diff's last step found.  Returns how many are new. */
uint64
address_set_add_output(AddressSet *set, Diff *diff)
{
	uint64 added = 0;
	DiffRow row;

	while (diff_next(diff, &row))
		for (int i = 0; i < row.nparts; i++)
			added += address_set_add(set, row.parts[i].address);
	return added;
}

bool
address_set_has(const AddressSet *set, RowAddress address)
{
	const Chunk *chunk = chunks_lookup(set->chunks, chunk_key(address));

	return chunk && (chunk->members & chunk_bit(address));
}

static int
compare_keys(const void *a, const void *b)
{
	return (*(const uint64 *) a > *(const uint64 *) b) -
		   (*(const uint64 *) a < *(const uint64 *) b);
}

static void
visit_chunk(AddressSet *set, uint64 key, AddressVisitor visit, void *state)
{
	Chunk *chunk = chunks_lookup(set->chunks, key);
	uint64 rows = chunk->unvisited;

	chunk->unvisited = 0;
	for (; rows != 0; rows &= rows - 1)
	{
		RowAddress address = {.table = (uint16) (key >> 48)};

		ItemPointerSet(&address.tid, (BlockNumber) (key >> 16),
					   (OffsetNumber) ((uint16) key + pg_rightmost_one_pos64(rows)));
		visit(state, address);
	}
}

/*
 * Visits the rows that were added since the last call, in the order in which they are stored.
 * The visitor may add more, for the next call.  Returns false if there were none.
 */
bool
address_set_visit_new(AddressSet *set, AddressVisitor visit, void *state)
{
	uint64 *keys = palloc_extended(sizeof(uint64) * set->chunks->members, MCXT_ALLOC_HUGE);
	chunks_iterator all;
	const Chunk *chunk;
	Size count = 0;

	chunks_start_iterate(set->chunks, &all);
	while ((chunk = chunks_iterate(set->chunks, &all)) != NULL)
		if (chunk->unvisited != 0)
			keys[count++] = chunk->key;
	qsort(keys, count, sizeof(uint64), compare_keys);

	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		visit_chunk(set, keys[i], visit, state);
	}
	pfree(keys);
	return count > 0;
}
