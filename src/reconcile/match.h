/*
 * match.h
 *	  Matches our payments with a partner's ledger, and says where they differ.
 */
#ifndef BATCHRECON_MATCH_H
#define BATCHRECON_MATCH_H

#include "diff/sorter.h"
#include "diff/tally.h"
#include "reconcile/reading.h"
#include "store/lookup.h"

/* A row of reconcile(). */
typedef struct Finding
{
	int book;
	char *item_id; /* NULL for a ledger row that has none */
	EntryKind entry_kind;
	Difference difference;
	const Sum *sum;
	const char *status; /* NULL if we hold no such payment */
	char *partner_reference;
	DateADT booked_on; /* the latest, or DATEVAL_NOBEGIN */
	DateADT due_on;	   /* when the ledger should have it, or DATEVAL_NOBEGIN */
	bool proves_payment;
} Finding;

/* The columns of reconcile() but the last, which is the owner. */
#define FINDING_VALUES(match, finding) \
	string_value((match)->scope.books[(finding)->book].partner), string_value((finding)->item_id), \
		string_value(difference_name((finding)->difference)), \
		span_value((finding)->sum->currency), SUM_VALUES((finding)->sum), \
		string_value((finding)->status), string_value(entry_kind_names[(finding)->entry_kind]), \
		string_value((finding)->partner_reference), day_value((finding)->booked_on), \
		day_value((finding)->due_on)

typedef struct Match Match;

struct Match
{
	Scope scope;
	Totals *totals;										  /* NULL if none are wanted */
	void (*report)(Match *match, const Finding *finding); /* likewise */
	void *report_state;

	/*
	 * Adds rows to the diff in place of a scan of the whole tables.  It must give
	 * every payment and entry that shares an id, a reference or an original with
	 * another that it gives.  The totals then leave out what can be carried.
	 */
	void (*feed)(Match *match, Diff *diff, const Reader *reader, Reading *reading);
	void *feed_state;

	/* For the steps below. */
	Lookup *lookup;
	MemoryContext scratch;
};

/* The rows that did not cancel by id, as they are sorted out. */
typedef struct Leftovers
{
	Diff *by_reference; /* first has those of the next two that have one */
	RowList *unbooked;	/* ours, with nothing under their id */
	RowList *loose;		/* theirs, whose item a reference or an original may yet tell */
	Sorter *placed;		/* under the item that they belong to */
} Leftovers;

/* match.c */
extern void match_books(Match *match);
extern Diff *match_read(Match *match, const Filter *candidates);
extern void place_row(Leftovers *leftovers, const Row *row);

/* pair.c */
extern void hold_for_pairing(Leftovers *leftovers, Row *row);
extern void pair_loose_rows(Match *match, Leftovers *leftovers);

/* judge.c */
extern void judge_items(Match *match, Sorter *placed);

#endif
