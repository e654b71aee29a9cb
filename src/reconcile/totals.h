/*
 * totals.h
 *	  Counts and sums for each partner and currency, and for each payout.
 */
#ifndef BATCHRECON_TOTALS_H
#define BATCHRECON_TOTALS_H

#include "diff/sum.h"
#include "reconcile/journal.h"

typedef enum Bucket
{
	/* These follow from single rows, so a close can store them for the rows that it clears. */
	BUCKET_PAID,   /* payments, refunds and returns, by our own day */
	BUCKET_FAILED, /* declined and cancelled; needs_fix is added from the outbox */
	BUCKET_OTHER,  /* the ledger's fees, payouts and others */
	BUCKET_FEES,
	BUCKET_PAYOUTS,
	BUCKET_OURS_TO_CLOSE, /* all movements up to a close's last day, wanted or not */
	BUCKET_THEIRS_TO_CLOSE,

	/* Likewise, for the rows that one payout lists. */
	BUCKET_LISTED_NET,
	BUCKET_LISTED_OTHER_NET, /* of the kind other, such as a reserve */
	BUCKET_LISTED_FEES,
	STORED_BUCKETS,

	BUCKET_WAITING = STORED_BUCKETS,

	/* These come from the rows that the first pass could not set aside. */
	BUCKET_PAID_OUTSIDE, /* not wanted by our day, but its item is by another */
	BUCKET_SURPLUS,		 /* the ledger less our side */
	BUCKET_IN_TRANSIT,
	BUCKET_DIFFERENCES, /* only counted */
	BUCKETS
} Bucket;

typedef struct TotalKey
{
	Span currency;
	Span payout_id; /* only with a BUCKET_LISTED_* */
	int partner;
	Bucket bucket;
} TotalKey;

typedef struct Total
{
	TotalKey key;
	int64 count;
	Sum amount;
	uint32 hash; /* these two are the hash table's */
	char status;
} Total;

typedef struct Totals Totals;

extern Totals *totals_create(MemoryContext parent);
extern void totals_free(Totals *totals);
extern void totals_add(Totals *totals, TotalKey key, int64 count, Span amount, int sign);
extern void totals_add_sum(Totals *totals, TotalKey key, int64 count, const Sum *sum, int sign);
extern const Total *totals_find(const Totals *totals, TotalKey key);
extern List *totals_list(const Totals *totals);

extern void totals_count_row(Totals *totals, int partner, const PartnerWindow *window,
							 JournalTable table, const SqlValue *values);
extern void totals_add_unfinished(Totals *totals, const Scope *scope);
extern void totals_add_cleared(Totals *totals, const Scope *scope);
extern void totals_store_cleared(const Totals *totals, SqlValue partner, SqlValue through);

/* The columns of reconcile_totals(). */
#define TOTAL_COLUMNS 18

typedef void (*TotalsReceiver)(void *state, const SqlValue *columns);

extern void totals_report(const Totals *totals, const Scope *scope, TotalsReceiver receive,
						  void *state);

#endif
