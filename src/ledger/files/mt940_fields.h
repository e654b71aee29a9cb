/*
 * mt940_fields.h
 *	  Splits SWIFT MT940 and MT942 messages into their fields.
 */
#ifndef BATCHRECON_LEDGER_MT940_FIELDS_H
#define BATCHRECON_LEDGER_MT940_FIELDS_H

#include "ledger/files/lines.h"

typedef enum Mt940Tag
{
	MT940_NO_FIELD,
	MT940_START,   /* :20: */
	MT940_ACCOUNT, /* :25: */
	MT940_NUMBER,  /* :28C: */
	MT940_INTERIM, /* :34F: and :13D:, which an MT942 has in place of balances */
	MT940_OPENING, /* :60F: and :60M: */
	MT940_ENTRY,   /* :61: */
	MT940_TEXT,	   /* :86: */
	MT940_CLOSING, /* :62F: and :62M: */
	MT940_DEBITS,  /* :90D: */
	MT940_CREDITS, /* :90C: */
	MT940_OTHER
} Mt940Tag;

typedef struct Mt940Fields
{
	/* The field in hand. */
	Mt940Tag tag;
	int line;
	Span value; /* its lines, with LF between them */

	const char *problem; /* why reading has stopped, at lines.number */

	LineReader lines;
	char *buffer;
	Mt940Tag next_tag; /* of a line that was read ahead */
	Span next_value;
	bool in_envelope;
	bool awaits_closing;
} Mt940Fields;

/* The parts of field :61:.  What it lacks is empty. */
typedef struct Mt940Entry
{
	Span value_date; /* YYMMDD */
	Span entry_date; /* MMDD */
	bool is_debit;
	bool is_reversal;
	bool is_expected; /* and not booked yet */
	Span amount;
	Span type; /* such as NTRF */
	Span customer_reference;
	Span bank_reference;
	Span details; /* its second line */
} Mt940Entry;

extern Mt940Fields mt940_fields_open(ReadPiece read, void *input);
extern bool mt940_fields_next(Mt940Fields *fields);
extern Span mt940_take_line(Span *value);
extern Span mt940_take_amount(Span *text);
extern bool mt940_parse_entry(Span value, Mt940Entry *entry);

#endif
