/*
 * judge.c
 *	  Names the difference of each item and group, once the rules have placed the rows.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "reconcile/account.h"
#include "reconcile/credits.h"

/*
 * How many of a part's currencies have anything in them, how many differ, and each side's
 * rows.  Ledger rows that add up to our amount count as one.
 */
typedef struct PartSummary
{
	int currencies;
	int differing;
	int64 count[2];
} PartSummary;

static bool
balance_agrees(const Balance *balance)
{
	/* A single ledger row of amount 0, for no item of ours, is still a finding. */
	if (balance->count[OURS] == 0 && balance_ledger_rows(balance) == 1)
		return false;
	return sums_equal(&balance->amount[OURS], &balance->amount[THEIRS]);
}

static bool
balance_is_empty(const Balance *balance)
{
	return balance->count[OURS] == 0 && balance_agrees(balance);
}

/* Ledger rows that add up to our amount, such as two captures, have our side's count. */
static int64
ledger_count(const Balance *balance)
{
	if (balance_agrees(balance))
		return balance->count[OURS];
	return Max(balance->count[THEIRS], -balance->count[THEIRS]);
}

static PartSummary
summarize(const Part *part)
{
	PartSummary summary = {0};
	ListCell *cell;

	foreach (cell, part->balances)
	{
		const Balance *balance = lfirst(cell);

		summary.currencies += !balance_is_empty(balance);
		summary.differing += !balance_agrees(balance);
		summary.count[OURS] += balance->count[OURS];
		summary.count[THEIRS] += ledger_count(balance);
	}
	return summary;
}

static DateADT
due_on(const Matching *matching, const Account *account, const Part *part)
{
	const PartnerTerms *terms = &matching->reconciliation->scope.terms[account->partner];

	if (part->our_day == NO_DAY || summarize(part).count[OURS] == 0)
		return NO_DAY;
	return add_business_days(&terms->calendar, part->our_day, terms->settlement_days);
}

static FindingKind
judge_group(const Account *account, PartSummary summary)
{
	if (!account->is_by_hand)
		return BATCH_MISMATCH;
	if (summary.count[OURS] == 0)
		return account->item_id.data ? STATUS_MISMATCH : MISSING_IN_OUTBOX;
	return summary.differing > 1 ? CURRENCY_MISMATCH : AMOUNT_MISMATCH;
}

/* We hold it, and the ledger has nothing. */
static FindingKind
judge_unbooked(const Matching *matching, const Account *account, EntryKind kind)
{
	const Part *part = &account->parts[kind];
	bool may_yet_come;

	/* A return is awaited only as long as its payment is. */
	if (kind_is_return(kind))
		return part->ledger_rows == 0 && (account->parts[ENTRY_PAYMENT].finding == IN_TRANSIT ||
										  account->parts[ENTRY_REFUND].finding == IN_TRANSIT)
				   ? IN_TRANSIT
				   : STATUS_MISMATCH;

	may_yet_come = matching->reconciliation->scope.windows[account->partner].reach <
				   due_on(matching, account, part);
	return may_yet_come && !matching->states[account->item].is_proved ? IN_TRANSIT
																	  : MISSING_IN_LEDGER;
}

static FindingKind
judge_part(const Matching *matching, const Account *account, EntryKind kind)
{
	PartSummary summary = summarize(&account->parts[kind]);
	bool is_its_kind = account->item != NO_ITEM &&
					   kind_is_of_refund(kind) == matching->states[account->item].is_refund;

	if (summary.differing == 0)
		return NO_FINDING;
	if (account->is_group)
		return judge_group(account, summary);
	if (summary.count[THEIRS] > 1)
		return DUPLICATE_IN_LEDGER;
	if (summary.count[OURS] == 0)
		return is_its_kind ? STATUS_MISMATCH : MISSING_IN_OUTBOX;
	if (summary.count[THEIRS] == 0)
		return judge_unbooked(matching, account, kind);
	return summary.currencies > 1 ? CURRENCY_MISMATCH : AMOUNT_MISMATCH;
}

static Payment *
payment_of(const Matching *matching, const Account *account)
{
	const Reconciliation *reconciliation = matching->reconciliation;

	return lookup_payment(reconciliation->lookup,
						  reconciliation->scope.windows[account->partner].name, account->item_id);
}

/*
 * Ledger rows prove a payment only if none was booked before it could have been sent, and
 * none existed when a person resolved it as not paid.
 */
static bool
evidence_is_recent(const Evidence *evidence, const Payment *payment, const Calendar *calendar)
{
	TimestampTz first_claim = first_claimed_at(payment);

	if (first_claim == NO_TIME)
		first_claim = payment->created_at;
	return evidence->exists && evidence->entry_id > payment->disproved_through &&
		   evidence->day >= calendar_day(calendar, first_claim) - 1;
}

