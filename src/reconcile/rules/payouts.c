/*
 * payouts.c
 *	  The last rule: a row that is left in a bank's ledger is a gateway's payout arriving.
 *
 * It is found by the payout's id, as a whole word of the row.  Failing that, a payout and a credit
 * of its amount, in its days, belong together if neither fits any other.
 *
 * A close never clears a payout's own row or its credit, so all payouts are here, in memory: a
 * gateway makes about one a day.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "ledger/values/text.h"
#include "reconcile/matching.h"
#include "reconcile/payout.h"

/* A payout under a name: its id in lower case, or its currency and amount. */
typedef struct NamedPayout
{
	Span name;
	int bank;
	Payout *payout;
} NamedPayout;

typedef struct PayoutIndex
{
	NamedPayout *named; /* sorted */
	int count;
	Bitmapset *lengths; /* that the names have */
} PayoutIndex;

static Span
lower_case(Span text)
{
	char *copy = span_string(text);

	for (int i = 0; i < text.length; i++)
		copy[i] = ascii_lower(copy[i]);
	return (Span){copy, text.length};
}

static Span
amount_name(Span currency, Span amount)
{
	StringInfoData name;

	amount = amount_without_scale(amount);
	initStringInfo(&name);
	appendStringInfo(&name, "%.*s ", currency.length, currency.data);
	appendBinaryStringInfo(&name, amount.data, amount.length);
	return (Span){name.data, name.len};
}

/* Sorts the gateways' rows by payout.  One that has no id at all is a payout by itself. */
static Sorter *
sort_payout_rows(Matching *matching)
{
	Sorter *sorter = sorter_begin(JOURNAL_ROW, 0);
	JournalRow row;

	while (record_list_next(matching->transfers, &row))
		if (row.kind == ENTRY_PAYOUT)
		{
			const SqlValue *values =
				journals_fetch(matching->reconciliation->journals, row.address);

			if (!values[LEDGER_PAYOUT_ID].isnull)
				row.reference = span_of_value(values[LEDGER_PAYOUT_ID]);
			else if (row.reference.data == NULL)
				row.reference = row.item_id;
			sorter_put_number(sorter, row.partner);
			sorter_put_text(sorter, row.reference);
			sorter_put_text(sorter, row.currency);
			sorter_put_number(sorter, row.reference.data ? 0 : row.entry_id);
			sorter_end_group(sorter);
			sorter_put_number(sorter, row.day);
			sorter_put_number(sorter, row.entry_id);
			sorter_add(sorter, &row);
		}
	return sorter;
}

static List *
read_payouts(Matching *matching)
{
	const Scope *scope = &matching->reconciliation->scope;
	Sorter *rows = sort_payout_rows(matching);
	List *payouts = NIL;
	JournalRow row;

	MemoryContextSwitchTo(matching->reconciliation->caller);
	while (sorter_next_group(rows) && sorter_next(rows, &row))
	{
		const PartnerTerms *gateway = &scope->terms[row.partner];
		Payout *payout = palloc(sizeof(Payout));

		*payout = (Payout){row.partner,			span_copy(row.reference), span_copy(row.currency),
						   .day = row.day,		.entry_id = row.entry_id, .due_on = NO_DAY,
						   .arrived_on = NO_DAY};
		if (gateway->bank != NO_PARTNER)
			payout->due_on = add_business_days(&scope->terms[gateway->bank].calendar, row.day,
											   gateway->payout_days);
		do
			sum_add(&payout->amount, row.amount, -1);
		while (sorter_next(rows, &row));
		payouts = lappend(payouts, payout);
	}
	MemoryContextSwitchTo(matching->context);
	sorter_end(rows);
	return payouts;
}

static int
compare_names(const NamedPayout *a, const NamedPayout *b)
{
	return a->bank != b->bank ? a->bank - b->bank : span_compare(a->name, b->name);
}

static int
compare_named_payouts(const void *left, const void *right)
{
	const NamedPayout *a = left;
	const NamedPayout *b = right;

	if (compare_names(a, b) != 0)
		return compare_names(a, b);
	return (a->payout->entry_id > b->payout->entry_id) -
		   (a->payout->entry_id < b->payout->entry_id);
}

