/*
 * payout.h
 *	  A transfer from a gateway to our bank.
 */
#ifndef BATCHRECON_PAYOUT_H
#define BATCHRECON_PAYOUT_H

#include "reconcile/reconciliation.h"

typedef enum PayoutStatus
{
	PAYOUT_IS_NOT_FOLLOWED, /* its gateway has no pays_into, or it is before reconcile_from */
	PAYOUT_IS_IN_TRANSIT,
	PAYOUT_HAS_ARRIVED,
	PAYOUT_IS_MISSING,
	PAYOUT_IS_MISMATCHED
} PayoutStatus;

typedef struct Payout
{
	/* From the gateway's rows of the kind payout that have one id and currency. */
	int partner;
	Span id;
	Span currency;
	Sum amount; /* positive if money left the gateway */
	DateADT day;
	int64 entry_id; /* of the first such row */

	/* From the bank's rows. */
	DateADT due_on;
	int64 arrivals;
	Sum arrived_amount;
	bool arrived_in_other_currency;
	DateADT arrived_on;
	int credits_that_fit; /* by amount and day, if no row has its id */
} Payout;

extern PayoutStatus payout_status(const Reconciliation *reconciliation, const Payout *payout);
extern bool payout_finding(const Reconciliation *reconciliation, const Payout *payout,
						   Finding *finding);

#endif
