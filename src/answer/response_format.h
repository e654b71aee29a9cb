/*
 * response_format.h
 *	  Where a partner's answer keeps its facts, and what its words mean.
 */
#ifndef BATCHRECON_RESPONSE_FORMAT_H
#define BATCHRECON_RESPONSE_FORMAT_H

#include "utils/jsonpath.h"

#include "store/payment.h"

typedef enum Field
{
	FIELD_ITEM_ID,
	FIELD_STATUS,
	FIELD_REASON,
	FIELD_PARTNER_REFERENCE,
	FIELD_RETRY_AFTER,
	FIELDS
} Field;

typedef struct Selector
{
	const char *member; /* if it names just one member, which needs no interpreter */
	JsonPath *path;
} Selector;

/* One place in the body that lists items. */
typedef struct ItemList
{
	Selector items;
	Selector fields[FIELDS];
} ItemList;

typedef struct ResponseFormat
{
	List *lists; /* of ItemList */
	bool by_position;
	Selector problem_type; /* what an error says of the whole batch */
	Jsonb *outcomes;
} ResponseFormat;

extern ResponseFormat response_format(Jsonb *description, Jsonb *outcomes);
extern bool is_http_status(const char *word);
extern Outcome mapped_outcome(const ResponseFormat *format, const char *word);
extern Outcome item_outcome(const ResponseFormat *format, const char *status, const char *reason);

#endif
