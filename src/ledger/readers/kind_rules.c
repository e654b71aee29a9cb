/*
 * kind_rules.c
 *	  The rules by which a ledger format gives a row its kind.
 */
#include "postgres.h"

#include "ledger/readers/kind_rules.h"
#include "ledger/values/like.h"

const KindRule by_sign_rule = {"", RULE_BY_SIGN, ENTRY_PAYMENT};

/* What a rule can give, beside the kinds themselves.  Here the pattern is its name. */
static const KindRule other_results[] = {
	{"reversal", RULE_REVERSAL, ENTRY_RETURN},
	{"by_sign", RULE_BY_SIGN, ENTRY_PAYMENT},
	{"payment_or_other", RULE_PAYMENT_OR_OTHER, ENTRY_PAYMENT},
	{"skip", RULE_SKIP, ENTRY_OTHER},
};

static KindRule *
new_rule(const char *pattern, RuleEffect effect, EntryKind kind)
{
	KindRule *rule = palloc(sizeof(KindRule));

	*rule = (KindRule){pattern, effect, kind};
	return rule;
}

static KindRule *
read_rule(FieldReader *reader, const char *key, const char *pattern, const JsonbValue *result)
{
	char *name = description_string(&reader->description, result, key);
	StringInfoData names;

	for (int kind = 0; kind < STORED_KINDS; kind++)
		if (pg_strcasecmp(name, entry_kind_names[kind]) == 0)
			return new_rule(pattern, RULE_KIND, kind);
	for (int i = 0; i < lengthof(other_results); i++)
		if (pg_strcasecmp(name, other_results[i].pattern) == 0)
			return new_rule(pattern, other_results[i].effect, other_results[i].kind);

	initStringInfo(&names);
	for (int kind = 0; kind < STORED_KINDS; kind++)
		appendStringInfo(&names, "%s, ", entry_kind_names[kind]);
	for (int i = 0; i < lengthof(other_results); i++)
		appendStringInfo(&names, "%s, ", other_results[i].pattern);
	description_refuse(&reader->description, key,
					   psprintf("given one of the kinds %snot %s", names.data, quoted(name)));
}

/* Without a map, the cells hold the kinds' own names. */
static List *
rules_by_name(void)
{
	List *rules = NIL;

	for (int kind = 0; kind < STORED_KINDS; kind++)
		rules = lappend(rules, new_rule(entry_kind_names[kind], RULE_KIND, kind));
	return lappend(rules, new_rule("", RULE_BY_SIGN, ENTRY_PAYMENT));
}

static KindMap *
read_map(FieldReader *reader, JsonbValue *value)
{
	KindMap *map = palloc0(sizeof(KindMap));
	JsonbValue *pairs = json_is_object(value) ? json_member(value, "map") : NULL;
	ListCell *item;

	if (json_is_object(value))
	{
		description_check_keys(value, "\"kind\"", KEYS(FIELD_SOURCE_KEYS, FIELD_EDIT_KEYS));
		map->field = field_read_object(reader, "kind", value, false);
	}
	else
		map->field = field_read(reader, "kind", value);

	if (pairs == NULL && map->field->source == FIELD_CONSTANT)
		map->rules = list_make1(read_rule(reader, "kind", "%", json_member(value, "value")));
	else if (pairs == NULL)
		map->rules = rules_by_name();

	foreach (item, field_read_pairs(reader, "map", pairs, "[pattern, kind]"))
	{
		char *pattern = field_read_string(reader, "map", linitial(lfirst(item)));

		map->rules = lappend(map->rules, read_rule(reader, "map", pattern, lsecond(lfirst(item))));
	}
	return map;
}

/* Reads the value of the key "kind": one map, or a list of them. */
List *
kind_maps_read(FieldReader *reader, JsonbValue *value)
{
	List *maps = NIL;
	ListCell *item;

	foreach (item, json_elements(value))
		maps = lappend(maps, read_map(reader, lfirst(item)));
	return maps;
}

/* To be called once the columns have their positions. */
void
kind_maps_place(List *maps)
{
	ListCell *item;

	foreach (item, maps)
	{
		KindMap *map = lfirst(item);

		map->applies = field_is_present(map->field);
	}
}

/* The first rule that matches the row; NULL if none does. */
const KindRule *
kind_rule_find(List *maps, const FieldInput *input)
{
	ListCell *map_item;

	foreach (map_item, maps)
	{
		const KindMap *map = lfirst(map_item);
		Span word;
		ListCell *rule_item;

		if (!map->applies)
			continue;
		word = field_text(map->field, input);
		foreach (rule_item, map->rules)
		{
			const KindRule *rule = lfirst(rule_item);

			if (is_like(word, rule->pattern))
				return rule;
		}
	}
	return NULL;
}

/* The kind of a row whose amount, as it is stored, has this sign. */
EntryKind
kind_by_rule(const KindRule *rule, bool negative)
{
	Assert(rule->effect != RULE_SKIP);
	if (negative && rule->effect == RULE_BY_SIGN)
		return ENTRY_REFUND;
	if (negative && rule->effect == RULE_PAYMENT_OR_OTHER)
		return ENTRY_OTHER;
	return rule->kind;
}
