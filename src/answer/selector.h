/*
 * selector.h
 *	  A jsonpath from a response format, and what it finds in a value.
 */
#ifndef BATCHRECON_SELECTOR_H
#define BATCHRECON_SELECTOR_H

#include "utils/jsonpath.h"

#include "common/json_value.h"

/* PostgreSQL takes up to 600 bytes for each value that a jsonpath returns: stay below 1 GB. */
#define MAX_VALUES_AT_ONCE 750000

/* What follows a path's leading keys. */
typedef enum PathTail
{
	TAIL_NONE,		   /* $.a.b */
	TAIL_ELEMENTS,	   /* $.a.b[*] */
	TAIL_EACH_ELEMENT, /* $.a.b ? (@.c > 0), which takes an array's elements one by one */
	TAIL_WHOLE_VALUE   /* $.a.b[last], which must see the whole array */
} PathTail;

typedef struct Selector
{
	JsonPath *path; /* NULL for a default, which is one key */
	List *keys;		/* the leading keys, which can be followed without the interpreter */
	PathTail tail;
	bool is_recursive; /* it has .** */
} Selector;

extern Selector *selector_parse(const char *path);
extern Selector *selector_for_key(const char *key);
extern List *selector_query(const Selector *selector, Jsonb *document);
extern List *selector_find(const Selector *selector, const JsonbValue *value);

#endif
