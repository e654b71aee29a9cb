/*
 * bai2.c
 *	  Reads a BAI2 cash management report.
 *
 * A file (records 01 to 99) holds groups (02 to 98), each for one day.  A group
 * holds accounts (03 to 49), and an account its transactions (16).  Each trailer
 * states the sum of all amounts inside it, and the number of records.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "common/currency.h"
#include "ledger/readers/bai2.h"
#include "ledger/readers/bank.h"
#include "ledger/files/bai2_records.h"
#include "ledger/files/bank_text.h"
#include "ledger/values/locale_data.h"

#define OPENING_LEDGER 10
#define CLOSING_LEDGER 15
#define TOTAL_CREDITS 100
#define TOTAL_DEBITS 400
#define NOT_MONETARY 890

enum
{
	COLUMN_ACCOUNT = ACCOUNT_COLUMN,
	COLUMN_DIRECTION,
	COLUMN_TYPE,
	COLUMN_BANK_REFERENCE,
	COLUMN_CUSTOMER_REFERENCE,
	COLUMN_END_TO_END_ID,
	COLUMN_TEXT,
	NCOLUMNS
};

const char *const bai2_columns[NCOLUMNS + 1] = {
	[COLUMN_ACCOUNT] = "account|Acct",
	[COLUMN_DIRECTION] = "direction",
	[COLUMN_TYPE] = "type|type_code",
	[COLUMN_BANK_REFERENCE] = "bank_reference",
	[COLUMN_CUSTOMER_REFERENCE] = "customer_reference",
	[COLUMN_END_TO_END_ID] = "EREF|EndToEndId",
	[COLUMN_TEXT] = "text",
};

/* How deep the record in hand lies. */
typedef enum Bai2Level
{
	OUTSIDE_FILE,
	IN_FILE,
	IN_GROUP,
	IN_ACCOUNT
} Bai2Level;

/* What a trailer is compared with. */
typedef struct ControlTotals
{
	RunningSum amounts; /* as written, without decimals */
	int64 records;
	int64 members; /* a file's groups, or a group's accounts */
} ControlTotals;

typedef struct Bai2
{
	Bank bank;
	Bai2Records records;
	Span fields; /* those of the record in hand that have not been taken */
	Bai2Level level;
	ControlTotals control[IN_ACCOUNT + 1];
	bool has_files;

	/* Of the group in hand. */
	DateADT day;
	char group_currency[CURRENCY_SIZE];
	bool is_intraday;
	bool is_deletion;
	bool is_test;

	/* Of the account in hand. */
	int decimals;
	RunningSum summary; /* its stated credits less debits */

	Span cells[NCOLUMNS];
} Bai2;

/* The header's last field is the version, 2. */
bool
bai2_recognises(Span start)
{
	const char *end = memchr(start.data, '/', start.length);

	take(&start, BYTE_ORDER_MARK);
	return take(&start, "01,") && end && end - start.data > 2 && memcmp(end - 2, ",2", 2) == 0;
}

static Cell
column_cell(const void *arg, int column)
{
	const Bai2 *bai2 = arg;
	Span text = bai2->cells[column];

	if (column == COLUMN_ACCOUNT)
		text = span_of_string(bai2->bank.statement.account);
	else if (column == COLUMN_TEXT)
		text = bank_one_line(text);
	return (Cell){text, bai2->records.line, syntax_column_name(bai2_columns, column), column};
}

static Cell
take_cell(Bai2 *bai2, const char *name)
{
	return (Cell){bai2_take_field(&bai2->fields), bai2->records.line, span_of_string(name)};
}

static void
skip_fields(Bai2 *bai2, int count)
{
	while (count-- > 0)
		bai2_take_field(&bai2->fields);
}

/* A whole number, perhaps with a sign.  False if the field is empty. */
static bool
read_number(Cell cell, WrittenAmount *number)
{
	Span digits = cell.text;
	bool negative = take(&digits, "-");

	if (cell.text.length == 0)
		return false;
	if (!negative)
		take(&digits, "+");
	if (!bank_amount(digits, '\0', number))
		refuse_cell(cell, "is not a whole number", "BAI2 has no decimal mark: 1050 is 10.50.");
	number->negative = negative;
	return true;
}

static int
read_type_code(Cell cell)
{
	Span rest = cell.text;
	Span digits = take_while(&rest, is_digit);

	if (digits.length == 0 || digits.length > 3 || rest.length > 0)
		refuse_cell(cell, "is not a type code", NULL);
	return (int) digits_value(digits);
}

