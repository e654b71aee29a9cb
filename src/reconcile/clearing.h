/*
 * clearing.h
 *	  Moves rows between the open and the cleared tables of the journals.
 */
#ifndef BATCHRECON_CLEARING_H
#define BATCHRECON_CLEARING_H

#include "reconcile/address_set.h"
#include "reconcile/scope.h"

extern void lock_for_moving(SqlValue partner);
extern void clear_rows(const PartnerWindow *partner, const AddressSet *kept_open);
extern void reopen_rows(SqlValue partner, SqlValue through);

#endif
