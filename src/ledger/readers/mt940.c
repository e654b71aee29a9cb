/*
 * mt940.c
 *	  Reads SWIFT MT940 statements, and MT942 interim reports.
 *
 * An entry is a field :61:, with the text of the fields :86: that follow it.
 */
#include "postgres.h"

#include "utils/datetime.h"
#include "utils/memutils.h"

#include "common/currency.h"
#include "ledger/readers/bank.h"
#include "ledger/readers/mt940.h"
#include "ledger/files/bank_text.h"
#include "ledger/files/mt940_fields.h"

#define DATE_LENGTH 6
#define CURRENCY_LENGTH 3
#define MAX_NUMBER_DIGITS 12
#define PAGES_PER_NUMBER 100000

enum
{
	COLUMN_ACCOUNT = ACCOUNT_COLUMN,
	COLUMN_DIRECTION,
	COLUMN_TYPE,
	COLUMN_CODE,
	COLUMN_CUSTOMER_REFERENCE,
	COLUMN_BANK_REFERENCE,
	COLUMN_DETAILS,
	COLUMN_END_TO_END_ID,
	COLUMN_BATCH_ID,
	COLUMN_MANDATE_ID,
	COLUMN_REMITTANCE,
	COLUMN_TEXT,
	NCOLUMNS
};

const char *const mt940_columns[NCOLUMNS + 1] = {
	[COLUMN_ACCOUNT] = "account|Acct|25",
	[COLUMN_DIRECTION] = "direction",
	[COLUMN_TYPE] = "type",
	[COLUMN_CODE] = "code",
	[COLUMN_CUSTOMER_REFERENCE] = "customer_reference",
	[COLUMN_BANK_REFERENCE] = "bank_reference",
	[COLUMN_DETAILS] = "details",
	[COLUMN_END_TO_END_ID] = "EREF|EndToEndId",
	[COLUMN_BATCH_ID] = "KREF|PREF",
	[COLUMN_MANDATE_ID] = "MREF|MARF",
	[COLUMN_REMITTANCE] = "SVWZ|REMI",
	[COLUMN_TEXT] = "text|86",
};

typedef enum Mt940Place
{
	BETWEEN_MESSAGES,
	IN_HEADER,
	IN_STATEMENT,
	IN_INTERIM_REPORT
} Mt940Place;

typedef struct Mt940
{
	Bank bank;
	Mt940Fields fields;
	Mt940Place place;
	bool has_messages;

	/* Of the message in hand. */
	int start_line;
	StringInfoData account;
	int64 sequence;
	bool is_interim;
	char currency[CURRENCY_SIZE];

	/* Of the entry in hand. */
	int entry_line; /* 0 if there is none */
	StringInfoData entry_field;
	StringInfoData text_field;
	Mt940Entry entry;
	Span text; /* unwrapped */
	Span end_to_end_id;
} Mt940;

bool
mt940_recognises(Span start)
{
	return memmem(start.data, start.length, ":20:", 4) &&
		   (memmem(start.data, start.length, "\n:25:", 5) ||
			memmem(start.data, start.length, "\r:25:", 5));
}

static Span
span_of_buffer(const StringInfoData *buffer)
{
	return (Span){buffer->data, buffer->len};
}

/* German and Dutch banks have different tags for the same thing. */
static Span
either_tag(Span text, const char *german, const char *dutch)
{
	Span value = tagged_value(text, german);

	if (value.data == NULL)
		value = tagged_value(text, dutch);
	return value.data ? value : NO_TEXT;
}

