/*
 * bank.h
 *	  What the readers of all bank formats share: statements, entries and their rows.
 *
 * A statement is one account's entries between two balances.  An entry is one
 * amount that the bank booked, and gives one ledger row, or one for each detail.
 */
#ifndef BATCHRECON_LEDGER_BANK_H
#define BATCHRECON_LEDGER_BANK_H

#include "ledger/readers/figures.h"

#define MAX_ACCOUNT_BYTES 200

/* The first of every bank format's columns, and the only one that "only" can name. */
#define ACCOUNT_COLUMN 0

typedef struct StatedBalance
{
	Numeric amount; /* NULL if the statement gives none */
	DateADT day;	/* DATEVAL_NOBEGIN if it gives none */
} StatedBalance;

typedef struct Statement
{
	int line;
	char account[MAX_ACCOUNT_BYTES + 1]; /* UTF-8 */
	char currency[CURRENCY_SIZE];		 /* of its balances */
	int64 sequence;						 /* orders one day's statements; 0 if not given */
	StatedBalance opening;
	StatedBalance closing;
} Statement;

/* An entry, by what recognises it in another message.  An id that it lacks is 0. */
typedef struct BankEntry
{
	int64 amount_hash; /* with the account, the currency and the direction */
	int64 reference_hash;
	int64 ids_hash;	 /* of the end-to-end ids of all its details */
	int64 text_hash; /* only if it has neither of those two */
	DateADT day;
	bool is_booked;
	bool is_provisional; /* from a notification or an intraday report */
} BankEntry;

/* What the bank says of a row.  With the row's direction, it decides the kind. */
typedef enum BankEvent
{
	BANK_TRANSFER,
	BANK_REVERSAL,
	BANK_RETURN,
	BANK_CHARGE,
	BANK_UNEXPLAINED, /* what the details of a batch leave over */
	BANK_PENDING
} BankEvent;

typedef struct BankRow
{
	int line;
	BankEvent event;
	bool is_debit;
	Numeric booked; /* negative for a debit */
	const char *currency;
	DateADT day;
	Numeric charge;		/* that is stated to be part of "booked"; or NULL */
	Numeric instructed; /* with the sign of "booked"; or NULL */
	const char *instructed_currency;
	bool has_no_item_id;
	Fingerprint fingerprint;
} BankRow;

/* One pass over a bank's file. */
typedef struct Bank
{
	Reading *reading;
	FieldInput input;
	MemoryContext statement_memory;
	MemoryContext row_memory; /* its reader resets it after each row */

	/* Of the statement in hand. */
	Statement statement;
	Fingerprint account;
	bool is_provisional;
	bool is_chosen;	   /* by the format's "only" */
	RowTotals totals;  /* of all entries */
	RunningSum change; /* by booked entries in the currency of the balances */
	DateADT last_day;

	/* Of the entry in hand. */
	int64 ids_hash;
	int64 text_hash;
} Bank;

extern Bank bank_begin(Reading *reading, Cell (*cell_at)(const void *row, int position),
					   const void *row);
extern void bank_open_statement(Bank *bank, Cell account, bool is_provisional);
extern void bank_set_balance(Bank *bank, StatedBalance *balance, Numeric amount, DateADT day);
extern void bank_check(Bank *bank, int line, const char *what, Numeric stated, Numeric found);
extern void bank_check_balances(Bank *bank, Numeric change);
extern void bank_close_statement(Bank *bank);

extern void bank_add_row(Bank *bank, const BankRow *row);
extern void bank_note_ids(Bank *bank, Span end_to_end_id, Span text);
extern void bank_end_entry(Bank *bank, const BankRow *entry, const WrittenAmount *amount,
						   Span bank_reference);

extern bool bank_amount(Span digits, char decimal_mark, WrittenAmount *amount);
extern DateADT bank_day(Cell yymmdd);
extern Span bank_one_line(Span text);
extern _Noreturn void bank_refuse(int line, const char *problem, const char *hint);

#endif
