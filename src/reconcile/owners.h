/*
 * owners.h
 *	  Whose a finding is.
 */
#ifndef BATCHRECON_OWNERS_H
#define BATCHRECON_OWNERS_H

#include "reconcile/reconciliation.h"

extern List *read_assignments(SqlValue partner);
extern SqlValue finding_owner(const List *assignments, const Scope *scope, const Finding *finding);

#endif
