/*
 * movements.h
 *	  Our side of the books.  Private to store/.
 */
#ifndef BATCHRECON_MOVEMENTS_H
#define BATCHRECON_MOVEMENTS_H

#include "store/store.h"

extern void movements_append(Store *store, const Payment *before, const Payment *after);

#endif
