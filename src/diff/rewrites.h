/*
 * rewrites.h
 *	  Refuses a table that the active snapshot can no longer read as it was.
 */
#ifndef BATCHRECON_REWRITES_H
#define BATCHRECON_REWRITES_H

#include "utils/rel.h"

extern void check_not_rewritten(Relation table);
extern void check_family_not_rewritten(Oid relid);

#endif
