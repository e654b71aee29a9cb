/*
 * move.c
 *	  Moves rows from one table of a journal to the other.
 *
 * A row that moves is still the same row of "movements" or ledger_entries.  So no trigger fires,
 * and every column goes along, also one that a user has added.
 *
 * Index entries are sorted before they are inserted.  Keys are mostly random, and in their order
 * each page of an index is fetched and written once, however large the index has grown.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "diff/progress.h"
#include "reconcile/move.h"

#define BUFFERED_ROWS 500
#define CLEARED_THROUGH "cleared_through"

typedef struct TargetIndex
{
	Relation index;
	IndexInfo *info;
	ExprState *predicate;
	Tuplesortstate *sort; /* NULL if its entries go in as they come */
} TargetIndex;

typedef struct Move
{
	Relation source;
	Relation target;
	AttrNumber *source_columns; /* for each of the target's; InvalidAttrNumber if it has none */
	AttrNumber through_column;	/* of the target, if that is a cleared table */
	DateADT through;

	EState *executor;
	List *indexes;
	BulkInsertState bulk;
	TupleTableSlot *buffer[BUFFERED_ROWS];
	int buffered;
} Move;

/* Only a plain B-tree's entries can be sorted as they are, and read back. */
static bool
can_sort_for(Relation index, const IndexInfo *info)
{
	return index->rd_rel->relam == BTREE_AM_OID && !info->ii_Unique;
}

static void
open_indexes(Move *move)
{
	List *oids = RelationGetIndexList(move->target);
	ListCell *cell;

	foreach (cell, oids)
	{
		TargetIndex *target = palloc0(sizeof(TargetIndex));

		target->index = index_open(lfirst_oid(cell), RowExclusiveLock);
		target->info = BuildIndexInfo(target->index);
		target->predicate = ExecPrepareQual(target->info->ii_Predicate, move->executor);
		if (can_sort_for(target->index, target->info))
			target->sort = tuplesort_begin_index_btree(move->target, target->index, false, false,
													   diff_sort_memory() * 2, NULL, 0);
		move->indexes = lappend(move->indexes, target);
	}
}

static void
insert_entry(const Move *move, const TargetIndex *target, Datum *values, bool *nulls,
			 ItemPointer tid)
{
	index_insert(target->index, values, nulls, tid, move->target,
				 target->info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, target->info);
}

static void
index_row(const Move *move, TupleTableSlot *row)
{
	ExprContext *context = GetPerTupleExprContext(move->executor);
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	ListCell *cell;

	context->ecxt_scantuple = row;
	foreach (cell, move->indexes)
	{
		const TargetIndex *target = lfirst(cell);

		if (!target->info->ii_ReadyForInserts || !ExecQual(target->predicate, context))
			continue;
		FormIndexDatum(target->info, row, move->executor, values, nulls);
		if (target->sort)
			tuplesort_putindextuplevalues(target->sort, target->index, &row->tts_tid, values,
										  nulls);
		else
			insert_entry(move, target, values, nulls, &row->tts_tid);
	}
}

static void
finish_index(const Move *move, const TargetIndex *target)
{
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	IndexTuple entry;

	if (target->sort)
	{
		tuplesort_performsort(target->sort);
		while ((entry = tuplesort_getindextuple(target->sort, true)) != NULL)
		{
			CHECK_FOR_INTERRUPTS();
			index_deform_tuple(entry, RelationGetDescr(target->index), values, nulls);
			insert_entry(move, target, values, nulls, &entry->t_tid);
		}
		tuplesort_end(target->sort);
	}
	index_insert_cleanup(target->index, target->info);
	index_close(target->index, NoLock);
}

static void
write_buffered_rows(Move *move)
{
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(move->executor));

	table_multi_insert(move->target, move->buffer, move->buffered, GetCurrentCommandId(true), 0,
					   move->bulk);
	MemoryContextSwitchTo(caller);
	for (int i = 0; i < move->buffered; i++)
	{
		index_row(move, move->buffer[i]);
		ExecClearTuple(move->buffer[i]);
	}
	move->buffered = 0;
}

