/*
 * reconciliation.h
 *	  The one computation behind reconcile(), the totals, the daily run, payouts and a close.
 *
 * first_pass.c	 scans the open journals, and sets aside what plainly agrees: nearly everything.
 * gather.c		 loads the other rows, with every set-aside or cleared row that is related to them.
 * items.c		 makes an item of each payment among those.
 * rules/		 give each ledger row to an item or to a group, one rule after the other.
 * judge.c		 adds up each item and group, and names its difference.
 */
#ifndef BATCHRECON_RECONCILIATION_H
#define BATCHRECON_RECONCILIATION_H

#include "reconcile/address_set.h"
#include "reconcile/totals.h"
#include "store/lookup.h"

typedef enum FindingKind
{
	NO_FINDING,
	IN_TRANSIT,
	MISSING_IN_LEDGER,
	MISSING_IN_OUTBOX,
	DUPLICATE_IN_LEDGER,
	STATUS_MISMATCH,
	CURRENCY_MISMATCH,
	AMOUNT_MISMATCH,
	BATCH_MISMATCH,

	/* Only a run reports these. */
	LEDGER_OVERDUE,
	PAYOUT_MISSING,
	PAYOUT_MISMATCH
} FindingKind;

/* A row of reconcile().  It lasts only while its receiver runs. */
typedef struct Finding
{
	int partner;
	FindingKind kind;
	EntryKind entry_kind;
	Span item_id;
	Span reference;
	Span currency;
	int64 count[2]; /* by Side, as the next is */
	Sum amount[2];
	const char *status; /* NULL if we hold no such payment */
	DateADT booked_on;	/* the latest, or NO_DAY */
	DateADT due_on;		/* when the ledger should have it, or NO_DAY */
	DateADT our_day;
	const int64 *entry_ids;
	int64 nentries;
} Finding;

/* The columns of reconcile() up to due_on.  Those that follow differ from caller to caller. */
#define FINDING_VALUES 13

typedef struct HandMatches HandMatches;
typedef struct Reconciliation Reconciliation;

struct Reconciliation
{
	/* The caller sets these.  All but the scope are optional. */
	Scope scope;
	Totals *totals;
	bool scans_history; /* the stored sums of cleared rows will not do: some days are unwanted */
	bool wants_payouts;
	void *state;
	void (*on_finding)(Reconciliation *reconciliation, const Finding *finding);
	void (*on_proof)(Reconciliation *reconciliation, Span key);

	/* For a close: what an item adds to the gap by its last day, and the rows not to clear. */
	void (*on_gap)(Reconciliation *reconciliation, const Finding *finding, const Sum *gap);
	AddressSet *kept_open;

	/* A result, if wants_payouts: of Payout, in the caller's memory context. */
	List *payouts;

	/* For the steps. */
	MemoryContext caller;
	MemoryContext scratch; /* for the work on one row, item or group */
	Journals *journals;
	Lookup *lookup;
	HandMatches *hand_matches;
};

extern void reconcile_journals(Reconciliation *reconciliation);

/* finding.c */
extern const char *finding_kind_name(FindingKind kind);
extern void finding_values(const Scope *scope, const Finding *finding, SqlValue *values);
extern SqlValue finding_entry_ids(const Finding *finding);

#endif
