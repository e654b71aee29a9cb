/*
 * kind_rules.h
 *	  The rules by which a ledger format gives a row its kind.
 */
#ifndef BATCHRECON_LEDGER_KIND_RULES_H
#define BATCHRECON_LEDGER_KIND_RULES_H

#include "ledger/readers/field_description.h"

typedef enum RuleEffect
{
	RULE_KIND,
	RULE_REVERSAL,		   /* a return that is undone, so positive where the kind gives the sign */
	RULE_BY_SIGN,		   /* a payment, or a refund if it is negative */
	RULE_PAYMENT_OR_OTHER, /* a payment, or other if it is negative */
	RULE_SKIP
} RuleEffect;

typedef struct KindRule
{
	const char *pattern; /* as for LIKE */
	RuleEffect effect;
	EntryKind kind; /* of a row that is not negative */
} KindRule;

/* The rules that look at one field. */
typedef struct KindMap
{
	Field *field;
	List *rules;
	bool applies; /* the file in hand has the field */
} KindMap;

extern const KindRule by_sign_rule;

extern List *kind_maps_read(FieldReader *reader, JsonbValue *value);
extern void kind_maps_place(List *maps);
extern const KindRule *kind_rule_find(List *maps, const FieldInput *input);
extern EntryKind kind_by_rule(const KindRule *rule, bool negative);

#endif
