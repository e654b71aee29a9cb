/*
 * pairing.h
 *	  Decides which entries of different bank messages report the same booking.
 */
#ifndef BATCHRECON_LEDGER_PAIRING_H
#define BATCHRECON_LEDGER_PAIRING_H

#include "utils/date.h"

/* How long an entry may stay pending. */
#define PENDING_DAYS 10

/* What makes one entry better than another, the weightiest last.  Their sum is its rank. */
#define RANK_HAS_IDS 1
#define RANK_HAS_DETAILS 2
#define RANK_IS_BOOKED 4

/* What an entry can be recognised by.  The first is the surest. */
enum
{
	BY_REFERENCE,
	BY_IDS,
	BY_TEXT,
	NCLUES
};

/* A bank's entry as one message reports it, or a booking as all of its entries do. */
typedef struct BankReport
{
	int64 booking;		 /* the first entry_id of the first entry that reported it */
	int64 clues[NCLUES]; /* hashes; 0 if not given */
	DateADT day;
	int rank;
	bool is_final;	/* booked, and in a statement */
	bool is_known;	/* an entry whose rows an earlier statement has */
	bool is_paired; /* with the other side, in this call of pair_reports() */
} BankReport;

extern void report_absorb(BankReport *booking, const BankReport *entry);
extern void pair_reports(BankReport **entries, int nentries, BankReport **bookings, int nbookings);

#endif
