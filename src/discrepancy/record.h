/*
 * record.h
 *	  Turns the findings of a run into discrepancies.
 */
#ifndef BATCHRECON_DISCREPANCY_RECORD_H
#define BATCHRECON_DISCREPANCY_RECORD_H

#include "common/owner.h"

/* The columns of reconcile() up to due_on, and then entry_ids. */
#define FINDING_COLUMNS 14

/* What a run has found so far: in work_mem, and beyond that in a temporary file. */
typedef struct Findings Findings;

extern Findings *findings_begin(void);
extern void findings_add(Findings *findings, const SqlValue *values);
extern void findings_discard(Findings *findings);
extern Rows run_record(Findings *findings, SqlValue run_id, SqlValue partners, SqlValue reaches);

extern void lock_out_runs(void);
extern void push_fresh_snapshot(void);

#endif
