/*
 * response_format.h
 *	  Where a partner's answer keeps its facts.
 */
#ifndef BATCHRECON_RESPONSE_FORMAT_H
#define BATCHRECON_RESPONSE_FORMAT_H

#include "answer/outcome_map.h"
#include "answer/selector.h"

typedef enum AnswerSyntax
{
	ANSWER_JSON,
	ANSWER_PAIN002
} AnswerSyntax;

/* How an entry in the body is tied to an item of the batch. */
typedef enum EntryMatching
{
	MATCH_BY_ID,
	MATCH_BY_POSITION,
	MATCH_ONLY_ITEM /* the batch has one item, and the body one entry */
} EntryMatching;

typedef enum EntryField
{
	ENTRY_FIELD_ITEM_ID,
	ENTRY_FIELD_STATUS,
	ENTRY_FIELD_REASON,
	ENTRY_FIELD_PARTNER_REFERENCE,
	ENTRY_FIELD_RETRY_AFTER,
	ENTRY_FIELD_AMOUNT,
	ENTRY_FIELDS
} EntryField;

/* One place in the body that has entries. */
typedef struct EntryList
{
	Selector *entries;
	List *fields[ENTRY_FIELDS]; /* of Selector; the first that finds a value counts */
} EntryList;

typedef struct ResponseFormat
{
	AnswerSyntax syntax;
	OutcomeMap outcomes;

	/* The rest is for JSON. */
	List *lists; /* of EntryList */
	EntryMatching matching;
	List *problem_type; /* of Selector */
	JsonbValue *implied_decimals;
} ResponseFormat;

extern ResponseFormat *response_format_read(Jsonb *response_format, Jsonb *outcomes);
extern Numeric response_format_amount(const ResponseFormat *format, Numeric stated,
									  const char *currency);

#endif
