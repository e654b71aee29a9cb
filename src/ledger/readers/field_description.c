/*
 * field_description.c
 *	  Reads the part of a ledger format that describes one field.
 *
 * A field is a column's name or number, a list of fields to choose from, or an
 * object with a source and the edits to make to its value.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"

#include "ledger/files/record.h"
#include "ledger/readers/field_description.h"

/* Far more than any description needs.  Fields are evaluated by recursion. */
#define MAX_DEPTH 8

static Field *read_nested(FieldReader *reader, const char *key, JsonbValue *value, int depth);

/* In UTF-8, to be compared with a file's text; NULL for no value. */
char *
field_read_string(FieldReader *reader, const char *key, const JsonbValue *value)
{
	char *string = description_string(&reader->description, value, key);

	return string ? pg_server_to_any(string, (int) strlen(string), PG_UTF8) : NULL;
}

/* A list of lists of two JsonbValues.  An object would not keep their order. */
List *
field_read_pairs(FieldReader *reader, const char *key, JsonbValue *value, const char *shape)
{
	List *pairs = NIL;
	ListCell *item;

	foreach (item, json_elements(value))
	{
		List *pair = json_elements(lfirst(item));

		if (list_length(pair) != 2)
			description_refuse(&reader->description, key, psprintf("a list of %s pairs", shape));
		pairs = lappend(pairs, pair);
	}
	return pairs;
}

/* Compiling it shows a mistake now. */
static text *
checked_regex(const char *pattern)
{
	text *regex = cstring_to_text(pattern);

	DirectFunctionCall2Coll(textregexeq, C_COLLATION_OID, CStringGetTextDatum(""),
							PointerGetDatum(regex));
	return regex;
}

static List *
read_replacements(FieldReader *reader, JsonbValue *value)
{
	const Description *description = &reader->description;
	List *replacements = NIL;
	ListCell *item;

	foreach (item, field_read_pairs(reader, "replace", value, "[regular expression, text]"))
	{
		Replacement *replacement = palloc(sizeof(Replacement));

		replacement->pattern =
			checked_regex(description_string(description, linitial(lfirst(item)), "replace"));
		replacement->replacement =
			cstring_to_text(description_string(description, lsecond(lfirst(item)), "replace"));
		replacements = lappend(replacements, replacement);
	}
	return replacements;
}

static List *
read_mappings(FieldReader *reader, JsonbValue *value)
{
	List *mappings = NIL;
	ListCell *item;

	foreach (item, field_read_pairs(reader, "map", value, "[pattern, value]"))
	{
		Mapping *mapping = palloc(sizeof(Mapping));

		mapping->pattern = field_read_string(reader, "map", linitial(lfirst(item)));
		mapping->value = span_of_string(field_read_string(reader, "map", lsecond(lfirst(item))));
		mappings = lappend(mappings, mapping);
	}
	return mappings;
}

/* NULL if the object has none. */
const Edits *
field_read_edits(FieldReader *reader, const JsonbValue *object, bool with_map)
{
	char *pattern =
		description_string(&reader->description, json_member(object, "pattern"), "pattern");
	Edits *edits = palloc(sizeof(Edits));

	edits->pattern = pattern ? checked_regex(pattern) : NULL;
	edits->replacements = read_replacements(reader, json_member(object, "replace"));
	edits->mappings = with_map ? read_mappings(reader, json_member(object, "map")) : NIL;
	return edits->pattern || edits->replacements || edits->mappings ? edits : NULL;
}

static Field *
new_field(const char *key, FieldSource source)
{
	Field *field = palloc(sizeof(Field));

	*field = (Field){.key = key, .source = source, .text = NO_TEXT, .position = NO_POSITION};
	return field;
}

/* A field with the same value, whose own edits and kinds are not set yet. */
static Field *
wrapped(Field *field)
{
	Field *outer;

	if (field->edits == NULL && field->kinds == 0)
		return field;
	outer = new_field(field->key, FIELD_FIRST);
	outer->parts = list_make1(field);
	return outer;
}

/* Among several choices, the first that the pattern matches counts. */
static Field *
with_regex(Field *field, text *regex)
{
	Edits *edits = palloc0(sizeof(Edits));
	ListCell *item;

	if (field->source == FIELD_FIRST && field->edits == NULL)
	{
		foreach (item, field->parts)
			lfirst(item) = with_regex(lfirst(item), regex);
		return field;
	}
	edits->pattern = regex;
	field = wrapped(field);
	field->edits = edits;
	return field;
}

Field *
field_with_pattern(Field *field, const char *pattern)
{
	return with_regex(field, checked_regex(pattern));
}

