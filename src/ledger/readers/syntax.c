/*
 * syntax.c
 *	  The table of readers: one row for each syntax that a ledger file can have.
 */
#include "postgres.h"

#include "ledger/readers/camt.h"
#include "ledger/readers/csv_ledger.h"
#include "ledger/readers/syntax.h"

static const Syntax syntaxes[] = {
	{"csv", "a table", NULL, NULL, csv_ledger_read},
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

/* Makes one pass over reading->source. */
void
syntax_read(Reading *reading)
{
	syntax_named(reading->format->camt053 ? "camt053" : "csv")->read(reading);
}