/* Takes an amount, and adds it to the account's control total.  False if the field is empty. */
static bool
take_amount(Bai2 *bai2, WrittenAmount *amount)
{
	if (!read_number(take_cell(bai2, "amount"), amount))
		return false;
	running_sum_add(bai2->bank.reading, &bai2->control[IN_ACCOUNT].amounts, amount,
					amount->negative);
	amount->scale = bai2->decimals;
	return true;
}

static void
take_funds_type(Bai2 *bai2)
{
	Span start = bai2->fields;

	if (!bai2_take_funds_type(&bai2->fields))
		refuse_cell(
			(Cell){bai2_take_field(&start), bai2->records.line, span_of_string("funds type")},
			"is not a funds type", "The types are 0, 1, 2, D, S, V and Z.");
}

/* A currency that is left out stays as it is. */
static void
take_currency(Bai2 *bai2, char *currency)
{
	Cell cell = take_cell(bai2, "currency");

	if (cell.text.length > 0 &&
		(!currency_parse(cell.text, currency) || currency_exponent(currency) == NO_EXPONENT))
		refuse_cell(cell, "is not a currency of ISO 4217", NULL);
}

static void
read_file_header(Bai2 *bai2)
{
	WrittenAmount length;
	Cell version;

	skip_fields(bai2, 5); /* sender, receiver, date, time and the file's number */
	if (read_number(take_cell(bai2, "record length"), &length) && length.ndigits < 6)
		bai2->records.full_length = (int) digits_value((Span){length.digits, length.ndigits});
	skip_fields(bai2, 1); /* the size of a block */
	version = take_cell(bai2, "version");
	if (version.text.length > 0 && !span_is(version.text, "2") && !span_is(version.text, "02"))
		refuse_cell(version, "is not version 2 of BAI", NULL);
	bai2->has_files = true;
}

static void
read_group_header(Bai2 *bai2)
{
	Span status;
	Span modifier;

	skip_fields(bai2, 2); /* receiver and originator */
	status = bai2_take_field(&bai2->fields);
	bai2->is_deletion = span_is(status, "2");
	bai2->is_test = span_is(status, "4");
	bai2->day = bank_day(take_cell(bai2, "as-of date"));
	skip_fields(bai2, 1); /* the time */
	strlcpy(bai2->group_currency, "USD", CURRENCY_SIZE);
	take_currency(bai2, bai2->group_currency);

	/* Only 2 is yesterday's final report.  1 is an interim one, and 3 and 4 are for today. */
	modifier = bai2_take_field(&bai2->fields);
	bai2->is_intraday = span_is(modifier, "1") || span_is(modifier, "3") || span_is(modifier, "4");
}

/* A balance or a total: its type code, amount, number of items and funds type. */
static void
read_summary(Bai2 *bai2, int code)
{
	Bank *bank = &bai2->bank;
	WrittenAmount amount;
	bool has_amount = take_amount(bai2, &amount);

	skip_fields(bai2, 1);
	take_funds_type(bai2);
	if (has_amount && (code == OPENING_LEDGER || code == CLOSING_LEDGER))
		bank_set_balance(
			bank, code == OPENING_LEDGER ? &bank->statement.opening : &bank->statement.closing,
			amount_value(&amount, amount.negative), bai2->day);
	else if (has_amount && (code == TOTAL_CREDITS || code == TOTAL_DEBITS))
		running_sum_add(bank->reading, &bai2->summary, &amount, code == TOTAL_DEBITS);
}

static void
read_account_header(Bai2 *bai2)
{
	Bank *bank = &bai2->bank;
	char *currency = bank->statement.currency;

	bank_open_statement(bank, take_cell(bai2, "account"), bai2->is_intraday);
	bank->is_chosen &= !bai2->is_test;
	if (bank->is_chosen && bai2->is_deletion)
		bank_refuse(bai2->records.line, "the bank deletes what it has reported for this account",
					"Take the earlier file out with void_import().");
	strlcpy(currency, bai2->group_currency, CURRENCY_SIZE);
	take_currency(bai2, currency);
	bai2->decimals = currency_exponent(currency);
	bai2->summary = (RunningSum){0};

	while (bai2->fields.length > 0)
	{
		Cell code = take_cell(bai2, "type code");

		if (code.text.length > 0)
			read_summary(bai2, read_type_code(code));
	}
}