/* By id, or else by amount those that no row has named. */
static PayoutIndex
index_payouts(const Reconciliation *reconciliation, bool by_id)
{
	PayoutIndex index = {palloc(sizeof(NamedPayout) * list_length(reconciliation->payouts))};
	ListCell *cell;

	foreach (cell, reconciliation->payouts)
	{
		Payout *payout = lfirst(cell);
		int bank = reconciliation->scope.terms[payout->partner].bank;
		Span name;

		if (bank == NO_PARTNER || payout->arrivals > 0 || (by_id && payout->id.data == NULL))
			continue;
		name = by_id ? lower_case(payout->id)
					 : amount_name(payout->currency, numeric_span(sum_numeric(&payout->amount)));
		index.named[index.count++] = (NamedPayout){name, bank, payout};
		index.lengths = bms_add_member(index.lengths, name.length);
	}
	qsort(index.named, index.count, sizeof(NamedPayout), compare_named_payouts);
	return index;
}

/* The bank's payouts that have this name. */
static List *
payouts_named(const PayoutIndex *index, int bank, Span name)
{
	NamedPayout wanted = {name, bank};
	List *found = NIL;
	int low = 0;

	for (int high = index->count; low < high;)
	{
		int middle = (low + high) / 2;

		if (compare_names(&index->named[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < index->count && compare_names(&index->named[low], &wanted) == 0; low++)
		found = lappend(found, index->named[low].payout);
	return found;
}

static bool
is_in_word(char c)
{
	return is_letter(c) || is_digit(c) || c == '_' || IS_HIGHBIT_SET(c);
}

/* Adds the payouts whose id stands in the text as a whole word. */
static List *
add_payouts_in_text(List *found, const PayoutIndex *index, int bank, SqlValue value)
{
	Span text = lower_case(span_of_value(value));

	for (int start = 0; start < text.length; start++)
	{
		int length = -1;

		if (start > 0 && is_in_word(text.data[start - 1]))
			continue;
		while ((length = bms_next_member(index->lengths, length)) >= 0 &&
			   start + length <= text.length)
			if (start + length == text.length || !is_in_word(text.data[start + length]))
				found = list_concat(found,
									payouts_named(index, bank, (Span){text.data + start, length}));
	}
	return found;
}

/* A row of the kind other states its effect on the account as its net, whatever its sign. */
static const SqlValue *
read_bank_row(Matching *matching, JournalRow *row)
{
	const SqlValue *values;

	if (!matching->reconciliation->scope.windows[row->partner].is_bank || row->item != NO_ITEM ||
		row->kind == ENTRY_PAYOUT || row->kind == ENTRY_FEE)
		return NULL;
	values = journals_fetch(matching->reconciliation->journals, row->address);
	if (row->kind == ENTRY_OTHER && !values[LEDGER_NET].isnull)
	{
		row->amount = span_of_value(values[LEDGER_NET]);
		if (!values[LEDGER_NET_CURRENCY].isnull)
			row->currency = span_of_value(values[LEDGER_NET_CURRENCY]);
	}
	return row->kind != ENTRY_OTHER || amount_is_positive(row->amount) ? values : NULL;
}

/* In the totals and in a period, such a row then counts as one of the kind other. */
static void
record_arrival(Matching *matching, Payout *payout, const JournalRow *row)
{
	Reconciliation *reconciliation = matching->reconciliation;
	const PartnerWindow *window = &reconciliation->scope.windows[row->partner];
	MemoryContext scratch = MemoryContextSwitchTo(reconciliation->caller);
	TotalKey key = {row->currency, .partner = row->partner, .bucket = BUCKET_OTHER};

	payout->arrivals++;
	payout->arrived_on = Max(payout->arrived_on, row->day);
	payout->arrived_in_other_currency |= !span_equal(row->currency, payout->currency);
	sum_add(&payout->arrived_amount, row->amount, 1);
	MemoryContextSwitchTo(scratch);

	if (reconciliation->kept_open)
		address_set_add(reconciliation->kept_open, row->address);
	if (reconciliation->totals == NULL || row->kind == ENTRY_OTHER)
		return;
	if (range_has_day(&window->wanted, row->day))
		totals_add(reconciliation->totals, key, 1, row->amount, 1);
	key.bucket = BUCKET_THEIRS_TO_CLOSE;
	if (range_has_day(&window->closing, row->day))
		totals_add(reconciliation->totals, key, 0, row->amount, -1);
}

/* If it names several payouts, as two gateways may use one id, it takes one of its amount. */
static bool
take_by_id(Matching *matching, JournalRow *row, void *index)
{
	static const int texts[] = {JOURNAL_ITEM_ID, JOURNAL_REFERENCE, LEDGER_DESCRIPTION};
	const SqlValue *values = read_bank_row(matching, row);
	List *named = NIL;
	Payout *chosen;
	Sum amount = {0};
	ListCell *cell;

	for (int i = 0; values && i < lengthof(texts); i++)
		named = add_payouts_in_text(named, index, row->partner, values[texts[i]]);
	if (named == NIL)
		return false;

	chosen = linitial(named);
	sum_add(&amount, row->amount, 1);
	foreach (cell, named)
		if (sums_equal(&((Payout *) lfirst(cell))->amount, &amount) &&
			(!sums_equal(&chosen->amount, &amount) || chosen->arrivals > 0))
			chosen = lfirst(cell);
	record_arrival(matching, chosen, row);
	return true;
}

static List *
payouts_that_fit(Matching *matching, JournalRow *row, const PayoutIndex *index)
{
	List *fitting = NIL;
	ListCell *cell;

	if (read_bank_row(matching, row) == NULL)
		return NIL;
	foreach (cell, payouts_named(index, row->partner, amount_name(row->currency, row->amount)))
	{
		Payout *payout = lfirst(cell);

		if (row->day >= payout->day && row->day <= payout->due_on)
			fitting = lappend(fitting, payout);
	}
	return fitting;
}

static bool
count_fitting_credit(Matching *matching, JournalRow *row, void *index)
{
	JournalRow credit = *row;
	List *fitting = payouts_that_fit(matching, &credit, index);
	ListCell *cell;

	foreach (cell, fitting)
		((Payout *) lfirst(cell))->credits_that_fit++;
	return false;
}

static bool
take_by_amount(Matching *matching, JournalRow *row, void *index)
{
	List *fitting = payouts_that_fit(matching, row, index);

	if (list_length(fitting) != 1 || ((Payout *) linitial(fitting))->credits_that_fit != 1)
		return false;
	record_arrival(matching, linitial(fitting), row);
	return true;
}

/* A bank's rows of the kind other are no findings, but a credit may yet prove to be a payout. */
static bool
drop_if_other(Matching *matching, JournalRow *row, void *state)
{
	AddressSet *kept_open = matching->reconciliation->kept_open;

	if (row->kind == ENTRY_OTHER && kept_open && read_bank_row(matching, row))
		address_set_add(kept_open, row->address);
	return row->kind == ENTRY_OTHER;
}

void
match_payouts(Matching *matching)
{
	Reconciliation *reconciliation = matching->reconciliation;
	PayoutIndex index;
	JournalRow row;

	if (record_list_count(matching->transfers) == 0)
		return;
	reconciliation->payouts = read_payouts(matching);
	while (record_list_next(matching->transfers, &row))
		if (row.kind == ENTRY_OTHER)
			record_list_add(matching->unplaced, &row);

	index = index_payouts(reconciliation, true);
	if (index.count > 0)
		take_unplaced_rows(matching, take_by_id, &index);
	index = index_payouts(reconciliation, false);
	if (index.count > 0)
	{
		take_unplaced_rows(matching, count_fitting_credit, &index);
		take_unplaced_rows(matching, take_by_amount, &index);
	}
	take_unplaced_rows(matching, drop_if_other, NULL);
}
