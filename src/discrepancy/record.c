/*
 * record.c
 *	  Turns the findings of a run into discrepancies.
 *
 * One SQL statement, record_findings(), compares the findings with the stored
 * discrepancies.  It reads them from run_findings(), which has rows only while
 * run_record() is running, as pg_event_trigger_ddl_commands() has only inside
 * an event trigger.  So findings need no table.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
#include "utils/typcache.h"

#include "discrepancy/record.h"

#define KIND_COLUMN 2

struct Findings
{
	TupleDesc shape; /* of the type batchrecon.finding */
	Tuplestorestate *rows;
};

/* What run_record() offers to run_findings(), until that takes it. */
static Findings *offered;

/* They live in the current memory context, until run_record() or findings_discard(). */
Findings *
findings_begin(void)
{
	Findings *findings = palloc(sizeof(Findings));

	findings->shape = lookup_rowtype_tupdesc_copy(get_rel_type_id(extension_relid("finding")), -1);
	findings->rows = tuplestore_begin_heap(false, false, work_mem);
	Assert(findings->shape->natts == FINDING_COLUMNS);
	return findings;
}

static bool
is_in_transit(const SqlValue *values)
{
	char *kind = value_string(values[KIND_COLUMN]);
	bool in_transit = strcmp(kind, "in_transit") == 0;

	pfree(kind);
	return in_transit;
}

/* Copies FINDING_COLUMNS values.  An item in transit is no discrepancy, and is left out. */
void
findings_add(Findings *findings, const SqlValue *values)
{
	Datum datums[FINDING_COLUMNS];
	bool nulls[FINDING_COLUMNS];

	if (is_in_transit(values))
		return;
	for (int i = 0; i < FINDING_COLUMNS; i++)
	{
		datums[i] = values[i].value;
		nulls[i] = values[i].isnull;
	}
	tuplestore_putvalues(findings->rows, findings->shape, datums, nulls);
}

void
findings_discard(Findings *findings)
{
	tuplestore_end(findings->rows);
	FreeTupleDesc(findings->shape);
	pfree(findings);
}

/* The executor takes over the tuplestore and its descriptor, and frees them. */
SQL_FUNCTION(batchrecon_run_findings)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	if (offered == NULL || result == NULL || (result->allowedModes & SFRM_Materialize) == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("run_findings() can only be called by run_reconciliation()"));

	result->returnMode = SFRM_Materialize;
	result->setResult = offered->rows;
	result->setDesc = offered->shape;
	offered = NULL;
	return (Datum) 0;
}

/*
 * Opens, carries and closes the discrepancies of these partners (text[]), and
 * stores the run with the day that each one's ledger reaches (date[]).  Returns
 * the rows of run_reconciliation(), and uses up the findings.  The caller has
 * called lock_out_runs().
 */
Rows
run_record(Findings *findings, SqlValue run_id, SqlValue partners, SqlValue reaches)
{
	static OwnerQuery record = {"SELECT run_id, partner, opened, carried, closed, ok"
								" FROM batchrecon.record_findings($1, $2, $3, $4) ORDER BY partner",
								{INT8OID, TEXTARRAYOID, DATEARRAYOID, TIMESTAMPTZOID}};
	Rows results;

	offered = findings;
	PG_TRY();
	{
		results = owner_query(&record, VALUES(run_id, partners, reaches, time_value(clock_now())));
		if (offered != NULL)
			findings_discard(findings);
	}
	PG_FINALLY();
	{
		offered = NULL;
	}
	PG_END_TRY();
	return results;
}
