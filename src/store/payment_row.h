/*
 * payment_row.h
 *	  A payment as a row of payment_requests.  Private to store/.
 */
#ifndef BATCHRECON_PAYMENT_ROW_H
#define BATCHRECON_PAYMENT_ROW_H

#include "store/payment.h"
#include "common/table.h"

enum
{
	KEY_INDEX,
	QUEUE_INDEX
};

extern Table payment_table;

extern Payment *payment_from_slot(TupleTableSlot *slot);
extern void payment_to_row(const Payment *payment, TupleDesc shape, SqlValue *values);

#endif
