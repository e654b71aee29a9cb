/*
 * csv_ledger.c
 *	  Reads a CSV file's rows as ledger entries.
 *
 * A file has one decimal mark and one date order.  Unless the format gives them,
 * the first value that can be read only one way settles them.  If a value comes
 * first that can be read both ways, a second scan looks ahead for such a one.
 */
#include "postgres.h"

#include "utils/datetime.h"
#include "utils/memutils.h"

#include "ledger/readers/csv_ledger.h"
#include "ledger/readers/rows.h"

/* The day from which spreadsheets count. */
#define SERIAL_EPOCH_JDATE 2415019

typedef struct CsvLedger
{
	Reading *reading;
	const Format *format;
	Layout layout;
	RowScan *scan;
	pg_tz *zones[MAX_CHOICES]; /* that the columns of booked_on are written in */

	char decimal_mark; /* 0 until it is settled */
	PartOrder date_order;
	bool short_years_checked;
	int debit_sign; /* that debits are written with; 0 until one is seen */

	/* Of the rows before. */
	char currency[CURRENCY_SIZE];
	DateADT day;
	int date_digits;
} CsvLedger;

/* The only decimal mark under which the text is an amount; 0 if both or neither will do. */
static char
evident_mark(Span text)
{
	WrittenAmount amount;
	bool point = parse_amount(text, '.', &amount);
	bool comma = parse_amount(text, ',', &amount);

	return point == comma ? 0 : point ? '.' : ',';
}

static char
look_for_mark(const CsvLedger *ledger)
{
	const Format *format = ledger->format;
	const Field *fields[] = {&format->amount, &format->credit, &format->debit};
	RowScan *ahead = rows_begin(ledger->reading, &ledger->layout);
	char mark = 0;

	while (!mark && rows_next(ahead))
		for (int i = 0; !mark && i < lengthof(fields); i++)
			if (fields[i]->npositions > 0)
				mark = evident_mark(rows_cell(ahead, fields[i]).text);
	return mark;
}

static void
settle_mark(CsvLedger *ledger, Cell cell)
{
	ledger->decimal_mark = evident_mark(cell.text);
	if (!ledger->decimal_mark)
		ledger->decimal_mark = look_for_mark(ledger);
	if (!ledger->decimal_mark)
		refuse_cell(cell, "can be read with either decimal_mark, and no other amount tells which",
					"Add \"decimal_mark\": \".\" or \"decimal_mark\": \",\" to the format.");
}

static void
refuse_amount(const CsvLedger *ledger, Cell cell)
{
	if (evident_mark(cell.text))
		refuse_cell(
			cell,
			psprintf("is not an amount where the decimal mark is \"%c\"", ledger->decimal_mark),
			ledger->format->decimal_mark ? "Check \"decimal_mark\" in the format."
										 : "Other amounts in the file have that mark.");
	if (matches_pattern(cell.text, "%_e+_%"))
		refuse_cell(cell, "is an amount with an exponent, and may have been rounded",
					"Import the file as the partner sent it, not as a spreadsheet saved it.");
	refuse_cell(cell, "is not an amount", NULL);
}

static void
read_number(CsvLedger *ledger, Cell cell, WrittenAmount *amount)
{
	int implied = ledger->format->implied_decimals;
	bool valid = parse_amount(cell.text, ledger->decimal_mark ? ledger->decimal_mark : '.', amount);

	if (!ledger->decimal_mark && (valid ? amount->uses_marks : evident_mark(cell.text)))
	{
		settle_mark(ledger, cell);
		valid = parse_amount(cell.text, ledger->decimal_mark, amount);
	}
	if (!valid)
		refuse_amount(ledger, cell);
	if (implied > 0 && amount->scale > 0)
		refuse_cell(cell, "has decimals, though the format says that they are implied",
					"Check \"implied_decimals\" in the format.");
	if (amount->currency.length > 0 && !span_is(amount->currency, ledger->currency))
		refuse_cell(cell, psprintf("is not in the row's currency, %s", ledger->currency), NULL);
	amount->scale += implied;
}

/* "negative" is the sign in the file, which the format may turn round. */
static Numeric
signed_amount(const CsvLedger *ledger, const WrittenAmount *amount, bool negative)
{
	return amount_value(amount, negative != ledger->format->negate);
}

