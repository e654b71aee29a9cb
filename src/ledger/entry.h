/*
 * entry.h
 *	  A row of the ledger, and the table that holds it.
 */
#ifndef BATCHRECON_LEDGER_ENTRY_H
#define BATCHRECON_LEDGER_ENTRY_H

#include "store/table.h"

typedef enum EntryKind
{
	ENTRY_PAYMENT,
	ENTRY_REFUND,
	ENTRY_RETURN,
	ENTRY_OTHER,

	/* Only a format description speaks of these. */
	ENTRY_BY_SIGN,
	ENTRY_SKIP
} EntryKind;

#define STORED_KINDS (ENTRY_OTHER + 1)

/* The columns of ledger_entries. */
enum
{
	ENTRIES_PARTNER,
	ENTRIES_ITEM_ID,
	ENTRIES_PARTNER_REFERENCE,
	ENTRIES_KIND,
	ENTRIES_AMOUNT,
	ENTRIES_CURRENCY,
	ENTRIES_BOOKED_ON,
	ENTRIES_LINE,
	ENTRIES_IMPORT_ID,
	ENTRIES_COLUMNS
};

extern Table ledger_entries;
extern const char *const entry_kind_names[ENTRY_SKIP + 1];

static inline EntryKind
kind_by_sign(bool negative)
{
	return negative ? ENTRY_REFUND : ENTRY_PAYMENT;
}

#endif
