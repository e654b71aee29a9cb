/*
 * sqlstate.h
 *	  SQLSTATEs as text, and their names.
 */
#ifndef BATCHRECON_SQLSTATE_H
#define BATCHRECON_SQLSTATE_H

#include "nodes/pg_list.h"

#include "common/call.h"

/* What a lost connection has in place of a code.  NULL in SQL. */
#define NO_SQLSTATE (-1)

extern int value_sqlstate(SqlValue value);
extern SqlValue sqlstate_value(int sqlstate);
extern const char *sqlstate_name(int sqlstate);
extern List *server_sqlstates(void);

#endif
