/*
 * user_table.h
 *	  A user's relation as one side of a diff, read with the caller's rights.
 */
#ifndef BATCHRECON_USER_TABLE_H
#define BATCHRECON_USER_TABLE_H

#include "utils/relcache.h"

#include "diff/diff.h"

typedef struct UserTable
{
	Relation relation;
	DiffSource source;
} UserTable;

extern UserTable user_table_open(Oid relid, Side side);
extern Oid user_table_add_column(UserTable *table, const char *name);
extern List *user_table_heaps(const UserTable *table);
extern void user_table_query(const UserTable *table, Diff *diff, const DiffReader *reader,
							 void *state);

#endif