static Span
column_text(const Mt940 *mt940, int column)
{
	switch (column)
	{
		case COLUMN_DIRECTION:
			return span_of_string(mt940->entry.is_debit ? "debit" : "credit");
		case COLUMN_TYPE:
			return mt940->entry.type;
		case COLUMN_CODE:
			return mt940_text_code(span_of_buffer(&mt940->text_field));
		case COLUMN_CUSTOMER_REFERENCE:
			return mt940->entry.customer_reference;
		case COLUMN_BANK_REFERENCE:
			return mt940->entry.bank_reference;
		case COLUMN_DETAILS:
			return mt940->entry.details;
		case COLUMN_END_TO_END_ID:
			return mt940->end_to_end_id;
		case COLUMN_BATCH_ID:
			return either_tag(mt940->text, "KREF", "PREF");
		case COLUMN_MANDATE_ID:
			return either_tag(mt940->text, "MREF", "MARF");
		case COLUMN_REMITTANCE:
			return either_tag(mt940->text, "SVWZ", "REMI");
		case COLUMN_TEXT:
			return bank_one_line(mt940->text.length > 0 ? mt940->text : mt940->entry.details);
		default:
			return span_of_string(mt940->bank.statement.account);
	}
}

static Cell
column_cell(const void *arg, int column)
{
	const Mt940 *mt940 = arg;

	return (Cell){column_text(mt940, column), mt940->entry_line,
				  syntax_column_name(mt940_columns, column), column};
}

/* The first line of the field in hand. */
static Cell
field_line(const Mt940 *mt940, const char *tag)
{
	Span value = mt940->fields.value;

	return (Cell){trimmed(mt940_take_line(&value)), mt940->fields.line, span_of_string(tag)};
}

static bool
take_currency(Span *text, char *currency)
{
	if (text->length < CURRENCY_LENGTH ||
		!currency_parse((Span){text->data, CURRENCY_LENGTH}, currency))
		return false;
	take_bytes(text, CURRENCY_LENGTH);
	return true;
}

/* The entry date has no year.  It is the one that puts it nearest to the value date. */
static DateADT
booking_date(const Mt940 *mt940)
{
	const Mt940Entry *entry = &mt940->entry;
	Cell cell = {entry->value_date, mt940->entry_line, span_of_string(":61:")};
	DateADT value_date = bank_day(cell);
	char date[DATE_LENGTH];
	int year = (int) digits_value((Span){entry->value_date.data, 2});
	int months_ahead;

	if (entry->entry_date.length == 0 || span_is(entry->entry_date, "0000"))
		return value_date;
	months_ahead = (int) (digits_value((Span){entry->entry_date.data, 2}) -
						  digits_value((Span){entry->value_date.data + 2, 2}));
	if (months_ahead > MONTHS_PER_YEAR / 2)
		year = (year + 99) % 100;
	else if (months_ahead < -MONTHS_PER_YEAR / 2)
		year = (year + 1) % 100;

	date[0] = (char) ('0' + year / 10);
	date[1] = (char) ('0' + year % 10);
	memcpy(date + 2, entry->entry_date.data, entry->entry_date.length);
	cell.text = (Span){date, DATE_LENGTH};
	return bank_day(cell);
}

static bool
is_any(Span text, const char *const *words)
{
	return take_any(&text, words) && text.length == 0;
}

/* By SWIFT's type of transaction, by the German code in the text, or by the Dutch tag. */
static BankEvent
entry_event(const Mt940 *mt940)
{
	static const char *const charge_types[] = {"NCHG", "NCOM", "FCHG", "FCOM", NULL};
	static const char *const charge_codes[] = {"806", "807", "808", "809", NULL};
	static const char *const return_types[] = {"NRTI", "FRTI", NULL};
	static const char *const return_codes[] = {"009", "059", "108", "109", "159",
											   "160", "181", "184", NULL};
	const Mt940Entry *entry = &mt940->entry;
	Span code = column_text(mt940, COLUMN_CODE);

	if (entry->is_expected)
		return BANK_PENDING;
	if (is_any(entry->type, charge_types) || is_any(code, charge_codes))
		return BANK_CHARGE;
	if (entry->is_reversal)
		return BANK_REVERSAL;
	if (is_any(entry->type, return_types) || is_any(code, return_codes) ||
		tagged_value(mt940->text, "RTRN").data)
		return BANK_RETURN;
	return BANK_TRANSFER;
}

