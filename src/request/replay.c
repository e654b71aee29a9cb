/*
 * replay.c
 *	  A key that is already known: is it the same request?
 */
#include "postgres.h"

#include "utils/guc.h"

#include "common/library.h"
#include "common/span.h"
#include "errors.h"
#include "outbox/apply.h"
#include "request/request.h"

static bool log_replays = true;

void
replay_define_settings(void)
{
	if (setting_taken_over("batchrecon.log_replays", &log_replays))
		return;
	DefineCustomBoolVariable("batchrecon.log_replays",
							 "Logs each request that repeats a known key.", NULL, &log_replays,
							 true, PGC_USERSET, 0, NULL, NULL, NULL);
}

/* The stored value stays out of it: the caller may only have guessed the key. */
void
raise_key_reused(const char *key, const char *field)
{
	ereport(ERROR, errcode(ERRCODE_KEY_REUSED),
			errmsg("idempotency key %s was used with another %s", quoted(key), field),
			errhint("Repeat the request exactly, or give a new request a new key."));
}

void
log_replay(const char *key, const char *status)
{
	if (log_replays)
		ereport(LOG_SERVER_ONLY, errmsg("batchrecon: replay of key %s, %s", quoted(key), status),
				errhidestmt(true), errhidecontext(true));
}

static bool
same_bytes(Datum a, Datum b)
{
	return span_equal(span_of_value(value_of(a)), span_of_value(value_of(b)));
}

static bool
same_payload(const Payment *stored, const Payment *draft)
{
	/* A partner's records hold no payloads, so an adopted payment has none to compare. */
	if (stored->origin == ORIGIN_ADOPTED || draft->origin == ORIGIN_ADOPTED)
		return true;

	/* A replacement may have taken over a payload that has been purged since. */
	if (!draft->payload_digest.isnull)
		return stored->payload.isnull
				   ? span_equal(span_of_value(stored->payload_digest),
								span_of_value(draft->payload_digest))
				   : payload_has_digest(stored->payload.value, draft->payload_digest);
	if (draft->payload.isnull)
		return stored->payload.isnull && stored->payload_digest.isnull;
	if (!stored->payload_digest.isnull)
		return payload_has_digest(draft->payload.value, stored->payload_digest);
	return !stored->payload.isnull &&
		   DatumGetBool(DirectFunctionCall2(jsonb_eq, stored->payload.value, draft->payload.value));
}

static bool
asks_same_amount(const Payment *stored, const Payment *draft)
{
	if (draft->takes_rest)
		return stored->takes_rest || stored->origin == ORIGIN_ADOPTED;
	return amount_compare(DatumGetNumeric(stored->amount), DatumGetNumeric(draft->amount)) == 0;
}

static const char *
differing_field(const Payment *stored, const Payment *draft)
{
	if (!same_string(stored->refund_of, draft->refund_of))
		return "refund_of";
	if (draft->replaces && !same_string(stored->replaces, draft->replaces))
		return "payment to replace";
	if (strcmp(stored->partner, draft->partner) != 0)
		return "partner";
	if (!same_bytes(stored->order_id, draft->order_id))
		return "order_id";
	if (!asks_same_amount(stored, draft))
		return "amount";
	if (!same_bytes(stored->currency, draft->currency))
		return "currency";
	return same_payload(stored, draft) ? NULL : "payload";
}

/* Writes nothing. */
RequestResult
replay(Store *store, Payment *stored, const Payment *draft)
{
	const char *field = differing_field(stored, draft);

	if (field)
		raise_key_reused(draft->key, field);
	read_as_of_now(store, stored);
	log_replay(stored->key, status_name(stored->status));
	return (RequestResult){stored, .replayed = true};
}
