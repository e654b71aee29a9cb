/*
 * csv.c
 *	  The leftovers, for a spreadsheet.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "common/owner.h"
#include "reconcile/run.h"
#include "partner/partner.h"

#define HEADER \
	"partner,item_id,discrepancy_id,kind,reason,batch_id,amount,currency,since,due,note,next_step,owner"
#define AMOUNT_COLUMN 6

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

SQL_FUNCTION(batchrecon_leftovers_csv)
{
	static OwnerQuery leftovers = {
		"SELECT partner, item_id, discrepancy_id::text, kind, reason, batch_id::text, amount::text,"
		" currency, to_char(since AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS\"Z\"'),"
		" to_char(due AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS\"Z\"'), note, next_step, owner"
		" FROM batchrecon.work_items w WHERE $1 IS NULL OR partner = $1"
		" ORDER BY partner, since, item_id, w.discrepancy_id",
		{TEXTOID},
		.stable = true};
	StringInfoData csv;
	Rows rows;

	if (!PG_ARGISNULL(0))
		partner_get(value_string(ARG(0)));
	push_fresh_snapshot();
	rows = owner_query(&leftovers, VALUES(ARG(0)));
	PopActiveSnapshot();

	initStringInfo(&csv);
	appendStringInfoString(&csv, HEADER);
	for (uint64 i = 0; i < rows.count; i++)
		for (int column = 0; column < rows.width; column++)
		{
			char *cell = value_string(row_at(rows, i)[column]);

			CHECK_FOR_INTERRUPTS();
			appendStringInfoChar(&csv, column == 0 ? '\n' : ',');
			if (cell == NULL)
				continue;
			if (column == AMOUNT_COLUMN)
				appendStringInfoString(&csv, cell);
			else
				append_text(&csv, cell);
			pfree(cell);
		}
	PG_RETURN_TEXT_P(cstring_to_text_with_len(csv.data, csv.len));
}