static bool
flag_says_debit(const CsvLedger *ledger, Cell cell, const WrittenAmount *amount)
{
	Cell flag = rows_cell(ledger->scan, &ledger->format->flag);

	if (span_is(flag.text, ledger->format->debit_flag))
		return true;
	if (!span_is(flag.text, ledger->format->credit_flag))
		refuse_cell(flag, "is neither the format's flag for a credit nor that for a debit", NULL);
	if (amount->negative)
		refuse_cell(cell, "is negative, but flagged as a credit", NULL);
	return false;
}

static Numeric
read_signed_column(CsvLedger *ledger, Cell cell)
{
	WrittenAmount amount;

	read_number(ledger, cell, &amount);
	return signed_amount(ledger, &amount,
						 ledger->format->flag.npositions > 0
							 ? flag_says_debit(ledger, cell, &amount)
							 : amount.negative);
}

static bool
is_zero(const WrittenAmount *amount)
{
	for (int i = 0; i < amount->ndigits; i++)
		if (amount->digits[i] != '0')
			return false;
	return true;
}

/* Some files write debits with a minus and some without.  One that does both means something else.
 */
static Numeric
read_debit(CsvLedger *ledger, Cell cell)
{
	WrittenAmount amount;

	read_number(ledger, cell, &amount);
	if (!is_zero(&amount))
	{
		int sign = amount.negative ? -1 : 1;

		if (ledger->debit_sign == -sign)
			refuse_cell(cell, "has another sign than the debits before it", NULL);
		ledger->debit_sign = sign;
	}
	return signed_amount(ledger, &amount, true);
}

static Numeric
read_credit_and_debit(CsvLedger *ledger, Cell credit, Cell debit)
{
	if (debit.text.length == 0)
		return read_signed_column(ledger, credit);
	if (credit.text.length == 0)
		return read_debit(ledger, debit);
	return amount_sum(read_signed_column(ledger, credit), read_debit(ledger, debit));
}

/*
 * A fee or a payout may have no gross amount, and then no currency to speak of.
 * It is kept as zero, in the currency of the row before.
 */
static void
read_money(CsvLedger *ledger, Entry *entry)
{
	const Format *format = ledger->format;
	bool two_columns = format->debit.npositions > 0;
	Cell amount = rows_cell(ledger->scan, two_columns ? &format->credit : &format->amount);
	Cell debit = two_columns ? rows_cell(ledger->scan, &format->debit) : amount;
	Cell currency = rows_cell(ledger->scan, &format->currency);

	entry->currency = ledger->currency;
	if (entry->kind == ENTRY_OTHER && amount.text.length + debit.text.length == 0)
	{
		currency.text = currency.text.length > 0 ? currency.text : span_of_string("XXX");
		if (ledger->currency[0] == '\0')
			cell_currency(currency, ledger->currency);
		entry->amount = int64_to_numeric(0);
		return;
	}

	cell_currency(currency, ledger->currency);
	entry->amount = two_columns ? read_credit_and_debit(ledger, amount, debit)
								: read_signed_column(ledger, amount);
	if (entry->kind == ENTRY_BY_SIGN)
		entry->kind = kind_by_sign(entry->amount);
}

/* The only order in which the text is a date; ORDER_UNKNOWN if both or neither will do. */
static PartOrder
evident_order(Span text)
{
	WrittenDate date;
	bool day_first = parse_date(text, ORDER_DMY, &date);
	bool month_first = parse_date(text, ORDER_MDY, &date);

	return day_first == month_first ? ORDER_UNKNOWN : day_first ? ORDER_DMY : ORDER_MDY;
}

static void
settle_order(CsvLedger *ledger, Cell cell)
{
	RowScan *ahead;

	ledger->date_order = evident_order(cell.text);
	if (ledger->date_order)
		return;

	ahead = rows_begin(ledger->reading, &ledger->layout);
	while (!ledger->date_order && rows_next(ahead))
		ledger->date_order = evident_order(rows_cell(ahead, &ledger->format->booked_on).text);
	if (!ledger->date_order)
		refuse_cell(
			cell, "can be read day or month first, and no date_format says which",
			"Add a \"date_format\" such as \"DD/MM/YYYY\" or \"MM/DD/YYYY\" to the format.");
}

/*
 * 26.03.01 is a date in 2001 to some, and in 2026 to others.  The year is taken
 * to come last, unless the column as a whole lies nearer to today with it first.
 */
