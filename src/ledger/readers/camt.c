/*
 * camt.c
 *	  Reads ISO 20022 statements, intraday reports and notifications: camt.053, 052 and 054.
 *
 * An entry's amount is what the bank booked.  An entry with several details is
 * split into them, and what they leave over becomes a row of its own, so that the
 * rows always add up to the entries.  One detail is held at a time: the schema
 * puts an entry's own elements before its details.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "common/currency.h"
#include "ledger/readers/bank.h"
#include "ledger/readers/camt.h"
#include "ledger/readers/camt_columns.h"

#define BATCH_AMOUNT "the amount of a batch"
#define MAX_SEQUENCE_DIGITS 12
#define PAGES_PER_SEQUENCE 100000

/* What the elements Chrgs of an entry or a detail add up to. */
typedef struct Charges
{
	RunningSum included; /* in the booked amount, and in its currency; a cost is positive */
	bool is_itemised;	 /* the Chrgs in hand has had an amount, so its total says nothing new */
} Charges;

/*
 * A row's fingerprint covers all text in its account's id, its entry and its
 * detail.  Fingerprints are stored, so what each digest covers must not change.
 */
typedef struct Digests
{
	Fingerprint running; /* since the innermost of those three began */
	Fingerprint outside_detail;
	Fingerprint account;
	Fingerprint entry;
	Fingerprint detail;
} Digests;

typedef struct Camt
{
	Bank bank;
	CamtRow row;
	CamtValues *values; /* the row's */
	Digests digests;
	bool has_messages;

	/* Of the statement in hand. */
	bool is_provisional;
	bool is_open;
	bool has_interim_balance;

	/* Of the entry in hand. */
	int64 ndetails;
	Charges entry_charges;
	Charges detail_charges;
	RunningSum split;		/* the details that have become rows */
	RunningSum stated_fees; /* the charges that their details state */
	bool some_split;
	bool some_unsplit;
} Camt;

bool
camt_recognises(Span start)
{
	take(&start, BYTE_ORDER_MARK);
	take_while(&start, is_blank);
	return peek(start) == '<' && memmem(start.data, start.length, "BkToCstmr", 9);
}

static bool
is_true(const CamtValues *values, int element)
{
	return camt_says(values, element, "true") || camt_says(values, element, "1");
}

static bool
is_false(const CamtValues *values, int element)
{
	return camt_has(values, element) && !is_true(values, element);
}

static bool
read_is_debit(const CamtValues *values, int direction)
{
	if (camt_says(values, direction, "DBIT"))
		return true;
	if (!camt_says(values, direction, "CRDT"))
		refuse_cell(camt_cell(values, direction), "is neither CRDT nor DBIT", NULL);
	return false;
}

/* The schema allows neither a minus nor grouping, so "1,000" would be a guess. */
static void
read_amount(const CamtValues *values, int element, WrittenAmount *amount)
{
	Span digits = camt_text(values, element);

	take(&digits, "+");
	if (!bank_amount(digits, '.', amount))
		refuse_cell(camt_cell(values, element), "is not an amount", NULL);
}

static const char *
read_currency(const CamtValues *values, int amount)
{
	const char *written = values->of[amount].currency;
	char code[CURRENCY_SIZE];

	if (!currency_parse(span_of_string(written), code))
		refuse_cell(
			(Cell){span_of_string(written), camt_cell(values, amount).line, span_of_string("Ccy")},
			"is not a currency code", NULL);
	return written;
}

static bool
is_in_entrys_currency(const CamtValues *values, int amount)
{
	return camt_has(values, amount) &&
		   strcmp(values->of[amount].currency, values->of[AMOUNT].currency) == 0;
}

static bool
is_booked(const CamtValues *values)
{
	return !camt_has(values, STATUS) || camt_says(values, STATUS, "BOOK") ||
		   camt_says(values, STATUS_CODE, "BOOK");
}

