/*
 * judge.c
 *	  Names the difference of each item whose rows did not cancel.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "common/amount.h"
#include "outbox/transition.h"
#include "reconcile/match.h"

/* An item's rows of one kind. */
typedef struct Part
{
	Tally tally;
	uint8 flags[2]; /* of all its rows together, by Side */
	bool has[2];
	DateADT our_day;
	DateADT booked_on;
	char *reference;
	Difference difference;
} Part;

typedef struct Case
{
	int book;
	const Calendar *calendar;
	char *item_id;
	Payment *payment; /* looked up only if its own rows do not say enough */
	const char *status;
	Part parts[COMPARED_KINDS];
} Case;

/* A return counts one, and its undoing minus one, whichever way round they are. */
static void
count_return(Sum *sum, const Row *row)
{
	Numeric amount = value_varlena(span_value(row->amount));

	if (amount_sign(amount) > 0)
		sum->count[THEIRS] -= 2;
	pfree(amount);
}

static void
note_row(Case *item, Sum *sum, const Row *row)
{
	Part *part = &item->parts[row_kind(row)];
	Side side = row_side(row);

	if (side == OURS)
	{
		part->our_day = calendar_day(item->calendar, row->tag * USECS_PER_MINUTE);
		item->status = status_name((row->flags & ROW_RETURNED) ? STATUS_RETURNED : STATUS_ACCEPTED);
	}
	else
	{
		part->booked_on = part->has[THEIRS] ? Max(part->booked_on, row->tag) : row->tag;
		if (row_kind(row) == ENTRY_RETURN)
			count_return(sum, row);
	}
	if (part->reference == NULL)
		part->reference = span_string(row->note);
	part->flags[side] |= row->flags;
	part->has[side] = true;
}

static bool
is_its_own_kind(const Payment *payment, EntryKind kind)
{
	return kind == (payment->refund_of ? ENTRY_REFUND : ENTRY_PAYMENT);
}

/*
 * If the payment expects a row of this kind and its own is not here, then that
 * cancelled against an equal one, before this row was found to be the item's too.
 */
static void
restore_cancelled_pair(Match *match, Case *item, EntryKind kind)
{
	const Payment *payment = item->payment;
	Part *part = &item->parts[kind];
	Row row;

	if (kind == ENTRY_RETURN ? payment->status != STATUS_RETURNED
							 : payment->accepted_at == NO_TIME || !is_its_own_kind(payment, kind))
		return;

	row = row_of_payment(payment, &match->scope.books[item->book], scope_of(item->book, kind));
	note_row(item, tally_add_out_of_turn(&part->tally, &row), &row);
	row.flags = ROW_THEIRS;
	row.tag = part->booked_on;
	note_row(item, tally_add_out_of_turn(&part->tally, &row), &row);
}

static void
look_up_payment(Match *match, Case *item)
{
	bool needed = false;

	for (EntryKind kind = 0; kind < COMPARED_KINDS; kind++)
		needed |= item->parts[kind].has[THEIRS] && !item->parts[kind].has[OURS];
	if (!needed || item->item_id == NULL)
		return;

	item->payment = lookup_payment(match->lookup, item->calendar->partner->name, item->item_id);
	if (item->payment == NULL)
		return;

	transition(item->payment, &(Event){EVENT_TIME, clock_now()}, item->calendar->partner);
	item->status = status_name(item->payment->status);
	for (EntryKind kind = 0; kind < COMPARED_KINDS; kind++)
		if (item->parts[kind].has[THEIRS] && !item->parts[kind].has[OURS])
			restore_cancelled_pair(match, item, kind);
}

/* Drops each currency in which the returns were all undone. */
static void
net_returns(Tally *tally)
{
	ListCell *cell;

	foreach (cell, tally->sums)
	{
		Sum *sum = lfirst(cell);

		sum->count[THEIRS] = Max(sum->count[THEIRS], -sum->count[THEIRS]);
		if (sum->count[OURS] + sum->count[THEIRS] == 0 && amount_sign(sum->amount[THEIRS]) == 0)
			tally->sums = foreach_delete_current(tally->sums, cell);
	}
}

static DateADT
due_on(const Case *item, const Part *part)
{
	if (!part->has[OURS])
		return DATEVAL_NOBEGIN;
	return add_weekdays(part->our_day, item->calendar->partner->settlement_days);
}

static Difference
judge_payment(const Match *match, const Case *item, EntryKind kind)
{
	const Part *part = &item->parts[kind];
	Difference difference = tally_difference(&part->tally);

	if (difference == MISSING_IN_OUTBOX && item->payment && is_its_own_kind(item->payment, kind))
		return STATUS_MISMATCH;
	if (difference == MISSING_IN_LEDGER && !(part->flags[OURS] & ROW_PROVED) &&
		match->scope.books[item->book].reach < due_on(item, part))
		return IN_TRANSIT;
	return difference;
}

/* Returned on one side only, unless the payment itself has yet to reach the ledger. */
static Difference
judge_return(const Case *item)
{
	const Part *part = &item->parts[ENTRY_RETURN];
	Difference difference = tally_difference(&part->tally);

	if (difference == MISSING_IN_LEDGER && !part->has[THEIRS] &&
		(item->parts[ENTRY_PAYMENT].difference == IN_TRANSIT ||
		 item->parts[ENTRY_REFUND].difference == IN_TRANSIT))
		return IN_TRANSIT;
	if (difference == MISSING_IN_LEDGER || (difference == MISSING_IN_OUTBOX && item->status))
		return STATUS_MISMATCH;
	return difference;
}

