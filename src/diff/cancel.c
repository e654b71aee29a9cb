/*
 * cancel.c
 *	  Cancels equal rows within a partition.
 *
 * A key cancels when it has one row on each side, and those are equal.  Every
 * row of any other key goes to the leftovers.  The hash only finds the key:
 * keys, amounts and currencies are then compared whole.
 *
 * At most two rows of a key are held, however many it has.  A partition with
 * too many keys for the memory is read several times, for a share of them each.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "lib/hyperloglog.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "diff/cancel.h"

/* Rows are named by their offset in the arena, which is aligned and so has two bits to spare. */
#define NO_ROW 0
#define UNCANCELLED 1
#define CROWDED 2 /* the key has more than two rows, which are left over as they come */
#define ARENA_START sizeof(int)

#define FIRST_ARENA_SIZE 8192

/* Counts keys to within a few percent. */
#define KEY_COUNTER_BITS 10

typedef struct Key
{
	uint32 hash;
	uint32 first;
	uint32 second; /* an offset or NO_ROW, with those bits */
} Key;

struct Canceller
{
	Spool *spool;
	Size memory;
	char *arena;
	Size arena_size;
	Size arena_used;
	Key *keys;
	uint32 key_slots; /* allocated */
	uint32 mask;
	uint32 key_count;
};

Canceller *
canceller_create(Spool *spool, Size memory)
{
	Canceller *canceller = palloc0(sizeof(Canceller));

	canceller->spool = spool;
	canceller->memory = Min(memory, MaxAllocSize / 2);
	canceller->arena_size = FIRST_ARENA_SIZE;
	canceller->arena = palloc(canceller->arena_size);
	return canceller;
}

static inline Packed *
row_at_offset(const Canceller *canceller, uint32 offset)
{
	return (Packed *) (canceller->arena + offset);
}

static char *
copy_row(char *out, const Packed *row, uint32 key_rows, bool opposed)
{
	Packed *copy = memcpy(out, row, row->size);

	copy->hash = key_rows;
	copy->flags = opposed ? row->flags | ROW_OPPOSED : row->flags & ~ROW_OPPOSED;
	return out + row->size;
}

static void
leave_over(Canceller *canceller, const Packed *row, uint32 key_rows, bool opposed)
{
	copy_row((char *) spool_reserve(canceller->spool, LEFTOVERS, row->size, 1), row, key_rows,
			 opposed);
}

static inline bool
same_key(const Packed *a, const Packed *b)
{
	return a->key_length == b->key_length && packed_scope(a) == packed_scope(b) &&
		   memcmp(packed_bytes(a), packed_bytes(b), a->key_length) == 0;
}

static inline bool
on_opposite_sides(const Packed *a, const Packed *b)
{
	return ((a->flags ^ b->flags) & ROW_THEIRS) != 0;
}

static inline bool
cancels(const Packed *a, const Packed *b)
{
	const Packed *theirs = (a->flags & ROW_THEIRS) ? a : b;

	return on_opposite_sides(a, b) && a->amount_length == b->amount_length &&
		   a->amount_length > 0 && a->currency_length == b->currency_length &&
		   (a->flags & b->flags & ROW_WANTED) == (theirs->flags & ROW_WANTED) &&
		   amounts_look_equal(packed_bytes(a) + a->key_length, packed_bytes(b) + b->key_length,
							  a->amount_length + a->currency_length);
}

/* The row's key, or the empty slot for it. */
static inline Key *
find_key(const Canceller *canceller, const Packed *row)
{
	for (uint32 slot = row->hash;; slot++)
	{
		Key *key = &canceller->keys[slot & canceller->mask];

		if (key->first == NO_ROW ||
			(key->hash == row->hash && same_key(row_at_offset(canceller, key->first), row)))
			return key;
	}
}

/* Rows that are kept close up over those that were not.  Mostly none has to move. */
static inline uint32
keep(Canceller *canceller, const Packed *row)
{
	uint32 offset = (uint32) canceller->arena_used;

	canceller->arena_used += row->size;
	if (row != row_at_offset(canceller, offset))
		memmove(row_at_offset(canceller, offset), row, row->size);
	return offset;
}

/* A key's third row, or a later one.  The first row stays to hold the key. */
static void
crowd(Canceller *canceller, Key *key, const Packed *row)
{
	Packed *first = row_at_offset(canceller, key->first);
	bool opposed = on_opposite_sides(first, row);

	if (key->second == CROWDED)
		opposed |= (first->flags & ROW_OPPOSED) != 0;
	else
	{
		const Packed *second = row_at_offset(canceller, key->second & ~UNCANCELLED);

		opposed |= on_opposite_sides(first, second);
		leave_over(canceller, first, MANY_ROWS, opposed);
		leave_over(canceller, second, MANY_ROWS, opposed);
	}
	leave_over(canceller, row, MANY_ROWS, opposed);

	first->flags = opposed ? first->flags | ROW_OPPOSED : first->flags & ~ROW_OPPOSED;
	key->second = CROWDED;
}

/* Its one or two rows, side by side. */
static void
leave_key_over(Canceller *canceller, const Key *key)
{
	const Packed *first = row_at_offset(canceller, key->first);
	const Packed *second = row_at_offset(canceller, key->second & ~UNCANCELLED);
	bool opposed;
	char *out;

	if (key->second == UNCANCELLED)
	{
		leave_over(canceller, first, 1, false);
		return;
	}
	opposed = on_opposite_sides(first, second);
	out = (char *) spool_reserve(canceller->spool, LEFTOVERS, first->size + second->size, 2);
	copy_row(copy_row(out, first, 2, opposed), second, 2, opposed);
}