static void
check_short_years(CsvLedger *ledger, Cell cell)
{
	RowScan *ahead = rows_begin(ledger->reading, &ledger->layout);
	DateADT today = clock_now() / USECS_PER_DAY;
	int64 lead = 0;

	ledger->short_years_checked = true;
	while (rows_next(ahead))
	{
		Span text = rows_cell(ahead, &ledger->format->booked_on).text;
		WrittenDate last, first;

		if (!parse_date(text, ledger->date_order, &last) || !last.uses_order)
			continue;
		if (!parse_date(text, ORDER_YMD, &first))
			return;
		lead += abs(written_day(&last) - today) - abs(written_day(&first) - today);
	}
	if (lead > 0)
		refuse_cell(cell, "can be read with the year first or last, and no date_format says which",
					"Add a \"date_format\" such as \"DD.MM.YY\" or \"YY.MM.DD\" to the format.");
}

/* Unix time, or a spreadsheet's serial number, whose fraction is the time of day. */
static bool
parse_count(Span text, PartOrder order, WrittenDate *date)
{
	Span digits = take_while(&text, is_digit);
	bool unix_time = order == ORDER_UNIX_TIME;
	int64 count;

	if (take(&text, ".") || take(&text, ","))
		take_while(&text, is_digit);
	if (text.length > 0 || digits.length != (unix_time ? 10 : 5))
		return false;

	count = digits_value(digits);
	*date = (WrittenDate){
		.has_time = unix_time, .has_offset = unix_time, .seconds = count % SECS_PER_DAY};
	j2date(unix_time ? count / SECS_PER_DAY + UNIX_EPOCH_JDATE : count + SERIAL_EPOCH_JDATE,
		   &date->year, &date->month, &date->day);
	return true;
}

static void
refuse_date(const CsvLedger *ledger, Cell cell)
{
	WrittenDate date;

	if (parse_date(cell.text, ORDER_DMY, &date) || parse_date(cell.text, ORDER_MDY, &date))
		refuse_cell(cell, "is not a date in the order that the column has",
					ledger->format->date_order ? "Check \"date_format\" in the format."
											   : "Other dates in the file have the other order.");
	refuse_cell(cell, "is not a date",
				parse_count(cell.text, ORDER_SERIAL, &date)
					? "For a spreadsheet's day numbers, add \"date_format\": \"serial\"."
				: parse_count(cell.text, ORDER_UNIX_TIME, &date)
					? "For Unix time, add \"date_format\": \"unix\"."
					: "If the line is a total or a note, map it to skip under \"kind\".");
}

/* 03/03/2026 is the same day both ways round, so it needs no order. */
static bool
parse_in_column_order(CsvLedger *ledger, Cell cell, WrittenDate *date)
{
	if (ledger->date_order > ORDER_YMD)
		return parse_count(cell.text, ledger->date_order, date);
	if (ledger->date_order)
		return parse_date(cell.text, ledger->date_order, date);

	if (!parse_date(cell.text, ORDER_DMY, date) && !parse_date(cell.text, ORDER_MDY, date))
		return false;
	if (!date->uses_order || date->day == date->month)
		return true;
	settle_order(ledger, cell);
	return parse_date(cell.text, ledger->date_order, date);
}

static DateADT
read_date(CsvLedger *ledger, Cell cell, WrittenDate *date)
{
	const Field *field = &ledger->format->booked_on;
	pg_tz *zone = ledger->format->timezone;

	if (!parse_in_column_order(ledger, cell, date))
		refuse_date(ledger, cell);
	if (date->short_year && date->uses_order && !ledger->short_years_checked)
		check_short_years(ledger, cell);
	for (int i = 0; i < field->npositions; i++)
		if (field->positions[i] == cell.position && ledger->zones[i])
			zone = ledger->zones[i];
	return booking_day(ledger->reading, date, zone);
}

static bool
has_digit(Span text)
{
	while (text.length > 0 && !is_digit(peek(text)))
		take_bytes(&text, 1);
	return text.length > 0;
}

/* The day of the first row that has one. */
static DateADT
look_for_day(CsvLedger *ledger)
{
	RowScan *ahead = rows_begin(ledger->reading, &ledger->layout);
	WrittenDate date;

	while (rows_next(ahead))
	{
		Cell cell = rows_cell(ahead, &ledger->format->booked_on);

		if (has_digit(cell.text))
			return read_date(ledger, cell, &date);
	}
	return DATEVAL_NOEND;
}

