/*
 * syntax.c
 *	  The table of readers: one row for each syntax that a ledger file can have.
 */
#include "postgres.h"

#include "ledger/files/unpack.h"
#include "ledger/readers/camt.h"
#include "ledger/readers/syntax.h"
#include "ledger/readers/table.h"

static const Syntax syntaxes[] = {
	{"csv", "a table", NULL, NULL, table_read_file},
	{"camt053", "an ISO 20022 camt message", camt_columns, NULL, camt_read},
};

/* NULL names the default, CSV. */
const Syntax *
syntax_named(const char *name)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = 0; i < lengthof(syntaxes); i++)
	{
		if (name == NULL || strcmp(name, syntaxes[i].name) == 0)
			return &syntaxes[i];
		appendStringInfo(&names, "%s%s", i > 0 ? ", " : "", syntaxes[i].name);
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"syntax\" of a ledger format must be one of %s", names.data));
}

/* Gives each Field of the list the position of its name among a bank format's columns. */
void
syntax_place_columns(const Syntax *syntax, List *columns)
{
	ListCell *item;

	foreach (item, columns)
	{
		Field *column = lfirst(item);

		for (int i = 0; column->name && syntax->columns[i]; i++)
			if (pg_strcasecmp(column->name, syntax->columns[i]) == 0)
				column->position = i;
		if (column->position == NO_POSITION)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" of a ledger format must name a reference of camt.053", column->key));
	}
}

static void
read_file(void *arg, const Source *file)
{
	Reading *reading = arg;

	reading->source = file;
	reading->format->syntax->read(reading);
}

/* Makes one pass over reading->source, or over each file that is packed in it. */
void
syntax_read(Reading *reading)
{
	const Source *source = reading->source;

	unpack_each(source, read_file, reading);
	reading->source = source;
}
