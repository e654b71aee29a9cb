/*
 * payment.h
 *	  A payment in memory.
 */
#ifndef BATCHRECON_PAYMENT_H
#define BATCHRECON_PAYMENT_H

#include "access/htup.h"
#include "utils/jsonb.h"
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

/* What is said of a send, from the weakest outcome to the strongest.  The rules compare them. */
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

StaticAssertDecl(STATUS_NEEDS_FIX + 1 == STATUS_ACCEPTED,
				 "accepted is the last live status, and the first finished one");
StaticAssertDecl(OUTCOME_SUBMITTED + 1 == OUTCOME_SKIPPED &&
					 OUTCOME_DECLINED + 1 == OUTCOME_DUPLICATE,
				 "refusals stand between submitted and the successes");

typedef enum Origin
{
	ORIGIN_QUEUE = 'q',	   /* claim_batch() sends it */
	ORIGIN_CHECKOUT = 'c', /* only a request with claim => true sends it */
	ORIGIN_ADOPTED = 'a'   /* paid before we knew of it */
} Origin;

typedef struct Send
{
	int number;			 /* from 1, among all of its payment's sends */
	pg_uuid_t *batch_id; /* NULL for a send that a recovery may have lost */
	int attempt;
	TimestampTz claimed_at;
	TimestampTz lease_until;
	TimestampTz answered_at;
	Outcome outcome;
	char *reason;
	bool in_doubt;		  /* it may have paid, or may yet */
	bool for_whole_batch; /* its outcome was said of the batch, and not of this item alone */
	bool also_refused;	  /* the partner gave both a success and a refusal */
	bool overruled;		  /* a person has since established that it did not pay */

	HeapTuple row; /* in earlier_sends; NULL for the latest */
} Send;

/*
 * The columns of payment_requests have the details.  Times that are not set are
 * NO_TIME, and amounts NULL.  All amounts are negative for a refund.
 */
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
	int64 disproved_through; /* no ledger row with an entry_id up to this proves it */
	bool inferred;
	char *contradiction;
	char *replaced_by;
	int refund_count;

	/* What was said of its amount and its returns, and what follows from that. */
	Numeric stated_amount;
	Numeric resolved_amount;
	Numeric return_sum;
	bool returned_in_full;
	Numeric paid_amount;	 /* set while it is accepted or returned */
	Numeric returned_amount; /* set while a return stands */

	/* Oldest first.  Its closed sends are left out, unless one of them is asked for. */
	List *sends;
	int closed_sends;
	TimestampTz first_claim;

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

static inline int
send_count(const Payment *payment)
{
	return payment->sends ? latest_send(payment)->number : 0;
}

/* NO_TIME if it was never claimed. */
static inline TimestampTz
first_claimed_at(const Payment *payment)
{
	return payment->first_claim;
}

/* What the partner or a person says was captured, or else what was requested. */
static inline Numeric
captured_amount(const Payment *payment)
{
	if (payment->resolved_amount)
		return payment->resolved_amount;
	return payment->stated_amount ? payment->stated_amount : DatumGetNumeric(payment->amount);
}

static inline bool
same_string(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool
same_batch(const pg_uuid_t *a, const pg_uuid_t *b)
{
	return a && b ? memcmp(a, b, sizeof(pg_uuid_t)) == 0 : a == b;
}

static inline bool
same_jsonb(Jsonb *a, Jsonb *b)
{
	return a && b ? a == b || compareJsonbContainers(&a->root, &b->root) == 0 : a == b;
}

static inline bool
is_proved_by_ledger(const Payment *payment)
{
	return payment->accepted_at != NO_TIME && same_string(payment->reason, REASON_PROVED_BY_LEDGER);
}

/* False and zero are stored as NULL, which takes no room. */
static inline SqlValue
flag_value(bool flag)
{
	return (SqlValue){BoolGetDatum(true), !flag};
}

static inline SqlValue
count_value(int count)
{
	return (SqlValue){Int32GetDatum(count), count == 0};
}

static inline int
value_count(SqlValue value)
{
	return value.isnull ? 0 : DatumGetInt32(value.value);
}

extern Payment *payment_copy(const Payment *payment);
extern void sort_payments_by_key(List *payments);
extern Send *find_send(const Payment *payment, const pg_uuid_t *batch_id);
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