/* A file that is cut off inside its last date may still end in a date, such as 2026-03-1. */
static void
check_date_is_whole(CsvLedger *ledger, Cell cell, const WrittenDate *date)
{
	const CsvReader *csv = ledger->scan->csv;
	int digits = 0;

	while (digits < cell.text.length && is_digit(cell.text.data[cell.text.length - 1 - digits]))
		digits++;
	if (csv->unterminated && cell.text.data + cell.text.length == csv->raw.data + csv->raw.length &&
		!date->has_time && digits < ledger->date_digits)
		refuse_cell(cell, "is shorter than other dates, and ends a file that may be cut off",
					"If the row is complete, end it with a line break.");
	ledger->date_digits = date->has_time ? 0 : digits;
}

/* A row that is not booked yet may have a word for a date.  It gets the day of its neighbour; false
 * if no row has one. */
static bool
read_day(CsvLedger *ledger, Entry *entry)
{
	Cell cell = rows_cell(ledger->scan, &ledger->format->booked_on);
	WrittenDate date;

	if (entry->kind != ENTRY_OTHER || has_digit(cell.text))
	{
		ledger->day = read_date(ledger, cell, &date);
		check_date_is_whole(ledger, cell, &date);
	}
	else if (DATE_IS_NOBEGIN(ledger->day))
		ledger->day = look_for_day(ledger);
	entry->booked_on = ledger->day;
	return !DATE_NOT_FINITE(ledger->day);
}

static Span
read_id(const CsvLedger *ledger, const Field *field)
{
	Span id = field->constant ? span_of_string(field->constant) : NO_TEXT;

	for (int i = 0; id.length == 0 && i < field->npositions; i++)
		id = cell_id(rows_cell_at(ledger->scan, field->positions[i]), field);
	return id;
}

static void
check_partner(const CsvLedger *ledger)
{
	Cell cell = rows_cell(ledger->scan, &ledger->format->partner);

	if (cell.text.length > 0 && !span_is(cell.text, ledger->reading->partner))
		refuse_cell(cell, "is not the partner that the file is imported for",
					"To leave other partners' rows out, add \"only\" to the format.");
}

static void
read_row(CsvLedger *ledger)
{
	const RowScan *scan = ledger->scan;
	Entry entry = {.kind = scan->kind, .line = scan->csv->line, .fingerprint = scan->fingerprint};

	/* The date comes first, since lacking one is what tells a total or a note. */
	if (!read_day(ledger, &entry))
	{
		ledger->reading->skipped++;
		return;
	}
	if (ledger->format->partner.npositions > 0)
		check_partner(ledger);
	read_money(ledger, &entry);
	entry.item_id = read_id(ledger, &ledger->format->item_id);
	entry.partner_reference = read_id(ledger, &ledger->format->partner_reference);
	ledger->reading->deliver(ledger->reading->arg, &entry);
}

/* A column such as created_utc or "Date (UTC)" names its own zone. */
static void
find_zones(CsvLedger *ledger)
{
	const Field *field = &ledger->format->booked_on;

	for (int i = 0; ledger->layout.names && i < field->npositions; i++)
		if (matches_pattern(ledger->layout.names[field->positions[i]], "%utc") ||
			matches_pattern(ledger->layout.names[field->positions[i]], "%(utc)"))
			ledger->zones[i] = pg_tzset("UTC");
}

void
csv_ledger_read(Reading *reading)
{
	Format *format = reading->format;
	CsvLedger ledger = {.reading = reading,
						.format = format,
						.layout = layout_find(reading->source, format),
						.decimal_mark = format->decimal_mark,
						.date_order = format->date_order,
						.short_years_checked = format->date_order != ORDER_UNKNOWN,
						.day = DATEVAL_NOBEGIN,
						.date_digits = 2};
	MemoryContext row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "ledger row", ALLOCSET_DEFAULT_SIZES);

	find_zones(&ledger);
	ledger.scan = rows_begin(reading, &ledger.layout);
	while (rows_next(ledger.scan))
	{
		MemoryContext caller = MemoryContextSwitchTo(row_memory);

		read_row(&ledger);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(row_memory);
	}
	reading->skipped += ledger.scan->skipped;
}
