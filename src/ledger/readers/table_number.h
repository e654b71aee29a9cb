/*
 * table_number.h
 *	  Reads a table's cell as a number or as a currency.
 */
#ifndef BATCHRECON_LEDGER_TABLE_NUMBER_H
#define BATCHRECON_LEDGER_TABLE_NUMBER_H

#include "ledger/readers/reading.h"
#include "ledger/readers/rows.h"

/* What the numbers of one table have shown so far. */
typedef struct NumberReader
{
	char decimal_mark;			  /* 0 until it is settled */
	char currency[CURRENCY_SIZE]; /* whose exponent was last looked up */
	int exponent;
} NumberReader;

extern bool is_blank_number(Span text);
extern void number_read(NumberReader *numbers, const TableLine *row, Cell cell,
						const char *currency, WrittenAmount *amount);
extern void currency_read(Cell cell, char *code);

#endif
