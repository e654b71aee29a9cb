/*
 * backoff.h
 *	  How long to wait before trying again.
 */
#ifndef BATCHRECON_BACKOFF_H
#define BATCHRECON_BACKOFF_H

#include "common/call.h"

extern Duration backoff_delay(int attempt, Duration base, Duration cap, uint32 jitter);
extern uint32 random_jitter(void);
extern Duration value_delay(SqlValue value, const char *name);

#endif