/* An entry that is pending, or is not in a statement, may have no date of its own. */
static DateADT
read_day(const Camt *camt)
{
	const CamtValues *values = camt->values;
	const Reading *reading = camt->bank.reading;
	int element = BOOKED;
	WrittenDate date;

	if (camt_has(values, BOOKED_DATE))
		element = BOOKED_DATE;
	else if (camt_has(values, VALUED_DATE))
		element = VALUED_DATE;
	else if (!is_booked(values) || camt->is_provisional)
		element = camt_has(values, CREATED) ? CREATED : MESSAGE_CREATED;
	if (!parse_date(camt_text(values, element), ORDER_YMD, &date))
		refuse_cell(camt_cell(values, element), "is not a date", NULL);
	return booking_day(reading, &date, reading->format->timezone);
}

/* Has the entry, or the detail in hand, one of these two codes? */
static bool
is_coded(const CamtValues *values, const char *code, const char *other_code)
{
	return camt_says(values, SUBFAMILY_CODE, code) ||
		   camt_says(values, SUBFAMILY_CODE, other_code) ||
		   camt_says(values, DETAIL_SUBFAMILY_CODE, code) ||
		   camt_says(values, DETAIL_SUBFAMILY_CODE, other_code);
}

/* A returned transfer often has no reversal indicator, only a reason or a code. */
static BankEvent
read_event(const CamtValues *values)
{
	if (!is_booked(values))
		return BANK_PENDING;
	if (is_coded(values, "CHRG", "FEES") || is_coded(values, "COMM", "COMT"))
		return BANK_CHARGE;
	if (is_true(values, REVERSAL))
		return BANK_REVERSAL;
	if (camt_has(values, RETURN_INFO) || is_coded(values, "RRTN", "UPDD"))
		return BANK_RETURN;
	return BANK_TRANSFER;
}

static void
add_charge(Camt *camt, Charges *charges, int amount_element, bool is_credit)
{
	WrittenAmount amount;

	if (!is_in_entrys_currency(camt->values, amount_element))
		return;
	read_amount(camt->values, amount_element, &amount);
	running_sum_add(camt->bank.reading, &charges->included, &amount, is_credit);
	if (charges == &camt->detail_charges)
		running_sum_add(camt->bank.reading, &camt->stated_fees, &amount, is_credit);
}

/* At the end of a Rcrd, or of its Chrgs.  A charge that is not included is booked later. */
static void
finish_charge(Camt *camt, Charges *charges, int outer, bool ends_outer)
{
	CamtValues *values = camt->values;

	if (camt_has(values, outer + CHARGE_AMOUNT))
	{
		if (!is_false(values, outer + CHARGE_INCLUDED))
			add_charge(camt, charges, outer + CHARGE_AMOUNT,
					   camt_says(values, outer + CHARGE_DIRECTION, "CRDT"));
		charges->is_itemised = true;
	}
	camt_forget(values, outer + CHARGE_RECORD, outer + CHARGE_ELEMENTS);
	if (!ends_outer)
		return;
	if (!charges->is_itemised)
		add_charge(camt, charges, outer + CHARGE_TOTAL, false);
	charges->is_itemised = false;
	camt_forget(values, outer, outer + CHARGE_RECORD);
}

static Numeric
charge_of(const Charges *charges)
{
	return running_sum_is_empty(&charges->included) ? NULL : running_sum_value(&charges->included);
}

static void
set_instructed(const CamtValues *values, int element, BankRow *row)
{
	WrittenAmount amount;

	if (!camt_has(values, element))
		return;
	read_amount(values, element, &amount);
	row->instructed = amount_value(&amount, row->is_debit);
	row->instructed_currency = read_currency(values, element);

	/* Some banks write zero where there is nothing to tell. */
	if (amount_sign(row->instructed) == 0)
		row->instructed = NULL;
}

