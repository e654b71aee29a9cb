/*
 * field.h
 *	  How one value is taken from a row: from which columns, and with what changes.
 */
#ifndef BATCHRECON_LEDGER_FIELD_H
#define BATCHRECON_LEDGER_FIELD_H

#include "nodes/pg_list.h"

#include "ledger/entry.h"
#include "ledger/files/record.h"

#define NO_POSITION (-1)

typedef enum FieldSource
{
	FIELD_COLUMN,
	FIELD_CONSTANT,
	FIELD_FIRST, /* the first of its parts that is not empty */
	FIELD_JOIN	 /* those of its parts that are not empty, with a separator */
} FieldSource;

/* An entry of "replace": a regular expression, and what each of its matches becomes. */
typedef struct Replacement
{
	text *pattern;
	text *replacement;
} Replacement;

/* An entry of "map": a pattern as for LIKE, and what a value that matches it becomes. */
typedef struct Mapping
{
	const char *pattern;
	Span value;
} Mapping;

/* What is done to a value, in this order. */
typedef struct Edits
{
	text *pattern;		/* a regular expression that cuts a part out; or NULL */
	List *replacements; /* of Replacement */
	List *mappings;		/* of Mapping */
} Edits;

/* Names, constants and LIKE patterns are UTF-8, as a file's text is. */
typedef struct Field
{
	const char *key; /* of the format, for errors */
	FieldSource source;
	Span text;	 /* the constant, or the separator */
	List *parts; /* of Field */
	const Edits *edits;
	uint32 kinds;  /* a bit for each kind of row that has the value; 0 for all */
	bool is_id;	   /* so NOTPROVIDED is no value, and digits must not be lost */
	bool optional; /* a file need not have its columns */

	/* Of a column. */
	const char *name; /* or NULL */
	int number;		  /* from 1 */
	int position;	  /* in the file in hand, from 0; its reader sets it */
} Field;

/* A row, as its reader offers it to fields: through a function, or as a table's record. */
typedef struct FieldInput
{
	Cell (*cell_at)(const void *row, int position);
	const void *row;
	int line;
	EntryKind kind;		  /* as far as it is known */
	const Record *record; /* or NULL */
	const Record *header; /* or NULL */
} FieldInput;

extern void field_evaluate(const Field *field, const FieldInput *input, Cell *cell);
extern Span field_id(const Field *field, const FieldInput *input);
extern bool field_is_present(const Field *field);
extern int field_first_position(const Field *field);
extern int field_last_position(const Field *field);

static inline Cell
record_cell(const Record *record, const Record *header, int position)
{
	return (Cell){record_text(record, position), record->line,
				  header ? record_text(header, position) : NO_TEXT, position,
				  record_type(record, position)};
}

/* Is its value just a cell of the record?  Most are, and need no call. */
static inline bool
field_is_plain(const Field *field, const FieldInput *input)
{
	return input->record && field->position != NO_POSITION && !field->edits && !field->kinds &&
		   !field->is_id;
}

/* The field's value in this row, and where it stands.  It is empty if there is none. */
static inline Cell
field_cell(const Field *field, const FieldInput *input)
{
	Cell cell;

	if (field_is_plain(field, input))
		return record_cell(input->record, input->header, field->position);
	field_evaluate(field, input, &cell);
	return cell;
}

/* The value alone.  The field may be NULL. */
static inline Span
field_text(const Field *field, const FieldInput *input)
{
	return field ? field_cell(field, input).text : NO_TEXT;
}

#endif
