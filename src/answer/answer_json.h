/*
 * answer_json.h
 *	  JSON from a partner, which may be anything.
 */
#ifndef BATCHRECON_ANSWER_JSON_H
#define BATCHRECON_ANSWER_JSON_H

#include "answer/response_format.h"
#include "common/json_value.h"

#define MAX_BODY_BYTES (64 * 1024 * 1024)
#define MAX_BODY_DEPTH 64
#define MAX_BODY_VALUES 5000000
#define MAX_EXPONENT_DIGITS 3

/* Every function that takes a JsonbValue accepts NULL, for a value that is not there. */
extern JsonbValue *json_parse_body(const char *bytes, int length, int encoding);
extern List *json_unwrap(List *values, const JsonbValue *value);
extern List *json_select(const Selector *selector, const JsonbValue *value);

#endif