/* A row for the entry in hand, or for its detail in hand, with this amount. */
static BankRow
begin_row(const Camt *camt, int element, const WrittenAmount *amount, bool is_debit)
{
	return (BankRow){.line = camt->values->of[element].line,
					 .event = read_event(camt->values),
					 .is_debit = is_debit,
					 .booked = amount_value(amount, is_debit),
					 .currency = read_currency(camt->values, AMOUNT),
					 .day = read_day(camt)};
}

static void
add_row(Camt *camt, BankRow *row, bool is_detail_of_batch)
{
	const Digests *digests = &camt->digests;

	camt->row.line = row->line;
	camt->row.is_debit = row->is_debit;
	camt->row.is_detail_of_batch = is_detail_of_batch;
	row->fingerprint =
		fingerprint_join(fingerprint_join(digests->account, digests->entry), digests->detail);
	bank_add_row(&camt->bank, row);
}

static void
forget_detail(Camt *camt)
{
	CamtValues *values = camt->values;

	bank_note_ids(&camt->bank, camt_text(values, END_TO_END_ID),
				  camt_text(values, camt_has(values, REMITTANCE_TEXT) ? REMITTANCE_TEXT
																	  : CREDITOR_REFERENCE));
	camt_forget(values, DETAIL, NELEMENTS);
	camt->digests.detail = NO_FINGERPRINT;
	camt->detail_charges = (Charges){0};
}

/* A detail's own ids, if it has any, will replace those of its batch. */
static void
take_batch_ids(CamtValues *values)
{
	camt_copy(values, BATCH_MESSAGE_ID, MESSAGE_ID);
	camt_copy(values, BATCH_PAYMENT_ID, PAYMENT_ID);
}

/* Makes a row of the detail in hand, if it has an amount in the entry's currency. */
static void
split_off_detail(Camt *camt)
{
	static const int choices[] = {DETAIL_AMOUNT, MOVED_AMOUNT, COUNTERVALUE_AMOUNT,
								  INSTRUCTED_AMOUNT};
	const CamtValues *values = camt->values;
	Reading *reading = camt->bank.reading;
	bool is_debit =
		read_is_debit(values, camt_has(values, DETAIL_DIRECTION) ? DETAIL_DIRECTION : DIRECTION);
	int choice = 0;

	while (choice < lengthof(choices) && !is_in_entrys_currency(values, choices[choice]))
		choice++;
	if (choice == lengthof(choices))
		camt->some_unsplit = true;
	else
	{
		WrittenAmount amount;
		BankRow row;

		read_amount(values, choices[choice], &amount);
		row = begin_row(camt, DETAIL, &amount, is_debit);
		row.charge = charge_of(&camt->detail_charges);
		set_instructed(values, INSTRUCTED_AMOUNT, &row);
		add_row(camt, &row, true);

		running_sum_add(reading, &camt->split, &amount, is_debit);
		camt->some_split = true;
	}
	forget_detail(camt);
}

/* Is what the details leave over the charge that the entry, or its details, state? */
static bool
is_stated_charge(const Camt *camt, Numeric rest)
{
	Numeric cost = amount_negated(rest);

	return amount_compare(cost, running_sum_value(&camt->entry_charges.included)) == 0 ||
		   amount_compare(cost, running_sum_value(&camt->stated_fees)) == 0;
}

/* What the details leave over is a row: for those without an amount, or else for no item. */
static void
add_rest_of_batch(Camt *camt, const BankRow *entry)
{
	Numeric split = running_sum_value(&camt->split);
	BankRow rest = *entry;

	rest.booked = amount_sum(entry->booked, amount_negated(split));
	if (amount_sign(rest.booked) == 0 && camt->some_split)
		return;
	if (amount_sign(rest.booked) != 0)
		rest.is_debit = amount_sign(rest.booked) < 0;

	if (!camt->some_unsplit)
	{
		bool is_charge = is_stated_charge(camt, rest.booked);

		if (!is_charge)
			bank_check(&camt->bank, entry->line, BATCH_AMOUNT, entry->booked, split);
		if (rest.event != BANK_PENDING)
			rest.event = is_charge ? BANK_CHARGE : BANK_UNEXPLAINED;
		rest.has_no_item_id = true;
	}
	else if (camt->bank.is_chosen)
		check_figure(camt->bank.reading,
					 (FigurePlace){entry->line, BATCH_AMOUNT, .is_partial = true}, entry->booked,
					 split);
	if (!camt->some_split)
		rest.charge = charge_of(&camt->entry_charges);
	take_batch_ids(camt->values);
	add_row(camt, &rest, false);
}

