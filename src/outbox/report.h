/*
 * report.h
 *	  What a sender's report does to its batch.
 */
#ifndef BATCHRECON_REPORT_H
#define BATCHRECON_REPORT_H

#include "outbox/transition.h"
#include "store/batches.h"

/* What one answer says of its batch.  Start one as all zeros. */
typedef struct SenderReport
{
	int skipped;  /* items */
	bool served;  /* some item got more than unknown or skipped */
	char *reason; /* of the first item that did not */
	bool names_delay;
	Duration retry_after; /* for all of the partner's batches, with names_delay */
} SenderReport;

extern Batch *lock_own_batch(SqlValue id, const char *command);
extern void report_count(SenderReport *report, const ItemResult *result);
extern void report_finish(const SenderReport *report, Batch *batch, const Partner *partner,
						  TimestampTz now);

#endif
