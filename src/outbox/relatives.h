/*
 * relatives.h
 *	  Rules that span payments: replacements, orders and refunds.
 */
#ifndef BATCHRECON_RELATIVES_H
#define BATCHRECON_RELATIVES_H

#include "common/amount.h"
#include "outbox/transition.h"
#include "store/store.h"

/* relatives.c */
extern Payment *lock_by_key(Store *store, const char *key);
extern void lock_family(Store *store, const Payment *payment);
extern Payment *lock_with_family(Store *store, const Payment *payment);
extern void tell_relative(Store *store, const char *key, Event event);
extern void check_may_be_paid(Store *store, const Payment *payment);
extern bool concerns_relatives(const Payment *before, const Payment *after);
extern void tell_relatives(Store *store, const Payment *before, const Payment *after);

/* rivals.c */
extern void check_order_is_free(Store *store, const Payment *payment);
extern void check_line_is_free(Store *store, const Payment *payment);
extern const Payment *stop_rivals(Store *store, const Payment *paid);

/* refund_limit.c */
extern bool moves_refund_limit(const Payment *before, const Payment *after);
extern Numeric live_refunds(Store *store, const Payment *original);
extern Numeric left_to_refund(Store *store, const Payment *original);
extern void check_refundable(const Payment *original);
extern void check_refund_fits(Store *store, const Payment *refund);
extern void enforce_refund_limit(Store *store, const char *original_key, const Payment *cause);

#endif
