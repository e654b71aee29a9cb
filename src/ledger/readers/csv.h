/*
 * csv.h
 *	  Splits a stream of text into records and cells.
 */
#ifndef BATCHRECON_LEDGER_CSV_H
#define BATCHRECON_LEDGER_CSV_H

#include "ledger/values/text.h"

#define CSV_MAX_COLUMNS 2000
#define CSV_MAX_RECORD_BYTES (1024 * 1024)

/* The reader never asks for fewer bytes, so that a whole character always fits. */
#define CSV_MIN_READ 16

typedef enum CsvStatus
{
	CSV_RECORD,
	CSV_END,
	CSV_OPEN_QUOTE, /* the text ends inside quotes */
	CSV_TOO_LONG,
	CSV_TOO_WIDE,
	CSV_TOO_MANY_LINES
} CsvStatus;

/* Gives up to size bytes, and 0 at the end. */
typedef int (*CsvInput)(void *arg, char *buffer, int size);

typedef struct CsvReader
{
	/* The current record, good until the next one is read. */
	Span cells[CSV_MAX_COLUMNS]; /* unquoted and trimmed */
	int ncells;
	Span raw; /* as written, without its line end */
	int line; /* on which it starts */
	int inner_breaks;
	bool unterminated; /* the text ended where its line end should be */

	char delimiter;
	CsvInput input;
	void *arg;
	bool drained;
	char *buffer;
	int size;
	Span unread;
	int next_line;
	char *unquoted; /* room for the cells that held doubled quotes */
	int unquoted_len;
} CsvReader;

extern CsvReader *csv_open(char delimiter, CsvInput input, void *arg);
extern CsvStatus csv_next(CsvReader *csv);
extern int csv_filled_width(const CsvReader *csv);
extern void csv_close(CsvReader *csv);

/* A short record's missing cells are empty. */
static inline Span
csv_cell(const CsvReader *csv, int position)
{
	return position < csv->ncells ? csv->cells[position] : NO_TEXT;
}

#endif
