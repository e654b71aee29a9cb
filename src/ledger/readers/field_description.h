/*
 * field_description.h
 *	  Reads the part of a ledger format that describes one field.
 */
#ifndef BATCHRECON_LEDGER_FIELD_DESCRIPTION_H
#define BATCHRECON_LEDGER_FIELD_DESCRIPTION_H

#include "common/description.h"
#include "ledger/readers/field.h"

#define MAX_CHOICES 16

/* The keys of an object that describes a field.  "map" is a kind's list of rules too. */
#define FIELD_SOURCE_KEYS "column", "join", "with", "value"
#define FIELD_EDIT_KEYS "pattern", "replace", "map"

/* What the fields of one format share while they are read. */
typedef struct FieldReader
{
	Description description;
	bool headless;			 /* so a column has no name */
	const Edits *cell_edits; /* for every cell; or NULL */
	List *columns;			 /* collects each Field that is a column */
} FieldReader;

extern Field *field_read(FieldReader *reader, const char *key, JsonbValue *value);
extern Field *field_read_object(FieldReader *reader, const char *key, JsonbValue *object,
								bool with_map);
extern const Edits *field_read_edits(FieldReader *reader, const JsonbValue *object, bool with_map);
extern char *field_read_string(FieldReader *reader, const char *key, const JsonbValue *value);
extern List *field_read_pairs(FieldReader *reader, const char *key, JsonbValue *value,
							  const char *shape);
extern Field *field_with_pattern(Field *field, const char *pattern);
extern void field_mark_as_id(Field *field);

#endif
