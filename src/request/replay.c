/*
 * replay.c
 *	  A key that is already known: is it the same request?
 */
#include "postgres.h"

#include "utils/guc.h"

#include "errors.h"
#include "outbox/apply.h"
#include "request/request.h"

static bool log_replays = true;

void
replay_define_settings(void)
{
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

static void
append_token(StringInfo canonical, char kind, const char *data, int length)
{
	appendStringInfo(canonical, "%c%d:", kind, length);
	appendBinaryStringInfo(canonical, data, length);
}

/* The same for any two payloads that are equal as jsonb, on any server. */
static Datum
payload_digest(Datum payload)
{
	JsonbIterator *iterator = JsonbIteratorInit(&DatumGetJsonbP(payload)->root);
	JsonbIteratorToken token;
	JsonbValue value;
	StringInfoData canonical;

	initStringInfo(&canonical);
	while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE)
	{
		if (token == WJB_BEGIN_ARRAY || token == WJB_BEGIN_OBJECT)
			appendStringInfoChar(&canonical, token == WJB_BEGIN_OBJECT	 ? '{'
											 : value.val.array.rawScalar ? '('
																		 : '[');
		else if (token == WJB_END_ARRAY || token == WJB_END_OBJECT)
			appendStringInfoChar(&canonical, ')');
		else if (value.type == jbvString)
			append_token(&canonical, 's', value.val.string.val, value.val.string.len);
		else if (value.type == jbvNumeric)
			appendStringInfo(&canonical, "#%s;", numeric_normalize(value.val.numeric));
		else
			appendStringInfoChar(&canonical, value.type == jbvNull ? 'n'
											 : value.val.boolean   ? 't'
																   : 'f');
	}
	return DirectFunctionCall1(
		sha256_bytea, PointerGetDatum(cstring_to_text_with_len(canonical.data, canonical.len)));
}

SQL_FUNCTION(batchrecon_payload_digest)
{
	return payload_digest(PG_GETARG_DATUM(0));
}

static bool
same_bytes(Datum a, Datum b)
{
	return DatumGetBool(DirectFunctionCall2(byteaeq, a, b));
}

static bool
same_key(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool
same_payload(const Payment *stored, const Payment *draft)
{
	/* A partner's records hold no payloads, so an adopted payment has none to compare. */
	if (stored->origin == ORIGIN_ADOPTED || draft->origin == ORIGIN_ADOPTED)
		return true;
	if (draft->payload.isnull)
		return stored->payload.isnull && stored->payload_digest.isnull;
	if (!stored->payload_digest.isnull)
		return same_bytes(stored->payload_digest.value, payload_digest(draft->payload.value));
	return !stored->payload.isnull &&
		   DatumGetBool(DirectFunctionCall2(jsonb_eq, stored->payload.value, draft->payload.value));
}

static bool
same_amount(const Payment *stored, const Payment *draft)
{
	if (draft->takes_rest)
		return stored->takes_rest || stored->origin == ORIGIN_ADOPTED;
	return amount_compare(DatumGetNumeric(stored->amount), DatumGetNumeric(draft->amount)) == 0;
}

static const char *
differing_field(const Payment *stored, const Payment *draft)
{
	if (!same_key(stored->refund_of, draft->refund_of))
		return "refund_of";
	if (draft->replaces && !same_key(stored->replaces, draft->replaces))
		return "payment to replace";
	if (strcmp(stored->partner, draft->partner) != 0)
		return "partner";
	if (!same_bytes(stored->order_id, draft->order_id))
		return "order_id";
	if (!same_amount(stored, draft))
		return "amount";
	if (!same_bytes(stored->currency, draft->currency))
		return "currency";
	return same_payload(stored, draft) ? NULL : "payload";
}

/* Writes nothing. */
Reply
replay(Store *store, Payment *stored, const Payment *draft)
{
	const char *field = differing_field(stored, draft);

	if (field)
		raise_key_reused(draft->key, field);
	read_as_of_now(store, stored);
	log_replay(stored->key, status_name(stored->status));
	return (Reply){stored, .replayed = true};
}
