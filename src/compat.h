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
#include "executor/executor.h"
#include "utils/guc.h"

#if PG_VERSION_NUM < 140000
#error "batchrecon needs PostgreSQL 14 or later"
#endif

#if PG_VERSION_NUM < 150000
#define MarkGUCPrefixReserved(prefix) EmitWarningsOnPlaceholders(prefix)
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#else
typedef bool TU_UpdateIndexes;
#define TU_None false
#define TU_All true
#define ExecInsertIndexTuples(info, slot, estate, update, noDupErr, conflict, arbiters, \
							  summarizing) \
	ExecInsertIndexTuples(info, slot, estate, update, noDupErr, conflict, arbiters)
#endif

#if PG_VERSION_NUM < 180000
#define index_beginscan(heap, index, snapshot, instrument, nkeys, norderbys) \
	index_beginscan(heap, index, snapshot, nkeys, norderbys)
#endif

#endif
