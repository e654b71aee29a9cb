/*
 * reading.h
 *	  Payments and ledger entries as rows for the diff engine.
 *
 * In such a row, the key is the item's id, the note is the partner's reference,
 * and the link is the original of a refund.  The tag is the minute in which we
 * heard of the payment, or the day on which the partner booked it.
 */
#ifndef BATCHRECON_READING_H
#define BATCHRECON_READING_H

#include "diff/diff.h"
#include "ledger/entry.h"
#include "reconcile/totals.h"

/* Payments, refunds and returns are compared separately, so that errors cannot cancel. */
#define COMPARED_KINDS ENTRY_OTHER

/* The kind of a row that is no entry, but a message from whoever did the reading. */
#define MESSAGE ENTRY_OTHER

#define ROW_RETURNED ROW_USER_1 /* ours: the payment is returned */
#define ROW_PROVED ROW_USER_2	/* ours: only the ledger ever said that it was paid */
#define ROW_GUESSED ROW_USER_3	/* theirs: it fitted another payment just as well */

/* The tag of a candidate: which payment a row is given to first. */
typedef enum Rank
{
	RANK_IN_DOUBT,
	RANK_PAID,
	RANK_UNPAID
} Rank;

/* A set of references and originals, which may hold more than was put in. */
#define FILTER_BITS (1 << 21)

typedef struct Filter
{
	bool all_refunds;
	bool returns;
	uint8 bits[FILTER_BITS / 8];
} Filter;

/* What to read.  It holds no pointers until it is used. */
typedef struct Reading
{
	bool counts;	   /* keep totals */
	bool counts_final; /* also of finished payments and of the ledger's other rows */
	Totals *totals;
	int last_book;
	int nbooks;
	Book books[FLEXIBLE_ARRAY_MEMBER]; /* then a Filter, if only candidates are read */
} Reading;

extern const Reader books_reader;
extern const Reader candidates_reader;

static inline uint32
scope_of(int book, EntryKind kind)
{
	return (uint32) book << 2 | kind;
}

static inline int
row_book(const Row *row)
{
	return (int) (row->scope >> 2);
}

static inline EntryKind
row_kind(const Row *row)
{
	return (EntryKind) (row->scope & 3);
}

extern Reading *reading_create(const Scope *scope, const Filter *filter, Size *size);
extern List *reading_sources(const Reading *reading, bool with_ledger);
extern void read_payment(const Reader *reader, Diff *diff, Reading *reading,
						 const Payment *payment);
extern void take_message(const Row *row, Scope *scope, Totals *totals);
extern Row row_of_payment(const Payment *payment, const Book *book, uint32 scope);
extern Countable countable_payment(const Payment *payment);

extern void filter_add(Filter *filter, const Row *loose);
extern bool filter_passes(const Filter *filter, const Row *candidate);

#endif
