/*
 * amount.h
 *	  Reads an amount as people and banks write it.
 */
#ifndef BATCHRECON_LEDGER_AMOUNT_H
#define BATCHRECON_LEDGER_AMOUNT_H

#include "ledger/values/text.h"

#define MAX_AMOUNT_DIGITS 100

typedef struct WrittenAmount
{
	char digits[MAX_AMOUNT_DIGITS];
	int ndigits;
	int scale; /* how many of them are decimals */
	bool negative;
	bool uses_marks; /* it has a point or a comma, so the decimal mark matters */
	Span unit;		 /* the word or sign beside the number, such as "USD" or "kr."; may be empty */
} WrittenAmount;

extern bool parse_amount_with_unit(Span text, char decimal_mark, WrittenAmount *amount);
extern bool parse_amount(Span text, char decimal_mark, WrittenAmount *amount);
extern bool parse_scientific(Span text, WrittenAmount *amount);

#endif
