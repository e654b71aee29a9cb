/*
 * bai2_records.h
 *	  Splits a BAI2 file into its records, and joins their continuations.
 */
#ifndef BATCHRECON_LEDGER_BAI2_RECORDS_H
#define BATCHRECON_LEDGER_BAI2_RECORDS_H

#include "ledger/files/lines.h"

typedef enum Bai2Code
{
	BAI2_NO_RECORD = 0,
	BAI2_FILE = 1,
	BAI2_GROUP = 2,
	BAI2_ACCOUNT = 3,
	BAI2_TRANSACTION = 16,
	BAI2_ACCOUNT_END = 49,
	BAI2_CONTINUATION = 88,
	BAI2_GROUP_END = 98,
	BAI2_FILE_END = 99
} Bai2Code;

typedef struct Bai2Records
{
	/* The record in hand. */
	int code;
	int line;
	int count;	 /* of physical records: itself, and its continuations */
	Span fields; /* after the code; a continuation starts at a line feed */

	int full_length;	 /* of a physical record; text that fills one goes on in the next */
	const char *problem; /* why reading has stopped, at lines.number */

	LineReader lines;
	char *buffer;
	Span rest_of_line;
	int next_code; /* of a physical record that was read ahead */
	Span next_fields;
	bool next_is_full;
} Bai2Records;

extern Bai2Records bai2_records_open(ReadPiece read, void *input);
extern bool bai2_records_next(Bai2Records *records);
extern Span bai2_take_field(Span *fields);
extern bool bai2_take_funds_type(Span *fields);

#endif