/* As in "/OCMT/USD100,00/", in the text or in the entry's second line.  NULL if there is none. */
static Numeric
tagged_amount(const Mt940 *mt940, const char *tag, char *currency, bool negative)
{
	Span value = tagged_value(mt940->entry.details, tag);
	WrittenAmount amount;

	if (value.data == NULL)
		value = tagged_value(mt940->text, tag);
	if (!take_currency(&value, currency) || !bank_amount(value, ',', &amount))
		return NULL;
	return amount_value(&amount, negative);
}

/* A German return gives the original amount, and whatever else was booked is charges. */
static void
read_charge(const Mt940 *mt940, BankRow *row)
{
	char currency[CURRENCY_SIZE];
	Numeric charge = tagged_amount(mt940, "CHGS", currency, false);
	WrittenAmount original;

	if (charge && strcmp(currency, row->currency) == 0)
		row->charge = charge;
	else if (row->event == BANK_RETURN &&
			 bank_amount(either_tag(mt940->text, "OAMT", "OAMT"), ',', &original))
		row->charge =
			amount_sum(amount_value(&original, row->is_debit), amount_negated(row->booked));
}

static void
finish_entry(Mt940 *mt940)
{
	Span field = span_of_buffer(&mt940->entry_field);
	Span text = span_of_buffer(&mt940->text_field);
	char instructed_currency[CURRENCY_SIZE];
	WrittenAmount amount;
	BankRow row = {.line = mt940->entry_line,
				   .currency = mt940->currency,
				   .instructed_currency = instructed_currency};

	if (!mt940_parse_entry(field, &mt940->entry) || !bank_amount(mt940->entry.amount, ',', &amount))
		refuse_cell((Cell){field, row.line, span_of_string(":61:")}, "is not an entry",
					"An entry starts as in 2603020302C12,50NTRF: dates, C or D, amount and type.");
	mt940->text = mt940_text_unwrap(text, palloc(2 * (Size) text.length));
	mt940->end_to_end_id = tagged_value(mt940->text, "EREF");
	if (mt940->end_to_end_id.data == NULL)
		mt940->end_to_end_id = NO_TEXT;

	row.event = entry_event(mt940);
	row.is_debit = mt940->entry.is_debit;
	row.booked = amount_value(&amount, row.is_debit);
	row.day = booking_date(mt940);
	row.instructed = tagged_amount(mt940, "OCMT", instructed_currency, row.is_debit);
	read_charge(mt940, &row);
	row.fingerprint =
		fingerprint_add(fingerprint_add(mt940->bank.account, trimmed(field)), mt940->text);

	bank_add_row(&mt940->bank, &row);
	bank_note_ids(&mt940->bank, mt940->end_to_end_id, mt940->text);
	bank_end_entry(&mt940->bank, &row, &amount, mt940->entry.bank_reference);
	mt940->entry_line = 0;
}

static void
open_statement(Mt940 *mt940, Mt940Place place)
{
	Statement *statement = &mt940->bank.statement;

	if (mt940->account.len == 0)
		bank_refuse(mt940->start_line, "the statement has no account (:25:)", NULL);
	bank_open_statement(
		&mt940->bank,
		(Cell){span_of_buffer(&mt940->account), mt940->start_line, span_of_string(":25:")},
		place == IN_INTERIM_REPORT);
	statement->sequence = mt940->sequence;
	strlcpy(statement->currency, mt940->currency, CURRENCY_SIZE);
	mt940->place = place;
	mt940->has_messages = true;
}

/* An interim report has no opening balance, so the first thing that needs one opens it. */
static void
require_statement(Mt940 *mt940)
{
	if (mt940->place == IN_HEADER && mt940->is_interim && mt940->currency[0])
		open_statement(mt940, IN_INTERIM_REPORT);
	if (mt940->place != IN_STATEMENT && mt940->place != IN_INTERIM_REPORT)
		bank_refuse(mt940->fields.line, "no opening balance (:60F:) comes before this field",
					"The start of the statement is missing.");
}

