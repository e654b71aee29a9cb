/*
 * owners.h
 *	  Whose a finding is.
 */
#ifndef BATCHRECON_OWNERS_H
#define BATCHRECON_OWNERS_H

#include "common/owner.h"
#include "reconcile/reconciliation.h"

extern Rows read_assignments(SqlValue partner);
extern SqlValue finding_owner(Rows assignments, const Scope *scope, const Finding *finding);

#endif
