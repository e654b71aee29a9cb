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
static void
check_id(Cell *cell)
{
	Span id = cell->text;

	if (peek(id) == '=' && id.length > 2 && id.data[id.length - 1] == '"' && take(&id, "=\""))
		id.length--;
	if (cell->type == CELL_ROUNDED || is_in_exponent_notation(id))
		refuse_cell(*cell, "is an id that a spreadsheet has turned into a number",
					"Its digits are lost. Import the file as the partner sent it.");
	if (cell->type == CELL_ERROR)
		refuse_cell(*cell, "is a formula's error, not an id", NULL);
	cell->text = id;
}

/* For error messages, a value that comes from no column is named by its key in the format. */
static void
set_unplaced(const Field *field, const FieldInput *input, Span value, Cell *cell)
{
	*cell = (Cell){value, input->line, span_of_string(field->key), NO_POSITION};
}

static inline bool
is_absent_column(const Field *field)
{
	return field->source == FIELD_COLUMN && field->position == NO_POSITION;
}

/* If all parts are empty, it is the first that has a column. */
static void
choose_part(const Field *field, const FieldInput *input, Cell *cell)
{
	Cell empty = {.position = NO_POSITION};
	ListCell *item;

	foreach (item, field->parts)
	{
		if (is_absent_column(lfirst(item)))
			continue;
		field_evaluate(lfirst(item), input, cell);
		if (cell->text.length > 0)
			return;
		if (empty.position == NO_POSITION)
			empty = *cell;
	}
	if (empty.position != NO_POSITION)
		*cell = empty;
	else
		set_unplaced(field, input, NO_TEXT, cell);
}

static Span
concatenated(Span first, Span separator, Span second)
{
	int length = first.length + separator.length + second.length;
	char *whole = palloc(length);

	memcpy(whole, first.data, first.length);
	memcpy(whole + first.length, separator.data, separator.length);
	memcpy(whole + first.length + separator.length, second.data, second.length);
	return (Span){whole, length};
}

/* For error messages, the joined value has the position of its first part that is not empty. */
static void
join_parts(const Field *field, const FieldInput *input, Cell *cell)
{
	field_evaluate(linitial(field->parts), input, cell);
	for (int i = 1; i < list_length(field->parts); i++)
	{
		Cell part;

		field_evaluate(list_nth(field->parts, i), input, &part);
		if (part.text.length == 0)
			continue;
		if (cell->text.length == 0)
		{
			*cell = part;
			continue;
		}
		cell->text = concatenated(cell->text, field->text, part.text);
		if (cell->type == CELL_NUMBER)
			cell->type = CELL_TEXT;
	}
}

static inline void
read_column(const Field *field, const FieldInput *input, Cell *cell)
{
	if (input->record)
		*cell = record_cell(input->record, input->header, field->position);
	else
		*cell = input->cell_at(input->row, field->position);
	if (field->is_id)
		check_id(cell);
}

/* As field_cell().  Filling the caller's Cell is much faster than returning one from each level. */
void
field_evaluate(const Field *field, const FieldInput *input, Cell *cell)
{
	if (is_absent_column(field) || (field->kinds != 0 && (field->kinds & (1U << input->kind)) == 0))
	{
		set_unplaced(field, input, NO_TEXT, cell);
		return;
	}

	if (field->source == FIELD_COLUMN)
		read_column(field, input, cell);
	else if (field->source == FIELD_FIRST)
		choose_part(field, input, cell);
	else if (field->source == FIELD_JOIN)
		join_parts(field, input, cell);
	else
		set_unplaced(field, input, field->text, cell);

	if (field->edits)
		cell->text = edited(cell->text, field->edits);
	if (field->is_id && (span_is(cell->text, "NOTPROVIDED") || span_is(cell->text, "NONREF")))
		cell->text = NO_TEXT;
}

/* A value that is stored as an id.  The field may be NULL. */
Span
field_id(const Field *field, const FieldInput *input)
{
	Cell cell;

	if (field == NULL)
		return NO_TEXT;
	field_evaluate(field, input, &cell);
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
