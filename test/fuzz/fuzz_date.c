/*
 * fuzz_date.c
 *	  A date that is read is in the calendar, and reads the same when written as ISO 8601.
 *
 * Sources: ledger/values/date.c
 */
#include "fuzz.h"

#include <time.h>

#include "ledger/values/date.h"

static void
check_text(Span text, PartOrder order)
{
	WrittenDate date, again;
	struct tm day;
	char iso[40];

	if (!parse_date(text, order, &date))
		return;
	day = (struct tm){.tm_year = date.year - 1900, .tm_mon = date.month - 1, .tm_mday = date.day};
	timegm(&day);
	CHECK(day.tm_mon == date.month - 1 && day.tm_mday == date.day);
	CHECK(date.seconds >= 0 && date.seconds <= 24 * 3600 && abs(date.offset) <= 15 * 3600);

	snprintf(iso, sizeof(iso), "%d-%02d-%02d", date.year, date.month, date.day);
	CHECK(parse_date(span_of_string(iso), order, &again) && !again.uses_order);
	CHECK(again.year == date.year && again.month == date.month && again.day == date.day);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *format = strndup((const char *) data, size);

	for (PartOrder order = ORDER_DMY; order <= ORDER_YMD; order++)
		check_text((Span){(const char *) data, size}, order);
	date_format_order(format);
	free(format);
	return 0;
}
