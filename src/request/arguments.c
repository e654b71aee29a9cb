/*
 * arguments.c
 *	  What a request may hold.
 */
#include "postgres.h"

#include "common/currency.h"
#include "request/request.h"

static void
refuse(const char *key, const char *field, const char *rule)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s of %s must %s", field, quoted(key), rule));
}

static void
refuse_null(SqlValue value, const char *key, const char *field)
{
	if (value.isnull)
		required(value, psprintf("%s of %s", field, quoted(key)));
}

char *
key_argument(SqlValue key, const char *name)
{
	char *string = value_string(required(key, name));

	if (*string == '\0' || strlen(string) > MAX_KEY_BYTES)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s %s must be 1 to %d bytes long", name, quoted(string), MAX_KEY_BYTES));
	return string;
}

static Datum
order_argument(SqlValue order_id, const char *key)
{
	text *order;

	refuse_null(order_id, key, "order_id");
	order = DatumGetTextPP(order_id.value);
	if (VARSIZE_ANY_EXHDR(order) == 0 || VARSIZE_ANY_EXHDR(order) > MAX_KEY_BYTES)
		refuse(key, "order_id", "be 1 to " CppAsString2(MAX_KEY_BYTES) " bytes long");
	return PointerGetDatum(order);
}

Numeric
amount_argument(SqlValue amount, const char *key)
{
	Numeric number;

	refuse_null(amount, key, "amount");
	number = DatumGetNumeric(amount.value);
	if (numeric_is_nan(number) || numeric_is_inf(number) || amount_sign(number) <= 0)
		refuse(key, "amount", "be positive and finite");
	if (amount_is_too_long(number))
		refuse(key, "amount", "be at most " CppAsString2(MAX_AMOUNT_LENGTH) " characters long");
	return number;
}

static Datum
currency_argument(SqlValue currency, const char *key)
{
	char code[MAX_CURRENCY_LETTERS + 1];

	refuse_null(currency, key, "currency");
	if (!currency_parse(span_of_value(currency), code))
		refuse(key, "currency", "be " CURRENCY_RULE);
	return CStringGetTextDatum(code);
}

/* A payment that has its request, and no state yet. */
Payment
draft_payment(char *partner, SqlValue key, SqlValue order_id, SqlValue amount, SqlValue currency,
			  SqlValue payload)
{
	Payment draft = {.key = key_argument(key, "idempotency_key"),
					 .partner = partner,
					 .payload = pointer_value(value_varlena(payload)),
					 .payload_digest = NULL_VALUE,
					 .origin = ORIGIN_QUEUE};

	draft.order_id = order_argument(order_id, draft.key);
	draft.amount = NumericGetDatum(amount_argument(amount, draft.key));
	draft.currency = currency_argument(currency, draft.key);
	return draft;
}
