/*
 * compat.h
 *	  The newest server's API, on the older ones.
 *
 * No other file tests PG_VERSION_NUM.
 */
#ifndef BATCHRECON_COMPAT_H
#define BATCHRECON_COMPAT_H

#include "access/genam.h"
#include "access/tableam.h"
#include "common/jsonapi.h"
#include "executor/executor.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/tuplesort.h"

#if PG_VERSION_NUM < 140000
#error "batchrecon needs PostgreSQL 14 or later"
#endif

#if PG_VERSION_NUM < 150000
#include "commands/trigger.h"
#include "storage/sharedfileset.h"
typedef SharedFileSet FileSet;
#define FileSetCreate SharedFileSetCreate
#define FileSetOpen SharedFileSetOpen
#define tuplesort_begin_index_btree(heap, index, unique, nulls_not_distinct, memory, coordinate, \
									options) \
	tuplesort_begin_index_btree(heap, index, unique, memory, coordinate, options)
#define MarkGUCPrefixReserved(prefix) EmitWarningsOnPlaceholders(prefix)
#define ExecARUpdateTriggers(estate, info, source, target, tid, tuple, slot, recheck, capture, \
							 moved) \
	ExecARUpdateTriggers(estate, info, tid, tuple, slot, recheck, capture)
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#else
#include "utils/guc_tables.h"
typedef bool TU_UpdateIndexes;
#define TU_None false
#define TU_All true
#define get_guc_variables(count) (*(count) = GetNumConfigOptions(), get_guc_variables())
#define ExecInsertIndexTuples(info, slot, estate, update, noDupErr, conflict, arbiters, \
							  summarizing) \
	ExecInsertIndexTuples(info, slot, estate, update, noDupErr, conflict, arbiters)
#define tuplesort_getdatum(state, forward, copy, value, isnull, abbreviation) \
	tuplesort_getdatum(state, forward, value, isnull, abbreviation)
#endif

#if PG_VERSION_NUM < 170000
#define index_insert_cleanup(index, info) ((void) 0)
#define makeJsonLexContextCstringLen(lexer, json, length, encoding, need_escapes) \
	makeJsonLexContextCstringLen(json, length, encoding, need_escapes)
#endif

#if PG_VERSION_NUM < 180000
#define index_beginscan(heap, index, snapshot, instrument, nkeys, norderbys) \
	index_beginscan(heap, index, snapshot, nkeys, norderbys)
#endif

/* Tells an executor of the one relation that it writes, and of the columns that it updates. */
static inline void
init_range_table_for_writing(EState *executor, Relation relation, Bitmapset *updated)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);
#if PG_VERSION_NUM >= 160000
	RTEPermissionInfo *permissions = makeNode(RTEPermissionInfo);
#endif

	entry->rtekind = RTE_RELATION;
	entry->relid = RelationGetRelid(relation);
	entry->relkind = relation->rd_rel->relkind;
	entry->rellockmode = RowExclusiveLock;
#if PG_VERSION_NUM >= 160000
	entry->perminfoindex = 1;
	permissions->relid = entry->relid;
	permissions->updatedCols = updated;
#else
	entry->updatedCols = updated;
#endif

#if PG_VERSION_NUM >= 180000
	ExecInitRangeTable(executor, list_make1(entry), list_make1(permissions), bms_make_singleton(1));
#elif PG_VERSION_NUM >= 160000
	ExecInitRangeTable(executor, list_make1(entry), list_make1(permissions));
#else
	ExecInitRangeTable(executor, list_make1(entry));
#endif
}

#endif
