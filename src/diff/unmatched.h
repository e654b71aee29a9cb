/*
 * unmatched.h
 *	  Adds up, key by key, the rows of reconcile_tables() that did not agree.
 */
#ifndef BATCHRECON_UNMATCHED_H
#define BATCHRECON_UNMATCHED_H

#include "diff/diff.h"
#include "diff/tally.h"

typedef void (*TallyReceiver)(void *state, Span key, const List *tally);

extern void tally_unmatched(Diff *diff, bool keys_are_text, TallyReceiver receive, void *state);

#endif
