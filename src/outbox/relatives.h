/*
 * relatives.h
 *	  Rules that span payments: replacements, orders and refunds.
 */
#ifndef BATCHRECON_RELATIVES_H
#define BATCHRECON_RELATIVES_H

#include "common/amount.h"
#include "store/store.h"

extern void check_order_is_free(Store *store, const Payment *payment);
extern void check_may_be_paid(Store *store, const Payment *payment);
extern void check_refundable(const Payment *original);
extern Numeric left_to_refund(Store *store, const Payment *original);
extern void stop_rivals(Store *store, const Payment *paid);
extern void tell_relatives(Store *store, Status before, const Payment *payment);

#endif
