/*
 * lines.c
 *	  Splits text that arrives in pieces into lines.
 */
#include "postgres.h"

#include "ledger/files/lines.h"

#define PIECE_SIZE (32 * 1024)

LineReader
lines_open(ReadPiece read, void *input)
{
	return (LineReader){
		.read = read, .input = input, .buffer = palloc(MAX_LINE_BYTES + 1 + PIECE_SIZE)};
}

static void
read_piece(LineReader *lines)
{
	int length;

	lines->end -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->end);
	lines->start = 0;
	length = lines->read(lines->input, lines->buffer + lines->end, PIECE_SIZE);
	lines->end += length;
	lines->input_ended = length == 0;
}

/* A line ends in LF, CRLF or CR, and lasts until the next call.  False if there is none. */
bool
lines_next(LineReader *lines, Span *line)
{
	int length = 0;
	Span rest;

	/* The byte after a line end is needed too, to tell CRLF from CR. */
	for (;;)
	{
		rest = (Span){lines->buffer + lines->start, lines->end - lines->start};
		while (length < rest.length && !is_line_end(rest.data[length]))
			length++;
		if (length + 1 < rest.length || length > MAX_LINE_BYTES || lines->input_ended)
			break;
		read_piece(lines);
	}
	if (rest.length == 0 || lines->too_long)
		return false;

	if (lines->number < PG_INT32_MAX)
		lines->number++;
	lines->too_long = length > MAX_LINE_BYTES;
	*line = take_bytes(&rest, length);
	lines->terminated = take(&rest, "\r\n") || take(&rest, "\r") || take(&rest, "\n");
	lines->start = lines->end - rest.length;
	return !lines->too_long;
}
