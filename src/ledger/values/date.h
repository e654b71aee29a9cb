/*
 * date.h
 *	  Reads a date, with or without a time, as people and banks write it.
 */
#ifndef BATCHRECON_LEDGER_DATE_H
#define BATCHRECON_LEDGER_DATE_H

#include "ledger/values/text.h"

typedef enum PartOrder
{
	ORDER_UNKNOWN,
	ORDER_DMY,
	ORDER_MDY,
	ORDER_YMD,

	/* Counts, which parse_date() does not read. */
	ORDER_UNIX_TIME,
	ORDER_SERIAL
} PartOrder;

typedef struct WrittenDate
{
	int year;
	int month;
	int day;
	bool uses_order; /* the text does not show which number is which */
	bool short_year;
	bool has_time;
	int seconds; /* since midnight */
	bool has_offset;
	int offset; /* seconds east of Greenwich */
	Span zone;	/* a name such as Europe/Berlin that follows the time; may be empty */
} WrittenDate;

extern bool parse_date(Span text, PartOrder order, WrittenDate *date);
extern const char *english_month_name(int month);
extern PartOrder date_format_order(const char *format);

#endif
