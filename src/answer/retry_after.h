/*
 * retry_after.h
 *	  How long a partner asks us to wait.
 */
#ifndef BATCHRECON_RETRY_AFTER_H
#define BATCHRECON_RETRY_AFTER_H

#include "utils/jsonb.h"

#include "common/clock.h"

#define MAX_RETRY_AFTER USECS_PER_DAY

extern char *retry_after_header(Jsonb *headers);
extern bool read_retry_after(const char *value, TimestampTz now, Duration *delay);

#endif
