/*
 * bank.c
 *	  What the readers of all bank formats share: statements, entries and their rows.
 */
#include "postgres.h"

#include "utils/datetime.h"
#include "utils/memutils.h"

#include "ledger/readers/bank.h"

/* Two-digit years run from 1970 to 2069. */
#define FIRST_SHORT_YEAR 70

Bank
bank_begin(Reading *reading, Cell (*cell_at)(const void *row, int position), const void *row)
{
	return (Bank){.reading = reading,
				  .input = {.cell_at = cell_at, .row = row},
				  .statement_memory = AllocSetContextCreate(CurrentMemoryContext, "bank statement",
															ALLOCSET_SMALL_SIZES),
				  .row_memory = AllocSetContextCreate(CurrentMemoryContext, "ledger row",
													  ALLOCSET_DEFAULT_SIZES)};
}

void
bank_refuse(int line, const char *problem, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("line %d: %s", line, problem),
			hint ? errhint("%s", hint) : 0);
}

void
bank_open_statement(Bank *bank, Cell account, bool is_provisional)
{
	const RowFilter *only = bank->reading->format->only;

	if (account.text.length > MAX_ACCOUNT_BYTES)
		refuse_cell(account, "is too long for an account", NULL);
	MemoryContextReset(bank->statement_memory);
	bank->statement = (Statement){
		.line = account.line, .opening.day = DATEVAL_NOBEGIN, .closing.day = DATEVAL_NOBEGIN};
	memcpy(bank->statement.account, account.text.data, account.text.length);

	bank->account = fingerprint_add(NO_FINGERPRINT, account.text);
	bank->is_provisional = is_provisional;
	bank->totals = (RowTotals){0};
	bank->change = (RunningSum){0};
	bank->last_day = DATEVAL_NOBEGIN;
	bank->input.line = account.line;
	bank->is_chosen = only == NULL || row_filter_takes(only, &bank->input);
}

/* Copies the amount, so that it outlasts the row in hand. */
void
bank_set_balance(Bank *bank, StatedBalance *balance, Numeric amount, DateADT day)
{
	MemoryContext caller = MemoryContextSwitchTo(bank->statement_memory);

	if (balance->amount)
		pfree(balance->amount);
	*balance = (StatedBalance){DatumGetNumericCopy(NumericGetDatum(amount)), day};
	MemoryContextSwitchTo(caller);
}

/* Checks a figure of the statement in hand, unless its account is left out. */
void
bank_check(Bank *bank, int line, const char *what, Numeric stated, Numeric found)
{
	const Statement *statement = &bank->statement;
	FigurePlace place = {line, what, statement->currency[0] ? statement->currency : NULL,
						 statement->account[0] ? statement->account : NULL};

	if (bank->is_chosen)
		check_figure(bank->reading, place, stated, found);
}

void
bank_check_balances(Bank *bank, Numeric change)
{
	const Statement *statement = &bank->statement;

	if (statement->opening.amount && statement->closing.amount)
		bank_check(bank, statement->line, "the change from opening to closing balance",
				   amount_sum(statement->closing.amount, amount_negated(statement->opening.amount)),
				   change);
}

/* A statement is kept for its balances, and those of an intraday report are not final. */
void
bank_close_statement(Bank *bank)
{
	Statement *statement = &bank->statement;
	const Reading *reading = bank->reading;

	if (statement->closing.day == DATEVAL_NOBEGIN)
		statement->closing.day = Max(statement->opening.day, bank->last_day);
	if (statement->opening.day == DATEVAL_NOBEGIN ||
		statement->opening.day > statement->closing.day)
		statement->opening.day = statement->closing.day;

	if (reading->deliver_statement && bank->is_chosen && !bank->is_provisional &&
		statement->closing.day != DATEVAL_NOBEGIN &&
		(statement->opening.amount || statement->closing.amount))
		reading->deliver_statement(reading->arg, statement);
}

static bool
names_our_refund(const Bank *bank, const BankRow *row)
{
	const Reading *reading = bank->reading;
	Span id = row->has_no_item_id ? NO_TEXT : field_id(reading->format->item_id, &bank->input);

	return id.length > 0 && reading->is_refund(reading->arg, id);
}

/*
 * A bank does not know a refund from the rent: both go against the direction of
 * our payments.  Only the refund's key tells them apart.
 */