/* One row, surely this payment's, equal in amount and currency, and no return. */
static bool
proves_payment(const Case *item, const Part *part)
{
	const Payment *payment = item->payment;
	const Sum *sum;

	if (part->difference != STATUS_MISMATCH || item->parts[ENTRY_RETURN].has[THEIRS] ||
		(part->flags[THEIRS] & ROW_GUESSED) || payment == NULL ||
		(payment->status != STATUS_UNKNOWN && payment->status != STATUS_SUBMITTED))
		return false;

	sum = linitial(part->tally.sums);
	return span_equal(sum->currency, span_of_value(value_of(payment->currency))) &&
		   amount_compare(sum->amount[THEIRS], DatumGetNumeric(payment->amount)) == 0;
}

static void
count_sum(Totals *totals, const Case *item, const Part *part, const Sum *sum)
{
	Numeric ours = sum->amount[OURS];

	if (!(part->flags[OURS] & ROW_WANTED))
		totals_add(totals, item->book, sum->currency, BUCKET_PAID_OUTSIDE, sum->count[OURS], ours);
	if (part->difference == NO_DIFFERENCE)
		return;

	totals_add(totals, item->book, sum->currency, BUCKET_SURPLUS, sum->count[THEIRS],
			   sum->amount[THEIRS]);
	totals_add(totals, item->book, sum->currency, BUCKET_SURPLUS, -sum->count[OURS],
			   ours ? amount_negated(ours) : NULL);
	if (part->difference == IN_TRANSIT)
		totals_add(totals, item->book, sum->currency, BUCKET_IN_TRANSIT, 1, ours);
	else
		totals_add(totals, item->book, sum->currency, BUCKET_DIFFERENCES, 1, NULL);
}

static bool
has_wanted_day(const Part *part)
{
	return ((part->flags[OURS] | part->flags[THEIRS]) & ROW_WANTED) != 0;
}

/* A payment and its return are one item, even if one of the two has cancelled. */
static bool
item_has_wanted_day(Match *match, const Case *item)
{
	const Period *wanted = &match->scope.books[item->book].wanted;
	const Payment *payment = item->payment;
	uint8 our_flags = 0;

	for (EntryKind kind = 0; kind < COMPARED_KINDS; kind++)
	{
		if (has_wanted_day(&item->parts[kind]))
			return true;
		our_flags |= item->parts[kind].flags[OURS];
	}
	if (payment == NULL && (our_flags & ROW_RETURNED))
		payment = lookup_payment(match->lookup, item->calendar->partner->name, item->item_id);
	return payment && (period_has_time(wanted, payment->accepted_at) ||
					   period_has_time(wanted, payment->returned_at));
}

/* Any of an item's days chooses all of its differences, but for those before reconcile_from. */
static bool
is_chosen(Match *match, const Case *item, const Part *part)
{
	DateADT from = item->calendar->partner->reconcile_from;

	if (part->difference == NO_DIFFERENCE)
		return part->our_day >= from && has_wanted_day(part);
	return ((part->has[OURS] && part->our_day >= from) ||
			(part->has[THEIRS] && part->booked_on >= from)) &&
		   item_has_wanted_day(match, item);
}

static void
report_part(Match *match, const Case *item, EntryKind kind)
{
	const Part *part = &item->parts[kind];
	ListCell *cell;

	foreach (cell, part->tally.sums)
	{
		if (match->totals)
			count_sum(match->totals, item, part, lfirst(cell));
		if (match->report && part->difference != NO_DIFFERENCE)
			match->report(match, &(Finding){item->book, item->item_id, kind, part->difference,
											lfirst(cell), item->status, part->reference,
											part->has[THEIRS] ? part->booked_on : DATEVAL_NOBEGIN,
											due_on(item, part), proves_payment(item, part)});
	}
}

static void
judge_case(Match *match, Case *item)
{
	look_up_payment(match, item);
	net_returns(&item->parts[ENTRY_RETURN].tally);

	for (EntryKind kind = 0; kind < COMPARED_KINDS; kind++)
	{
		Part *part = &item->parts[kind];

		part->difference =
			kind == ENTRY_RETURN ? judge_return(item) : judge_payment(match, item, kind);
		if (is_chosen(match, item, part))
			report_part(match, item, kind);
	}
}

/* Each row without an id stands alone. */
void
judge_items(Match *match, Sorter *placed)
{
	MemoryContext caller = MemoryContextSwitchTo(match->scratch);
	Sorted next;
	bool more = sorter_next(placed, &next);

	for (; more; MemoryContextReset(match->scratch))
	{
		int book = row_book(&next.row);
		Case item = {book, &match->scope.calendars[book], span_string(next.row.key)};

		do
			note_row(&item, tally_add(&item.parts[row_kind(&next.row)].tally, &next.row),
					 &next.row);
		while ((more = sorter_next(placed, &next)) && next.same_group && item.item_id);
		judge_case(match, &item);
	}
	MemoryContextSwitchTo(caller);
}
