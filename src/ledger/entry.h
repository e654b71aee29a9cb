/*
 * entry.h
 *	  A row of the ledger, and the table that holds it.
 */
#ifndef BATCHRECON_LEDGER_ENTRY_H
#define BATCHRECON_LEDGER_ENTRY_H

#include "utils/date.h"

#include "common/amount.h"
#include "common/table.h"
#include "ledger/fingerprint.h"
#include "ledger/values/text.h"

typedef enum EntryKind
{
	ENTRY_PAYMENT,
	ENTRY_REFUND,
	ENTRY_RETURN,
	ENTRY_REFUND_RETURN,
	ENTRY_FEE,
	ENTRY_PAYOUT,
	ENTRY_OTHER
} EntryKind;

#define STORED_KINDS (ENTRY_OTHER + 1)

#define MAX_ID_BYTES 1024
#define MAX_DESCRIPTION_BYTES 4096
#define CURRENCY_SIZE 17

/* A row as it was read from a file. */
typedef struct Entry
{
	Span item_id; /* empty for none */
	Span partner_reference;
	EntryKind kind;
	Numeric amount;
	const char *currency;
	DateADT booked_on;
	Numeric fee; /* a cost is positive; NULL for none, as are the next two */
	Numeric net;
	const char *net_currency;
	Span payout_id; /* empty for none, as is the next */
	Span description;
	int line;
	Fingerprint fingerprint;
	bool is_provisional; /* from a bank's notification or intraday report */
} Entry;

/* The columns of ledger_entries.  ledger_overlaps has one more. */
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
	ENTRIES_ENTRY_ID,
	ENTRIES_FEE,
	ENTRIES_NET,
	ENTRIES_NET_CURRENCY,
	ENTRIES_PAYOUT_ID,
	ENTRIES_DESCRIPTION,
	ENTRIES_INSERTED_AT,
	ENTRIES_INSERTED_BY,
	ENTRIES_COLUMNS,
	OVERLAPS_FINGERPRINT = ENTRIES_COLUMNS
};

extern Table ledger_entries;
extern Table ledger_overlaps;
extern const char *const entry_kind_names[STORED_KINDS];

/* Is a row of this kind compared with our payments?  Fees, payouts and others are not. */
static inline bool
kind_is_movement(EntryKind kind)
{
	return kind != ENTRY_FEE && kind != ENTRY_PAYOUT && kind != ENTRY_OTHER;
}

static inline EntryKind
kind_by_sign(Numeric amount)
{
	return amount_sign(amount) < 0 ? ENTRY_REFUND : ENTRY_PAYMENT;
}

#endif