static void
clear_keys(Canceller *canceller, uint32 slots)
{
	if (canceller->keys == NULL || slots > canceller->key_slots)
	{
		if (canceller->keys)
			pfree(canceller->keys);
		canceller->keys = palloc_extended(sizeof(Key) * slots, MCXT_ALLOC_HUGE);
		canceller->key_slots = slots;
	}
	memset(canceller->keys, 0, sizeof(Key) * slots);
	canceller->mask = slots - 1;
}

static void
grow_keys(Canceller *canceller)
{
	Key *old = canceller->keys;
	uint32 old_slots = canceller->mask + 1;

	canceller->keys = NULL;
	clear_keys(canceller, old_slots * 2);
	for (uint32 i = 0; i < old_slots; i++)
		if (old[i].first != NO_ROW)
			*find_key(canceller, row_at_offset(canceller, old[i].first)) = old[i];
	pfree(old);
}

static inline void
take_row(Canceller *canceller, const Packed *row)
{
	Key *key = find_key(canceller, row);

	if (key->first == NO_ROW)
	{
		key->hash = row->hash;
		key->first = keep(canceller, row);
		key->second = UNCANCELLED;
		if (unlikely(++canceller->key_count > canceller->mask / 4 * 3))
			grow_keys(canceller);
	}
	else if (key->second == UNCANCELLED)
	{
		bool equal = cancels(row_at_offset(canceller, key->first), row);

		key->second = keep(canceller, row) | (equal ? 0 : UNCANCELLED);
	}
	else
		crowd(canceller, key, row);
}

/* The top bits of the hash chose the partition, and the bottom ones choose the slot. */
static inline uint32
share_of(const Packed *row, uint32 shares)
{
	return (uint32) (((uint64) (uint32) (row->hash << PARTITION_BITS) * shares) >> 32);
}

/* Reads the cursor's block in behind the rows that are kept.  Returns where it ends. */
static const char *
read_block(Canceller *canceller, SpoolCursor *cursor, Size room)
{
	char *start;

	if (canceller->arena_used + room > canceller->arena_size)
	{
		canceller->arena_size = (canceller->arena_used + room) / 2 * 3;
		canceller->arena = repalloc(canceller->arena, canceller->arena_size);
	}

	start = canceller->arena + canceller->arena_used;
	return start + spool_read(cursor, start);
}

static void
take_block(Canceller *canceller, SpoolCursor *cursor, Size room, uint32 share, uint32 shares)
{
	const char *end = read_block(canceller, cursor, room);
	const char *next = canceller->arena + canceller->arena_used;

	while (next < end)
	{
		const Packed *row = (const Packed *) next;

		next += row->size;
		if (shares == 1 || share_of(row, shares) == share)
			take_row(canceller, row);
	}
}

static void
cancel_share(Canceller *canceller, int partition, uint64 rows, uint32 share, uint32 shares)
{
	SpoolCursor cursor = spool_open(canceller->spool, partition);
	Size room;

	canceller->arena_used = ARENA_START;
	canceller->key_count = 0;
	clear_keys(canceller, pg_nextpower2_32((uint32) Max(rows, 8)));

	while ((room = spool_next_size(&cursor)) > 0)
	{
		CHECK_FOR_INTERRUPTS();
		take_block(canceller, &cursor, room, share, shares);
	}

	for (uint32 i = 0; i <= canceller->mask; i++)
		if (canceller->keys[i].second & UNCANCELLED)
			leave_key_over(canceller, &canceller->keys[i]);
}

static uint32
shares_for(const Canceller *canceller, uint64 rows, uint64 bytes)
{
	return (uint32) ((bytes / 2 * 3 + rows * 3 * sizeof(Key)) / canceller->memory) + 1;
}

/* Lowers a partition's rows and bytes to those that will be held: two rows for each key. */
static void
discount_crowds(Canceller *canceller, int partition, uint64 *rows, uint64 *bytes)
{
	SpoolCursor cursor = spool_open(canceller->spool, partition);
	hyperLogLogState keys;
	uint64 largest = 0;
	Size room;

	initHyperLogLog(&keys, KEY_COUNTER_BITS);
	canceller->arena_used = ARENA_START;
	while ((room = spool_next_size(&cursor)) > 0)
	{
		const char *end = read_block(canceller, &cursor, room);
		const char *next = canceller->arena + canceller->arena_used;

		CHECK_FOR_INTERRUPTS();
		while (next < end)
		{
			const Packed *row = (const Packed *) next;

			next += row->size;
			largest = Max(largest, row->size);
			addHyperLogLog(&keys, murmurhash32(row->hash));
		}
	}

	*rows = Min(*rows, 2 * ((uint64) estimateHyperLogLog(&keys) + 1));
	*bytes = Min(*bytes, *rows * largest);
	freeHyperLogLog(&keys);
}

/* Returns the bytes that the partition held. */
uint64
cancel_partition(Canceller *canceller, int partition)
{
	uint64 rows;
	uint64 bytes;
	uint64 held;
	uint32 shares;

	spool_measure(canceller->spool, partition, &rows, &bytes);
	held = bytes;
	if (shares_for(canceller, rows, bytes) > 2)
		discount_crowds(canceller, partition, &rows, &held);
	shares = shares_for(canceller, rows, held);
	for (uint32 share = 0; rows > 0 && share < shares; share++)
		cancel_share(canceller, partition, rows / shares, share, shares);
	return bytes;
}
