/*
 * leftovers.h
 *	  Adds up, key by key, the rows that did not cancel.
 */
#ifndef BATCHRECON_LEFTOVERS_H
#define BATCHRECON_LEFTOVERS_H

#include "diff/diff.h"
#include "diff/tally.h"

typedef void (*TallyReceiver)(void *state, Span key, const Tally *tally);

extern void tally_leftovers(Diff *diff, bool keys_are_text, TallyReceiver receive, void *state);

#endif