/* As in "C260302EUR1250,00".  Some banks leave the currency out of a closing balance. */
static StatedBalance
parse_balance(Cell cell, char *currency)
{
	Span rest = cell.text;
	bool is_debit = take(&rest, "D");
	bool has_mark = is_debit || take(&rest, "C");
	Cell date = cell;
	WrittenAmount amount;

	date.text = take_bytes(&rest, Min(rest.length, DATE_LENGTH));
	take_currency(&rest, currency);
	if (!has_mark || !currency[0] || !bank_amount(mt940_take_amount(&rest), ',', &amount) ||
		(rest.length > 0 && peek(rest) != '-'))
		refuse_cell(cell, "is not a balance", "A balance is written as in C260302EUR1250,00.");
	return (StatedBalance){amount_value(&amount, is_debit), bank_day(date)};
}

/* A statement of several pages may repeat only its balances. */
static void
read_opening(Mt940 *mt940)
{
	Bank *bank = &mt940->bank;
	StatedBalance balance;

	if (mt940->place == IN_STATEMENT)
		bank_refuse(mt940->start_line, "the statement has no closing balance (:62F:)",
					"It is cut off.");
	if (mt940->place != IN_HEADER)
		mt940->start_line = mt940->fields.line;
	mt940->currency[0] = '\0';
	balance = parse_balance(field_line(mt940, ":60F:"), mt940->currency);
	open_statement(mt940, IN_STATEMENT);
	bank_set_balance(bank, &bank->statement.opening, balance.amount, balance.day);
}

static void
read_closing(Mt940 *mt940)
{
	Bank *bank = &mt940->bank;
	Cell cell = field_line(mt940, ":62F:");
	StatedBalance balance;

	require_statement(mt940);
	balance = parse_balance(cell, mt940->currency);
	if (strcmp(mt940->currency, bank->statement.currency) != 0)
		refuse_cell(cell, "is not in the currency of the opening balance", NULL);
	bank_set_balance(bank, &bank->statement.closing, balance.amount, balance.day);
	bank_check_balances(bank, running_sum_value(&bank->change));
	bank_close_statement(bank);
	mt940->place = BETWEEN_MESSAGES;
}

/* As in "2EUR30,00". */
static void
read_total(Mt940 *mt940, bool of_debits)
{
	Bank *bank = &mt940->bank;
	const RowTotals *totals = &bank->totals;
	Cell cell = field_line(mt940, of_debits ? ":90D:" : ":90C:");
	Span rest = cell.text;
	char currency[CURRENCY_SIZE];
	WrittenAmount count;
	WrittenAmount sum;

	if (mt940->place == IN_HEADER)
		require_statement(mt940);
	if (!bank_amount(take_while(&rest, is_digit), '\0', &count) ||
		!take_currency(&rest, currency) || !bank_amount(rest, ',', &sum))
		refuse_cell(cell, "is not a count and a sum", "They are written as in 2EUR30,00.");
	bank_check(bank, cell.line, of_debits ? "the number of debits" : "the number of credits",
			   amount_value(&count, false),
			   int64_to_numeric(of_debits ? totals->debits : totals->credits));
	bank_check(bank, cell.line, of_debits ? "the sum of debits" : "the sum of credits",
			   amount_value(&sum, false),
			   running_sum_value(of_debits ? &totals->debit_sum : &totals->credit_sum));
}

/* As in "998/1": the statement's number, and its page. */
static int64
parse_sequence(Span text)
{
	Span number = take_while(&text, is_digit);
	Span page = take(&text, "/") ? take_while(&text, is_digit) : NO_TEXT;

	if (number.length > MAX_NUMBER_DIGITS || page.length > MAX_NUMBER_DIGITS)
		return 0;
	return digits_value(number) * PAGES_PER_NUMBER + digits_value(page) % PAGES_PER_NUMBER;
}

/* A message that has ended must have had its balances, or be an interim report. */
static void
end_message(Mt940 *mt940)
{
	if (mt940->place == IN_STATEMENT || (mt940->place == IN_HEADER && !mt940->is_interim))
		bank_refuse(mt940->start_line, "the statement has no closing balance (:62F:)",
					"It is cut off.");
	mt940->has_messages |= mt940->place == IN_HEADER;
	mt940->place = BETWEEN_MESSAGES;
}

