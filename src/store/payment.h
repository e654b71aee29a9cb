/*
 * payment.h
 *	  A payment in memory.
 */
#ifndef BATCHRECON_PAYMENT_H
#define BATCHRECON_PAYMENT_H

#include "access/htup.h"
#include "utils/uuid.h"

#include "common/call.h"

#define MAX_KEY_BYTES 255

typedef enum Status
{
	STATUS_PENDING,
	STATUS_IN_FLIGHT,
	STATUS_SUBMITTED,
	STATUS_UNKNOWN,
	STATUS_NEEDS_FIX,

	/* finished */
	STATUS_ACCEPTED,
	STATUS_DECLINED,
	STATUS_CANCELLED,
	STATUS_RETURNED
} Status;

/* What is said of a send, from the weakest word to the strongest. */
typedef enum Outcome
{
	OUTCOME_NONE,
	OUTCOME_UNKNOWN,
	OUTCOME_SUBMITTED,

	/* refusals */
	OUTCOME_SKIPPED,
	OUTCOME_RETRY,
	OUTCOME_FIX,
	OUTCOME_DECLINED,

	OUTCOME_DUPLICATE,
	OUTCOME_ACCEPTED,
	OUTCOME_RETURNED
} Outcome;

typedef enum Origin
{
	ORIGIN_QUEUE = 'q',	   /* claim_batch() sends it */
	ORIGIN_CHECKOUT = 'c', /* only a request with claim => true sends it */
	ORIGIN_ADOPTED = 'a'   /* paid before we knew of it */
} Origin;

typedef struct Send
{
	pg_uuid_t *batch_id; /* NULL for a send that a recovery may have lost */
	int attempt;
	TimestampTz claimed_at;
	TimestampTz lease_until;
	TimestampTz answered_at;
	Outcome outcome;
	char *reason;
	bool in_doubt; /* it may have paid, or may yet */
} Send;

/* The columns of payment_requests have the details.  Times that are not set are NO_TIME. */
typedef struct Payment
{
	/* The request, which never changes. */
	char *key;
	char *partner;
	Datum order_id;
	Datum amount;
	Datum currency;
	SqlValue payload;
	SqlValue payload_digest;
	char *refund_of;
	bool takes_rest;
	char *replaces;
	Origin origin;
	TimestampTz created_at;

	/* Its state, which only transition() changes. */
	Status status;
	char *reason;
	char *partner_reference;
	SqlValue result;
	int attempts;
	int attempts_before;
	TimestampTz queued_at;
	TimestampTz next_attempt_at;
	TimestampTz accepted_at;
	TimestampTz returned_at;
	bool inferred;
	char *contradiction;
	char *replaced_by;
	List *refunds; /* of keys */
	List *sends;   /* of Send, oldest first */

	/* The row that it was read from, which the Datums above point into. */
	HeapTuple row;
	bool locked;
} Payment;

static inline bool
status_is_finished(Status status)
{
	return status >= STATUS_ACCEPTED;
}

/* Was it paid for good, or may it yet be? */
static inline bool
status_is_live(Status status)
{
	return status <= STATUS_ACCEPTED;
}

static inline bool
outcome_is_refusal(Outcome outcome)
{
	return outcome >= OUTCOME_SKIPPED && outcome <= OUTCOME_DECLINED;
}

static inline bool
outcome_is_success(Outcome outcome)
{
	return outcome >= OUTCOME_DUPLICATE;
}

static inline Send *
latest_send(const Payment *payment)
{
	return payment->sends ? llast(payment->sends) : NULL;
}

extern const char *status_name(Status status);
extern Status status_from_text(Datum name);
extern const char *outcome_name(Outcome outcome);
extern Outcome outcome_from_name(const char *name, int length);
extern Outcome outcome_argument(SqlValue name);
extern char *reference_argument(SqlValue reference);

#endif
