/*
 * baseline.h
 *	  What the daily run remembers, so that it need not read history again.
 */
#ifndef BATCHRECON_BASELINE_H
#define BATCHRECON_BASELINE_H

#include "reconcile/match.h"

extern void baseline_catch_up(Match *match);
extern void baseline_keep_totals(const Match *match);

#endif
