/*
 * closure.h
 *	  The payments and ledger rows that a set of changes can affect.
 */
#ifndef BATCHRECON_CLOSURE_H
#define BATCHRECON_CLOSURE_H

#include "reconcile/match.h"

/* With more changes than this, scanning the tables is quicker and takes less memory. */
#define MAX_SEEDS 1000000

typedef enum NameKind
{
	NAME_ID,
	NAME_REFERENCE, /* the empty one stands for the rows that have neither */
	NAME_KINDS
} NameKind;

typedef struct Closure Closure;

extern Closure *closure_create(const Scope *scope);
extern void closure_seed(Closure *closure, int book, NameKind kind, Span name);
extern bool closure_is_too_large(const Closure *closure);
extern void closure_feed(Match *match, Diff *diff, const Reader *reader, Reading *reading);

#endif
