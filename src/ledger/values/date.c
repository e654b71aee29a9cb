/*
 * date.c
 *	  Reads a date, with or without a time, as people and banks write it.
 *
 * PostgreSQL's own readers will not do: they follow DateStyle, choose the order
 * value by value, and take words such as "today".  This file needs no server.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "ledger/values/date.h"

#define FIRST_YEAR 1900
#define LAST_YEAR 2199
#define FIRST_SHORT_YEAR 1970

static const char *const month_names[] = {"january",   "february", "march",	   "april",
										  "may",	   "june",	   "july",	   "august",
										  "september", "october",  "november", "december"};
static const char *const day_names[] = {"monday", "tuesday",  "wednesday", "thursday",
										"friday", "saturday", "sunday"};
static const char *const ordinal_endings[] = {"st", "nd", "rd", "th", NULL};

/* Korean, Chinese and Japanese put a sign for year, month and day after each number. */
static const char *const separators[] = {"-",	   "/",		 ".",	   ",", "\uB144",
										 "\uC6D4", "\u5E74", "\u6708", NULL};
static const char *const day_endings[] = {".", "\uC77C", "\u65E5", NULL};

/* One of a date's three numbers. */
typedef struct DatePart
{
	int value;
	int ndigits; /* 0 for a month's name */
} DatePart;

/* Takes one of the names, whole or cut to three letters or more, and gives its number from 1. */
static int
take_name(Span *text, const char *const *names, int count)
{
	Span rest = *text;
	Span word = take_while(&rest, is_letter);

	for (int i = 0; word.length >= 3 && i < count; i++)
		if (pg_strncasecmp(word.data, names[i], word.length) == 0)
		{
			*text = rest;
			return i + 1;
		}
	return 0;
}

static inline DatePart
number_part(Span digits)
{
	return (DatePart){digits_value(digits), digits.length};
}

static inline bool
take_part(Span *text, DatePart *part)
{
	Span digits = take_while(text, is_digit);

	if (digits.length == 0)
	{
		*part = (DatePart){take_name(text, month_names, lengthof(month_names)), 0};
		return part->value > 0;
	}
	if (digits.length == 3 || digits.length > 4)
		return false;
	*part = number_part(digits);
	if (is_letter(peek(*text)))
		take_any(text, ordinal_endings);
	return true;
}

static bool
take_separated_parts(Span *text, DatePart *parts)
{
	for (int i = 0; i < 3; i++)
	{
		if (!take_part(text, &parts[i]))
			return false;
		take_any(text, i < 2 ? separators : day_endings);
		skip_blanks(text);
	}
	return true;
}

/* Six or eight digits in a row.  No century is also a month, so eight show where the year is. */
static void
take_joined_parts(Span *text, int ndigits, DatePart *parts)
{
	int year_at = -1;

	if (ndigits == 8)
		year_at = digits_value((Span){text->data + 4, 2}) <= MONTHS_PER_YEAR ? 0 : 2;
	for (int i = 0; i < 3; i++)
		parts[i] = number_part(take_bytes(text, i == year_at ? 4 : 2));
	skip_blanks(text);
}

/* The order that the parts themselves show, if they do. */
static PartOrder
evident_order(const DatePart *parts, PartOrder order)
{
	if (parts[0].ndigits == 4)
		return ORDER_YMD;
	if (parts[0].ndigits == 0)
		return ORDER_MDY;
	if (parts[1].ndigits == 0)
		return order == ORDER_YMD && parts[2].ndigits != 4 ? ORDER_YMD : ORDER_DMY;
	return ORDER_UNKNOWN;
}

static int
days_in_month(int year, int month)
{
	static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

	return lengths[month - 1] + (month == 2 && isleap(year));
}

static bool
assign_parts(const DatePart *parts, PartOrder order, WrittenDate *date)
{
	PartOrder evident = evident_order(parts, order);
	DatePart year, month, day;

	date->uses_order = evident == ORDER_UNKNOWN;
	if (!date->uses_order)
		order = evident;
	year = parts[order == ORDER_YMD ? 0 : 2];
	month = parts[order == ORDER_MDY ? 0 : 1];
	day = parts[order == ORDER_YMD ? 2 : order == ORDER_MDY ? 1 : 0];
	if (year.ndigits < 2 || month.ndigits > 2 || day.ndigits == 0 || day.ndigits > 2)
		return false;

	date->short_year = year.ndigits == 2;
	date->year = year.value;
	if (date->short_year)
		date->year += 1900 + year.value < FIRST_SHORT_YEAR ? 2000 : 1900;
	date->month = month.value;
	date->day = day.value;
	return date->year >= FIRST_YEAR && date->year <= LAST_YEAR && date->month >= 1 &&
		   date->month <= MONTHS_PER_YEAR && date->day >= 1 &&
		   date->day <= days_in_month(date->year, date->month);
}

