/*
 * private.h
 *	  Functions whose arguments must stay out of the server's log.
 */
#ifndef BATCHRECON_PRIVATE_H
#define BATCHRECON_PRIVATE_H

#include "common/call.h"

/* Exports body under that name.  Its errors are logged without the statement and its payloads. */
#define PRIVATE_SQL_FUNCTION(name, body) \
	SQL_FUNCTION(name) \
	{ \
		return call_privately(body, fcinfo); \
	} \
	extern int no_such_variable

extern Datum call_privately(PGFunction body, FunctionCallInfo fcinfo);

#endif
