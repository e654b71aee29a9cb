/*
 * grouping.h
 *	  Brings together the unplaced rows and the candidates that share a name, one name at a time.
 *
 * A rule puts each one's name into the sorter and calls grouping_add().  It then goes through the
 * names with grouping_next(), and places what it can.  The other rows become unplaced again.
 */
#ifndef BATCHRECON_GROUPING_H
#define BATCHRECON_GROUPING_H

#include "reconcile/matching.h"

typedef struct Grouping
{
	Matching *matching;
	Sorter *sorter;
	NameFilter *names; /* for a rule that wants to leave out candidates that no row can name */

	/* Those of the current name, by currency and amount, and then from the likeliest. */
	RecordList *candidates;
	RecordList *rows;
	RecordList *spare;
} Grouping;

/* Which candidates of a name are meant.  Open and in doubt are as docs/matching.md has them. */
typedef enum Choice
{
	CHOOSE_OPEN = 1 << 0,
	CHOOSE_IN_DOUBT = 1 << 1,
	CHOOSE_CREDITED_BACK = 1 << 2,
	CHOOSE_ALL = 1 << 3,
	BUT_NOT_SENT_AGAIN = 1 << 4
} Choice;

extern Grouping *grouping_begin(Matching *matching, bool in_order);
extern void grouping_add(Grouping *grouping, const JournalRow *row);
extern bool grouping_next(Grouping *grouping);
extern void grouping_end(Grouping *grouping);

extern bool is_chosen(const Grouping *grouping, const JournalRow *candidate, int choice);
extern uint64 count_chosen(Grouping *grouping, int choice);
extern bool rows_add_up_to(Grouping *grouping, int choice);
extern void pair_off_equal_amounts(Grouping *grouping, Choice choice);
extern void pair_off_any_amounts(Grouping *grouping, Choice choice);
extern void book_again_to_equal_amounts(Grouping *grouping);
extern void give_all_rows_to(Grouping *grouping, int choice);
extern void mark_rows_sure(Grouping *grouping);
extern void keep_remaining_rows(Grouping *grouping);

/* group.c */
extern bool settle_group_if_it_adds_up(Grouping *grouping);
extern void settle_group(Grouping *grouping);

#endif
