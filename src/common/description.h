/*
 * description.h
 *	  Reads a user's jsonb description of a format, over the preset that it names.
 */
#ifndef BATCHRECON_DESCRIPTION_H
#define BATCHRECON_DESCRIPTION_H

#include "common/json_value.h"

/* A list of keys or words that ends in NULL. */
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct Description
{
	const char *subject; /* what errors call it, such as "a ledger format" */
	JsonbValue *own;	 /* the user's keys, or NULL */
	JsonbValue *preset;	 /* the keys of the preset that they name, or NULL */
} Description;

extern Description description_open(const char *subject, Jsonb *own);
extern void description_load_preset(Description *description, Jsonb *(*find)(const char *name),
									const char *view);
extern JsonbValue *description_get(const Description *description, const char *key);
extern void description_check_keys(const JsonbValue *object, const char *where,
								   const char *const *allowed);
extern _Noreturn void description_refuse(const Description *description, const char *key,
										 const char *expected);

/*
 * These convert a value at any depth of the description, and name the key if it
 * is of another type.  A value that is NULL gives NULL, false, 0 and -1.
 */
extern char *description_string(const Description *description, const JsonbValue *value,
								const char *key);
extern bool description_boolean(const Description *description, const JsonbValue *value,
								const char *key);
extern int description_integer(const Description *description, const JsonbValue *value,
							   const char *key, int least, int most);
extern int description_choice(const Description *description, const JsonbValue *value,
							  const char *key, const char *const *words);

#endif