/* An entry with at most one detail.  That detail's charge and instructed amount come first. */
static void
add_whole_entry(Camt *camt, BankRow *entry)
{
	CamtValues *values = camt->values;

	entry->charge = charge_of(&camt->detail_charges);
	if (entry->charge == NULL)
		entry->charge = charge_of(&camt->entry_charges);
	set_instructed(
		values, camt_has(values, INSTRUCTED_AMOUNT) ? INSTRUCTED_AMOUNT : ENTRY_INSTRUCTED_AMOUNT,
		entry);
	if (camt->ndetails == 0)
		take_batch_ids(values);
	camt->digests.entry = camt->digests.running;
	add_row(camt, entry, false);
}

static void
finish_entry(Camt *camt)
{
	CamtValues *values = camt->values;
	bool is_debit = read_is_debit(values, DIRECTION);
	Span reference = camt_text(values, BANK_REFERENCE);
	WrittenAmount amount;
	BankRow entry;

	read_amount(values, AMOUNT, &amount);
	if (camt->ndetails > 1)
		split_off_detail(camt);
	entry = begin_row(camt, ENTRY, &amount, is_debit);
	if (camt->ndetails > 1)
		add_rest_of_batch(camt, &entry);
	else
		add_whole_entry(camt, &entry);
	forget_detail(camt);
	bank_end_entry(&camt->bank, &entry, &amount, reference);

	camt->ndetails = 0;
	camt->entry_charges = (Charges){0};
	camt->split = camt->stated_fees = (RunningSum){0};
	camt->some_split = camt->some_unsplit = false;
	camt_forget(values, ENTRY, DETAIL);
}

static int64
whole_number(const CamtValues *values, int element, int other_element)
{
	Span text = camt_text(values, camt_has(values, element) ? element : other_element);
	Span digits = take_while(&text, is_digit);

	return digits.length <= MAX_SEQUENCE_DIGITS ? digits_value(digits) : 0;
}

/* The account comes before everything that needs it. */
static void
open_statement(Camt *camt)
{
	const CamtValues *values = camt->values;

	if (camt->is_open)
		return;
	bank_open_statement(
		&camt->bank,
		(Cell){camt_account(values), values->of[STATEMENT].line, span_of_string("Acct")},
		camt->is_provisional);
	camt->bank.statement.sequence =
		whole_number(values, SEQUENCE, LEGAL_SEQUENCE) * PAGES_PER_SEQUENCE +
		whole_number(values, PAGE, MESSAGE_PAGE) % PAGES_PER_SEQUENCE;
	camt->is_open = true;
	camt->has_interim_balance = false;
}

/*
 * Which of the statement's balances the one in hand is; NULL for neither.  A page
 * of a long statement, and an intraday report, may have interim ones in their place.
 */
static StatedBalance *
role_of_balance(Camt *camt)
{
	const CamtValues *values = camt->values;
	Statement *statement = &camt->bank.statement;

	if (camt_says(values, BALANCE_CODE, "OPBD"))
		return &statement->opening;
	if (camt_says(values, BALANCE_CODE, "CLBD"))
		return &statement->closing;
	if (!statement->opening.amount && camt_says(values, BALANCE_CODE, "PRCD"))
		return &statement->opening;
	if (!camt_says(values, BALANCE_CODE, "ITBD"))
		return NULL;
	if (!statement->opening.amount)
		return camt->is_provisional || whole_number(values, PAGE, MESSAGE_PAGE) > 1
				   ? &statement->opening
				   : NULL;
	return statement->closing.amount ? NULL : &statement->closing;
}

