/*
 * marks.h
 *	  Tells the next daily run which payments to look at.  Private to store/.
 */
#ifndef BATCHRECON_MARKS_H
#define BATCHRECON_MARKS_H

#include "lib/stringinfo.h"

#include "store/payment.h"

/* A row of changed_payments in the making.  Start one as all zeros. */
typedef struct Marks
{
	char *partner;
	List *keys;
	StringInfoData moves;
	List *old_references;
} Marks;

extern void marks_add(Marks *marks, MemoryContext context, const Payment *before,
					  const Payment *after);
extern void marks_flush(Marks *marks);

#endif
