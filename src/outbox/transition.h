/*
 * transition.h
 *	  The life of a payment: (state, event, partner's policy) -> new state.
 */
#ifndef BATCHRECON_TRANSITION_H
#define BATCHRECON_TRANSITION_H

#include "partner/partner.h"
#include "store/payment.h"

/* Each kind, with the fields of Event that it reads. */
typedef enum EventKind
{
	EVENT_TIME,		  /* nothing has happened, but time has passed */
	EVENT_CLAIM,	  /* batch_id, lease_until */
	EVENT_EXTEND,	  /* batch_id, lease_until */
	EVENT_HOLD,		  /* a recovery may have lost a send */
	EVENT_ANSWER,	  /* batch_id, result */
	EVENT_WEBHOOK,	  /* result */
	EVENT_RETURN,	  /* return_sum, returned_in_full, result.reason */
	EVENT_LEDGER,	  /* the ledger shows it paid */
	EVENT_ADOPT,	  /* result, accepted_at */
	EVENT_RESOLVE,	  /* result, confirmed_not_paid, checked_at, last_entry_id */
	EVENT_CANCEL,	  /* nothing more */
	EVENT_REPLACE,	  /* replacement */
	EVENT_SIGN_OFF,	  /* a person has seen its contradiction */
	EVENT_REFUND,	  /* a refund of it was requested */
	EVENT_STOP,		  /* result: why it must not be paid after all, and fix or declined */
	EVENT_CONTRADICT, /* result.reason: how it disagrees with another payment */
	EVENT_AGREE		  /* result.reason: such a disagreement, which has ended */
} EventKind;

/* What a partner or a person says of one item. */
typedef struct ItemResult
{
	Outcome outcome;
	char *reason;
	char *partner_reference;
	Jsonb *result;
	Numeric amount;		  /* the total captured so far, never negative; NULL if not stated */
	bool for_whole_batch; /* said of the batch, and not of this item alone */
	bool names_delay;
	Duration retry_after;
} ItemResult;

typedef struct Event
{
	EventKind kind;
	TimestampTz now;
	ItemResult result;
	pg_uuid_t *batch_id;
	TimestampTz lease_until;
	TimestampTz accepted_at;
	TimestampTz checked_at;
	bool confirmed_not_paid;
	bool amount_is_partners; /* a resolution only passes on what the partner stated */
	int64 last_entry_id;	 /* no ledger row has a higher one yet */
	char *replacement;
	Numeric return_sum;	   /* of the stated amounts of the returns that stand */
	bool returned_in_full; /* one without an amount stands */
} Event;

typedef enum Verdict
{
	CHANGED,
	UNCHANGED,

	/* Only a person's action is ever refused. */
	REFUSED_WRONG_STATUS,
	REFUSED_UNCONFIRMED,
	REFUSED_TOO_EARLY,
	REFUSED_UNDISPUTED
} Verdict;

extern void payment_start(Payment *payment, TimestampTz now);
extern bool is_misdated(const Payment *payment, const Partner *partner, TimestampTz now);
extern Verdict transition(Payment *payment, const Event *event, const Partner *partner);

#endif
