/*
 * send_rows.h
 *	  A payment's sends as rows.  Private to store/.
 */
#ifndef BATCHRECON_SEND_ROWS_H
#define BATCHRECON_SEND_ROWS_H

#include "store/store.h"

/* The columns that earlier_sends and payment_requests both have for a send. */
enum
{
	SEND_BATCH_ID,
	SEND_ATTEMPT,
	SEND_CLAIMED_AT,
	SEND_LEASE_UNTIL,
	SEND_ANSWERED_AT,
	SEND_OUTCOME,
	SEND_IN_DOUBT,
	SEND_FOR_WHOLE_BATCH,
	SEND_ALSO_REFUSED,
	SEND_OVERRULED,
	SEND_REASON, /* which each of them names differently */
	SEND_FIELDS
};

#define SEND_COLUMNS \
	[SEND_BATCH_ID] = {"batch_id", UUIDOID}, [SEND_ATTEMPT] = {"attempt", INT4OID}, \
	[SEND_CLAIMED_AT] = {"claimed_at", TIMESTAMPTZOID}, \
	[SEND_LEASE_UNTIL] = {"lease_until", TIMESTAMPTZOID}, \
	[SEND_ANSWERED_AT] = {"answered_at", TIMESTAMPTZOID}, [SEND_OUTCOME] = {"outcome", TEXTOID}, \
	[SEND_IN_DOUBT] = {"in_doubt", BOOLOID}, \
	[SEND_FOR_WHOLE_BATCH] = {"for_whole_batch", BOOLOID}, \
	[SEND_ALSO_REFUSED] = {"also_refused", BOOLOID}, [SEND_OVERRULED] = {"overruled", BOOLOID}

extern Table earlier_sends;

extern Send *send_from_values(const SqlValue *values, int number);
extern void send_to_values(const Send *send, SqlValue *values);
extern int count_closed_sends(const Payment *payment);
extern void earlier_sends_read(Payment *payment, Snapshot snapshot, bool with_closed);
extern void earlier_sends_write(Store *store, const Payment *before, const Payment *after);

#endif
