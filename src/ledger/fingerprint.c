/*
 * fingerprint.c
 *	  128 bits by which a row of a file is recognised in another file.
 *
 * Fingerprints are stored and dumped, so this function must never change, and
 * must not depend on the machine.  Each half is Bob Jenkins's lookup3 hash, with
 * the result that hash_bytes_extended() has on a little-endian machine.  That
 * function itself has another result on a big-endian one.
 */
#include "postgres.h"

#include "ledger/fingerprint.h"

#define BLOCK_BYTES 12

typedef struct Lookup3
{
	uint32 a;
	uint32 b;
	uint32 c;
} Lookup3;

static inline uint32
read_word(const unsigned char *bytes)
{
	return bytes[0] | (uint32) bytes[1] << 8 | (uint32) bytes[2] << 16 | (uint32) bytes[3] << 24;
}

static inline void
write_word(unsigned char *bytes, uint32 word)
{
	bytes[0] = word;
	bytes[1] = word >> 8;
	bytes[2] = word >> 16;
	bytes[3] = word >> 24;
}

/* The last 0 to 4 bytes of a text, as the low end of a word. */
static inline uint32
read_partial_word(const unsigned char *bytes, int count)
{
	uint32 word = 0;

	if (count >= 4)
		return read_word(bytes);
	for (int i = 0; i < count; i++)
		word |= (uint32) bytes[i] << (8 * i);
	return word;
}

static inline uint32
rotate(uint32 word, int bits)
{
	return word << bits | word >> (32 - bits);
}

/* clang-format off */
static inline Lookup3
mix_in(Lookup3 state, uint32 a, uint32 b, uint32 c)
{
	a += state.a;	b += state.b;		c += state.c;
	a -= c;			a ^= rotate(c, 4);	c += b;
	b -= a;			b ^= rotate(a, 6);	a += c;
	c -= b;			c ^= rotate(b, 8);	b += a;
	a -= c;			a ^= rotate(c, 16);	c += b;
	b -= a;			b ^= rotate(a, 19);	a += c;
	c -= b;			c ^= rotate(b, 4);	b += a;
	return (Lookup3){a, b, c};
}

static inline void
finish_half(Lookup3 state, uint32 a, uint32 b, uint32 c, unsigned char *half)
{
	a += state.a;	b += state.b;	c += state.c;
	c ^= b;			c -= rotate(b, 14);
	a ^= c;			a -= rotate(c, 11);
	b ^= a;			b -= rotate(a, 25);
	c ^= b;			c -= rotate(b, 16);
	a ^= c;			a -= rotate(c, 4);
	b ^= a;			b -= rotate(a, 14);
	c ^= b;			c -= rotate(b, 24);
	write_word(half, c);
	write_word(half + 4, b);
}
/* clang-format on */

/* The seed is one half of the fingerprint so far, plus a constant that keeps the halves apart. */
static inline Lookup3
begin_half(const unsigned char *half, uint64 constant, int length)
{
	uint64 seed = (read_word(half) | (uint64) read_word(half + 4) << 32) + constant;
	uint32 start = 0x9e3779b9 + (uint32) length + 3923095;
	Lookup3 state = {start, start, start};

	return seed != 0 ? mix_in(state, seed >> 32, (uint32) seed, 0) : state;
}

/* A fingerprint that stands both for what "before" does and for this text. */
Fingerprint
fingerprint_add(Fingerprint before, Span text)
{
	const unsigned char *bytes = (const unsigned char *) text.data;
	int left = text.length;
	Lookup3 first = begin_half(before.data, UINT64CONST(0x9E3779B97F4A7C15), left);
	Lookup3 second = begin_half(before.data + 8, 2 * UINT64CONST(0x9E3779B97F4A7C15), left);
	Fingerprint after;
	uint32 a, b, c;

	for (; left >= BLOCK_BYTES; left -= BLOCK_BYTES, bytes += BLOCK_BYTES)
	{
		a = read_word(bytes);
		b = read_word(bytes + 4);
		c = read_word(bytes + 8);
		first = mix_in(first, a, b, c);
		second = mix_in(second, a, b, c);
	}
	a = read_partial_word(bytes, left);
	b = left > 4 ? read_partial_word(bytes + 4, left - 4) : 0;
	c = left > 8 ? read_partial_word(bytes + 8, left - 8) << 8 : 0;
	finish_half(first, a, b, c, after.data);
	finish_half(second, a, b, c, after.data + 8);
	return after;
}