static bool
own_rows_add_up(const Account *account, const Payment *payment)
{
	const Part *part = &account->parts[payment->refund_of ? ENTRY_REFUND : ENTRY_PAYMENT];
	const Balance *balance;
	Sum amount = {0};

	if (list_length(part->balances) != 1 || account->has_unsure_row)
		return false;
	balance = linitial(part->balances);
	sum_add(&amount, span_of_value(value_of(payment->amount)), 1);
	return span_equal(balance->currency, span_of_value(value_of(payment->currency))) &&
		   sums_equal(&balance->amount[THEIRS], &amount);
}

static bool
is_proved(const Matching *matching, const Account *account)
{
	const Calendar *calendar = &matching->reconciliation->scope.terms[account->partner].calendar;
	Status status = matching->states[account->item].status;
	const Payment *payment;

	if (account->item == NO_ITEM || (status != STATUS_UNKNOWN && status != STATUS_SUBMITTED) ||
		leg_is_booked(matching, account->item, LEG_RETURN))
		return false;

	payment = payment_of(matching, account);
	return evidence_is_recent(&account->group_rows, payment, calendar) ||
		   (evidence_is_recent(&account->own_rows, payment, calendar) &&
			own_rows_add_up(account, payment));
}

/*
 * If any of an item's days is between since and until, all of its differences are reported,
 * except those before reconcile_from.
 */
static bool
is_reported(const Matching *matching, const Account *account, const Part *part)
{
	DateADT from = matching->reconciliation->scope.terms[account->partner].reconcile_from;
	bool has_wanted_day = false;

	for (EntryKind kind = 0; kind < COMPARED_KINDS; kind++)
		has_wanted_day |= account->parts[kind].has_wanted_day;
	return has_wanted_day && Max(part->last_day[OURS], part->last_day[THEIRS]) >= from;
}

/* What the part's findings have in common, whatever their currency. */
static Finding
describe_part(const Matching *matching, const Account *account, EntryKind kind)
{
	const Part *part = &account->parts[kind];
	Finding finding = {account->partner,
					   part->finding,
					   kind,
					   account->item_id,
					   part->reference,
					   .booked_on = part->last_day[THEIRS],
					   .due_on = due_on(matching, account, part),
					   .our_day = part->our_day};

	if (kind == ENTRY_REFUND_RETURN && !part->has_refund_return)
		finding.entry_kind = ENTRY_RETURN;
	if (account->item != NO_ITEM)
		finding.status = status_name(matching->states[account->item].status);

	/* Its movements may carry references that it no longer has. */
	if (account->item != NO_ITEM && part->movements > 1)
	{
		const char *reference = payment_of(matching, account)->partner_reference;

		finding.reference = reference ? span_of_string(reference) : finding.reference;
	}
	return finding;
}

static void
count_finding(Totals *totals, const Finding *finding)
{
	TotalKey key = {finding->currency, .partner = finding->partner, .bucket = BUCKET_SURPLUS};

	totals_add_sum(totals, key, finding->count[THEIRS], &finding->amount[THEIRS], 1);
	totals_add_sum(totals, key, -finding->count[OURS], &finding->amount[OURS], -1);
	key.bucket = finding->kind == IN_TRANSIT ? BUCKET_IN_TRANSIT : BUCKET_DIFFERENCES;
	totals_add_sum(totals, key, 1, &finding->amount[OURS], 1);
}

/* The scan has counted only the movements on wanted days. */
static void
count_outside(Totals *totals, int partner, const Balance *balance, bool with_earliest)
{
	TotalKey key = {balance->currency, .partner = partner, .bucket = BUCKET_PAID_OUTSIDE};

	for (int is_since = !with_earliest; is_since <= 1; is_since++)
		if (balance->outside_count[is_since] != 0 || !sum_is_zero(&balance->outside[is_since]))
			totals_add_sum(totals, key, balance->outside_count[is_since],
						   &balance->outside[is_since], 1);
}

static void
report_part(const Matching *matching, const Account *account, EntryKind kind)
{
	Reconciliation *reconciliation = matching->reconciliation;
	const Part *part = &account->parts[kind];
	bool differs = part->finding != NO_FINDING;
	Finding finding;
	ListCell *cell;

	if (differs || reconciliation->on_gap)
		finding = describe_part(matching, account, kind);
	foreach (cell, part->balances)
	{
		const Balance *balance = lfirst(cell);

		finding.currency = balance->currency;
		if (reconciliation->totals && (differs || part->has_wanted_day))
			count_outside(reconciliation->totals, account->partner, balance, differs);
		if (reconciliation->on_gap && !sum_is_zero(&balance->closing_gap))
			reconciliation->on_gap(reconciliation, &finding, &balance->closing_gap);
		if (!differs || balance_is_empty(balance) || (account->is_group && balance_agrees(balance)))
			continue;

		finding.count[OURS] = balance->count[OURS];
		finding.count[THEIRS] = ledger_count(balance);
		finding.amount[OURS] = balance->amount[OURS];
		finding.amount[THEIRS] = balance->amount[THEIRS];
		finding.entry_ids = (const int64 *) balance->entry_ids.data;
		finding.nentries = balance_ledger_rows(balance);
		if (reconciliation->totals)
			count_finding(reconciliation->totals, &finding);
		if (reconciliation->on_finding)
			reconciliation->on_finding(reconciliation, &finding);
	}
}

