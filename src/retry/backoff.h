/*
 * backoff.h
 *	  How long to wait before trying again.
 */
#ifndef BATCHRECON_BACKOFF_H
#define BATCHRECON_BACKOFF_H

#include "common/clock.h"

extern Duration backoff_delay(int attempt, Duration base, Duration cap, uint32 jitter);

#endif