static void
set_buffer(StringInfo buffer, Span text)
{
	resetStringInfo(buffer);
	appendBinaryStringInfo(buffer, text.data, text.length);
}

static void
read_header_field(Mt940 *mt940)
{
	Span value = field_line(mt940, "").text;

	if (mt940->fields.tag == MT940_START)
	{
		end_message(mt940);
		mt940->place = IN_HEADER;
		mt940->start_line = mt940->fields.line;
		mt940->sequence = 0;
		mt940->is_interim = false;
		mt940->currency[0] = '\0';
		resetStringInfo(&mt940->account);
	}
	else if (mt940->place == BETWEEN_MESSAGES && mt940->fields.tag != MT940_INTERIM)
	{
		/* Some banks start a further account or page without a field :20:. */
		mt940->place = IN_HEADER;
		mt940->start_line = mt940->fields.line;
	}

	if (mt940->place != IN_HEADER)
		return;
	if (mt940->fields.tag == MT940_ACCOUNT)
		set_buffer(&mt940->account, value);
	else if (mt940->fields.tag == MT940_NUMBER)
		mt940->sequence = parse_sequence(value);
	else if (mt940->fields.tag == MT940_INTERIM)
	{
		mt940->is_interim = true;
		take_currency(&value, mt940->currency);
	}
}

/* Some banks give each line of an entry's text a field :86: of its own. */
static void
read_text(Mt940 *mt940)
{
	Span value = mt940->fields.value;

	if (mt940->entry_line == 0)
		return;
	if (mt940->text_field.len + value.length >= MAX_LINE_BYTES)
		bank_refuse(mt940->fields.line, "a field is too long", NULL);
	if (mt940->text_field.len > 0)
		appendStringInfoChar(&mt940->text_field, '\n');
	appendBinaryStringInfo(&mt940->text_field, value.data, value.length);
}

static void
read_field(Mt940 *mt940)
{
	Mt940Tag tag = mt940->fields.tag;

	if (mt940->entry_line > 0 && tag != MT940_TEXT && tag != MT940_OTHER)
		finish_entry(mt940);

	if (tag == MT940_ENTRY)
	{
		require_statement(mt940);
		mt940->entry_line = mt940->fields.line;
		set_buffer(&mt940->entry_field, mt940->fields.value);
		resetStringInfo(&mt940->text_field);
	}
	else if (tag == MT940_TEXT)
		read_text(mt940);
	else if (tag == MT940_OPENING)
		read_opening(mt940);
	else if (tag == MT940_CLOSING)
		read_closing(mt940);
	else if (tag == MT940_DEBITS || tag == MT940_CREDITS)
		read_total(mt940, tag == MT940_DEBITS);
	else if (tag != MT940_OTHER)
		read_header_field(mt940);
}

void
mt940_read(Reading *reading)
{
	Mt940 mt940 = {.fields = mt940_fields_open(
					   decoder_read, decoder_open(reading->source, reading->format->encoding))};
	MemoryContext caller;

	mt940.bank = bank_begin(reading, column_cell, &mt940);
	initStringInfo(&mt940.account);
	initStringInfo(&mt940.entry_field);
	initStringInfo(&mt940.text_field);

	caller = MemoryContextSwitchTo(mt940.bank.row_memory);
	while (mt940_fields_next(&mt940.fields))
	{
		read_field(&mt940);
		MemoryContextReset(mt940.bank.row_memory);
	}
	if (mt940.fields.problem)
		bank_refuse(mt940.fields.lines.number, mt940.fields.problem, NULL);
	if (mt940.entry_line > 0)
		finish_entry(&mt940);
	end_message(&mt940);
	MemoryContextSwitchTo(caller);

	if (!mt940.has_messages)
		syntax_refuse(reading, "It has no field :20:.");
}
