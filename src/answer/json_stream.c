/*
 * json_stream.c
 *	  Finds values in JSON text, and holds only one of them at a time.
 *
 * As jsonb, a partner's answer can take a hundred times its size to build.  So
 * this reads tokens from PostgreSQL's lexer, follows the selector's leading keys,
 * and builds only what it finds there, one array element at a time.  The rest of
 * the text is checked and dropped.
 *
 * Each read_* function starts at its value's first token, and ends past its last.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "answer/json_stream.h"

#define MAX_DEPTH 64
#define MAX_SCALARS 5000000
#define MAX_CONTAINERS 5000000

/* Without these, a few bytes could stand for a hundred thousand digits. */
#define MAX_NUMBER_LENGTH 1000
#define MAX_EXPONENT_DIGITS 3

/* In place of a count of matched keys: nothing is looked for in this value. */
#define OFF_THE_PATH (-1)

typedef struct JsonStream
{
	Span json;
	JsonLexContext *lexer;
	const JsonSearch *search;
	MemoryContext value_context; /* holds the value that is being built */
	int depth;
	int scalars;
	int containers;
	int values_held;
	int found;
} JsonStream;

static void read_value(JsonStream *stream, JsonbValue *value);
static void search_value(JsonStream *stream, int keys_matched);

static _Noreturn void
refuse(const JsonStream *stream, const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_JSON_TEXT),
			errmsg("the JSON %s, at byte %d", problem,
				   (int) (stream->lexer->prev_token_terminator - stream->json.data)));
}

static void
next_token(JsonStream *stream)
{
	JsonParseErrorType result = json_lex(stream->lexer);

	if (result == JSON_UNICODE_CODE_POINT_ZERO)
		refuse(stream, "has \\u0000");
	if (result != JSON_SUCCESS)
		refuse(stream, "has an invalid token");
}

static bool
at_token(const JsonStream *stream, JsonTokenType type)
{
	return stream->lexer->token_type == type;
}

static bool
take_token(JsonStream *stream, JsonTokenType type)
{
	if (!at_token(stream, type))
		return false;
	next_token(stream);
	return true;
}

static void
require_token(const JsonStream *stream, JsonTokenType type)
{
	if (!at_token(stream, type))
		refuse(stream, at_token(stream, JSON_TOKEN_END) ? "is cut off" : "is malformed");
}

static Span
token_text(const JsonStream *stream)
{
	const JsonLexContext *lexer = stream->lexer;

	return (Span){lexer->token_start, (int) (lexer->token_terminator - lexer->token_start)};
}

/* A string without escapes is not copied, but points into the text. */
static JsonbValue
string_token(const JsonStream *stream)
{
	Span token = token_text(stream);
	StringInfo unescaped = stream->lexer->strval;
	JsonbValue string = {.type = jbvString};

	string.val.string.len = unescaped->len;
	if (memchr(token.data, '\\', token.length) == NULL)
		string.val.string.val = (char *) token.data + 1;
	else
		string.val.string.val = pnstrdup(unescaped->data, unescaped->len);
	return string;
}

static void
free_string(const JsonStream *stream, const JsonbValue *string)
{
	uintptr_t offset = (uintptr_t) string->val.string.val - (uintptr_t) stream->json.data;

	if (offset >= (uintptr_t) stream->json.length)
		pfree(string->val.string.val);
}

static void
check_number(const JsonStream *stream)
{
	Span number = token_text(stream);
	int start = number.length; /* of the last run of digits */

	while (start > 0 && isdigit((unsigned char) number.data[start - 1]))
		start--;
	if (number.length > MAX_NUMBER_LENGTH ||
		(number.length - start > MAX_EXPONENT_DIGITS &&
		 (memchr(number.data, 'e', start) || memchr(number.data, 'E', start))))
		refuse(stream, "has a number that is too long");
}

