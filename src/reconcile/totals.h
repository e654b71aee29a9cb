/*
 * totals.h
 *	  Counts and sums for each partner and currency.
 */
#ifndef BATCHRECON_TOTALS_H
#define BATCHRECON_TOTALS_H

#include "reconcile/scope.h"

typedef enum Bucket
{
	/* These follow from single rows, so the daily run can carry them forward. */
	BUCKET_PAID,	 /* payments, refunds and returns, by our own day */
	BUCKET_GIVEN_UP, /* declined and cancelled */
	BUCKET_OTHER,	 /* the ledger's fees, payouts and the like */

	BUCKET_NEEDS_FIX,
	BUCKET_WAITING,

	/* These come from the rows that did not cancel. */
	BUCKET_PAID_OUTSIDE, /* outside the period by our day, but inside it by the ledger's */
	BUCKET_SURPLUS,		 /* the ledger less the outbox */
	BUCKET_IN_TRANSIT,
	BUCKET_DIFFERENCES, /* only counted */
	BUCKETS
} Bucket;

#define CARRIED_BUCKETS (BUCKET_OTHER + 1)

typedef struct Total
{
	int book;
	Span currency;
	int64 count[BUCKETS];
	Numeric amount[BUCKETS]; /* NULL while there is none */
} Total;

typedef struct Totals Totals;

/* What the totals need to know of a payment. */
typedef struct Countable
{
	Status status;
	Span amount;
	Span currency;
	TimestampTz created_at;
	TimestampTz accepted_at;
	TimestampTz returned_at;
} Countable;

/* The columns of reconcile_totals(). */
#define TOTAL_COLUMNS 16

extern Totals *totals_create(MemoryContext parent);
extern void totals_free(Totals *totals);
extern void totals_add(Totals *totals, int book, Span currency, Bucket bucket, int64 count,
					   Numeric amount);
extern void totals_count_payment(Totals *totals, int book, const Period *period,
								 const Countable *payment, int sign);
extern List *totals_list(const Totals *totals);
extern bool total_columns(const Total *total, const Scope *scope, SqlValue *columns);

#endif
