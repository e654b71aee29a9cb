/*
 * table_day.c
 *	  Reads the day on which a table's row is booked.
 *
 * A table has one order of day, month and year.  Unless the format gives it, the
 * first date that can be read only one way settles it.  If a date comes first
 * that can be read both ways, a second scan looks ahead for such a one.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "common/clock.h"
#include "common/time_zone.h"
#include "ledger/readers/table_day.h"
#include "ledger/values/like.h"
#include "ledger/values/locale_data.h"

#define UNIX_TIME_DIGITS 10
#define SERIAL_DIGITS 5
#define MAX_DATE_BYTES 200

/* For a look ahead at the two-digit years. */
typedef struct YearVote
{
	PartOrder order;
	DateADT today;
	int64 lead_of_year_first; /* in days nearer to today, over all rows */
} YearVote;

DayReader
day_reader_begin(const Reading *reading)
{
	const Format *format = reading->format;

	return (DayReader){.reading = reading,
					   .order = format->date_order,
					   .short_years_checked = format->date_order != ORDER_UNKNOWN,
					   .day = DATEVAL_NOBEGIN,
					   .last_digits = 2,
					   .position = NO_POSITION,
					   .zone = format->timezone};
}

static Cell
date_cell(const TableLine *row)
{
	return field_cell(row->format->booked_on, &row->input);
}

/* The only order in which the text is a date; ORDER_UNKNOWN if both or neither will do. */
static PartOrder
evident_order(Span text)
{
	WrittenDate date;
	bool day_first = parse_date(text, ORDER_DMY, &date);
	bool month_first = parse_date(text, ORDER_MDY, &date);

	if (day_first == month_first)
		return ORDER_UNKNOWN;
	return day_first ? ORDER_DMY : ORDER_MDY;
}

static bool
look_for_order(void *arg, TableLine *row)
{
	PartOrder *order = arg;

	if (row->role == LINE_ROW)
		*order = evident_order(date_cell(row).text);
	return *order == ORDER_UNKNOWN;
}

static void
settle_order(DayReader *days, const TableLine *row, Cell cell)
{
	days->order = evident_order(cell.text);
	if (days->order == ORDER_UNKNOWN)
		rows_scan(row->format, row->layout, look_for_order, &days->order);
	if (days->order == ORDER_UNKNOWN)
		refuse_cell(
			cell, "can be read day or month first, and no date_format says which",
			"Add a \"date_format\" such as \"DD/MM/YYYY\" or \"MM/DD/YYYY\" to the format.");
}

static bool
vote_on_year(void *arg, TableLine *row)
{
	YearVote *vote = arg;
	Span text = row->role == LINE_ROW ? date_cell(row).text : NO_TEXT;
	WrittenDate last;
	WrittenDate first;

	if (!parse_date(text, vote->order, &last) || !last.uses_order)
		return true;
	if (!parse_date(text, ORDER_YMD, &first))
	{
		vote->lead_of_year_first = 0;
		return false;
	}
	vote->lead_of_year_first +=
		abs(written_day(&last) - vote->today) - abs(written_day(&first) - vote->today);
	return true;
}

/*
 * 26.03.01 is a date in 2001 to some, and in 2026 to others.  The year is taken
 * to come last, unless the column as a whole lies nearer to today with it first.
 */
static void
check_short_years(DayReader *days, const TableLine *row, Cell cell)
{
	YearVote vote = {days->order, (DateADT) (clock_now() / USECS_PER_DAY)};

	days->short_years_checked = true;
	rows_scan(row->format, row->layout, vote_on_year, &vote);
	if (vote.lead_of_year_first > 0)
		refuse_cell(cell, "can be read with the year first or last, and no date_format says which",
					"Add a \"date_format\" such as \"DD.MM.YY\" or \"YY.MM.DD\" to the format.");
}

/* Unix time, or a spreadsheet's serial number, whose fraction is the time of day. */
static bool
parse_count(const TableLine *row, Span text, PartOrder order, WrittenDate *date)
{
	const Sheet *sheet = row->layout->grid.sheet;
	Span digits = take_while(&text, is_digit);
	int julian_day;

	if (take(&text, ".") || take(&text, ","))
		take_while(&text, is_digit);
	if (text.length > 0 ||
		digits.length != (order == ORDER_SERIAL ? SERIAL_DIGITS : UNIX_TIME_DIGITS))
		return false;

	*date = (WrittenDate){0};
	if (order == ORDER_SERIAL)
		julian_day =
			(int) digits_value(digits) + (sheet ? sheet->store->day_zero : JULIAN_DAY_ZERO_1900);
	else
	{
		julian_day = (int) (digits_value(digits) / SECS_PER_DAY) + UNIX_EPOCH_JDATE;
		date->seconds = (int) (digits_value(digits) % SECS_PER_DAY);
		date->has_time = date->has_offset = true;
	}
	j2date(julian_day, &date->year, &date->month, &date->day);
	return true;
}

static bool
is_word_byte(char c)
{
	return is_letter(c) || IS_HIGHBIT_SET(c);
}

/* The "de" of "16 de marzo de 2026", and the Polish, Russian and Ukrainian letters for "year". */
static bool
is_filler(Span word)
{
	return span_is(word, "de") || span_is(word, "r") || span_is(word, "\u0433") ||
		   span_is(word, "\u0440");
}

