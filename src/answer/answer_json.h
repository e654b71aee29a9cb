/*
 * answer_json.h
 *	  JSON from a partner, which may be anything.
 */
#ifndef BATCHRECON_ANSWER_JSON_H
#define BATCHRECON_ANSWER_JSON_H

#include "answer/response_format.h"

#define MAX_BODY_BYTES (64 * 1024 * 1024)
#define MAX_BODY_DEPTH 64
#define MAX_BODY_VALUES 5000000
#define MAX_EXPONENT_DIGITS 3

typedef struct JsonMembers
{
	JsonbIterator *iterator;
	char *key;
	JsonbValue value;
} JsonMembers;

/* Every function that takes a JsonbValue accepts NULL, for a value that is not there. */
extern JsonbValue *json_parse_body(const char *bytes, int length, int encoding);
extern JsonbValue *json_root(Jsonb *document);
extern bool json_is_object(const JsonbValue *value);
extern JsonbValue *json_member(const JsonbValue *object, const char *key);
extern JsonMembers json_members(const JsonbValue *object);
extern bool json_next_member(JsonMembers *members);
extern List *json_unwrap(List *values, const JsonbValue *value);
extern List *json_select(const Selector *selector, const JsonbValue *value);
extern char *json_scalar_text(const JsonbValue *value);

#endif
