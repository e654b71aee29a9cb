/*
 * answer_json.c
 *	  JSON from a partner, which may be anything.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "answer/answer_json.h"

/* A few such bytes would stand for a hundred thousand digits. */
static bool
is_long_exponent(const char *exponent)
{
	return strspn(exponent + strspn(exponent, "+-"), "0123456789") > MAX_EXPONENT_DIGITS;
}

/* The number of members in all objects, or -1 if the text is past a limit. */
static int
count_members_in_text(const char *json)
{
	int members = 0;
	int depth = 0;
	int commas = 0;

	for (const char *c = json; *c && depth <= MAX_BODY_DEPTH; c++)
	{
		if (*c == '"')
		{
			for (c++; *c != '"'; c++)
				if (*c == '\0' || (*c == '\\' && *++c == '\0'))
					return -1;
		}
		else if (*c == ':')
			members++;
		else if (*c == '{' || *c == '[')
			depth++;
		else if (*c == '}' || *c == ']')
			depth--;
		else if (*c == ',')
			commas++;
		else if ((*c == 'e' || *c == 'E') && is_long_exponent(c + 1))
			return -1;
	}
	return depth > MAX_BODY_DEPTH || commas >= MAX_BODY_VALUES ? -1 : members;
}

static int
count_members(Jsonb *document)
{
	JsonbIterator *iterator = JsonbIteratorInit(&document->root);
	JsonbIteratorToken token;
	JsonbValue value;
	int members = 0;

	while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE)
		members += token == WJB_KEY;
	return members;
}

/*
 * NULL for a body that is past a limit, or that gives one member twice, of which
 * jsonb would silently keep the last.  Raises for text that is not JSON.
 */
JsonbValue *
json_parse_body(const char *bytes, int length, int encoding)
{
	char *json = pg_any_to_server(bytes, length, encoding);
	Jsonb *document;
	int members;

	if (json == bytes)
		json = pnstrdup(bytes, length);
	members = count_members_in_text(json);
	if (members < 0)
		return NULL;
	document = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json)));
	return count_members(document) == members ? json_root(document) : NULL;
}

static List *
append_copy(List *values, const JsonbValue *value)
{
	return lappend(values, memcpy(palloc(sizeof(JsonbValue)), value, sizeof(JsonbValue)));
}

/* Appends the elements of an array, or any other value itself.  JSON's null is no value. */
List *
json_unwrap(List *values, const JsonbValue *value)
{
	JsonbIterator *iterator;
	JsonbIteratorToken token;
	JsonbValue element;

	if (value == NULL || value->type == jbvNull)
		return values;
	if (value->type != jbvBinary || json_is_object(value))
		return append_copy(values, value);

	iterator = JsonbIteratorInit(value->val.binary.data);
	while ((token = JsonbIteratorNext(&iterator, &element, true)) != WJB_DONE)
		if (token == WJB_ELEM)
			values = append_copy(values, &element);
	return values;
}

static List *
query(JsonPath *path, const JsonbValue *value)
{
	Datum no_variables = DirectFunctionCall1(jsonb_in, CStringGetDatum("{}"));
	Datum found = DirectFunctionCall4(jsonb_path_query_array,
									  JsonbPGetDatum(JsonbValueToJsonb((JsonbValue *) value)),
									  PointerGetDatum(path), no_variables, BoolGetDatum(true));

	return json_unwrap(NIL, json_root(DatumGetJsonbP(found)));
}

/* What the selector finds.  Raises for the few faults that a silent jsonpath does not hide. */
List *
json_select(const Selector *selector, const JsonbValue *value)
{
	JsonbValue *member;

	if (value == NULL)
		return NIL;
	if (selector->member == NULL)
		return query(selector->path, value);
	member = json_member(value, selector->member);
	return member ? list_make1(member) : NIL;
}
