/*
 * partner.h
 *	  A partner's settings.
 */
#ifndef BATCHRECON_PARTNER_H
#define BATCHRECON_PARTNER_H

#include "utils/date.h"
#include "utils/jsonb.h"

#include "common/clock.h"

typedef struct Partner
{
	char *name;
	char *owner;
	int max_attempts;
	Duration backoff;
	Duration max_backoff;
	Duration lease;
	Duration dedupe_window; /* 0 for none */
	bool paused;
	int max_id_length;
	bool one_per_order;
	bool notify;
	Jsonb *outcomes;
	Jsonb *response_format; /* NULL for the built-in one */
	Jsonb *ledger_format;	/* likewise */
	int settlement_days;
	char *timezone;
	DateADT reconcile_from; /* DATEVAL_NOBEGIN for none */
} Partner;

extern Partner *partner_get(const char *name);

#endif
