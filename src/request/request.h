/*
 * request.h
 *	  One key, one payment.
 */
#ifndef BATCHRECON_REQUEST_H
#define BATCHRECON_REQUEST_H

#include "common/amount.h"
#include "store/batches.h"

/* A row of the type batchrecon.payment. */
typedef struct RequestResult
{
	Payment *payment;
	bool replayed;
	const Batch *batch; /* if this caller may send it now */
} RequestResult;

/* arguments.c */
extern char *key_argument(SqlValue key, const char *name);
extern Numeric amount_argument(SqlValue amount, const char *key);
extern Payment draft_payment(char *partner, SqlValue key, SqlValue order_id, SqlValue amount,
							 SqlValue currency, SqlValue payload);

/* replay.c */
extern void replay_define_settings(void);
extern void raise_key_reused(const char *key, const char *field);
extern void log_replay(const char *key, const char *status);
extern RequestResult replay(Store *store, Payment *stored, const Payment *draft);

/* digest.c */
extern bool payload_has_digest(Datum payload, SqlValue digest);

/* request.c */
extern RequestResult request_expecting_new(Store *store, Payment *draft, TimestampTz now,
										   bool claim);
extern RequestResult request_once(Store *store, Payment *draft, TimestampTz now, bool claim);
extern Datum return_payment(FunctionCallInfo fcinfo, const RequestResult *reply);
extern HeapTuple form_payment(FunctionCallInfo fcinfo, MemoryContext context,
							  const RequestResult *reply);

/* refund.c */
extern void count_refund(Store *store, const Payment *refund);

/* replace.c */
extern void check_has_payload(const Payment *payment);

#endif
