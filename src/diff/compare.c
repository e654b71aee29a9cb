/*
 * compare.c
 *	  Finds, within one partition, the keys whose rows do not agree.
 *
 * A key agrees when it has one row on each side, and those are equal; or, for rows that may add
 * up, when the two sides' sums are equal.  Every row of any other key is copied to the spool's
 * OUTPUT.  The hash only finds the key: keys, amounts and currencies are then compared whole.
 *
 * At most two rows of a key are held, however many it has.  A key with more only keeps a sum,
 * and if that does not come out, its rows are picked up by reading the partition once more.
 * A partition with too many keys for the memory is read several times, for a share of them each.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "lib/hyperloglog.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "diff/compare.h"
#include "diff/recall.h"
#include "diff/sum.h"

/* Rows that are held stand in one buffer, the arena, and are named by their offset in it. */
#define NO_ROW 0
#define ARENA_START sizeof(int)
#define FIRST_ARENA_SIZE 8192

/* Rows are looked up so many at a time, so that the processor waits for memory only once. */
#define ROWS_PER_GROUP 32

/* Counts keys to within a few percent. */
#define KEY_COUNTER_BITS 10

typedef enum KeyState
{
	KEY_UNUSED,
	KEY_ONE_ROW,
	KEY_EQUAL_PAIR,
	KEY_UNEQUAL_PAIR,
	KEY_SUMMED,	  /* it has more than two rows, which may yet add up */
	KEY_UNMATCHED /* it has more than two rows, which go to the output as they come */
} KeyState;

/* A slot of the hash table. */
typedef struct Key
{
	uint32 hash;
	uint32 first; /* its first row */
	uint32 state : 3;
	uint32 second : 29; /* its second row, in ints; for KEY_SUMMED, its place in the sums */
} Key;

/* The rows of a key that has more than two. */
typedef struct KeySum
{
	Sum difference;
	uint32 hash;
	bool has_side[2];
	bool spoiled; /* some row cannot be added to the others */
} KeySum;

struct Comparer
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
	KeySum *sums;
	uint32 sum_slots;
	uint32 sum_count;
	NameFilter *differing_sums; /* their hashes, during the second reading */
};

/* One reading of a partition, for the keys in one share of it. */
typedef struct Share
{
	int partition;
	uint32 number;
	uint32 count;
} Share;

Comparer *
comparer_create(Spool *spool, Size memory)
{
	Comparer *comparer = palloc0(sizeof(Comparer));

	comparer->spool = spool;
	comparer->memory = Min(memory, MaxAllocSize / 2);
	comparer->arena_size = FIRST_ARENA_SIZE;
	comparer->arena = palloc(comparer->arena_size);
	comparer->sum_slots = 16;
	comparer->sums = palloc(sizeof(KeySum) * comparer->sum_slots);
	return comparer;
}

static inline const PackedRow *
first_row(const Comparer *comparer, const Key *key)
{
	return (const PackedRow *) (comparer->arena + key->first);
}

static inline const PackedRow *
second_row(const Comparer *comparer, const Key *key)
{
	return (const PackedRow *) (comparer->arena + key->second * sizeof(int));
}

static inline Span
currency_of(const PackedRow *row)
{
	return (Span){packed_bytes(row) + row->key_length + row->amount_length, row->currency_length};
}

/* Rows that may add up do so in each currency by itself. */
static pg_attribute_always_inline bool
same_key(const PackedRow *a, const PackedRow *b)
{
	if (packed_scope(a) != packed_scope(b))
		return false;
	if ((a->flags & ROW_ADDS_UP) && !short_spans_equal(currency_of(a), currency_of(b)))
		return false;
	return short_spans_equal((Span){packed_bytes(a), a->key_length},
							 (Span){packed_bytes(b), b->key_length});
}

static inline bool
is_equal_pair(const PackedRow *a, const PackedRow *b)
{
	return ((a->flags ^ b->flags) & (ROW_THEIRS | ROW_MARKS)) == ROW_THEIRS &&
		   !((a->flags | b->flags) & ROW_NEVER_AGREES) && a->amount_length == b->amount_length &&
		   a->amount_length > 0 && a->currency_length == b->currency_length &&
		   amounts_look_equal(packed_bytes(a) + a->key_length, packed_bytes(b) + b->key_length,
							  a->amount_length + a->currency_length);
}

/* The row's key, or the unused slot for it. */
static pg_attribute_always_inline Key *
find_key(const Comparer *comparer, const PackedRow *row)
{
	for (uint32 slot = row->hash;; slot++)
	{
		Key *key = &comparer->keys[slot & comparer->mask];

		if (key->first == NO_ROW ||
			(key->hash == row->hash && same_key(first_row(comparer, key), row)))
			return key;
	}
}

static void
clear_keys(Comparer *comparer, uint32 slots)
{
	if (comparer->keys == NULL || slots > comparer->key_slots)
	{
		if (comparer->keys)
			pfree(comparer->keys);
		comparer->keys = palloc_extended(sizeof(Key) * slots, MCXT_ALLOC_HUGE);
		comparer->key_slots = slots;
	}
	memset(comparer->keys, 0, sizeof(Key) * slots);
	comparer->mask = slots - 1;
}

