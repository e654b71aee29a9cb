/*
 * fuzz_sheet.c
 *	  A sheet's rows are in order, its text is valid UTF-8, and each number cell is an amount.
 *
 * An input is a number format, the shared strings and the sheet, on three lines.
 *
 * Sources: ledger/files/sheet.c ledger/files/sheet_value.c ledger/values/amount.c common/xml.c
 */
#include "fuzz.h"

#include <time.h>

#include "mb/pg_wchar.h"
#include "utils/datetime.h"

#include "ledger/files/sheet.h"
#include "ledger/values/amount.h"

/* Here a temporary source stays in memory. */
struct TempBytes
{
	StringInfoData bytes;
};

Source
source_temporary(void)
{
	TempBytes *temp = palloc(sizeof(TempBytes));

	initStringInfo(&temp->bytes);
	return (Source){.temp = temp};
}

void
source_append(Source *source, const void *bytes, int count)
{
	appendBinaryStringInfo(&source->temp->bytes, bytes, count);
	source->size += count;
}

int
source_read(const Source *source, int64 offset, char *buffer, int size)
{
	CHECK(offset >= 0 && size >= 0 && offset + size <= source->size);
	memcpy(buffer, source->temp->bytes.data + offset, size);
	return size;
}

void
source_close(const Source *source)
{
}

char *
cell_address(int line, int position)
{
	CHECK(position >= 0);
	return "";
}

void
j2date(int jd, int *year, int *month, int *day)
{
	time_t moment = (time_t) (jd - UNIX_EPOCH_JDATE) * SECS_PER_DAY;
	struct tm parts;

	CHECK(gmtime_r(&moment, &parts) != NULL);
	*year = parts.tm_year + 1900;
	*month = parts.tm_mon + 1;
	*day = parts.tm_mday;
}

static bool
is_within_line(char c)
{
	return c != '\n';
}

static Span
take_line(Span *text)
{
	Span line = take_while(text, is_within_line);

	take(text, "\n");
	return line;
}

static void
check_record(const Record *record)
{
	CHECK(record->ncells > 0 && record->ncells <= MAX_COLUMNS);
	for (int i = 0; i < record->ncells; i++)
	{
		Span text = record->cells[i];
		WrittenAmount amount;

		CHECK(pg_encoding_verifymbstr(PG_UTF8, text.data, text.length) == text.length);
		if (record_type(record, i) == CELL_NUMBER)
			CHECK(parse_amount(text, '.', &amount));
	}
}

static void
check_sheet(Span input)
{
	NumberStyle styles[] = {built_in_number_style(0), built_in_number_style(22),
							custom_number_style(take_line(&input))};
	Span strings = take_line(&input);
	SheetStore store = sheet_store_begin(input.length);
	Sheet sheet;
	int line = 0;

	store.styles = styles;
	store.nstyles = lengthof(styles);
	sheet_store_load_strings(&store, (XmlRequest){xml_read_span, &strings});
	sheet_load(&sheet, &store, (XmlRequest){xml_read_span, &input});
	for (SheetScan *scan = sheet_scan_begin(&sheet); sheet_scan_next(scan);)
	{
		CHECK(scan->record.line > line);
		line = scan->record.line;
		check_record(&scan->record);
	}
}

/* Mutated XML is seldom well-formed, so the values' own parsers also get the input directly. */
static void
check_value(Span input)
{
	NumberStyle style = custom_number_style(take_line(&input));
	char text[SHEET_NUMBER_SIZE];
	WrittenAmount amount;
	char *copy = memcpy(palloc(input.length), input.data, input.length);

	if (sheet_number_text(input, style, JULIAN_DAY_ZERO_1904, text) == CELL_NUMBER)
		CHECK(parse_amount(span_of_string(text), '.', &amount));
	CHECK(sheet_unescape(copy, input.length) <= input.length);
	CHECK(sheet_column_position(input) >= -1);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CHECK(fuzz_try(check_value, data, size));
	if (memchr(data, '<', size))
		fuzz_try(check_sheet, data, size);
	return 0;
}
