/*
 * items.c
 *	  Makes an item of each payment that the gathered rows belong to, or may.
 *
 * An item with one plain movement is accepted, and that movement says all about it.  Only for any
 * other is the payment itself looked up.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "common/amount.h"
#include "outbox/transition.h"
#include "reconcile/credits.h"
#include "reconcile/hand_matches.h"

/* The item of one id, as its rows go by: first movements, then ledger rows, then members. */
typedef struct ItemInMaking
{
	MatchItem item;
	bool is_identified; /* if so, an item.number of NO_ITEM means that no payment has the id */
	int movements;
	int held[2]; /* by Leg: 1 if our journal holds an amount, else 0 */
	Credits credits;
} ItemInMaking;

static void
number_item(Matching *matching, MatchItem *item)
{
	item->number = ++matching->nitems;
	if (item->number >= matching->item_room)
	{
		matching->item_room += matching->item_room / 2;
		matching->states = repalloc_huge(matching->states, sizeof(ItemState) * matching->item_room);
	}
	matching->states[item->number] = (ItemState){0};
}

static void
take_movement(Matching *matching, ItemInMaking *making, JournalRow *row)
{
	MatchItem *item = &making->item;
	Leg leg = leg_of_kind(row->kind);

	if (making->movements++ == 0)
	{
		number_item(matching, item);
		if (leg == LEG_OWN && row->items == 1 && !row->proved)
		{
			item->reference = span_copy(row->reference);
			item->original = span_copy(row->original);
			item->currency = span_copy(row->currency);
			item->amount = span_copy(row->amount);
		}
	}
	making->held[leg] += row->items;
	if (row->items == 1)
		item->days[leg] = Max(item->days[leg], row->day);

	row->item = item->number;
	record_list_add(matching->placed, row);
}

Standing
standing_of(Status status)
{
	if (status == STATUS_ACCEPTED || status == STATUS_RETURNED)
		return STANDING_PAID;
	if (status == STATUS_IN_FLIGHT || status == STATUS_SUBMITTED || status == STATUS_UNKNOWN)
		return STANDING_IN_DOUBT;
	return STANDING_UNPAID;
}

static void
describe_payment(Matching *matching, MatchItem *item, Payment *payment)
{
	ItemState *state = &matching->states[item->number];

	/* Its lease may have lapsed. */
	if (payment->status == STATUS_IN_FLIGHT)
		transition(payment, &(Event){EVENT_TIME, clock_now()}, partner_get(payment->partner));

	state->status = payment->status;
	state->is_proved = is_proved_by_ledger(payment);
	item->standing = standing_of(payment->status);
	item->reference = span_of_string(payment->partner_reference);
	item->original = span_of_string(payment->refund_of);
	item->currency = span_of_value(value_of(payment->currency));
	item->amount = payment->paid_amount ? numeric_span(payment->paid_amount)
										: span_of_value(value_of(payment->amount));
	if (payment->returned_amount)
		item->returned = numeric_span(amount_negated(payment->returned_amount));
}

/* Once its movements have gone by.  Returns whether the id is that of a payment. */
static bool
identify(Matching *matching, ItemInMaking *making)
{
	const Reconciliation *reconciliation = matching->reconciliation;
	MatchItem *item = &making->item;

	if (making->is_identified || item->id.data == NULL)
		return item->number != NO_ITEM;
	making->is_identified = true;

	if (making->movements == 1 && item->amount.data)
		matching->states[item->number].status = STATUS_ACCEPTED;
	else
	{
		Payment *payment = lookup_payment(
			reconciliation->lookup, reconciliation->scope.windows[item->partner].name, item->id);

		if (payment == NULL && item->number != NO_ITEM)
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("payment %s has movements, but is gone", quoted(span_string(item->id))),
					errhint("Payments must never be deleted. Restore it from a backup."));
		if (payment == NULL)
			return false;
		if (item->number == NO_ITEM)
			number_item(matching, item);
		describe_payment(matching, item, payment);
	}

	/* A leg whose movements were not gathered is set aside or cleared, with its rows. */
	matching->states[item->number].is_refund = item->original.data != NULL;
	if (item->standing == STANDING_PAID && making->held[LEG_OWN] == 0)
		matching->states[item->number].booked_legs |= 1 << LEG_OWN;
	if (item->returned.data && making->held[LEG_RETURN] == 0)
		matching->states[item->number].booked_legs |= 1 << LEG_RETURN;
	return true;
}

static void
take_ledger_row(Matching *matching, ItemInMaking *making, JournalRow *row)
{
	if (identify(matching, making))
	{
		row->item = making->item.number;
		if (!hand_match_of_entry(matching->reconciliation->hand_matches, row->entry_id))
			note_possible_credit(matching, &making->credits, &making->item, row);
	}
	record_list_add(matching->unplaced, row);
}

/* A send that was refused, and repeated since, paid nothing in this batch. */
static void
take_member(Matching *matching, ItemInMaking *making, const JournalRow *member)
{
	making->item.credits = credits_for_all_sends(&making->credits, &making->item);
	for (Leg leg = LEG_OWN; leg <= (member->was_refused ? LEG_OWN : LEG_RETURN); leg++)
	{
		JournalRow candidate = candidate_of(&making->item, leg);

		candidate.has_batch = true;
		candidate.batch_id = member->batch_id;
		candidate.batch_claimed_at = member->batch_claimed_at;
		candidate.sent_again = member->sent_again;
		candidate.was_refused = member->was_refused;
		if (member->was_refused)
		{
			candidate.standing = STANDING_UNPAID;
			candidate.credit = credits_for_earlier_sends(matching, &making->credits, &making->item);
		}
		if (leg == LEG_OWN || candidate.standing == STANDING_PAID)
			record_list_add(matching->members, &candidate);
	}
}

static void
make_item(Matching *matching, Sorter *rows_by_id)
{
	ItemInMaking making = {.item.days = {NO_DAY, NO_DAY}};
	JournalRow row;

	for (bool is_first = true; sorter_next(rows_by_id, &row); is_first = false)
	{
		if (is_first)
		{
			making.item.id = span_copy(row.item_id);
			making.item.partner = row.partner;
		}

		if (row.role == ROLE_MOVEMENT)
			take_movement(matching, &making, &row);
		else if (row.role == ROLE_LEDGER)
			take_ledger_row(matching, &making, &row);
		else if (row.role == ROLE_MEMBER && identify(matching, &making))
			take_member(matching, &making, &row);
	}

	if (identify(matching, &making))
	{
		making.item.credits = credits_for_all_sends(&making.credits, &making.item);
		record_list_add(matching->items, &making.item);
	}
}

/* Movements are then placed.  Each ledger row is unplaced, and knows the item that has its id. */
void
make_items(Matching *matching, Sorter *rows_by_id)
{
	MemoryContext scratch = matching->reconciliation->scratch;

	matching->item_room = 64;
	matching->states = palloc0(sizeof(ItemState) * matching->item_room);

	MemoryContextSwitchTo(scratch);
	for (; sorter_next_group(rows_by_id); MemoryContextReset(scratch))
		make_item(matching, rows_by_id);
	MemoryContextSwitchTo(matching->context);
}
