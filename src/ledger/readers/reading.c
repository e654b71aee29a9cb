/*
 * reading.c
 *	  The rules for values that all kinds of file share.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "common/currency.h"
#include "ledger/readers/reading.h"

/* The most digits that int64_div_fast_to_numeric() can shift by three places without overflow. */
#define MAX_INT64_DIGITS 15

/* Writes the code in capitals, in at most CURRENCY_SIZE bytes. */
void
cell_currency(Cell cell, char *currency)
{
	if (!currency_parse(cell.text, currency))
		refuse_cell(cell, "is not a currency code", NULL);
}

/* A numeric with the digits and the scale that were written, and this sign. */
Numeric
amount_value(const WrittenAmount *amount, bool negative)
{
	char *text;

	if (amount->ndigits <= MAX_INT64_DIGITS)
	{
		int64 units = digits_value((Span){amount->digits, amount->ndigits});

		return int64_div_fast_to_numeric(negative ? -units : units, amount->scale);
	}
	text =
		psprintf("%s%.*se-%d", negative ? "-" : "", amount->ndigits, amount->digits, amount->scale);
	return DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(text),
											   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

DateADT
written_day(const WrittenDate *date)
{
	return date2j(date->year, date->month, date->day) - POSTGRES_EPOCH_JDATE;
}

static int
offset_in_zone(const WrittenDate *date, pg_tz *zone)
{
	struct pg_tm time = {.tm_year = date->year,
						 .tm_mon = date->month,
						 .tm_mday = date->day,
						 .tm_sec = date->seconds};

	return -DetermineTimeZoneOffset(&time, zone);
}

/*
 * A time whose zone is known, by its offset or from the format, is booked on the day that
 * it falls on in the partner's time zone.  Any other keeps the day that is written.
 */
DateADT
booking_day(const Reading *reading, const WrittenDate *date, pg_tz *written_in)
{
	pg_time_t moment;
	struct pg_tm *local;

	if (!date->has_time || !(date->has_offset || written_in))
		return written_day(date);

	moment =
		(pg_time_t) (written_day(date) + POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY;
	moment += date->seconds - (date->has_offset ? date->offset : offset_in_zone(date, written_in));
	local = pg_localtime(&moment, reading->partner_zone);
	return date2j(local->tm_year + 1900, local->tm_mon + 1, local->tm_mday) - POSTGRES_EPOCH_JDATE;
}
