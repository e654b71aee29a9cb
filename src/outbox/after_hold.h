/*
 * after_hold.h
 *	  A payment from before hold_after_recovery() is paid again only after an inquiry.
 */
#ifndef BATCHRECON_AFTER_HOLD_H
#define BATCHRECON_AFTER_HOLD_H

#include "store/store.h"

#define ASK_AFTER_HOLD \
	"Ask the partner whether it has been paid since the backup, under its own key or another. " \
	"If not, pass confirmed_not_paid => true."

/* In actions, for a resolution that came from record_inquiry(). */
#define NOTE_OF_INQUIRY "asked by the application"

extern void record_hold(void);
extern void check_asked_since_hold(Store *store, const Payment *payment, bool confirmed,
								   TimestampTz checked_at);

#endif
