/*
 * table_money.h
 *	  Reads the amount, fee and net of a table's row, with their signs and currencies.
 */
#ifndef BATCHRECON_LEDGER_TABLE_MONEY_H
#define BATCHRECON_LEDGER_TABLE_MONEY_H

#include "ledger/readers/table_number.h"

/* How a column of debits writes them. */
typedef enum DebitStyle
{
	DEBITS_UNSEEN,
	DEBITS_WITH_MINUS,
	DEBITS_WITHOUT_MINUS
} DebitStyle;

/* What the rows of one table have shown so far. */
typedef struct MoneyReader
{
	NumberReader numbers;
	DebitStyle amount_debits;
	DebitStyle fee_debits;
	DebitStyle net_debits;

	/* Of the current row.  Its entry points at the currencies. */
	char currency[CURRENCY_SIZE];
	char original_currency[CURRENCY_SIZE];
	char net_currency[CURRENCY_SIZE];
	Numeric booked; /* its amount in "currency", as the file signs it */

	/* To tell a file whose amounts have no signs. */
	bool saw_debit;
	bool saw_payment;
	int first_refund_line; /* or 0 */
} MoneyReader;

extern void money_read(MoneyReader *money, TableLine *row, Entry *entry);
extern void money_check_signs(const MoneyReader *money, const Format *format);

#endif