static EntryKind
usual_kind(const Bank *bank, const BankRow *row)
{
	bool goes_our_way = row->is_debit == bank->reading->format->negate;

	switch (row->event)
	{
		case BANK_TRANSFER:
			if (goes_our_way)
				return ENTRY_PAYMENT;
			return names_our_refund(bank, row) ? ENTRY_REFUND : ENTRY_OTHER;
		case BANK_REVERSAL:
			return goes_our_way && names_our_refund(bank, row) ? ENTRY_REFUND_RETURN : ENTRY_RETURN;
		case BANK_RETURN:
			if (!goes_our_way)
				return ENTRY_RETURN;
			return names_our_refund(bank, row) ? ENTRY_REFUND_RETURN : ENTRY_OTHER;
		case BANK_CHARGE:
			return ENTRY_FEE;
		case BANK_UNEXPLAINED:
		case BANK_PENDING:
			break;
	}
	return ENTRY_OTHER;
}

/*
 * The charge that the booked amount includes, or NULL.  An instructed amount in
 * the same currency shows whether it does, and which way it goes.
 */
static Numeric
included_charge(const BankRow *row)
{
	Numeric difference;

	if (row->charge == NULL || amount_sign(row->charge) == 0)
		return NULL;
	if (row->instructed == NULL || strcmp(row->instructed_currency, row->currency) != 0)
		return row->charge;

	difference = amount_sum(row->instructed, amount_negated(row->booked));
	if (amount_sign(difference) == 0)
		return NULL;
	return amount_sign(amount_sum(difference, row->charge)) == 0 ? difference : row->charge;
}

/*
 * The amount is what was instructed: what was booked, before the stated charge.
 * A shortfall that no charge explains stays in it, so that it becomes a finding.
 */
static void
set_amounts(const Format *format, const BankRow *row, Entry *entry)
{
	bool is_as_money_moves = entry->kind == ENTRY_FEE || entry->kind == ENTRY_PAYOUT;

	entry->currency = row->currency;
	entry->fee = entry->kind == ENTRY_FEE ? NULL : included_charge(row);
	entry->amount = entry->fee ? amount_sum(row->booked, entry->fee) : row->booked;
	if (row->instructed && kind_is_movement(entry->kind) &&
		strcmp(row->instructed_currency, row->currency) != 0)
	{
		entry->amount = row->instructed;
		entry->currency = row->instructed_currency;
	}
	if (format->negate && !is_as_money_moves)
		entry->amount = amount_negated(entry->amount);
	if (row->event != BANK_PENDING)
	{
		entry->net = row->booked;
		entry->net_currency = row->currency;
	}
}

/* Makes a ledger row, with the cells that the reader now offers. */
void
bank_add_row(Bank *bank, const BankRow *row)
{
	Reading *reading = bank->reading;
	const Format *format = reading->format;
	FieldInput *input = &bank->input;
	Entry entry = {
		.booked_on = row->day, .line = row->line, .is_provisional = bank->is_provisional};
	const KindRule *rule;

	input->line = row->line;
	input->kind = ENTRY_PAYMENT;
	rule = bank->is_chosen ? kind_rule_find(format->kind_maps, input) : NULL;
	if (!bank->is_chosen || (rule && rule->effect == RULE_SKIP))
	{
		reading->skipped++;
		return;
	}

	/* No rule makes a payment of what is not booked yet. */
	entry.kind = rule && row->event != BANK_PENDING
					 ? kind_by_rule(rule, row->is_debit != format->negate)
					 : usual_kind(bank, row);
	input->kind = entry.kind;
	set_amounts(format, row, &entry);
	entry.item_id = row->has_no_item_id ? NO_TEXT : field_id(format->item_id, input);
	entry.partner_reference = field_id(format->partner_reference, input);
	entry.payout_id = field_id(format->payout_id, input);
	entry.description = field_text(format->text, input);
	entry.fingerprint =
		format->row_key ? row_key_fingerprint(format, input, &entry) : row->fingerprint;
	reading->deliver(reading->arg, &entry);
}

/* Half of a fingerprint, as the same number on any machine. */
static int64
hash_of(Fingerprint fingerprint)
{
	uint64 hash = 0;

	for (int i = 0; i < sizeof(hash); i++)
		hash = hash << 8 | fingerprint.data[i];
	return (int64) hash;
}

static int64
id_hash(Span id)
{
	if (id.length == 0 || span_is(id, "NOTPROVIDED") || span_is(id, "NONREF"))
		return 0;
	return hash_of(fingerprint_add(NO_FINGERPRINT, id));
}

/* Notes one detail of the entry in hand.  Another message may list the details in another order. */
void
bank_note_ids(Bank *bank, Span end_to_end_id, Span text)
{
	int64 hash = id_hash(end_to_end_id);

	bank->ids_hash = (int64) ((uint64) bank->ids_hash + (uint64) hash);
	if (hash == 0)
		bank->text_hash = (int64) ((uint64) bank->text_hash + (uint64) id_hash(text));
}

