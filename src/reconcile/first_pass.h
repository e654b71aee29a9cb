/*
 * first_pass.h
 *	  Scans the open journals, and sets aside the rows that plainly agree.
 */
#ifndef BATCHRECON_FIRST_PASS_H
#define BATCHRECON_FIRST_PASS_H

#include "reconcile/reconciliation.h"

/* Each diff holds the rows that it has set aside.  diff_next() on the last gives all the others. */
typedef struct SetAside
{
	List *diffs;
	uint64 unmatched; /* how many those are */
} SetAside;

extern void choose_first_keys(Reconciliation *reconciliation);
extern SetAside first_pass(Reconciliation *reconciliation);

#endif
