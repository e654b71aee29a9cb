/*
 * many.c
 *	  Requests and adoptions in bulk.
 *
 * Two calls may overlap in their keys, and under one_per_order in their orders.  So
 * that they wait for each other and never deadlock, a call makes two passes.  It
 * stores its payments in the order of their keys, and then checks the new ones
 * against their relatives in the order of their order ids.
 */
#include "postgres.h"

#include "common/private.h"
#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "request/request.h"

/* The arguments.  The last three are adopt_payments()'s, which has no payloads. */
typedef enum Input
{
	KEYS = 1,
	ORDER_IDS,
	AMOUNTS,
	CURRENCIES,
	PAYLOADS,
	ACCEPTED_AT = PAYLOADS,
	REFERENCES,
	REFUND_OF,
	INPUTS
} Input;

typedef struct Call
{
	Store *store;
	TimestampTz now;
	char *partner;
	int count;
	int created;
	int replayed;
	SqlValue *inputs[INPUTS];
} Call;

typedef struct SortedInput
{
	char *name; /* what it is sorted by */
	int index;
} SortedInput;

typedef RequestResult (*Handler)(Call *call, int index);

static SqlValue
input(const Call *call, Input which, int index)
{
	return call->inputs[which] ? call->inputs[which][index] : NULL_VALUE;
}

static void
read_inputs(Call *call, FunctionCallInfo fcinfo, const char *const *names)
{
	call->partner = value_string(required(ARG(0), "partner"));
	for (int which = KEYS; which < PG_NARGS(); which++)
	{
		int count;

		if (which <= CURRENCIES)
			required(ARG(which), names[which - KEYS]);
		call->inputs[which] = array_values(ARG(which), &count);
		if (which == KEYS)
			call->count = count;
		if (count > MAX_ITEMS_PER_CALL)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("one call takes at most %d items", MAX_ITEMS_PER_CALL));
		if (!PG_ARGISNULL(which) && count != call->count)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s has %d elements, but idempotency_keys has %d", names[which - KEYS],
						   count, call->count));
	}
}

static int
compare_entries(const void *left, const void *right)
{
	const SortedInput *a = left;
	const SortedInput *b = right;
	int order = strcmp(a->name, b->name);

	return order != 0 ? order : a->index - b->index;
}

static SortedInput *
sorted_keys(const Call *call)
{
	SortedInput *entries = palloc(sizeof(SortedInput) * call->count);

	for (int i = 0; i < call->count; i++)
	{
		SqlValue key = input(call, KEYS, i);

		if (key.isnull)
			required(key, psprintf("idempotency_keys[%d]", i + 1));
		entries[i] = (SortedInput){value_string(key), i};
	}
	qsort(entries, call->count, sizeof(SortedInput), compare_entries);
	return entries;
}

/* Holds the new payments, which are the first count entries, to the rules that span payments. */
static void
meet_relatives(Call *call, SortedInput *entries, int count, void (*meet)(Store *, const Payment *))
{
	for (int i = 0; i < count; i++)
		entries[i].name = value_string(input(call, ORDER_IDS, entries[i].index));
	qsort(entries, count, sizeof(SortedInput), compare_entries);

	for (int i = 0; i < count; i++)
	{
		MemoryContext caller = store_next_item(call->store);

		meet(call->store,
			 store_latest(call->store, value_string(input(call, KEYS, entries[i].index))));
		MemoryContextSwitchTo(caller);
	}
}

/* Returns a row for each item, in input order. */
static Datum
handle_all(FunctionCallInfo fcinfo, const char *command, const char *const *names, Handler handle,
		   void (*meet)(Store *, const Payment *))
{
	Call call = {0};
	SortedInput *entries;
	HeapTuple *rows;
	bool guarded;
	int related = 0;

	read_inputs(&call, fcinfo, names);
	entries = sorted_keys(&call);
	rows = palloc(sizeof(HeapTuple) * call.count);
	result_begin(fcinfo);

	call.store = store_open(command);
	call.now = clock_now();
	guarded = store_partner(call.store, call.partner)->one_per_order;
	for (int i = 0; i < call.count; i++)
	{
		MemoryContext caller = store_next_item(call.store);
		bool repeats = i + 1 < call.count && strcmp(entries[i].name, entries[i + 1].name) == 0;
		RequestResult reply;

		reply = handle(&call, entries[i].index);
		rows[entries[i].index] = form_payment(fcinfo, caller, &reply);
		if (!reply.replayed && (guarded || reply.payment->refund_of))
			entries[related++] = entries[i];
		if (repeats)
			store_refresh(call.store);
		MemoryContextSwitchTo(caller);
	}
	meet_relatives(&call, entries, related, meet);
	store_close(call.store);

	result_add_rows(fcinfo, rows, call.count);
	return (Datum) 0;
}