static void
grow_keys(Comparer *comparer)
{
	Key *old = comparer->keys;
	uint32 old_slots = comparer->mask + 1;

	comparer->keys = NULL;
	clear_keys(comparer, old_slots * 2);
	for (uint32 i = 0; i < old_slots; i++)
		if (old[i].first != NO_ROW)
			*find_key(comparer, first_row(comparer, &old[i])) = old[i];
	pfree(old);
}

/* Rows that are held close up over those that were not.  Mostly none has to move. */
static inline uint32
hold_row(Comparer *comparer, const PackedRow *row)
{
	uint32 offset = (uint32) comparer->arena_used;

	comparer->arena_used += row->size;
	if ((const char *) row != comparer->arena + offset)
		memmove(comparer->arena + offset, row, row->size);
	return offset;
}

/* A key's one or two rows go out side by side.  The second may be NULL. */
static void
put_out(Comparer *comparer, const PackedRow *row, const PackedRow *second, uint32 key_rows)
{
	Size size = row->size + (second ? second->size : 0);
	PackedRow *out = spool_reserve(comparer->spool, OUTPUT, size, second ? 2 : 1);

	memcpy(out, row, row->size);
	out->hash = key_rows;
	if (second)
	{
		out = memcpy((char *) out + row->size, second, second->size);
		out->hash = key_rows;
	}
}

static void
add_to_key_sum(KeySum *sum, const PackedRow *first, const PackedRow *packed)
{
	DiffRow row = row_unpack(packed);

	sum->has_side[row_side(&row)] = true;
	sum->spoiled = sum->spoiled || (row.flags & ROW_NEVER_AGREES) ||
				   ((row.flags ^ first->flags) & ROW_MARKS) ||
				   !sum_add_small(&sum->difference, row.amount, row_side(&row) == OURS ? -1 : 1);
}

static bool
key_sum_agrees(const KeySum *sum)
{
	return !sum->spoiled && sum->has_side[OURS] && sum->has_side[THEIRS] &&
		   sum_is_zero(&sum->difference);
}

/* Turns a key that is getting its third row into one that is summed, or unmatched. */
static void
outgrow_pair(Comparer *comparer, Key *key)
{
	const PackedRow *first = first_row(comparer, key);
	const PackedRow *second = second_row(comparer, key);
	KeySum *sum;

	if (!(first->flags & ROW_ADDS_UP))
	{
		put_out(comparer, first, second, MANY_ROWS);
		key->state = KEY_UNMATCHED;
		return;
	}

	if (comparer->sum_count == comparer->sum_slots)
	{
		comparer->sum_slots *= 2;
		comparer->sums = repalloc_huge(comparer->sums, sizeof(KeySum) * comparer->sum_slots);
	}
	sum = &comparer->sums[comparer->sum_count];
	*sum = (KeySum){.hash = key->hash};
	add_to_key_sum(sum, first, first);
	add_to_key_sum(sum, first, second);
	key->state = KEY_SUMMED;
	key->second = comparer->sum_count++;
}

static void
take_further_row(Comparer *comparer, Key *key, const PackedRow *row)
{
	if (key->state == KEY_EQUAL_PAIR || key->state == KEY_UNEQUAL_PAIR)
		outgrow_pair(comparer, key);
	if (key->state == KEY_SUMMED)
		add_to_key_sum(&comparer->sums[key->second], first_row(comparer, key), row);
	else
		put_out(comparer, row, NULL, MANY_ROWS);
}

static inline void
take_row(Comparer *comparer, const PackedRow *row)
{
	Key *key = find_key(comparer, row);

	if (key->first == NO_ROW)
	{
		uint32 hash = row->hash;

		*key = (Key){hash, hold_row(comparer, row), KEY_ONE_ROW};
		if (unlikely(++comparer->key_count > comparer->mask / 4 * 3))
			grow_keys(comparer);
	}
	else if (key->state == KEY_ONE_ROW)
	{
		key->state =
			is_equal_pair(first_row(comparer, key), row) ? KEY_EQUAL_PAIR : KEY_UNEQUAL_PAIR;
		key->second = hold_row(comparer, row) / sizeof(int);
	}
	else
		take_further_row(comparer, key, row);
}

/* Fetches the rows' slots into the cache, and then the rows that those name. */
static void
take_rows(Comparer *comparer, const PackedRow **rows, int count)
{
	for (int i = 0; i < count; i++)
		__builtin_prefetch(&comparer->keys[rows[i]->hash & comparer->mask]);
	for (int i = 0; i < count; i++)
	{
		const char *first =
			(const char *) first_row(comparer, &comparer->keys[rows[i]->hash & comparer->mask]);

		__builtin_prefetch(first);
		__builtin_prefetch(first + rows[i]->size - 1);
	}
	for (int i = 0; i < count; i++)
		take_row(comparer, rows[i]);
}

