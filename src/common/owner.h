/*
 * owner.h
 *	  Fixed SQL, run with the rights of the extension's owner.
 *
 * Our C functions are not SECURITY DEFINER.  EXECUTE on one is the right to do
 * what it does, and it borrows the owner's identity only for such a query.
 */
#ifndef BATCHRECON_OWNER_H
#define BATCHRECON_OWNER_H

#include "catalog/pg_type.h"
#include "executor/spi.h"

#include "common/call.h"

#define MAX_QUERY_ARGS 20

/* Declare one static, so that its plan is kept. */
typedef struct OwnerQuery
{
	const char *sql; /* a constant; users' text goes in the arguments */
	Oid types[MAX_QUERY_ARGS];
	bool latest;   /* see all that has committed, at any isolation level */
	bool stable;   /* only read, with the active snapshot */
	bool pinned;   /* read and write with the active snapshot, and see what we wrote since */
	bool by_index; /* plan for a large table, however small it is now */
	SPIPlanPtr plan;
} OwnerQuery;

/* A query's result, in the caller's memory context. */
typedef struct Rows
{
	uint64 count; /* rows returned or written */
	int width;
	SqlValue *values;
} Rows;

static inline SqlValue *
row_at(Rows rows, uint64 row)
{
	return &rows.values[row * rows.width];
}

extern Oid extension_relid(const char *name);
extern SqlValue acting_role(void);
extern bool may_call(const char *function, int nargs, const Oid *types);
extern Rows owner_query(OwnerQuery *query, int nargs, const SqlValue *args);
extern void owner_query_each(OwnerQuery *query, int nargs, const SqlValue *args, RowVisitor each,
							 void *state);

#endif
