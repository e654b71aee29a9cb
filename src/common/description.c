/*
 * description.c
 *	  Reads a user's jsonb description of a format, over the preset that it names.
 *
 * Ledger formats and response formats are both read through here, so that a
 * mistake in either gets the same kind of error, which names the key.
 */
#include "postgres.h"

#include "common/call.h"
#include "common/description.h"

/* The user's keys may be NULL, for the built-in format. */
Description
description_open(const char *subject, Jsonb *own)
{
	Description description = {subject, json_root(own)};

	if (own && !json_is_object(description.own))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a JSON object", subject),
				errhint("A preset is named as in {\"preset\": \"stripe\"}."));
	return description;
}

/* Obeys the key "preset".  "find" returns NULL for a name that the given view does not list. */
void
description_load_preset(Description *description, Jsonb *(*find)(const char *name),
						const char *view)
{
	char *name = description_string(description, json_member(description->own, "preset"), "preset");

	if (name == NULL)
		return;
	description->preset = json_root(find(name));
	if (description->preset == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("preset %s is not known", quoted(name)), errhint("%s lists them.", view));
}

/* The user's value, or else the preset's, or NULL.  The user's null clears the preset's value. */
JsonbValue *
description_get(const Description *description, const char *key)
{
	bool is_own = json_has_member(description->own, key);

	return json_member(is_own ? description->own : description->preset, key);
}

void
description_refuse(const Description *description, const char *key, const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s of %s must be %s", quoted(key), description->subject, expected));
}

static int
find_word(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (strcmp(word, words[i]) == 0)
			return i;
	return -1;
}

static char *
join_words(const char *const *words, const char *quote, const char *before_last)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; words[i]; i++)
	{
		if (i > 0)
			appendStringInfoString(&list, words[i + 1] ? ", " : before_last);
		appendStringInfo(&list, "%s%s%s", quote, words[i], quote);
	}
	return list.data;
}

/* Refuses any other key, since a misspelt one would silently do nothing. */
void
description_check_keys(const JsonbValue *object, const char *where, const char *const *allowed)
{
	for (JsonMembers members = json_members(object); json_next_member(&members);)
		if (find_word(members.key, allowed) < 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("key %s is not known in %s", quoted(members.key), where),
					errhint("The keys are: %s.", join_words(allowed, "", ", ")));
}

/* A number counts as its digits, since codes in files often are numbers. */
char *
description_string(const Description *description, const JsonbValue *value, const char *key)
{
	if (value == NULL)
		return NULL;
	if (value->type == jbvNumeric)
		return DatumGetCString(
			DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
	if (value->type != jbvString)
		description_refuse(description, key, "a string");
	return json_scalar_text(value);
}

bool
description_boolean(const Description *description, const JsonbValue *value, const char *key)
{
	if (value && value->type != jbvBool)
		description_refuse(description, key, "true or false");
	return value && value->val.boolean;
}

int
description_integer(const Description *description, const JsonbValue *value, const char *key,
					int least, int most)
{
	if (value == NULL)
		return 0;
	if (value->type == jbvNumeric)
	{
		char *end;
		long number = strtol(json_scalar_text(value), &end, 10);

		if (*end == '\0' && number >= least && number <= most)
			return (int) number;
	}
	description_refuse(description, key, psprintf("a whole number from %d to %d", least, most));
}

/* The value's place among the words, from 0. */
int
description_choice(const Description *description, const JsonbValue *value, const char *key,
				   const char *const *words)
{
	int place;

	if (value == NULL)
		return -1;
	place = find_word(description_string(description, value, key), words);
	if (place < 0)
		description_refuse(description, key, join_words(words, "\"", " or "));
	return place;
}
