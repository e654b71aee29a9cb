/*
 * sends.h
 *	  What a payment's sends add up to.
 */
#ifndef BATCHRECON_SENDS_H
#define BATCHRECON_SENDS_H

#include "outbox/transition.h"

typedef bool (*SendTest)(const Send *send);

extern bool is_in_doubt(const Send *send);
extern bool awaits_result(const Send *send);
extern bool is_open_duplicate(const Send *send);
extern bool may_be_lost(const Send *send);
extern Send *last_send_that(SendTest test, const Payment *payment);

extern bool has_settled_send(const Payment *payment);
extern bool every_send_was_refused(const Payment *payment);
extern Send *only_send(const Payment *payment);
extern bool result_speaks_for(const ItemResult *result, const Send *send);
extern TimestampTz earliest_inquiry(const Payment *payment, TimestampTz now);
extern bool has_attempts_left(const Payment *payment, const Partner *partner);
extern bool may_resend(const Payment *payment, const Partner *partner, TimestampTz time);
extern bool is_overtaken(const Payment *payment, const Send *send);
extern bool another_send_paid(const Payment *payment, const Send *send, const Partner *partner);
extern bool refused_since_claim(const Payment *payment, const Send *send);

#endif
