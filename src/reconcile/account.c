/*
 * account.c
 *	  The rows of one item or one group, added up.
 */
#include "postgres.h"

#include "common/amount.h"
#include "reconcile/account.h"

static void
append_to(StringInfo buffer, const void *value, int size)
{
	if (buffer->data == NULL)
		initStringInfo(buffer);
	appendBinaryStringInfoNT(buffer, value, size);
}

int64
balance_ledger_rows(const Balance *balance)
{
	return balance->entry_ids.len / (int) sizeof(int64);
}

/* A part's rows come by currency. */
static Balance *
balance_for(Part *part, Span currency)
{
	Balance *balance = part->balances ? llast(part->balances) : NULL;

	if (balance && span_equal(balance->currency, currency))
		return balance;
	if (balance == NULL)
		part->our_day = part->last_day[OURS] = part->last_day[THEIRS] = NO_DAY;
	balance = palloc0(sizeof(Balance));
	balance->currency = span_copy(currency);
	part->balances = lappend(part->balances, balance);
	return balance;
}

static void
add_evidence(Evidence *evidence, const JournalRow *row)
{
	if (!evidence->exists)
		*evidence = (Evidence){true, row->day, row->entry_id};
	evidence->day = Min(evidence->day, row->day);
	evidence->entry_id = Min(evidence->entry_id, row->entry_id);
}

static void
add_movement(const Reconciliation *reconciliation, Part *part, Balance *balance,
			 const JournalRow *row)
{
	part->movements++;
	balance->count[OURS] += row->items;
	if (row->items == 1)
		part->our_day = Max(part->our_day, row->day);

	if (!range_has_day(&reconciliation->scope.windows[row->partner].wanted, row->day))
	{
		bool is_since = row->day >= reconciliation->scope.terms[row->partner].reconcile_from;

		balance->outside_count[is_since] += row->items;
		sum_add(&balance->outside[is_since], row->amount, 1);
	}
}

static void
add_ledger_row(Account *account, Part *part, Balance *balance, const JournalRow *row)
{
	bool is_item_return = kind_is_return(row->kind) && !account->is_group;

	part->ledger_rows++;
	part->has_refund_return |= row->kind == ENTRY_REFUND_RETURN;
	balance->count[THEIRS] += is_item_return && amount_is_positive(row->amount) ? -1 : 1;
	append_to(&balance->entry_ids, &row->entry_id, sizeof(int64));
	add_evidence(&account->own_rows, row);
	account->has_unsure_row |= !row->is_sure;
}

static void
add_for_close(const Reconciliation *reconciliation, Part *part, Balance *balance,
			  const JournalRow *row)
{
	const DayRange *closing = &reconciliation->scope.windows[row->partner].closing;
	int sign = row->role == ROLE_LEDGER ? 1 : -1;

	part->outlasts_close |= row->day > closing->last_day;
	if (range_has_day(closing, row->day))
		sum_add(&balance->closing_gap, row->amount, sign);
	if (!is_cleared(row->address.table))
	{
		sum_add(&balance->open_gap, row->amount, sign);
		append_to(&part->open_rows, &row->address, sizeof(RowAddress));
	}
}

/* Such a movement moves no money, so its day is none of its item's days. */
static bool
only_brings_a_reference(const JournalRow *row)
{
	return row->role == ROLE_MOVEMENT && row->items == 0 &&
		   amount_sign(span_numeric(row->amount)) == 0;
}

/* Adds a row to the part of the given kind. */
void
account_add(const Reconciliation *reconciliation, Account *account, const JournalRow *row,
			EntryKind kind)
{
	Part *part = &account->parts[kind];
	Side side = row->role == ROLE_LEDGER ? THEIRS : OURS;
	Balance *balance;

	account->partner = row->partner;
	account->is_group = row->group != NO_GROUP;
	if (row->role == ROLE_GROUP || (!account->is_group && account->item_id.data == NULL))
		account->item_id = span_copy(row->item_id);
	if (part->reference.data == NULL)
		part->reference = span_copy(row->reference);
	if (!account->is_group)
		account->item = Max(account->item, row->item);

	account->is_by_hand |= row->is_by_hand;
	if (row->role == ROLE_PROOF)
		add_evidence(&account->group_rows, row);
	if (row->role == ROLE_PROOF || row->role == ROLE_GROUP)
		return;

	balance = balance_for(part, row->currency);
	sum_add(&balance->amount[side], row->amount, 1);
	if (!only_brings_a_reference(row))
	{
		part->last_day[side] = Max(part->last_day[side], row->day);
		part->has_wanted_day |=
			range_has_day(&reconciliation->scope.windows[row->partner].wanted, row->day);
	}
	if (side == OURS)
		add_movement(reconciliation, part, balance, row);
	else
		add_ledger_row(account, part, balance, row);
	if (reconciliation->kept_open)
		add_for_close(reconciliation, part, balance, row);
}