/* A balance may be overdrawn by its direction, or against the schema by its sign. */
static void
finish_balance(Camt *camt)
{
	CamtValues *values = camt->values;
	Statement *statement = &camt->bank.statement;
	StatedBalance *balance = role_of_balance(camt);
	Span digits = camt_text(values, BALANCE_AMOUNT);
	bool negative = take(&digits, "-") || camt_says(values, BALANCE_DIRECTION, "DBIT");
	WrittenAmount amount;
	WrittenDate date;

	/* An account of several currencies is checked in the first. */
	if (balance && statement->currency[0] == '\0')
		strlcpy(statement->currency, read_currency(values, BALANCE_AMOUNT), CURRENCY_SIZE);
	if (balance && strcmp(statement->currency, read_currency(values, BALANCE_AMOUNT)) == 0)
	{
		take(&digits, "+");
		if (!bank_amount(digits, '.', &amount))
			refuse_cell(camt_cell(values, BALANCE_AMOUNT), "is not an amount", NULL);
		bank_set_balance(&camt->bank, balance, amount_value(&amount, negative),
						 parse_date(camt_text(values, BALANCE_DATE), ORDER_YMD, &date)
							 ? written_day(&date)
							 : DATEVAL_NOBEGIN);
		camt->has_interim_balance |=
			camt_says(values, BALANCE_CODE, "ITBD") || camt_says(values, BALANCE_SUBCODE, "INTM");
	}
	camt_forget(values, BALANCE, SUMMARY);
}

static void
check_stated(Camt *camt, int element, const char *what, Numeric found)
{
	const CamtValues *values = camt->values;
	bool negative = element == NET_AMOUNT && camt_says(values, NET_DIRECTION, "DBIT");
	WrittenAmount stated;

	if (parse_amount(camt_text(values, element), '.', &stated))
		bank_check(&camt->bank, values->of[element].line, what, amount_value(&stated, negative),
				   found);
}

static void
check_summary(Camt *camt)
{
	const RowTotals *totals = &camt->bank.totals;
	Numeric credits = running_sum_value(&totals->credit_sum);
	Numeric debits = running_sum_value(&totals->debit_sum);

	check_stated(camt, TOTAL_COUNT, "the number of entries",
				 int64_to_numeric(totals->credits + totals->debits));
	check_stated(camt, TOTAL_SUM, "the sum of entries", amount_sum(credits, debits));
	if (camt_has(camt->values, NET_DIRECTION))
		check_stated(camt, NET_AMOUNT, "the net amount of entries",
					 amount_sum(credits, amount_negated(debits)));
	check_stated(camt, CREDITS_COUNT, "the number of credits", int64_to_numeric(totals->credits));
	check_stated(camt, CREDITS_SUM, "the sum of credits", credits);
	check_stated(camt, DEBITS_COUNT, "the number of debits", int64_to_numeric(totals->debits));
	check_stated(camt, DEBITS_SUM, "the sum of debits", debits);
}

/* An intraday report may list only what is new, and still open with the day's first balance. */
static bool
starts_within_day(const Camt *camt)
{
	WrittenDate start;

	return camt->is_provisional &&
		   parse_date(camt_text(camt->values, PERIOD_START), ORDER_YMD, &start) && start.has_time &&
		   start.seconds > 0;
}

