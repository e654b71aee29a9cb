/*
 * json_value.c
 *	  Looks into jsonb values.
 */
#include "postgres.h"

#include "common/json_value.h"

JsonbValue *
json_root(Jsonb *document)
{
	JsonbValue *root;

	if (document == NULL)
		return NULL;
	root = palloc(sizeof(JsonbValue));
	if (!JsonbExtractScalar(&document->root, root))
		JsonbToJsonbValue(document, root);
	return root;
}

JsonbValue *
json_string(const char *string)
{
	JsonbValue *value = palloc(sizeof(JsonbValue));

	value->type = jbvString;
	value->val.string.val = pstrdup(string);
	value->val.string.len = (int) strlen(string);
	return value;
}

bool
json_is_object(const JsonbValue *value)
{
	return value && value->type == jbvBinary && JsonContainerIsObject(value->val.binary.data);
}

bool
json_is_array(const JsonbValue *value)
{
	return value && value->type == jbvBinary && JsonContainerIsArray(value->val.binary.data);
}

static JsonbValue *
find_member(const JsonbValue *object, const char *key)
{
	if (!json_is_object(object))
		return NULL;
	return getKeyJsonValueFromContainer(object->val.binary.data, key, (int) strlen(key), NULL);
}

/* True also if the member is JSON's null. */
bool
json_has_member(const JsonbValue *object, const char *key)
{
	return find_member(object, key) != NULL;
}

/* NULL if the member is missing, or is JSON's null. */
JsonbValue *
json_member(const JsonbValue *object, const char *key)
{
	JsonbValue *member = find_member(object, key);

	return member && member->type != jbvNull ? member : NULL;
}

/* Anything but an object has no members. */
JsonMembers
json_members(const JsonbValue *object)
{
	JsonMembers members = {NULL};

	if (json_is_object(object))
		members.iterator = JsonbIteratorInit(object->val.binary.data);
	return members;
}

bool
json_next_member(JsonMembers *members)
{
	JsonbIteratorToken token;

	while ((token = JsonbIteratorNext(&members->iterator, &members->value, true)) != WJB_DONE)
	{
		if (token == WJB_KEY)
			members->key = json_scalar_text(&members->value);
		if (token == WJB_VALUE)
			return true;
	}
	return false;
}

/* An array's elements, or any other value as a list of one.  JSON's null gives no elements. */
List *
json_elements(const JsonbValue *value)
{
	List *elements = NIL;

	if (value == NULL || value->type == jbvNull)
		return NIL;
	if (!json_is_array(value))
		return list_make1(memcpy(palloc(sizeof(JsonbValue)), value, sizeof(JsonbValue)));
	for (uint32 i = 0; i < JsonContainerSize(value->val.binary.data); i++)
		elements = lappend(elements, getIthJsonbValueFromContainer(value->val.binary.data, i));
	return elements;
}

/* A string, number or boolean as text, and otherwise NULL.  The number 1.50 gives "1.5". */
char *
json_scalar_text(const JsonbValue *value)
{
	if (value && value->type == jbvString)
		return pnstrdup(value->val.string.val, value->val.string.len);
	if (value && value->type == jbvNumeric)
		return numeric_normalize(value->val.numeric);
	if (value && value->type == jbvBool)
		return value->val.boolean ? "true" : "false";
	return NULL;
}
