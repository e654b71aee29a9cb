/*
 * journal.h
 *	  The two journals, our movements and the partner's ledger, and a row of either.
 *
 * Each journal has an open table, which every reconciliation scans, and an indexed table of the
 * rows that a close has cleared.
 */
#ifndef BATCHRECON_JOURNAL_H
#define BATCHRECON_JOURNAL_H

#include "diff/diff.h"
#include "diff/record_list.h"
#include "diff/sorter.h"
#include "ledger/entry.h"
#include "reconcile/scope.h"

/* The numbers that a RowAddress has for its table. */
typedef enum JournalTable
{
	OPEN_ENTRIES,
	OPEN_MOVEMENTS,
	CLEARED_MOVEMENTS,
	CLEARED_ENTRIES,
	JOURNAL_TABLES
} JournalTable;

/* The columns that are read.  The first six are in both journals. */
enum
{
	JOURNAL_PARTNER,
	JOURNAL_ITEM_ID,
	JOURNAL_REFERENCE,
	JOURNAL_KIND,
	JOURNAL_AMOUNT,
	JOURNAL_CURRENCY,

	MOVEMENT_MOVED_AT,
	MOVEMENT_ITEMS,
	MOVEMENT_REFUND_OF,
	MOVEMENT_BATCH_ID,
	MOVEMENT_PROVED,
	MOVEMENT_COLUMNS,

	LEDGER_BOOKED_ON = MOVEMENT_MOVED_AT,
	LEDGER_ENTRY_ID,
	LEDGER_FEE,
	LEDGER_NET,
	LEDGER_NET_CURRENCY,
	LEDGER_PAYOUT_ID,
	LEDGER_DESCRIPTION,
	LEDGER_COLUMNS
};

/* Payments, refunds and their returns are compared separately, so that errors cannot cancel. */
#define COMPARED_KINDS (ENTRY_REFUND_RETURN + 1)

/* Items and groups are numbered from 1, as matching meets them. */
#define NO_ITEM 0
#define NO_GROUP 0

/* Where an item stands, from the likeliest owner of a ledger row to the least likely. */
typedef enum Standing
{
	STANDING_PAID,
	STANDING_IN_DOUBT,
	STANDING_UNPAID
} Standing;

/* The first two are stored rows.  Matching makes the others, and sorts them among those. */
typedef enum RowRole
{
	ROLE_MOVEMENT,
	ROLE_LEDGER,
	ROLE_MENTION,	/* a payment that has no amount in our journal, but that a row may belong to */
	ROLE_MEMBER,	/* this item was sent in this batch */
	ROLE_CANDIDATE, /* what an item expects of the ledger, for one kind */
	ROLE_PROOF,		/* a group's rows, none older than this, add up only with this item */
	ROLE_GROUP		/* the name of a group, as its reference */
} RowRole;

typedef struct JournalRow
{
	Span item_id;
	Span reference;
	Span original; /* the payment that a refund is of */
	Span currency;
	Span amount;

	int64 entry_id;
	RowAddress address;
	int partner;
	DateADT day;
	RowRole role : 8;
	EntryKind kind : 8;
	int16 items; /* of a movement: as in open_movements */
	bool proved; /* likewise */

	/* The batch that sent it last, that it names, or that it is a member of. */
	bool has_batch;
	pg_uuid_t batch_id;
	TimestampTz batch_claimed_at; /* not set in a movement */

	/* What matching finds out. */
	uint32 item;
	uint32 group;
	bool is_sure;	 /* a ledger row has the item's own id, or a reference that only it has */
	bool is_by_hand; /* a group is a hand match */

	/* Of a member or a candidate. */
	Standing standing : 8;
	bool sent_again;  /* a later batch sent it too */
	bool was_refused; /* in this batch, and sent again since */

	/* Which of its item's credits a ledger row is, or how many a candidate has.  See credits.c. */
	uint8 credit;
} JournalRow;

#define JOURNAL_ROW RECORD_TYPE(JournalRow, amount)

/* Reads rows by their addresses, with the active snapshot. */
typedef struct Journals Journals;

extern Table journal_tables[JOURNAL_TABLES];

static inline bool
holds_movements(int table)
{
	return table == OPEN_MOVEMENTS || table == CLEARED_MOVEMENTS;
}

static inline bool
is_cleared(int table)
{
	return table == CLEARED_MOVEMENTS || table == CLEARED_ENTRIES;
}

/* Does this row of open_movements only say that a payment was declined or cancelled? */
static inline bool
movement_is_failure(const SqlValue *movement)
{
	return DatumGetChar(movement[JOURNAL_KIND].value) == 'f';
}

/* The kind of ledger row that should answer a movement. */
static inline EntryKind
movement_kind(const SqlValue *movement)
{
	bool is_return = DatumGetChar(movement[JOURNAL_KIND].value) == 'r';

	if (movement[MOVEMENT_REFUND_OF].isnull)
		return is_return ? ENTRY_RETURN : ENTRY_PAYMENT;
	return is_return ? ENTRY_REFUND_RETURN : ENTRY_REFUND;
}

static inline bool
kind_is_return(EntryKind kind)
{
	return kind == ENTRY_RETURN || kind == ENTRY_REFUND_RETURN;
}

static inline bool
kind_is_of_refund(EntryKind kind)
{
	return kind == ENTRY_REFUND || kind == ENTRY_REFUND_RETURN;
}

extern EntryKind ledger_kind(const SqlValue *entry);
extern void journal_values(JournalTable table, TupleTableSlot *row, SqlValue *values);
extern DiffSource *journal_source(JournalTable table, int ncolumns);

extern void lock_journals(void);
extern Journals *journals_open(void);
extern Relation journals_relation(const Journals *journals, JournalTable table);
extern const SqlValue *journals_fetch(Journals *journals, RowAddress address);
extern JournalRow journal_row(const Scope *scope, RowAddress address, const SqlValue *values);
extern void journals_close(Journals *journals);

#endif