/* 7xx is for loans, and 9xx for a bank's own codes. */
static bool
is_debit_code(Cell cell, int code)
{
	if ((code >= 400 && code <= 699) || code == 760 || code >= 960)
		return true;
	if ((code >= 100 && code <= 399) || (code >= 720 && code <= 728) || code >= 920)
		return false;
	refuse_cell(cell, "is the type code of neither a credit nor a debit", NULL);
}

static BankEvent
event_of_code(int code)
{
	switch (code)
	{
		case 252: /* debit reversal */
		case 258: /* ACH reversal credit */
		case 395: /* check reversal */
		case 552: /* credit reversal */
		case 558: /* ACH reversal debit */
		case 694: /* deposit reversal */
			return BANK_REVERSAL;
		case 123: /* EDIBANX return */
		case 423:
		case 168: /* ACH return item or adjustment settlement */
		case 468:
		case 255: /* check or deposited item returned */
		case 555:
		case 257: /* ACH return item */
		case 557:
		case 261: /* rejected credit or debit */
		case 561:
		case 266: /* return item */
		case 566:
			return BANK_RETURN;
		case 398: /* miscellaneous fee refund */
		case 524: /* commission */
		case 564: /* overdraft fee */
		case 567: /* return item fee */
		case 661: /* account analysis fee */
		case 698: /* miscellaneous fees */
			return BANK_CHARGE;
		default:
			return BANK_TRANSFER;
	}
}

/* Banks fill a reference that they do not have with zeros. */
static Span
take_reference(Bai2 *bai2)
{
	Span reference = bai2_take_field(&bai2->fields);
	Span rest = reference;

	while (take(&rest, "0"))
		;
	return rest.length > 0 ? reference : NO_TEXT;
}

static void
read_transaction(Bai2 *bai2)
{
	Bank *bank = &bai2->bank;
	Span *cells = bai2->cells;
	Cell type = take_cell(bai2, "type code");
	int code = read_type_code(type);
	WrittenAmount amount;
	bool has_amount = take_amount(bai2, &amount);
	BankRow row = {.line = bai2->records.line,
				   .event = event_of_code(code),
				   .currency = bank->statement.currency,
				   .day = bai2->day};
	Fingerprint fingerprint;

	if (code == NOT_MONETARY)
	{
		bank->reading->skipped++;
		return;
	}
	if (!has_amount)
		bank_refuse(row.line, "the transaction has no amount", NULL);
	row.is_debit = is_debit_code(type, code) != amount.negative;
	row.booked = amount_value(&amount, row.is_debit);

	take_funds_type(bai2);
	cells[COLUMN_DIRECTION] = span_of_string(row.is_debit ? "debit" : "credit");
	cells[COLUMN_TYPE] = type.text;
	cells[COLUMN_BANK_REFERENCE] = take_reference(bai2);
	cells[COLUMN_CUSTOMER_REFERENCE] = take_reference(bai2);
	cells[COLUMN_TEXT] = trimmed(bai2->fields);
	cells[COLUMN_END_TO_END_ID] = tagged_value(cells[COLUMN_TEXT], "EREF");
	if (cells[COLUMN_END_TO_END_ID].data == NULL)
		cells[COLUMN_END_TO_END_ID] = NO_TEXT;
	fingerprint = fingerprint_add(bank->account, span_of_string(row.currency));
	row.fingerprint = fingerprint_add(fingerprint, trimmed(bai2->records.fields));

	bank_add_row(bank, &row);
	bank_note_ids(bank,
				  cells[cells[COLUMN_END_TO_END_ID].length > 0 ? COLUMN_END_TO_END_ID
															   : COLUMN_CUSTOMER_REFERENCE],
				  cells[COLUMN_TEXT]);
	bank_end_entry(bank, &row, &amount, cells[COLUMN_BANK_REFERENCE]);
}

/* A figure that is left out is not checked.  Only an account's figures have a currency. */
static void
check_stated(Bai2 *bai2, const char *what, Numeric found)
{
	Cell cell = take_cell(bai2, what);
	WrittenAmount number;
	Numeric stated;

	if (!read_number(cell, &number))
		return;
	stated = amount_value(&number, number.negative);
	if (bai2->level == IN_ACCOUNT)
		bank_check(&bai2->bank, cell.line, what, stated, found);
	else
		check_figure(bai2->bank.reading, (FigurePlace){cell.line, what}, stated, found);
}