static JsonbValue
scalar_token(const JsonStream *stream)
{
	JsonbValue scalar = {.type = jbvNull};

	if (at_token(stream, JSON_TOKEN_STRING))
		return string_token(stream);
	if (at_token(stream, JSON_TOKEN_NUMBER))
	{
		scalar.type = jbvNumeric;
		scalar.val.numeric = DatumGetNumeric(
			DirectFunctionCall3(numeric_in, CStringGetDatum(span_string(token_text(stream))),
								ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	}
	else if (!at_token(stream, JSON_TOKEN_NULL))
	{
		scalar.type = jbvBool;
		scalar.val.boolean = at_token(stream, JSON_TOKEN_TRUE);
	}
	return scalar;
}

static void
read_scalar(JsonStream *stream, JsonbValue *value)
{
	if (at_token(stream, JSON_TOKEN_NUMBER))
		check_number(stream);
	else if (!at_token(stream, JSON_TOKEN_TRUE) && !at_token(stream, JSON_TOKEN_FALSE) &&
			 !at_token(stream, JSON_TOKEN_NULL))
		require_token(stream, JSON_TOKEN_STRING);

	if (++stream->scalars > MAX_SCALARS)
		refuse(stream, "has more than " CppAsString2(MAX_SCALARS) " values");
	if (value)
		*value = scalar_token(stream);
	next_token(stream);
}

/* Steps into an array or an object, and then past each comma.  False once it is past the end. */
static bool
has_next(JsonStream *stream, int count, JsonTokenType end)
{
	CHECK_FOR_INTERRUPTS();
	if (count == 0)
	{
		if (++stream->depth > MAX_DEPTH)
			refuse(stream, "nests more than " CppAsString2(MAX_DEPTH) " deep");
		if (++stream->containers > MAX_CONTAINERS)
			refuse(stream, "has more than " CppAsString2(MAX_CONTAINERS) " arrays and objects");
		next_token(stream);
	}
	if (count == 0 ? !at_token(stream, end) : take_token(stream, JSON_TOKEN_COMMA))
		return true;

	require_token(stream, end);
	next_token(stream);
	stream->depth--;
	return false;
}

/* Makes room for one more in an array whose room is always a power of two. */
static void *
grow(void *array, int count, size_t size)
{
	const int first_room = 4;

	if (count == 0)
		return palloc(first_room * size);
	if (count >= first_room && (count & (count - 1)) == 0)
		return repalloc(array, size * count * 2);
	return array;
}

/* The order that jsonb requires: by length, then by bytes. */
static int
compare_keys(const void *a, const void *b)
{
	const JsonbValue *left = &((const JsonbPair *) a)->key;
	const JsonbValue *right = &((const JsonbPair *) b)->key;

	CHECK_FOR_INTERRUPTS();
	if (left->val.string.len != right->val.string.len)
		return left->val.string.len - right->val.string.len;
	return memcmp(left->val.string.val, right->val.string.val, left->val.string.len);
}

/* With a member given twice, nobody knows which of the two the partner meant. */
static void
sort_members(const JsonStream *stream, JsonbPair *pairs, int count)
{
	if (count < 2)
		return;
	qsort(pairs, count, sizeof(JsonbPair), compare_keys);
	for (int i = 1; i < count; i++)
		if (compare_keys(&pairs[i - 1], &pairs[i]) == 0)
			refuse(stream, "has an object with one member twice");
}

static bool
is_next_key(const JsonStream *stream, const JsonbValue *key, int keys_matched)
{
	return keys_matched != OFF_THE_PATH &&
		   span_equal((Span){key->val.string.val, key->val.string.len},
					  span_of_string(list_nth(stream->search->selector->keys, keys_matched)));
}

static void
read_object(JsonStream *stream, JsonbValue *object, int keys_matched)
{
	JsonbPair *pairs = NULL;
	int count = 0;

	Assert(object == NULL || keys_matched == OFF_THE_PATH);
	for (; has_next(stream, count, JSON_TOKEN_OBJECT_END); count++)
	{
		if (count == MAX_VALUES_AT_ONCE)
			refuse(stream, "has an object with too many members");
		pairs = grow(pairs, count, sizeof(JsonbPair));
		require_token(stream, JSON_TOKEN_STRING);
		pairs[count].key = string_token(stream);
		next_token(stream);
		require_token(stream, JSON_TOKEN_COLON);
		next_token(stream);

		if (is_next_key(stream, &pairs[count].key, keys_matched))
			search_value(stream, keys_matched + 1);
		else
			read_value(stream, object ? &pairs[count].value : NULL);
	}
	sort_members(stream, pairs, count);

	if (object)
		*object = (JsonbValue){jbvObject, .val.object = {count, pairs}};
	else if (count > 0)
	{
		for (int i = 0; i < count; i++)
			free_string(stream, &pairs[i].key);
		pfree(pairs);
	}
}

static void
read_array(JsonStream *stream, JsonbValue *array)
{
	JsonbValue *elements = NULL;
	int count = 0;

	for (; has_next(stream, count, JSON_TOKEN_ARRAY_END); count++)
	{
		if (array)
			elements = grow(elements, count, sizeof(JsonbValue));
		read_value(stream, array ? &elements[count] : NULL);
	}
	if (array)
		*array = (JsonbValue){jbvArray, .val.array = {count, elements}};
}

/* Builds the value as a tree or, given NULL, only checks it. */
static void
read_value(JsonStream *stream, JsonbValue *value)
{
	if (value && ++stream->values_held > MAX_VALUES_AT_ONCE)
		refuse(stream, "has more than " CppAsString2(MAX_VALUES_AT_ONCE) " values in one entry");

	if (at_token(stream, JSON_TOKEN_OBJECT_START))
		read_object(stream, value, OFF_THE_PATH);
	else if (at_token(stream, JSON_TOKEN_ARRAY_START))
		read_array(stream, value);
	else
		read_scalar(stream, value);
}

static void
visit_found(JsonStream *stream, const JsonbValue *value)
{
	const JsonSearch *search = stream->search;
	ListCell *cell;

	stream->found++;
	if (search->unwrap && value->type == jbvArray)
		for (int i = 0; i < value->val.array.nElems; i++)
			search->visit(search->arg, &value->val.array.elems[i]);
	else if (search->unwrap && (json_is_array(value) || value->type == jbvNull))
		foreach (cell, json_elements(value))
			search->visit(search->arg, lfirst(cell));
	else
		search->visit(search->arg, value);
}

/* Runs the whole path on a document that has only this value, under the keys that led to it. */
static void
query_value(JsonStream *stream, JsonbValue value, int keys_matched)
{
	const Selector *selector = stream->search->selector;
	ListCell *cell;
	Jsonb *document;

	for (int i = keys_matched - 1; i >= 0; i--)
	{
		JsonbPair *pair = palloc(sizeof(JsonbPair));

		*pair = (JsonbPair){*json_string(list_nth(selector->keys, i)), value};
		value = (JsonbValue){jbvObject, .val.object = {1, pair}};
	}

	/* The tree is larger than the jsonb, so free it before the interpreter builds its own. */
	MemoryContextSwitchTo(MemoryContextGetParent(stream->value_context));
	document = JsonbValueToJsonb(&value);
	MemoryContextReset(stream->value_context);
	MemoryContextSwitchTo(stream->value_context);

	foreach (cell, selector_query(selector, document))
		visit_found(stream, lfirst(cell));
	pfree(document);
}

/* Builds the next value, which is at the end of the matched keys or in an array there. */
static void
hold_value(JsonStream *stream, int keys_matched, bool is_element)
{
	const JsonSearch *search = stream->search;
	PathTail tail = search->selector->tail;
	bool is_past_keys = keys_matched == list_length(search->selector->keys);
	MemoryContext caller = MemoryContextSwitchTo(stream->value_context);
	JsonbValue value;

	stream->values_held = 0;
	read_value(stream, &value);

	if (is_past_keys && tail == TAIL_NONE && is_element)
		search->visit(search->arg, &value);
	else if (is_past_keys && tail == (is_element ? TAIL_ELEMENTS : TAIL_NONE))
		visit_found(stream, &value);
	else if (is_element)
		query_value(stream, (JsonbValue){jbvArray, .val.array = {1, &value}}, keys_matched);
	else
		query_value(stream, value, keys_matched);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(stream->value_context);
}

/* Reads the value that the selector's first keys_matched keys lead to. */
static void
search_value(JsonStream *stream, int keys_matched)
{
	const Selector *selector = stream->search->selector;
	bool is_past_keys = keys_matched == list_length(selector->keys);
	bool is_result = is_past_keys && selector->tail == TAIL_NONE;
	bool needs_whole =
		is_result ? !stream->search->unwrap : is_past_keys && selector->tail == TAIL_WHOLE_VALUE;

	if (at_token(stream, JSON_TOKEN_OBJECT_START) && !is_past_keys)
		read_object(stream, NULL, keys_matched);
	else if (at_token(stream, JSON_TOKEN_ARRAY_START) && !needs_whole)
	{
		stream->found += is_result;
		for (int count = 0; has_next(stream, count, JSON_TOKEN_ARRAY_END); count++)
			hold_value(stream, keys_matched, true);
	}
	else
		hold_value(stream, keys_matched, false);
}

/*
 * Visits what the selector finds in the text, which is valid in the database's
 * encoding, and returns how many values it found before any was unwrapped.
 * Raises a data exception for text that is not JSON or is past a limit, perhaps
 * after some visits.
 */
int
json_stream_search(Span json, const JsonSearch *search)
{
	JsonStream stream = {json, .search = search};

	stream.lexer = makeJsonLexContextCstringLen(NULL, (char *) json.data, json.length,
												GetDatabaseEncoding(), true);
	stream.value_context = AllocSetContextCreate(CurrentMemoryContext, "batchrecon JSON value",
												 ALLOCSET_DEFAULT_SIZES);

	next_token(&stream);
	search_value(&stream, 0);
	require_token(&stream, JSON_TOKEN_END);

	MemoryContextDelete(stream.value_context);
	pfree(stream.lexer->strval->data);
	return stream.found;
}