/* The text with the months' names of other languages in English. */
static Span
in_english(Span text)
{
	StringInfoData result;

	initStringInfo(&result);
	while (text.length > 0)
	{
		Span word = take_while(&text, is_word_byte);
		int month = word.length > 0 ? month_called(word) : 0;

		if (word.length == 0)
			appendStringInfoChar(&result, peek(take_bytes(&text, 1)));
		else if (is_filler(word))
			take(&text, ".");
		else if (month > 0)
			appendStringInfoString(&result, english_month_name(month));
		else
			appendBinaryStringInfo(&result, word.data, word.length);
	}
	return trimmed((Span){result.data, result.len});
}

/* 03/03/2026 is the same day both ways round, so it needs no order. */
static bool
parse_in_column_order(DayReader *days, const TableLine *row, Cell cell, WrittenDate *date)
{
	if (cell.type == CELL_DATE && parse_date(cell.text, ORDER_YMD, date) && !date->uses_order)
		return true;
	if (days->order == ORDER_UNIX_TIME || days->order == ORDER_SERIAL)
		return parse_count(row, cell.text, days->order, date);
	if (days->order != ORDER_UNKNOWN)
		return parse_date(cell.text, days->order, date);

	if (!parse_date(cell.text, ORDER_DMY, date) && !parse_date(cell.text, ORDER_MDY, date))
		return false;
	if (!date->uses_order || date->day == date->month)
		return true;
	settle_order(days, row, cell);
	return parse_date(cell.text, days->order, date);
}

static bool
parse_in_any_language(DayReader *days, const TableLine *row, Cell cell, WrittenDate *date)
{
	if (parse_in_column_order(days, row, cell, date))
		return true;
	if (cell.text.length > MAX_DATE_BYTES || !has_digit(cell.text))
		return false;
	cell.text = in_english(cell.text);
	return parse_in_column_order(days, row, cell, date);
}

static _Noreturn void
refuse_date(const TableLine *row, Cell cell)
{
	const char *hint = "If the line is a total or a note, map it to skip under \"kind\".";
	WrittenDate date;

	if (parse_date(cell.text, ORDER_DMY, &date) || parse_date(cell.text, ORDER_MDY, &date))
		refuse_cell(cell, "is not a date in the order that the column has",
					row->format->date_order ? "Check \"date_format\" in the format."
											: "Other dates in the file have the other order.");
	if (parse_count(row, cell.text, ORDER_SERIAL, &date))
		hint = "For a spreadsheet's day numbers, add \"date_format\": \"serial\".";
	else if (parse_count(row, cell.text, ORDER_UNIX_TIME, &date))
		hint = "For Unix time, add \"date_format\": \"unix\".";
	else if (has_digit(cell.text))
		hint = psprintf("%s To cut the date out, or to translate a word in it, give \"booked_on\" "
						"a \"pattern\" or \"replace\".",
						hint);
	refuse_cell(cell, "is not a date", hint);
}

static pg_tz *
named_zone(DayReader *days, Cell cell, Span name)
{
	if (days->named_zone == NULL || !span_is(name, pg_get_timezone_name(days->named_zone)))
		days->named_zone = time_zone_find(span_string(name));
	if (days->named_zone == NULL)
		refuse_cell(cell, "ends in a time zone that is not known", NULL);
	return days->named_zone;
}

/* A column such as created_utc or "Date (UTC)" names its own zone. */
static pg_tz *
column_zone(DayReader *days, Cell cell)
{
	if (cell.position != days->position)
	{
		bool is_utc = is_like(cell.column, "%utc") || is_like(cell.column, "%(utc)");

		days->position = cell.position;
		days->zone = is_utc ? time_zone_get("UTC") : days->reading->format->timezone;
	}
	return days->zone;
}

static DateADT
read_date(DayReader *days, const TableLine *row, Cell cell, WrittenDate *date)
{
	if (!parse_in_any_language(days, row, cell, date))
		refuse_date(row, cell);
	if (date->short_year && date->uses_order && !days->short_years_checked)
		check_short_years(days, row, cell);
	return booking_day(days->reading, date,
					   date->zone.length > 0 ? named_zone(days, cell, date->zone)
											 : column_zone(days, cell));
}

/* Stops at the first row that has a day. */
static bool
look_for_day(void *arg, TableLine *row)
{
	DayReader *days = arg;
	WrittenDate date;

	if (row->role != LINE_ROW || !has_digit(date_cell(row).text))
		return true;
	days->day = read_date(days, row, date_cell(row), &date);
	return false;
}

/* A file that is cut off inside its last date may still end in a date, such as 2026-03-1. */
static void
check_date_is_whole(DayReader *days, const CsvReader *csv, Cell cell, const WrittenDate *date)
{
	const char *end = cell.text.data + cell.text.length;
	int digits = 0;

	while (!date->has_time && digits < cell.text.length && is_digit(end[-1 - digits]))
		digits++;
	if (csv->unterminated && end == csv->raw.data + csv->raw.length && !date->has_time &&
		digits < days->last_digits)
		refuse_cell(cell, "is shorter than other dates, and ends a file that may be cut off",
					"If the row is complete, end it with a line break.");
	days->last_digits = digits;
}

/*
 * A fee, or a row that is not booked yet, may have a word for a date.  It gets
 * the day of a neighbouring row.  False if no row has one.
 */
bool
day_read(DayReader *days, const TableLine *row, DateADT *day)
{
	Cell cell = date_cell(row);
	WrittenDate date;

	if (kind_is_movement(row->rule->kind) || has_digit(cell.text))
	{
		days->day = read_date(days, row, cell, &date);
		if (row->csv)
			check_date_is_whole(days, row->csv, cell, &date);
	}
	else if (DATE_IS_NOBEGIN(days->day))
	{
		days->day = DATEVAL_NOEND;
		rows_scan(row->format, row->layout, look_for_day, days);
	}
	*day = days->day;
	return !DATE_NOT_FINITE(days->day);
}
