/*
 * first_pass.h
 *	  Scans the open journals, and sets aside the rows that plainly agree.
 */
#ifndef BATCHRECON_FIRST_PASS_H
#define BATCHRECON_FIRST_PASS_H

#include "reconcile/reconciliation.h"

extern void choose_first_keys(Reconciliation *reconciliation);
extern List *first_pass(Reconciliation *reconciliation);

#endif
