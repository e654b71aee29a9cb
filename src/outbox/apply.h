/*
 * apply.h
 *	  The one way in which a stored payment changes.
 */
#ifndef BATCHRECON_APPLY_H
#define BATCHRECON_APPLY_H

#include "outbox/transition.h"
#include "store/store.h"

extern Verdict apply(Store *store, Payment **payment, Event event);
extern Verdict apply_unless_taken(Store *store, Payment **payment, Event event);
extern bool apply_changes_status(Store *store, Payment **payment, Event event);
extern bool apply_or_raise(Store *store, Payment **payment, Event event, const char *action);
extern void read_as_of_now(Store *store, Payment *payment);

#endif
