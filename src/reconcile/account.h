/*
 * account.h
 *	  The rows of one item or one group, added up.
 */
#ifndef BATCHRECON_ACCOUNT_H
#define BATCHRECON_ACCOUNT_H

#include "lib/stringinfo.h"

#include "reconcile/matching.h"

/* A part's rows in one currency.  Each array is by Side. */
typedef struct Balance
{
	Span currency;
	int64 count[2]; /* a row that undoes a return counts minus one */
	Sum amount[2];
	StringInfoData entry_ids; /* of int64 */

	/* For the totals: movements on days that are not wanted, before reconcile_from and since. */
	int64 outside_count[2];
	Sum outside[2];

	/* For a close: the ledger less our side, by its last day, and among the open rows. */
	Sum closing_gap;
	Sum open_gap;
} Balance;

/* What is compared as one: an item's rows of one kind, or all rows of a group. */
typedef struct Part
{
	List *balances;
	int64 movements;
	int64 ledger_rows;
	Span reference;
	DateADT our_day;	 /* when we last heard that it was paid, or returned */
	DateADT last_day[2]; /* by Side */
	bool has_wanted_day;
	bool has_refund_return;	  /* a ledger row of that very kind */
	bool outlasts_close;	  /* some row is later than the period that is being closed */
	StringInfoData open_rows; /* of RowAddress; only for a close */
	FindingKind finding;
} Part;

/* The oldest of the ledger rows that would prove an item. */
typedef struct Evidence
{
	bool exists;
	DateADT day;
	int64 entry_id;
} Evidence;

/* Start one as all zeros.  It grows in the current memory context. */
typedef struct Account
{
	int partner;
	Span item_id;
	uint32 item;
	bool is_group;
	bool is_by_hand;
	Part parts[COMPARED_KINDS]; /* a group has only the first */
	Evidence own_rows;
	bool has_unsure_row;
	Evidence group_rows;
} Account;

extern void account_add(const Reconciliation *reconciliation, Account *account,
						const JournalRow *row, EntryKind kind);
extern int64 balance_ledger_rows(const Balance *balance);

#endif
