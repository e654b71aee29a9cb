/*
 * fuzz_csv.c
 *	  Records must not depend on how the text arrives, and must survive being written out again.
 *
 * Sources: ledger/files/csv.c
 */
#include "fuzz.h"

#include "ledger/files/csv.h"

static void
check_same_cells(const CsvReader *a, const CsvReader *b)
{
	CHECK(a->record.ncells == b->record.ncells);
	for (int i = 0; i < a->record.ncells; i++)
		CHECK(a->record.cells[i].length == b->record.cells[i].length &&
			  memcmp(a->record.cells[i].data, b->record.cells[i].data, a->record.cells[i].length) ==
				  0);
}

static void
check_written_again(const CsvReader *csv)
{
	char *text = malloc(2 * csv->raw.length + 3 * csv->record.ncells);
	Pieces input = {{text, 0}, PG_INT32_MAX};
	CsvReader *again = csv_open(csv->delimiter, fuzz_read_piece, &input);

	for (int i = 0; i < csv->record.ncells; i++)
	{
		text[input.rest.length++] = '"';
		for (int j = 0; j < csv->record.cells[i].length; j++)
			if ((text[input.rest.length++] = csv->record.cells[i].data[j]) == '"')
				text[input.rest.length++] = '"';
		text[input.rest.length++] = '"';
		text[input.rest.length++] = i + 1 < csv->record.ncells ? csv->delimiter : '\n';
	}
	CHECK(csv_next(again) == CSV_RECORD);
	check_same_cells(csv, again);
	CHECK(csv_next(again) == CSV_END);
	csv_close(again);
	free(text);
}

static void
check_text(Span text, char delimiter, int piece)
{
	Pieces at_once = {text, PG_INT32_MAX};
	Pieces in_pieces = {text, piece};
	CsvReader *a = csv_open(delimiter, fuzz_read_piece, &at_once);
	CsvReader *b = csv_open(delimiter, fuzz_read_piece, &in_pieces);
	CsvStatus status;

	while ((status = csv_next(a)) == CSV_RECORD)
	{
		CHECK(csv_next(b) == CSV_RECORD && a->record.line == b->record.line);
		CHECK(a->unterminated == b->unterminated);
		check_same_cells(a, b);
		if (a->record.line < 4)
			check_written_again(a);
	}
	CHECK(csv_next(b) == status);
	csv_close(a);
	csv_close(b);
}

/* The first byte chooses the delimiter and the size of the pieces. */
int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size > 0)
		check_text((Span){(const char *) data + 1, size - 1}, ",;\t "[data[0] % 4],
				   data[0] / 4 + 1);
	return 0;
}
