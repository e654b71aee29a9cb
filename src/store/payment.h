/*
 * payment.h
 *	  A payment in memory.
 */
#ifndef BATCHRECON_PAYMENT_H
#define BATCHRECON_PAYMENT_H

#include "access/htup.h"
#include "utils/numeric.h"
#include "utils/uuid.h"

#include "common/call.h"

#define MAX_KEY_BYTES 255
#define MAX_REASON_BYTES 1000

/* The reason of a payment that only the ledger says was paid. */
#define REASON_PROVED_BY_LEDGER "proved_by_ledger"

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
	Numeric paid_amount;	 /* signed as amount is; NULL unless accepted or returned */
	Numeric returned_amount; /* signed as amount is; NULL unless a return stands */
	int64 disproved_through; /* no ledger row with an entry_id up to this proves it */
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

static inline bool
same_string(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool
is_proved_by_ledger(const Payment *payment)
{
	return payment->accepted_at != NO_TIME && same_string(payment->reason, REASON_PROVED_BY_LEDGER);
}

/* False is stored as NULL, which takes no room. */
static inline SqlValue
flag_value(bool flag)
{
	return (SqlValue){BoolGetDatum(true), !flag};
}

extern TimestampTz first_claimed_at(const Payment *payment);
extern Send *last_send_in_batch(const Payment *payment);
extern const char *status_name(Status status);
extern Status status_from_text(Datum name);
extern const char *outcome_name(Outcome outcome);
extern Outcome outcome_from_name(const char *name, int length);
extern Outcome outcome_argument(SqlValue name);
extern char *reason_argument(SqlValue reason);
extern Numeric captured_argument(SqlValue amount, Outcome outcome);
extern char *reference_argument(SqlValue reference);

#endif
