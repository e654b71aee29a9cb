/*
 * records.h
 *	  The small tables beside payments: their orders, and what people did.
 */
#ifndef BATCHRECON_RECORDS_H
#define BATCHRECON_RECORDS_H

#include "store/payment.h"

typedef struct Action
{
	const char *name;
	const char *partner;
	const char *item_id;
	Outcome outcome;
	const char *note;
	TimestampTz checked_at; /* 0 for none */
	int64 discrepancy_id;	/* 0 for none */
} Action;

extern List *order_lock(const char *partner, Datum order_id, const char *key);
extern void order_keep_only(const char *partner, Datum order_id, const char *key);
extern void action_record(Action action);
extern char *note_argument(SqlValue note);
extern TimestampTz checked_at_argument(SqlValue checked_at);

#endif
