/*
 * csv.c
 *	  The leftovers, for a spreadsheet.
 *
 * Rows are streamed, and go straight into the result, so the call needs
 * little more memory than its text does.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "discrepancy/record.h"
#include "partner/partner.h"

/* Leaves room below the largest value that PostgreSQL can send. */
#define MAX_CSV_BYTES (1000 * 1000 * 1000)

/* Those of leftover_rows(), which gives them all as text. */
static const struct
{
	const char *name;
	bool is_number; /* goes bare, so that a spreadsheet can add it */
} columns[] = {
	{"partner"},
	{"item_id"},
	{"discrepancy_id"},
	{"kind"},
	{"reason"},
	{"batch_id"},
	{"amount", true},
	{"currency"},
	{"since"},
	{"due"},
	{"note"},
	{"next_step"},
	{"owner"},
	{"outbox_amount", true},
	{"ledger_amount", true},
	{"fee", true},
	{"age_days", true},
	{"partner_reference"},
	{"payout_id"},
	{"signed_off_by"},
	{"signed_off_at"},
};

/*
 * An apostrophe keeps a spreadsheet from running the text.  It also follows
 * whatever could start a cell in one that splits on semicolons or tabs.
 */
static void
append_text(StringInfo csv, const char *text)
{
	bool starts_cell = true;

	appendStringInfoChar(csv, '"');
	for (const char *c = text; *c; c++)
	{
		if (starts_cell && strchr("=+-@", *c))
			appendStringInfoChar(csv, '\'');
		if (*c == '"')
			appendStringInfoChar(csv, '"');
		appendStringInfoCharMacro(csv, *c);
		starts_cell = strchr(";\t\r\n", *c) || (starts_cell && (*c == ' ' || *c == '"'));
	}
	appendStringInfoChar(csv, '"');
}

static void
append_row(void *csv_pointer, const SqlValue *row)
{
	StringInfo csv = csv_pointer;

	for (int i = 0; i < (int) lengthof(columns); i++)
	{
		char *cell = value_string(row[i]);

		appendStringInfoChar(csv, i == 0 ? '\n' : ',');
		if (cell == NULL)
			continue;
		if (columns[i].is_number)
			appendStringInfoString(csv, cell);
		else
			append_text(csv, cell);
		pfree(cell);
	}
	if (csv->len > MAX_CSV_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the leftovers make more than 1 GB of CSV"),
				errhint("Ask for one partner at a time, or COPY from work_items."));
}

SQL_FUNCTION(batchrecon_leftovers_csv)
{
	static OwnerQuery leftovers = {
		"SELECT * FROM batchrecon.leftover_rows($1)", {TEXTOID}, .stable = true};
	StringInfoData csv;

	if (!PG_ARGISNULL(0))
		partner_get(value_string(ARG(0)));

	/* The buffer becomes the result, so it starts with room for a length. */
	initStringInfo(&csv);
	appendStringInfoSpaces(&csv, VARHDRSZ);
	for (int i = 0; i < (int) lengthof(columns); i++)
		appendStringInfo(&csv, "%s%s", i > 0 ? "," : "", columns[i].name);

	push_fresh_snapshot();
	owner_query_each(&leftovers, VALUES(ARG(0)), append_row, &csv);
	PopActiveSnapshot();

	SET_VARSIZE(csv.data, csv.len);
	PG_RETURN_TEXT_P(csv.data);
}
