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
	EVENT_TIME,	   /* nothing has happened, but time has passed */
	EVENT_CLAIM,   /* batch_id, lease_until */
	EVENT_EXTEND,  /* batch_id, lease_until */
	EVENT_ANSWER,  /* batch_id, news */
	EVENT_WEBHOOK, /* news */
	EVENT_RESOLVE, /* news, confirmed_not_paid, checked_at */
	EVENT_CANCEL,  /* relative, if it is replaced */
	EVENT_ADOPT,   /* news, accepted_at */
	EVENT_LEDGER,  /* the ledger shows it paid */
	EVENT_REFUND,  /* relative */
	EVENT_STOP,	   /* news: why it must not be paid after all, and fix or declined */
	EVENT_HOLD,	   /* a recovery may have lost a send */
	EVENT_SIGN_OFF /* a person has seen its contradiction */
} EventKind;

/* What a partner or a person says of one item. */
typedef struct ItemResult
{
	Outcome outcome;
	char *reason;
	char *partner_reference;
	Jsonb *result;
	Numeric amount;		  /* the total captured so far, or NULL if none is stated */
	bool for_whole_batch; /* said of the batch, and not of this item alone */
	bool names_delay;
	Duration retry_after;
} ItemResult;

typedef struct Event
{
	EventKind kind;
	TimestampTz now;
	ItemResult news;
	pg_uuid_t *batch_id;
	TimestampTz lease_until;
	TimestampTz accepted_at;
	TimestampTz checked_at;
	bool confirmed_not_paid;
	char *relative;
} Event;

typedef enum Verdict
{
	CHANGED,
	UNCHANGED,

	/* Only a person's action is ever refused. */
	REFUSED_WRONG_STATUS,
	REFUSED_UNCONFIRMED,
	REFUSED_TOO_EARLY
} Verdict;

extern void payment_start(Payment *payment, TimestampTz now);
extern Verdict transition(Payment *payment, const Event *event, const Partner *partner);

#endif
