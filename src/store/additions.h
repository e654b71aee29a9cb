/*
 * additions.h
 *	  What users have added to payment_requests.  Private to store/.
 */
#ifndef BATCHRECON_ADDITIONS_H
#define BATCHRECON_ADDITIONS_H

#include "nodes/execnodes.h"

#include "common/table.h"

typedef struct Additions Additions;

extern Additions *additions_begin(const Table *table, Relation heap);
extern void additions_check(Additions *additions, TupleTableSlot *row, char *key);
extern void additions_inserted(Additions *additions, TupleTableSlot *row);
extern void additions_updated(Additions *additions, ItemPointer old, TupleTableSlot *row,
							  TU_UpdateIndexes indexes);
extern void additions_end(Additions *additions);

#endif