/* On the second reading, which the keys that did not add up need. */
static void
put_out_if_sum_differs(Comparer *comparer, const PackedRow **rows, int count)
{
	for (int i = 0; i < count; i++)
		if (name_filter_has(comparer->differing_sums, rows[i]->hash))
		{
			const Key *key = find_key(comparer, rows[i]);

			if (key->state == KEY_SUMMED && !key_sum_agrees(&comparer->sums[key->second]))
				put_out(comparer, rows[i], NULL, MANY_ROWS);
		}
}

/* Reads the cursor's block in behind the rows that are held.  Returns where it ends. */
static const char *
read_block(Comparer *comparer, SpoolCursor *cursor, Size room)
{
	char *start;

	CHECK_FOR_INTERRUPTS();
	if (comparer->arena_used + room > comparer->arena_size)
	{
		comparer->arena_size = (comparer->arena_used + room) / 2 * 3;
		comparer->arena = repalloc(comparer->arena, comparer->arena_size);
	}

	start = comparer->arena + comparer->arena_used;
	return start + spool_read(cursor, start);
}

/* The top bits of the hash chose the partition, and the bottom ones choose the slot. */
static inline bool
is_in_share(const PackedRow *row, Share share)
{
	uint32 middle_bits = row->hash << PARTITION_BITS;

	return share.count == 1 || ((uint64) middle_bits * share.count) >> 32 == share.number;
}

static void
read_share(Comparer *comparer, Share share, void (*take)(Comparer *, const PackedRow **, int))
{
	SpoolCursor cursor = spool_open(comparer->spool, share.partition);
	Size room;

	while ((room = spool_next_size(&cursor)) > 0)
	{
		const char *end = read_block(comparer, &cursor, room);
		const PackedRow *row = (const PackedRow *) (comparer->arena + comparer->arena_used);

		while ((const char *) row < end)
		{
			const PackedRow *group[ROWS_PER_GROUP];
			int count = 0;

			for (; (const char *) row < end && count < ROWS_PER_GROUP; row = packed_next(row))
				if (!(row->flags & ROW_PASSIVE) && is_in_share(row, share))
					group[count++] = row;
			take(comparer, group, count);
		}
	}
}

static void
put_out_differing_sums(Comparer *comparer, Share share)
{
	comparer->differing_sums = NULL;
	for (uint32 i = 0; i < comparer->sum_count; i++)
		if (!key_sum_agrees(&comparer->sums[i]))
		{
			if (comparer->differing_sums == NULL)
				comparer->differing_sums =
					name_filter_create(comparer->sum_count - i, comparer->memory / 16);
			name_filter_add(comparer->differing_sums, comparer->sums[i].hash);
		}
	if (comparer->differing_sums == NULL)
		return;
	read_share(comparer, share, put_out_if_sum_differs);
	pfree(comparer->differing_sums);
}

static void
compare_share(Comparer *comparer, Share share, uint64 rows)
{
	comparer->arena_used = ARENA_START;
	comparer->key_count = comparer->sum_count = 0;
	clear_keys(comparer, pg_nextpower2_32((uint32) Max(rows, 8)));
	read_share(comparer, share, take_rows);

	for (uint32 i = 0; i <= comparer->mask; i++)
	{
		const Key *key = &comparer->keys[i];

		if (unlikely(key->state == KEY_ONE_ROW))
			put_out(comparer, first_row(comparer, key), NULL, 1);
		else if (unlikely(key->state == KEY_UNEQUAL_PAIR))
			put_out(comparer, first_row(comparer, key), second_row(comparer, key), 2);
	}
	put_out_differing_sums(comparer, share);
}

static uint32
shares_for(const Comparer *comparer, uint64 rows, uint64 bytes)
{
	return (uint32) ((bytes / 2 * 3 + rows * 3 * sizeof(Key)) / comparer->memory) + 1;
}

/* Lowers a partition's rows and bytes to those that will be held: two rows for each key. */
static void
discount_repeated_keys(Comparer *comparer, int partition, uint64 *rows, uint64 *bytes)
{
	SpoolCursor cursor = spool_open(comparer->spool, partition);
	hyperLogLogState keys;
	uint64 largest = 0;
	Size room;

	initHyperLogLog(&keys, KEY_COUNTER_BITS);
	comparer->arena_used = ARENA_START;
	while ((room = spool_next_size(&cursor)) > 0)
	{
		const char *end = read_block(comparer, &cursor, room);
		const PackedRow *row = (const PackedRow *) (comparer->arena + comparer->arena_used);

		for (; (const char *) row < end; row = packed_next(row))
		{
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
compare_partition(Comparer *comparer, int partition)
{
	Share share = {partition};
	uint64 rows;
	uint64 bytes;
	uint64 held;

	spool_measure(comparer->spool, partition, &rows, &bytes);
	held = bytes;
	if (shares_for(comparer, rows, bytes) > 2)
		discount_repeated_keys(comparer, partition, &rows, &held);
	share.count = shares_for(comparer, rows, held);
	for (; rows > 0 && share.number < share.count; share.number++)
		compare_share(comparer, share, rows / share.count);
	return bytes;
}