/* Takes H, H:MM, H:MM:SS, HHMM or HHMMSS, and gives the number of fields; 0 for anything else. */
static int
take_clock(Span *text, int *seconds)
{
	Span digits = take_while(text, is_digit);
	int fields[3] = {0};
	int count = 0;

	if (digits.length == 4 || digits.length == 6)
		while (digits.length > 0)
			fields[count++] = digits_value(take_bytes(&digits, 2));
	else if (digits.length == 1 || digits.length == 2)
	{
		fields[count++] = digits_value(digits);
		while (count < 3 && take(text, ":"))
		{
			digits = take_while(text, is_digit);
			if (digits.length != 2)
				return 0;
			fields[count++] = digits_value(digits);
		}
	}
	*seconds = fields[0] * SECS_PER_HOUR + fields[1] * SECS_PER_MINUTE + Min(fields[2], 59);
	return fields[1] < MINS_PER_HOUR && fields[2] <= SECS_PER_MINUTE ? count : 0;
}

static bool
take_time(Span *text, WrittenDate *date)
{
	const int noon = 12 * SECS_PER_HOUR;
	Span rest;
	Span word;

	if (take_clock(text, &date->seconds) < 2)
		return false;
	if (take(text, ".") || take(text, ","))
		take_while(text, is_digit);
	skip_blanks(text);
	take(text, "\u202F");

	rest = *text;
	word = take_while(&rest, is_letter);
	if (span_is(word, "AM") || span_is(word, "PM"))
	{
		*text = rest;
		if (date->seconds >= noon + SECS_PER_HOUR)
			return false;
		date->seconds = date->seconds % noon + (span_is(word, "PM") ? noon : 0);
		skip_blanks(text);
	}
	date->has_time = true;
	return date->seconds <= SECS_PER_DAY;
}

/* An abbreviation such as CST has several meanings, so it gives no offset. */
static bool
take_zone(Span *text, WrittenDate *date)
{
	Span name = take_while(text, is_letter);
	bool west;

	if (date->has_time && name.length > 0 && peek(*text) == '/')
	{
		date->zone = (Span){name.data, name.length + text->length};
		take_bytes(text, text->length);
		return true;
	}

	date->has_offset = span_is(name, "Z") || span_is(name, "UTC") || span_is(name, "GMT");
	if (name.length > 0 && !date->has_offset)
		return date->has_time && name.length >= 3 && name.length <= 5;

	west = take(text, "-");
	if (!west && !take(text, "+"))
		return true;
	if (take_clock(text, &date->offset) < (date->has_time ? 1 : 2) ||
		date->offset > MAX_TZDISP_HOUR * SECS_PER_HOUR)
		return false;
	date->offset *= west ? -1 : 1;
	return date->has_offset = true;
}

/* False if the text is no date.  The order counts only where the text does not show its own. */
bool
parse_date(Span text, PartOrder order, WrittenDate *date)
{
	DatePart parts[3];
	Span rest;
	int ndigits;

	*date = (WrittenDate){0};
	skip_text_marker(&text);
	if (is_letter(peek(text)) && take_name(&text, day_names, lengthof(day_names)))
	{
		take_any(&text, separators);
		skip_blanks(&text);
	}

	rest = text;
	ndigits = take_while(&rest, is_digit).length;
	if (ndigits == 6 || ndigits == 8 || ndigits == 12 || ndigits == 14)
		take_joined_parts(&text, Min(ndigits, 8), parts);
	else if (!take_separated_parts(&text, parts))
		return false;
	if (!assign_parts(parts, order, date))
		return false;

	if (take(&text, "T") || take(&text, ",") || take(&text, "at") || is_digit(peek(text)))
	{
		skip_blanks(&text);
		if (!take_time(&text, date))
			return false;
	}
	return text.length == 0 || (take_zone(&text, date) && text.length == 0);
}

/* The month counts from 1. */
const char *
english_month_name(int month)
{
	Assert(month >= 1 && month <= MONTHS_PER_YEAR);
	return month_names[month - 1];
}

/* What a date_format such as DD.MM.YY, %m/%d/%Y or DMY says; ORDER_UNKNOWN if it makes no sense. */
PartOrder
date_format_order(const char *format)
{
	static const char *const weekdays[] = {"Day", "Dy", NULL};
	Span text = span_of_string(format);
	char order[4] = "";
	int count = 0;

	if (span_is(text, "unix"))
		return ORDER_UNIX_TIME;
	if (span_is(text, "serial"))
		return ORDER_SERIAL;

	take_any(&text, weekdays);
	while (text.length > 0 && count < 3)
	{
		char letter = take(&text, "%b") ? 'm' : ascii_lower(take_bytes(&text, 1).data[0]);

		if (strchr("dmy", letter) && !strchr(order, letter))
			order[count++] = letter;
	}
	return strcmp(order, "dmy") == 0   ? ORDER_DMY
		   : strcmp(order, "mdy") == 0 ? ORDER_MDY
		   : strcmp(order, "ymd") == 0 ? ORDER_YMD
									   : ORDER_UNKNOWN;
}