static void
read_trailer(Bai2 *bai2)
{
	const ControlTotals *own = &bai2->control[bai2->level];
	ControlTotals *outer = &bai2->control[bai2->level - 1];
	Span fields = bai2->fields;
	WrittenAmount stated;

	/* The total around this one adds up what the trailers state, right or wrong. */
	if (read_number(take_cell(bai2, "the control total"), &stated))
		running_sum_add(bai2->bank.reading, &outer->amounts, &stated, stated.negative);
	outer->records += own->records;
	outer->members++;

	bai2->fields = fields;
	check_stated(bai2, "the control total", running_sum_value(&own->amounts));
	if (bai2->level != IN_ACCOUNT)
		check_stated(bai2,
					 bai2->level == IN_GROUP ? "the number of accounts" : "the number of groups",
					 int64_to_numeric(own->members));
	if (bai2->level == IN_FILE && bai2->fields.length == 0 && !bai2->records.lines.terminated)
		bank_refuse(bai2->records.line, "the file is cut off", NULL);
	check_stated(bai2, "the number of records", int64_to_numeric(own->records));
}

/* A bank may report an account's totals and none of its transactions. */
static void
close_account(Bai2 *bai2)
{
	Bank *bank = &bai2->bank;
	bool has_transactions = bank->totals.credits + bank->totals.debits > 0;

	if (!bai2->is_intraday)
		bank_check_balances(bank,
							running_sum_value(has_transactions ? &bank->change : &bai2->summary));
	bank_close_statement(bank);
}

/* Where a record may stand, and what reads it. */
typedef struct Bai2RecordType
{
	Bai2Code code;
	Bai2Level level;
	void (*read)(Bai2 *bai2);
} Bai2RecordType;

static const Bai2RecordType record_types[] = {
	{BAI2_TRANSACTION, IN_ACCOUNT, read_transaction}, {BAI2_FILE, OUTSIDE_FILE, read_file_header},
	{BAI2_GROUP, IN_FILE, read_group_header},		  {BAI2_ACCOUNT, IN_GROUP, read_account_header},
	{BAI2_ACCOUNT_END, IN_ACCOUNT, read_trailer},	  {BAI2_GROUP_END, IN_GROUP, read_trailer},
	{BAI2_FILE_END, IN_FILE, read_trailer},
};

static const Bai2RecordType *
find_record_type(const Bai2 *bai2)
{
	static const char *const expected[] = {
		[OUTSIDE_FILE] = "a file header (01)",
		[IN_FILE] = "a group header (02) or the file trailer (99)",
		[IN_GROUP] = "an account (03) or the group trailer (98)",
		[IN_ACCOUNT] = "a transaction (16) or the account trailer (49)"};

	for (int i = 0; i < lengthof(record_types); i++)
		if ((int) record_types[i].code == bai2->records.code &&
			record_types[i].level == bai2->level)
			return &record_types[i];
	if (!bai2->has_files)
		syntax_refuse(bai2->bank.reading, "It does not start with a record 01.");
	bank_refuse(bai2->records.line, psprintf("expected %s", expected[bai2->level]),
				"The file is damaged, or a part of it is cut off.");
}

static void
read_record(Bai2 *bai2)
{
	const Bai2RecordType *type = find_record_type(bai2);

	if (type->code <= BAI2_ACCOUNT)
		bai2->control[++bai2->level] = (ControlTotals){0};
	bai2->control[bai2->level].records += bai2->records.count;
	bai2->fields = bai2->records.fields;
	type->read(bai2);

	if (type->code == BAI2_ACCOUNT_END)
		close_account(bai2);
	if (type->read == read_trailer)
		bai2->level--;
}

void
bai2_read(Reading *reading)
{
	Bai2 bai2 = {.records = bai2_records_open(
					 decoder_read, decoder_open(reading->source, reading->format->encoding))};
	MemoryContext caller;

	bai2.bank = bank_begin(reading, column_cell, &bai2);
	caller = MemoryContextSwitchTo(bai2.bank.row_memory);
	while (bai2_records_next(&bai2.records))
	{
		/* What is left of a last record would give a misleading error. */
		if (bai2.records.next_code == BAI2_NO_RECORD && bai2.level != OUTSIDE_FILE &&
			(bai2.level != IN_FILE || bai2.records.code != BAI2_FILE_END))
			break;
		read_record(&bai2);
		MemoryContextReset(bai2.bank.row_memory);
	}
	MemoryContextSwitchTo(caller);

	if (bai2.records.problem)
		bank_refuse(bai2.records.lines.number, bai2.records.problem, NULL);
	if (!bai2.has_files)
		syntax_refuse(reading, "It does not start with a record 01.");
	if (bai2.level != OUTSIDE_FILE)
		bank_refuse(bai2.records.lines.number, "the file is cut off",
					"A whole file ends with its trailer (99).");
}
