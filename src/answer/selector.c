/*
 * selector.c
 *	  A jsonpath from a response format, and what it finds in a value.
 *
 * Most paths only name members, as $.error.code does.  Those are followed here.
 * Any other path goes to PostgreSQL's interpreter, which needs its input as jsonb.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"
#include "utils/memutils.h"

#include "answer/selector.h"

#define STRING_BYTES_PER_VALUE 256

/* In lax mode, these steps are applied to each element of an array. */
static bool
unwraps_arrays(JsonPathItemType step)
{
	return step == jpiFilter || step == jpiKey || step == jpiAnyKey;
}

static void
split_path(Selector *selector)
{
	JsonPathItem step;
	JsonPathItem next;
	bool is_lax = (selector->path->header & JSONPATH_LAX) != 0;

	jspInit(&step, selector->path);
	if (step.type != jpiRoot)
		return;

	for (; jspGetNext(&step, &next); step = next)
	{
		if (next.type != jpiKey)
		{
			if (next.type == jpiAnyArray)
				selector->tail = jspHasNext(&next) ? TAIL_EACH_ELEMENT : TAIL_ELEMENTS;
			else if (is_lax && unwraps_arrays(next.type))
				selector->tail = TAIL_EACH_ELEMENT;
			return;
		}
		selector->keys = lappend(selector->keys, jspGetString(&next, NULL));
	}
	selector->tail = TAIL_NONE;
}

/* Raises if the text is no jsonpath. */
Selector *
selector_parse(const char *path)
{
	Selector *selector = palloc0(sizeof(Selector));

	selector->path = DatumGetJsonPathP(DirectFunctionCall1(jsonpath_in, CStringGetDatum(path)));
	selector->is_recursive = strstr(path, "**") != NULL;
	selector->tail = TAIL_WHOLE_VALUE;
	split_path(selector);

	/* A second $ may look at any part of the document. */
	if (selector->tail > TAIL_ELEMENTS && strchr(path, '$') != strrchr(path, '$'))
	{
		selector->keys = NIL;
		selector->tail = TAIL_WHOLE_VALUE;
	}

	/* Running it once shows up a variable, as in "$status" for "$.status". */
	if (selector->tail == TAIL_WHOLE_VALUE)
		selector_query(selector, JsonbValueToJsonb(json_string("")));
	return selector;
}

Selector *
selector_for_key(const char *key)
{
	Selector *selector = palloc0(sizeof(Selector));

	selector->keys = list_make1((char *) key);
	selector->tail = TAIL_NONE;
	return selector;
}

/* A long string counts as several values. */
static int
scalar_weight(const JsonbValue *value)
{
	return 1 + (value->type == jbvString ? value->val.string.len / STRING_BYTES_PER_VALUE : 0);
}

/* A path with .** may return a value once for each array or object that it is in. */
static void
check_recursive_size(Jsonb *document)
{
	JsonbIterator *iterator = JsonbIteratorInit(&document->root);
	JsonbIteratorToken token;
	JsonbValue value;
	int64 copies = 0;
	int depth = 0;

	while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE)
	{
		if (token == WJB_END_ARRAY || token == WJB_END_OBJECT)
			depth--;
		else if (token == WJB_BEGIN_ARRAY || token == WJB_BEGIN_OBJECT)
			copies += ++depth;
		else
			copies += (int64) depth * scalar_weight(&value);
	}
	if (copies > MAX_VALUES_AT_ONCE)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the JSON is too large for a jsonpath with .**"));
}

/* Runs the interpreter.  Raises for the few faults that a silent jsonpath does not hide. */
List *
selector_query(const Selector *selector, Jsonb *document)
{
	JsonbValue no_variables = {.type = jbvObject};
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext interpreter;
	Jsonb *results;
	Datum found;

	if (selector->path == NULL)
		return NIL;

	/* What the interpreter leaves behind is many times the size of its result. */
	interpreter = AllocSetContextCreate(caller, "batchrecon jsonpath", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(interpreter);
	if (selector->is_recursive)
		check_recursive_size(document);
	found = DirectFunctionCall4(
		jsonb_path_query_array, JsonbPGetDatum(document), PointerGetDatum(selector->path),
		JsonbPGetDatum(JsonbValueToJsonb(&no_variables)), BoolGetDatum(true));

	MemoryContextSwitchTo(caller);
	results = DatumGetJsonbPCopy(found);
	MemoryContextDelete(interpreter);
	return json_elements(json_root(results));
}

/* The value may be part of a jsonb, or a tree that was never packed into one. */
static const JsonbValue *
member_of(const JsonbValue *value, const char *key)
{
	size_t length = strlen(key);

	if (value->type != jbvObject)
		return json_member(value, key);
	for (int i = 0; i < value->val.object.nPairs; i++)
	{
		const JsonbPair *pair = &value->val.object.pairs[i];

		if (pair->key.val.string.len == length &&
			memcmp(pair->key.val.string.val, key, length) == 0)
			return &pair->value;
	}
	return NULL;
}

static List *
pack_and_query(const Selector *selector, const JsonbValue *value)
{
	Jsonb *document = JsonbValueToJsonb((JsonbValue *) value);
	List *found = selector_query(selector, document);

	pfree(document);
	return found;
}

/* What the path finds in the value.  It may leave out JSON's null. */
List *
selector_find(const Selector *selector, const JsonbValue *value)
{
	const JsonbValue *member = value;
	ListCell *cell;

	if (selector->tail != TAIL_NONE)
		return pack_and_query(selector, value);
	foreach (cell, selector->keys)
	{
		if (member->type == jbvArray || json_is_array(member))
			return pack_and_query(selector, value);
		member = member_of(member, lfirst(cell));
		if (member == NULL)
			return NIL;
	}
	return list_make1((JsonbValue *) member);
}
