/*
 * field.c
 *	  Takes a field's value from a row.
 *
 * A value that needs no change points into the row.  Any other is made in the
 * current memory context, which should be the row's.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"

#include "ledger/readers/field.h"
#include "ledger/values/like.h"

static Span
in_utf8(Datum value)
{
	char *string = TextDatumGetCString(value);

	return trimmed(span_of_string(pg_server_to_any(string, (int) strlen(string), PG_UTF8)));
}

/* What the pattern's first group matches, or the whole match if it has no group. */
static Span
cut_out(Span whole, text *pattern)
{
	LOCAL_FCINFO(call, 2);
	Datum match;

	InitFunctionCallInfoData(*call, NULL, 2, C_COLLATION_OID, NULL, NULL);
	call->args[0] = string_value(in_server_encoding(whole));
	call->args[1] = pointer_value(pattern);
	match = textregexsubstr(call);
	return call->isnull ? NO_TEXT : in_utf8(match);
}

static Span
replace_all(Span whole, const Replacement *replacement)
{
	return in_utf8(DirectFunctionCall4Coll(
		textregexreplace, C_COLLATION_OID, CStringGetTextDatum(in_server_encoding(whole)),
		PointerGetDatum(replacement->pattern), PointerGetDatum(replacement->replacement),
		CStringGetTextDatum("g")));
}

static Span
edited(Span value, const Edits *edits)
{
	ListCell *item;

	if (edits->pattern && value.length > 0)
		value = cut_out(value, edits->pattern);
	foreach (item, edits->replacements)
		if (value.length > 0)
			value = replace_all(value, lfirst(item));
	foreach (item, edits->mappings)
	{
		const Mapping *mapping = lfirst(item);

		if (is_like(value, mapping->pattern))
			return mapping->value;
	}
	return value;
}

/* As in 1.23E+22. */
static bool
is_in_exponent_notation(Span id)
{
	if (take_while(&id, is_digit).length != 1)
		return false;
	if (take(&id, ".") || take(&id, ","))
		take_while(&id, is_digit);
	return take(&id, "E+") && take_while(&id, is_digit).length > 0 && id.length == 0;
}

/* Refuses an id that a spreadsheet has spoilt.  Exports write ="00123" to prevent that. */
static Span
unspoilt_id(Cell cell)
{
	Span id = cell.text;

	if (id.length > 2 && id.data[id.length - 1] == '"' && take(&id, "=\""))
		id.length--;
	if (cell.type == CELL_ROUNDED || is_in_exponent_notation(id))
		refuse_cell(cell, "is an id that a spreadsheet has turned into a number",
					"Its digits are lost. Import the file as the partner sent it.");
	if (cell.type == CELL_ERROR)
		refuse_cell(cell, "is a formula's error, not an id", NULL);
	return id;
}

/* A value that stands in no column is named by its key. */
static Cell
unplaced_cell(const Field *field, const FieldInput *input, Span value)
{
	return (Cell){value, input->line, span_of_string(field->key), NO_POSITION};
}

/* If all parts are empty, it is the first that has a column. */
static Cell
first_filled(const Field *field, const FieldInput *input)
{
	Cell empty = unplaced_cell(field, input, NO_TEXT);
	ListCell *item;

	foreach (item, field->parts)
	{
		Cell cell = field_cell(lfirst(item), input);

		if (cell.text.length > 0)
			return cell;
		if (empty.position == NO_POSITION && cell.position != NO_POSITION)
			empty = cell;
	}
	return empty;
}

/* It is said to stand where its first part does. */
static Cell
joined(const Field *field, const FieldInput *input)
{
	Cell result = unplaced_cell(field, input, NO_TEXT);
	ListCell *item;

	foreach (item, field->parts)
	{
		Cell cell = field_cell(lfirst(item), input);
		Span before = result.text;
		char *both;

		if (before.length == 0 && (cell.text.length > 0 || foreach_current_index(item) == 0))
			result = cell;
		if (before.length == 0 || cell.text.length == 0)
			continue;

		result.text.length += field->text.length + cell.text.length;
		result.text.data = both = palloc(result.text.length);
		memcpy(both, before.data, before.length);
		memcpy(both + before.length, field->text.data, field->text.length);
		memcpy(both + before.length + field->text.length, cell.text.data, cell.text.length);
		if (result.type == CELL_NUMBER)
			result.type = CELL_TEXT;
	}
	return result;
}

static inline Cell
source_cell(const Field *field, const FieldInput *input)
{
	Cell cell;

	if (field->source == FIELD_FIRST)
		return first_filled(field, input);
	if (field->source == FIELD_JOIN)
		return joined(field, input);
	if (field->source == FIELD_CONSTANT)
		return unplaced_cell(field, input, field->text);
	if (field->position == NO_POSITION)
		return unplaced_cell(field, input, NO_TEXT);

	cell = input->cell_at(input->row, field->position);
	if (field->is_id)
		cell.text = unspoilt_id(cell);
	return cell;
}

/* The field's value in this row, and where it stands.  It is empty if there is none. */
Cell
field_cell(const Field *field, const FieldInput *input)
{
	Cell cell;

	if (field->kinds != 0 && (field->kinds & (1U << input->kind)) == 0)
		return unplaced_cell(field, input, NO_TEXT);

	cell = source_cell(field, input);
	if (field->edits)
		cell.text = edited(cell.text, field->edits);
	if (field->is_id && (span_is(cell.text, "NOTPROVIDED") || span_is(cell.text, "NONREF")))
		cell.text = NO_TEXT;
	return cell;
}

/* The value alone.  The field may be NULL. */
Span
field_text(const Field *field, const FieldInput *input)
{
	return field ? field_cell(field, input).text : NO_TEXT;
}

/* The same, for a value that is stored as an id. */
Span
field_id(const Field *field, const FieldInput *input)
{
	Cell cell;

	if (field == NULL)
		return NO_TEXT;
	cell = field_cell(field, input);
	if (cell.text.length > MAX_ID_BYTES)
		refuse_cell(cell, psprintf("is longer than the %d bytes that an id may have", MAX_ID_BYTES),
					NULL);
	return cell.text;
}

/* Does the file in hand have the columns: one of some choices, and all that are joined? */
bool
field_is_present(const Field *field)
{
	int count = 0;
	ListCell *item;

	if (field == NULL)
		return false;
	if (field->source == FIELD_COLUMN)
		return field->position != NO_POSITION;
	foreach (item, field->parts)
		count += field_is_present(lfirst(item)) ? 1 : 0;
	return field->source == FIELD_FIRST ? count > 0 : count == list_length(field->parts);
}

/* Of the first column that is named and that the file has; else NO_POSITION. */
int
field_first_position(const Field *field)
{
	int position = field->position;

	for (int i = 0; position == NO_POSITION && i < list_length(field->parts); i++)
		position = field_first_position(list_nth(field->parts, i));
	return position;
}

/* Of the column that is furthest to the right. */
int
field_last_position(const Field *field)
{
	int last = field->position;
	ListCell *item;

	foreach (item, field->parts)
	{
		int position = field_last_position(lfirst(item));

		last = Max(last, position);
	}
	return last;
}
