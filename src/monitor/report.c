/*
 * report.c
 *	  One page on a run, for finance to open from an e-mail.
 *
 * report_functions.sql works out the figures, and page_functions.sql lays them out.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "discrepancy/record.h"
#include "monitor/template.h"

SQL_FUNCTION(batchrecon_reconciliation_report)
{
	static OwnerQuery query = {"SELECT batchrecon.report_template(), batchrecon.report_values("
							   "coalesce($1, (SELECT max(run_id) FROM batchrecon.runs)))",
							   {INT8OID},
							   .stable = true};
	StringInfoData page;
	SqlValue *row;

	push_fresh_snapshot();
	row = owner_query(&query, VALUES(ARG(0))).values;
	PopActiveSnapshot();
	if (row[1].isnull)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND), errmsg("there is no such run"),
				errhint("Pass a run_id that run_reconciliation() returned."));

	initStringInfo(&page);
	template_fill(&page, value_string(row[0]), value_varlena(row[1]));
	PG_RETURN_TEXT_P(cstring_to_text_with_len(page.data, page.len));
}
