/*
 * json_value.h
 *	  Looks into jsonb values.
 *
 * Every function accepts NULL, for a value that is not there.
 */
#ifndef BATCHRECON_JSON_VALUE_H
#define BATCHRECON_JSON_VALUE_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

/* A walk over an object: for (JsonMembers m = json_members(object); json_next_member(&m);) */
typedef struct JsonMembers
{
	JsonbIterator *iterator;
	char *key;
	JsonbValue value;
} JsonMembers;

extern JsonbValue *json_root(Jsonb *document);
extern JsonbValue *json_string(const char *string);
extern bool json_is_object(const JsonbValue *value);
extern bool json_is_array(const JsonbValue *value);
extern bool json_has_member(const JsonbValue *object, const char *key);
extern JsonbValue *json_member(const JsonbValue *object, const char *key);
extern JsonMembers json_members(const JsonbValue *object);
extern bool json_next_member(JsonMembers *members);
extern List *json_elements(const JsonbValue *value);
extern char *json_scalar_text(const JsonbValue *value);

#endif
