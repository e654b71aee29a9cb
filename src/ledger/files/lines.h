/*
 * lines.h
 *	  Splits text that arrives in pieces into lines.
 */
#ifndef BATCHRECON_LEDGER_LINES_H
#define BATCHRECON_LEDGER_LINES_H

#include "ledger/values/text.h"

/* Also the most that a field or record which spans several lines may have. */
#ifndef MAX_LINE_BYTES
#define MAX_LINE_BYTES (1024 * 1024)
#endif

/* Fills the buffer with up to size bytes, and returns 0 at the end. */
typedef int (*ReadPiece)(void *input, char *buffer, int size);

typedef struct LineReader
{
	int number;		 /* of the last line, from 1 */
	bool terminated; /* that line had a line end */
	bool too_long;	 /* that line was, so reading has stopped */

	ReadPiece read;
	void *input;
	bool input_ended;
	char *buffer;
	int start; /* of what has not been returned */
	int end;
} LineReader;

extern LineReader lines_open(ReadPiece read, void *input);
extern bool lines_next(LineReader *lines, Span *line);

#endif