static void
move_row(Move *move, TupleTableSlot *row)
{
	TupleTableSlot *copy;
	TM_FailureData failure;

	if (move->buffer[move->buffered] == NULL)
		move->buffer[move->buffered] =
			table_slot_create(move->target, &move->executor->es_tupleTable);
	copy = move->buffer[move->buffered++];
	for (int i = 0; i < copy->tts_tupleDescriptor->natts; i++)
	{
		AttrNumber column = move->source_columns[i];

		copy->tts_isnull[i] = column == InvalidAttrNumber || row->tts_isnull[column - 1];
		copy->tts_values[i] = copy->tts_isnull[i] ? 0 : row->tts_values[column - 1];
	}
	if (move->through_column != InvalidAttrNumber)
	{
		copy->tts_isnull[move->through_column - 1] = false;
		copy->tts_values[move->through_column - 1] = DateADTGetDatum(move->through);
	}
	ExecMaterializeSlot(ExecStoreVirtualTuple(copy));

	if (table_tuple_delete(move->source, &row->tts_tid, GetCurrentCommandId(true),
						   GetActiveSnapshot(), InvalidSnapshot, true, &failure, false) != TM_Ok)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent change of batchrecon.%s",
					   RelationGetRelationName(move->source)),
				errhint("Try again, in a new transaction."));
	if (move->buffered == BUFFERED_ROWS)
		write_buffered_rows(move);
}

static void
map_columns(Move *move)
{
	TupleDesc shape = RelationGetDescr(move->target);

	move->source_columns = palloc0(sizeof(AttrNumber) * shape->natts);
	for (int i = 0; i < shape->natts; i++)
		if (!TupleDescAttr(shape, i)->attisdropped)
			move->source_columns[i] = get_attnum(RelationGetRelid(move->source),
												 NameStr(TupleDescAttr(shape, i)->attname));
	move->through_column = get_attnum(RelationGetRelid(move->target), CLEARED_THROUGH);
}

static void
scan_source(Move *move, JournalTable from, RowChooser choose, void *state)
{
	AttrNumber through = get_attnum(RelationGetRelid(move->source), CLEARED_THROUGH);
	TableScanDesc scan =
		table_beginscan_strat(move->source, GetActiveSnapshot(), 0, NULL, true, false);
	TupleTableSlot *row = table_slot_create(move->source, &move->executor->es_tupleTable);
	SqlValue values[LEDGER_COLUMNS];
	Progress progress = {0};
	uint64 moved = 0;

	progress_begin(&progress);
	progress_expect(&progress, (uint64) RelationGetNumberOfBlocks(move->source) * BLCKSZ);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(move->executor));
		bool chosen;

		CHECK_FOR_INTERRUPTS();
		journal_values(from, row, values);
		chosen = choose(state, (RowAddress){row->tts_tid, from}, values,
						is_cleared(from) ? DatumGetDateADT(row->tts_values[through - 1]) : NO_DAY);
		MemoryContextSwitchTo(caller);
		ResetPerTupleExprContext(move->executor);
		if (!chosen)
			continue;

		move_row(move, row);
		if (++moved % BUFFERED_ROWS == 0)
			progress_show(&progress, (uint64) ItemPointerGetBlockNumber(&row->tts_tid) * BLCKSZ,
						  moved);
	}
	table_endscan(scan);

	write_buffered_rows(move);
	for (int i = 0; i < list_length(move->indexes); i++)
		finish_index(move, list_nth(move->indexes, i));
	progress_end(&progress);
}

/* Moves the chosen rows that the active snapshot sees.  A cleared row is stamped with "through". */
void
move_rows(JournalTable from, JournalTable to, DateADT through, RowChooser choose, void *state)
{
	EState *executor = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(executor->es_query_cxt);
	Move move = {table_open_ours(&journal_tables[from], RowExclusiveLock),
				 table_open_ours(&journal_tables[to], RowExclusiveLock), .through = through,
				 .executor = executor, .bulk = GetBulkInsertState()};

	CheckCmdReplicaIdentity(move.source, CMD_DELETE);
	map_columns(&move);
	open_indexes(&move);
	scan_source(&move, from, choose, state);

	FreeBulkInsertState(move.bulk);
	table_finish_bulk_insert(move.target, 0);
	ExecResetTupleTable(executor->es_tupleTable, false);
	table_close(move.source, NoLock);
	table_close(move.target, NoLock);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(executor);
}