/*
 * A close clears rows that agree and are all due to be closed.  They must also balance without
 * the rows that are cleared already, so that each close's rows can be reopened by themselves.
 */
static void
keep_open_unless_settled(const Matching *matching, const Part *part)
{
	const Reconciliation *reconciliation = matching->reconciliation;
	bool is_settled = part->finding == NO_FINDING && !part->outlasts_close;
	ListCell *cell;

	foreach (cell, part->balances)
		is_settled &= sum_is_zero(&((const Balance *) lfirst(cell))->open_gap);
	for (int at = 0; !is_settled && at < part->open_rows.len; at += sizeof(RowAddress))
		address_set_add(reconciliation->kept_open, *(RowAddress *) (part->open_rows.data + at));
}

static void
judge_account(const Matching *matching, Account *account)
{
	Reconciliation *reconciliation = matching->reconciliation;

	if (!reconciliation->scope.terms[account->partner].is_reported)
		return;
	for (EntryKind kind = 0; kind < COMPARED_KINDS; kind++)
	{
		Part *part = &account->parts[kind];

		if (part->balances == NIL)
			continue;
		part->finding = judge_part(matching, account, kind);
		if (part->finding != NO_FINDING && !is_reported(matching, account, part))
			continue;
		report_part(matching, account, kind);
		if (reconciliation->kept_open)
			keep_open_unless_settled(matching, part);
	}
	if (reconciliation->on_proof && is_proved(matching, account))
		reconciliation->on_proof(reconciliation, account->item_id);
}

/* The part of its account that a row counts in.  A return under a refund is the refund's. */
static EntryKind
part_of_row(const Matching *matching, const JournalRow *row)
{
	if (row->group != NO_GROUP)
		return ENTRY_PAYMENT;
	if (row->kind == ENTRY_RETURN && matching->states[row->item].is_refund)
		return ENTRY_REFUND_RETURN;
	return row->kind;
}

/* A row goes to the group that took it as a credit, or else that took its item's leg. */
static uint32
group_of_row(const Matching *matching, const JournalRow *row)
{
	uint32 credited;

	if (row->group != NO_GROUP || row->role == ROLE_PROOF)
		return row->group;
	credited = group_of_credit(matching, row);
	if (credited != NO_GROUP)
		return credited;
	if (!is_stray(matching, row->item, row->kind))
		return group_of_leg(matching, row->item, leg_of_kind(row->kind));
	return matching->states[row->item].pools_strays ? group_of_leg(matching, row->item, LEG_RETURN)
													: NO_GROUP;
}

/* A row with no item_id is an account by itself. */
static void
sort_by_account(const Matching *matching, Sorter *sorter, RecordList *rows)
{
	JournalRow row;

	while (record_list_next(rows, &row))
	{
		row.group = group_of_row(matching, &row);

		sorter_put_number(sorter, row.partner);
		sorter_put_number(sorter, row.group);
		if (row.group == NO_GROUP)
			sorter_put_text(sorter, row.item_id);
		if (row.group == NO_GROUP && row.item_id.data == NULL)
			sorter_put_number(sorter, row.entry_id);
		sorter_end_group(sorter);
		sorter_put_text(sorter, row.currency);
		sorter_put_number(sorter, row.role);
		sorter_put_number(sorter, row.entry_id);
		sorter_add(sorter, &row);
	}
	record_list_clear(rows);
}

void
judge_rows(Matching *matching)
{
	MemoryContext scratch = matching->reconciliation->scratch;
	Sorter *sorter = sorter_begin(JOURNAL_ROW, record_list_count(matching->placed) +
												   record_list_count(matching->unplaced));

	sort_by_account(matching, sorter, matching->placed);
	sort_by_account(matching, sorter, matching->unplaced);

	MemoryContextSwitchTo(scratch);
	for (; sorter_next_group(sorter); MemoryContextReset(scratch))
	{
		Account account = {0};
		JournalRow row;

		while (sorter_next(sorter, &row))
			account_add(matching->reconciliation, &account, &row, part_of_row(matching, &row));
		judge_account(matching, &account);
	}
	MemoryContextSwitchTo(matching->context);
	sorter_end(sorter);
}