static Field *
with_edits(Field *field, const Edits *edits)
{
	Edits *others;

	if (edits->pattern)
		field = with_regex(field, edits->pattern);
	if (edits->replacements == NIL && edits->mappings == NIL)
		return field;

	others = palloc(sizeof(Edits));
	*others = (Edits){NULL, edits->replacements, edits->mappings};
	field = wrapped(field);
	field->edits = others;
	return field;
}

static Field *
read_column(FieldReader *reader, const char *key, const JsonbValue *value)
{
	Field *field = new_field(key, FIELD_COLUMN);

	if (value && value->type == jbvNumeric)
		field->number = description_integer(&reader->description, value, key, 1, MAX_COLUMNS);
	else if (value == NULL || value->type != jbvString || value->val.string.len == 0)
		description_refuse(&reader->description, key, "a column's name or number");
	else if (reader->headless)
		description_refuse(&reader->description, key,
						   "a column's number, since the file has no header");
	else
		field->name = field_read_string(reader, key, value);

	field->edits = reader->cell_edits;
	reader->columns = lappend(reader->columns, field);
	return field;
}

static Field *
read_list(FieldReader *reader, const char *key, JsonbValue *value, FieldSource source, int depth)
{
	Field *field = new_field(key, source);
	List *parts = json_elements(value);
	ListCell *item;

	if (parts == NIL || list_length(parts) > MAX_CHOICES)
		description_refuse(&reader->description, key,
						   psprintf("given a column, or a list of up to %d", MAX_CHOICES));
	foreach (item, parts)
		field->parts = lappend(field->parts, read_nested(reader, key, lfirst(item), depth + 1));
	return field;
}

static Field *
read_source(FieldReader *reader, const char *key, JsonbValue *object, int depth)
{
	JsonbValue *column = json_member(object, "column");
	JsonbValue *join = json_member(object, "join");
	JsonbValue *constant = json_member(object, "value");
	char *separator = field_read_string(reader, "with", json_member(object, "with"));
	Field *field;

	if ((column != NULL) + (join != NULL) + (constant != NULL) != 1)
		description_refuse(&reader->description, key,
						   "given one of \"column\", \"join\" and \"value\"");
	if (separator && join == NULL)
		description_refuse(&reader->description, "with", "used beside \"join\"");
	if (column)
		return read_nested(reader, key, column, depth + 1);

	if (join)
	{
		field = read_list(reader, key, join, FIELD_JOIN, depth);
		field->text = span_of_string(separator ? separator : " ");
		return field;
	}
	field = new_field(key, FIELD_CONSTANT);
	field->text = span_of_string(field_read_string(reader, key, constant));
	return field;
}

static uint32
read_kinds(FieldReader *reader, JsonbValue *value)
{
	const char *names[STORED_KINDS + 1] = {NULL};
	uint32 kinds = 0;
	ListCell *item;

	for (int kind = 0; kind < STORED_KINDS; kind++)
		names[kind] = entry_kind_names[kind];
	foreach (item, json_elements(value))
		kinds |= 1U << description_choice(&reader->description, lfirst(item), "for", names);
	return kinds;
}

static Field *
read_object(FieldReader *reader, const char *key, JsonbValue *object, bool with_map, int depth)
{
	Field *field = read_source(reader, key, object, depth);
	const Edits *edits = field_read_edits(reader, object, with_map);

	if (edits)
		field = with_edits(field, edits);
	if (json_member(object, "for"))
	{
		field = wrapped(field);
		field->kinds = read_kinds(reader, json_member(object, "for"));
	}
	return field;
}

static Field *
read_nested(FieldReader *reader, const char *key, JsonbValue *value, int depth)
{
	if (depth > MAX_DEPTH)
		description_refuse(&reader->description, key,
						   psprintf("nested at most %d deep", MAX_DEPTH));
	if (json_is_array(value))
		return read_list(reader, key, value, FIELD_FIRST, depth);
	if (!json_is_object(value))
		return read_column(reader, key, value);

	description_check_keys(value, psprintf("\"%s\"", key),
						   KEYS(FIELD_SOURCE_KEYS, FIELD_EDIT_KEYS, "for"));
	return read_object(reader, key, value, true, depth);
}

Field *
field_read(FieldReader *reader, const char *key, JsonbValue *value)
{
	return read_nested(reader, key, value, 0);
}

/* For an object that has other keys too, which the caller checks and reads. */
Field *
field_read_object(FieldReader *reader, const char *key, JsonbValue *object, bool with_map)
{
	return read_object(reader, key, object, with_map, 0);
}

void
field_mark_as_id(Field *field)
{
	ListCell *item;

	field->is_id = true;
	foreach (item, field->parts)
		field_mark_as_id(lfirst(item));
}