/* One page of several states the figures of them all, except for its interim balances. */
static void
finish_statement(Camt *camt)
{
	CamtValues *values = camt->values;
	Bank *bank = &camt->bank;
	bool is_one_page = whole_number(values, PAGE, MESSAGE_PAGE) > 1 ||
					   is_false(values, LAST_PAGE) || is_false(values, MESSAGE_LAST_PAGE);
	WrittenDate created;

	if ((!is_one_page || camt->has_interim_balance) && !starts_within_day(camt))
		bank_check_balances(bank, running_sum_value(&bank->change));
	if (!is_one_page)
		check_summary(camt);
	if (bank->last_day == DATEVAL_NOBEGIN && bank->statement.opening.day == DATEVAL_NOBEGIN &&
		parse_date(camt_text(values, CREATED), ORDER_YMD, &created))
		bank->last_day = written_day(&created);
	bank_close_statement(bank);

	camt->is_open = false;
	camt->digests.account = NO_FINGERPRINT;
	camt_forget(values, STATEMENT, ENTRY);
}

static void
handle_opening(Camt *camt, const XmlEvent *event)
{
	Digests *digests = &camt->digests;

	switch (event->element)
	{
		case STATEMENT:
			camt->is_provisional = strcmp(event->name, "Stmt") != 0;
			break;
		case ACCOUNT_CHOICE:
			digests->running = NO_FINGERPRINT;
			break;
		case BALANCE:
			open_statement(camt);
			break;
		case ENTRY:
			open_statement(camt);
			digests->running = NO_FINGERPRINT;
			break;
		case DETAILS:
			digests->entry = digests->running;
			camt_forget(camt->values, BATCH, DETAIL);
			break;
		case DETAIL:
			if (!camt_has(camt->values, DETAILS))
				digests->entry = digests->running;
			if (camt->ndetails++ > 0)
				split_off_detail(camt);
			take_batch_ids(camt->values);
			digests->outside_detail = digests->running;
			digests->running = NO_FINGERPRINT;
			break;
		default:
			break;
	}
}

static void
handle_closing(Camt *camt, int element)
{
	Digests *digests = &camt->digests;

	switch (element)
	{
		case MESSAGE:
			camt->has_messages = true;
			camt_forget(camt->values, MESSAGE, STATEMENT);
			break;
		case STATEMENT:
			open_statement(camt);
			finish_statement(camt);
			break;
		case ACCOUNT_CHOICE:
			digests->account = digests->running;
			break;
		case BALANCE:
			finish_balance(camt);
			break;
		case ENTRY:
			finish_entry(camt);
			break;
		case DETAIL:
			digests->detail = digests->running;
			digests->running = digests->outside_detail;
			break;
		case ENTRY_CHARGES:
		case ENTRY_CHARGES + CHARGE_RECORD:
			finish_charge(camt, &camt->entry_charges, ENTRY_CHARGES, element == ENTRY_CHARGES);
			break;
		case DETAIL_CHARGES:
		case DETAIL_CHARGES + CHARGE_RECORD:
			finish_charge(camt, &camt->detail_charges, DETAIL_CHARGES, element == DETAIL_CHARGES);
			break;
		default:
			break;
	}
}

static void
handle_event(Camt *camt, const XmlEvent *event)
{
	Span text = event->opening ? event->attributes[0] : trimmed(event->text);

	if (text.length > 0)
		camt->digests.running = fingerprint_add(camt->digests.running, text);
	if (event->element == XML_UNLISTED)
		return;
	if (event->opening)
		handle_opening(camt, event);
	camt_remember(camt->values, event);
	if (!event->opening)
		handle_closing(camt, event->element);
}

void
camt_read(Reading *reading)
{
	Camt *camt = palloc0(sizeof(Camt));
	XmlReader *xml = camt_open(reading, &camt->row.values);
	const XmlEvent *event;
	MemoryContext caller;

	camt->values = &camt->row.values;
	camt->bank = bank_begin(reading, camt_column_cell, &camt->row);
	caller = MemoryContextSwitchTo(camt->bank.row_memory);
	while ((event = xml_next(xml)))
	{
		handle_event(camt, event);
		if (!camt->bank.row_memory->isReset)
			MemoryContextReset(camt->bank.row_memory);
	}
	MemoryContextSwitchTo(caller);

	if (!camt->has_messages)
		syntax_refuse(reading, "It is XML, but neither camt.052, camt.053 nor camt.054.");
}
