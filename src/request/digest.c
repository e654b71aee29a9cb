/*
 * digest.c
 *	  What a replay's payload is compared with once the stored one is purged.
 *
 * A digest is the same for any two payloads that are equal as jsonb, on any
 * server.  It is taken of their text in UTF-8, so that it survives a dump that is
 * restored in another encoding.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "common/span.h"
#include "request/request.h"

typedef struct Member
{
	Span key;
	JsonbValue value;
} Member;

/* The text that is digested, and the encoding that its strings are put in. */
typedef struct Canonical
{
	StringInfoData text;
	int encoding;
} Canonical;

static void append_container(Canonical *canonical, JsonbContainer *container);

static Span
encoded(const Canonical *canonical, const JsonbValue *string)
{
	const char *data = string->val.string.val;
	const char *converted;

	if (canonical->encoding == GetDatabaseEncoding())
		return (Span){data, string->val.string.len};
	converted = pg_server_to_any(data, string->val.string.len, canonical->encoding);
	return converted == data ? (Span){data, string->val.string.len} : span_of_string(converted);
}

static void
append_string(Canonical *canonical, Span string)
{
	appendStringInfo(&canonical->text, "s%d:", string.length);
	appendBinaryStringInfo(&canonical->text, string.data, string.length);
}

static void
append_value(Canonical *canonical, const JsonbValue *value)
{
	CHECK_FOR_INTERRUPTS();
	if (value->type == jbvBinary)
		append_container(canonical, value->val.binary.data);
	else if (value->type == jbvString)
		append_string(canonical, encoded(canonical, value));
	else if (value->type == jbvNumeric)
		appendStringInfo(&canonical->text, "#%s;", numeric_normalize(value->val.numeric));
	else if (value->type == jbvBool)
		appendStringInfoChar(&canonical->text, value->val.boolean ? 't' : 'f');
	else
		appendStringInfoChar(&canonical->text, 'n');
}

/* As jsonb orders keys, which depends on the encoding. */
static int
compare_members(const void *left, const void *right)
{
	Span a = ((const Member *) left)->key;
	Span b = ((const Member *) right)->key;

	return a.length != b.length ? a.length - b.length : span_compare(a, b);
}

static void
append_members(Canonical *canonical, JsonbIterator *iterator, int count)
{
	Member *members = MemoryContextAllocHuge(CurrentMemoryContext, sizeof(Member) * count);

	for (int i = 0; i < count; i++)
	{
		JsonbValue key;

		JsonbIteratorNext(&iterator, &key, true);
		JsonbIteratorNext(&iterator, &members[i].value, true);
		members[i].key = encoded(canonical, &key);
	}
	qsort(members, count, sizeof(Member), compare_members);
	for (int i = 0; i < count; i++)
	{
		append_string(canonical, members[i].key);
		append_value(canonical, &members[i].value);
	}
	pfree(members);
}

static void
append_container(Canonical *canonical, JsonbContainer *container)
{
	JsonbIterator *iterator = JsonbIteratorInit(container);
	JsonbValue value;

	check_stack_depth();
	if (JsonbIteratorNext(&iterator, &value, true) == WJB_BEGIN_OBJECT)
	{
		appendStringInfoChar(&canonical->text, '{');
		append_members(canonical, iterator, value.val.object.nPairs);
	}
	else
	{
		appendStringInfoChar(&canonical->text, value.val.array.rawScalar ? '(' : '[');
		while (JsonbIteratorNext(&iterator, &value, true) == WJB_ELEM)
			append_value(canonical, &value);
	}
	appendStringInfoChar(&canonical->text, ')');
}

static Datum
digest_in(int encoding, Datum payload)
{
	Canonical canonical = {.encoding = encoding};

	initStringInfo(&canonical.text);
	append_container(&canonical, &DatumGetJsonbP(payload)->root);
	return DirectFunctionCall1(sha256_bytea,
							   span_value((Span){canonical.text.data, canonical.text.len}).value);
}

/* The bytes of these two encodings cannot be converted, so they count as they are. */
static Datum
payload_digest(Datum payload)
{
	int encoding = GetDatabaseEncoding();

	return digest_in(encoding == PG_SQL_ASCII || encoding == PG_MULE_INTERNAL ? encoding : PG_UTF8,
					 payload);
}

/* Version 0.1.0 took its digests in the database's own encoding. */
bool
payload_has_digest(Datum payload, SqlValue digest)
{
	Span wanted = span_of_value(digest);

	return span_equal(wanted, span_of_value(value_of(payload_digest(payload)))) ||
		   span_equal(wanted, span_of_value(value_of(digest_in(GetDatabaseEncoding(), payload))));
}

SQL_FUNCTION(batchrecon_payload_digest)
{
	return payload_digest(PG_GETARG_DATUM(0));
}
