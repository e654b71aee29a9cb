/*
 * csv.h
 *	  Splits a stream of text into records and cells.
 */
#ifndef BATCHRECON_LEDGER_CSV_H
#define BATCHRECON_LEDGER_CSV_H

#include "ledger/files/record.h"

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
	Record record;
	Span raw; /* as written, without its line end */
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
extern void csv_close(CsvReader *csv);

#endif