/* Equal amounts have one hash, however many zeros they are written with. */
static int64
amount_hash(const Bank *bank, const BankRow *entry, const WrittenAmount *amount)
{
	char text[CURRENCY_SIZE + 2 + MAX_AMOUNT_DIGITS];
	Span digits = {amount->digits, amount->ndigits};
	int scale = amount->scale;
	int length = (int) strlen(entry->currency);

	while (take(&digits, "0"))
		;
	while (scale > 0 && (digits.length == 0 || digits.data[digits.length - 1] == '0'))
	{
		digits.length = Max(digits.length - 1, 0);
		scale--;
	}
	memcpy(text, entry->currency, length);
	text[length++] = entry->is_debit ? '-' : '+';
	text[length++] = (char) scale;
	memcpy(text + length, digits.data, digits.length);
	return hash_of(fingerprint_add(bank->account, (Span){text, length + digits.length}));
}

/* Counts an entry, after its rows.  "entry" describes the whole of it, and "amount" is its own. */
void
bank_end_entry(Bank *bank, const BankRow *entry, const WrittenAmount *amount, Span bank_reference)
{
	Reading *reading = bank->reading;
	bool is_booked = entry->event != BANK_PENDING;

	row_totals_add(reading, &bank->totals, amount, entry->is_debit);
	if (is_booked && strcmp(entry->currency, bank->statement.currency) == 0)
		running_sum_add(reading, &bank->change, amount, entry->is_debit);
	bank->last_day = Max(bank->last_day, entry->day);

	if (reading->deliver_bank_entry && bank->is_chosen)
	{
		BankEntry known_by = {.amount_hash = amount_hash(bank, entry, amount),
							  .reference_hash = id_hash(bank_reference),
							  .ids_hash = bank->ids_hash,
							  .day = entry->day,
							  .is_booked = is_booked,
							  .is_provisional = bank->is_provisional};

		/* A bank may give an entry a new reference when it books it. */
		if (!is_booked && known_by.ids_hash != 0)
			known_by.reference_hash = 0;
		if (known_by.reference_hash == 0 && known_by.ids_hash == 0)
			known_by.text_hash = bank->text_hash;
		reading->deliver_bank_entry(reading->arg, &known_by);
	}
	bank->ids_hash = bank->text_hash = 0;
}

/* Reads digits with at most one decimal mark, and no sign or grouping. */
bool
bank_amount(Span digits, char decimal_mark, WrittenAmount *amount)
{
	Span whole = take_while(&digits, is_digit);
	Span decimals = NO_TEXT;

	if (decimal_mark && peek(digits) == decimal_mark)
	{
		take_bytes(&digits, 1);
		decimals = take_while(&digits, is_digit);
	}
	if (digits.length > 0 || whole.length + decimals.length == 0)
		return false;
	while (whole.length > 1 && take(&whole, "0"))
		;
	if (whole.length + decimals.length > MAX_AMOUNT_DIGITS)
		return false;

	memcpy(amount->digits, whole.data, whole.length);
	memcpy(amount->digits + whole.length, decimals.data, decimals.length);
	amount->ndigits = whole.length + decimals.length;
	amount->scale = decimals.length;
	amount->negative = false;
	return true;
}

/* Banks that count 30 days to each month write February 30 for its last day. */
DateADT
bank_day(Cell yymmdd)
{
	Span rest = yymmdd.text;
	Span digits = take_while(&rest, is_digit);
	int number = digits.length == 6 && rest.length == 0 ? (int) digits_value(digits) : 0;
	int year = number / 10000 + (number / 10000 < FIRST_SHORT_YEAR ? 2000 : 1900);
	int month = number / 100 % 100;
	int day = number % 100;

	if (month == 2 && day <= 30)
		day = Min(day, day_tab[isleap(year)][month - 1]);
	if (month < 1 || month > MONTHS_PER_YEAR || day < 1 || day > day_tab[isleap(year)][month - 1])
		refuse_cell(yymmdd, "is not a date", NULL);
	return date2j(year, month, day) - POSTGRES_EPOCH_JDATE;
}

/* A copy in which each run of blanks and line breaks is one space. */
Span
bank_one_line(Span text)
{
	char *line = palloc(text.length + 1);
	int length = 0;

	for (int i = 0; i < text.length; i++)
		if (!is_blank(text.data[i]))
			line[length++] = text.data[i];
		else if (length > 0 && line[length - 1] != ' ')
			line[length++] = ' ';
	return trimmed((Span){line, length});
}