static Payment *
draft_item(const Call *call, int index, SqlValue payload)
{
	Payment *draft = palloc(sizeof(Payment));

	*draft = draft_payment(call->partner, input(call, KEYS, index), input(call, ORDER_IDS, index),
						   input(call, AMOUNTS, index), input(call, CURRENCIES, index), payload);
	return draft;
}

/* A call whose first key is new is seldom a repeat, so it looks first only once one has been. */
static RequestResult
request_item(Call *call, int index)
{
	Payment *draft = draft_item(call, index, input(call, PAYLOADS, index));
	RequestResult reply = call->created > 0 && call->replayed == 0
							  ? request_expecting_new(call->store, draft, call->now, false)
							  : request_once(call->store, draft, call->now, false);

	call->created += !reply.replayed;
	call->replayed += reply.replayed;
	return reply;
}

static Datum
request_payments(FunctionCallInfo fcinfo)
{
	static const char *const names[] = {"idempotency_keys", "order_ids", "amounts", "currencies",
										"payloads"};

	return handle_all(fcinfo, "request_payments()", names, request_item, check_order_is_free);
}

/* A payment that we already hold, perhaps requested again after a recovery, is paid too. */
static RequestResult
adopt_item(Call *call, int index)
{
	Payment *draft = draft_item(call, index, NULL_VALUE);
	SqlValue accepted_at = input(call, ACCEPTED_AT, index);
	Event event = {
		EVENT_ADOPT,
		call->now,
		{OUTCOME_ACCEPTED, "adopted", reference_argument(input(call, REFERENCES, index))},
		.accepted_at = accepted_at.isnull ? call->now : value_time(accepted_at)};
	Payment *stored = store_find(call->store, draft->key);
	RequestResult reply;

	if (TIMESTAMP_NOT_FINITE(event.accepted_at) || event.accepted_at > call->now + USECS_PER_DAY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("accepted_at of %s must be a time in the past", quoted(draft->key)));

	draft->origin = ORIGIN_ADOPTED;
	draft->refund_of = value_string(input(call, REFUND_OF, index));
	if (draft->refund_of)
		draft->amount = NumericGetDatum(amount_negated(DatumGetNumeric(draft->amount)));
	if (stored == NULL)
	{
		payment_start(draft, event.accepted_at);
		transition(draft, &event, store_partner(call->store, call->partner));
		stored = store_insert(call->store, draft);
	}
	if (stored == NULL)
	{
		store_commit_durably();
		return (RequestResult){draft};
	}

	reply = replay(call->store, payment_copy(stored), draft);
	apply(call->store, &stored, event);
	reply.payment = stored;
	return reply;
}

/* What was paid is a fact, so it is never refused.  Instead it stops what it makes wrong. */
static void
introduce_adopted(Store *store, const Payment *payment)
{
	if (payment->refund_of)
	{
		const Payment *original = store_latest(store, payment->refund_of);

		if (original->refund_of || strcmp(original->partner, payment->partner) != 0 ||
			!DatumGetBool(DirectFunctionCall2(byteaeq, original->currency, payment->currency)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("refund_of of %s must be a payment of the same partner and currency",
						   quoted(payment->key)));
		count_refund(store, payment);
	}
	stop_rivals(store, payment);
	if (payment->refund_of)
		enforce_refund_limit(store, payment->refund_of, payment);
}

static Datum
adopt_payments(FunctionCallInfo fcinfo)
{
	static const char *const names[] = {"idempotency_keys", "order_ids",   "amounts",
										"currencies",		"accepted_at", "partner_reference",
										"refund_of"};

	return handle_all(fcinfo, "adopt_payments()", names, adopt_item, introduce_adopted);
}

PRIVATE_SQL_FUNCTION(batchrecon_request_payments, request_payments);
PRIVATE_SQL_FUNCTION(batchrecon_adopt_payments, adopt_payments);
