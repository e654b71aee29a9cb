/*
 * table_writer.c
 *	  Writes rows to one of our tables, without parsing or planning a statement.
 *
 * The executor does whatever INSERT and UPDATE would do for each row: defaults,
 * generated columns, constraints, indexes and row triggers.  Statement triggers
 * do not fire.  Nor do the extension's own triggers, which are there for rows
 * that come by SQL.
 *
 * Setting up the executor costs as much as writing a row.  So a writer that runs
 * none of the users' code is kept for the next call, holding no lock and no pin.
 * While in use it belongs to the caller's memory, so that an error frees it.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "executor/nodeModifyTable.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "common/table_writer.h"

#define BUFFERED_ROWS 128
#define MAX_IDLE_BYTES 65536

struct TableWriter
{
	Table *original;
	Table table; /* a copy, which stays good while the table is open */
	Relation relation;
	List *index_ids; /* in the executor's order, the key's last */
	EState *executor;
	ResultRelInfo *target;
	TupleTableSlot *row;
	ExprState **defaults; /* by position in the row; NULL if no unnamed column has one */
	Relation key_index;	  /* kept here, and hidden from the executor */
	IndexInfo *key_info;
	bool has_triggers;
	TransitionCaptureState *inserted_rows;

	/* For table_writer_append(). */
	TupleTableSlot **buffer;
	int buffered;
	BulkInsertState bulk;
	BlockNumber indexed_page;
};

/* Returns whether any trigger is left to fire.  The descriptor is the writer's own copy. */
static bool
choose_triggers(const TableWriter *writer)
{
	TriggerDesc *triggers = writer->target->ri_TrigDesc;
	bool any = false;

	for (int i = 0; triggers && i < triggers->numtriggers; i++)
	{
		Trigger *trigger = &triggers->triggers[i];
		bool is_plain = TRIGGER_FOR_ROW(trigger->tgtype) && TRIGGER_FOR_AFTER(trigger->tgtype) &&
						!trigger->tgoldtable && !trigger->tgnewtable;

		if (get_func_namespace(trigger->tgfoid) == RelationGetNamespace(writer->relation))
			trigger->tgenabled = TRIGGER_DISABLED;
		if (trigger->tgenabled == TRIGGER_DISABLED ||
			!(TRIGGER_FOR_INSERT(trigger->tgtype) || TRIGGER_FOR_UPDATE(trigger->tgtype)))
			continue;

		if (writer->table.plain_triggers_only && !is_plain)
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("trigger \"%s\" on batchrecon.%s cannot be fired", trigger->tgname,
						   writer->table.name),
					errhint("Use an AFTER trigger FOR EACH ROW, without transition tables."));
		any = true;
	}
	return any;
}

static void
prepare_defaults(TableWriter *writer)
{
	TupleDesc shape = RelationGetDescr(writer->relation);

	writer->defaults = palloc0(sizeof(ExprState *) * shape->natts);
	for (int position = 0; position < shape->natts; position++)
	{
		Form_pg_attribute column = TupleDescAttr(shape, position);
		Node *value;

		if (column->attisdropped || column->attgenerated || table_names(&writer->table, position))
			continue;
		value = build_column_default(writer->relation, position + 1);
		if (value)
			writer->defaults[position] = ExecPrepareExpr((Expr *) value, writer->executor);
	}
}

/* Moves the key's index to the end of the executor's list. */
static void
put_key_index_last(TableWriter *writer)
{
	ResultRelInfo *target = writer->target;
	int last = target->ri_NumIndices - 1;
	int key = 0;
	Relation index;
	IndexInfo *info;

	while (RelationGetRelid(target->ri_IndexRelationDescs[key]) != writer->table.indexes[0])
		key++;
	index = target->ri_IndexRelationDescs[key];
	info = target->ri_IndexRelationInfo[key];
	target->ri_IndexRelationDescs[key] = target->ri_IndexRelationDescs[last];
	target->ri_IndexRelationInfo[key] = target->ri_IndexRelationInfo[last];
	target->ri_IndexRelationDescs[last] = index;
	target->ri_IndexRelationInfo[last] = info;
}

static TableWriter *
make_writer(Table *table, Relation relation)
{
	EState *executor = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(executor->es_query_cxt);
	TableWriter *writer = palloc0(sizeof(TableWriter));
	int every_column = RelationGetNumberOfAttributes(relation);

	writer->original = table;
	writer->table = *table;
	writer->relation = relation;
	writer->executor = executor;

	/* A slot would pin the relation's own descriptor. */
	writer->row = ExecInitExtraTupleSlot(
		executor, CreateTupleDescCopyConstr(RelationGetDescr(relation)), &TTSOpsVirtual);

	/* A trigger on UPDATE OF a column fires on every update, as for a SET that names them all. */
	init_range_table_for_writing(executor, relation,
								 bms_add_range(NULL, 1 - FirstLowInvalidHeapAttributeNumber,
											   every_column - FirstLowInvalidHeapAttributeNumber));
	writer->target = makeNode(ResultRelInfo);
	InitResultRelInfo(writer->target, relation, 1, NULL, 0);
	executor->es_opened_result_relations = list_make1(writer->target);
	ExecOpenIndices(writer->target, false);
	if (table->has_key)
		put_key_index_last(writer);
	for (int i = 0; i < writer->target->ri_NumIndices; i++)
		writer->index_ids = lappend_oid(writer->index_ids,
										RelationGetRelid(writer->target->ri_IndexRelationDescs[i]));
	if (table->has_other_defaults)
		prepare_defaults(writer);

	writer->has_triggers = choose_triggers(writer);
	if (writer->has_triggers)
	{
		AfterTriggerBeginQuery();
		writer->inserted_rows =
			MakeTransitionCaptureState(writer->target->ri_TrigDesc, table->relid, CMD_INSERT);
	}
	MemoryContextSwitchTo(caller);
	return writer;
}

/* NULL if the table has none, or has changed since it was made. */
static TableWriter *
resume_idle_writer(Table *table, Relation relation)
{
	TableWriter *writer = table->idle_writer;
	ListCell *cell;

	if (writer == NULL)
		return NULL;
	table->idle_writer = NULL;
	MemoryContextSetParent(writer->executor->es_query_cxt, CurrentMemoryContext);
	if (writer->table.version != table->version)
	{
		FreeExecutorState(writer->executor);
		return NULL;
	}

	writer->relation = relation;
	writer->target->ri_RelationDesc = relation;
	foreach (cell, writer->index_ids)
		writer->target->ri_IndexRelationDescs[foreach_current_index(cell)] =
			index_open(lfirst_oid(cell), RowExclusiveLock);
	return writer;
}

/* The writer's memory is a child of the current context until table_writer_end(). */
TableWriter *
table_writer_begin(Table *table)
{
	Relation relation = table_open_ours(table, RowExclusiveLock);
	TableWriter *writer = resume_idle_writer(table, relation);

	if (writer == NULL)
		writer = make_writer(table, relation);
	writer->indexed_page = InvalidBlockNumber;
	if (table->has_key)
	{
		int last = --writer->target->ri_NumIndices;

		writer->key_index = writer->target->ri_IndexRelationDescs[last];
		writer->key_info = writer->target->ri_IndexRelationInfo[last];
	}
	return writer;
}

static void
check_row(TableWriter *writer, TupleTableSlot *row, const SqlValue *values, CmdType command)
{
	const TupleConstr *constraints = RelationGetDescr(writer->relation)->constr;
	ErrorContextCallback context = {error_context_stack, writer->table.describe_row,
									unconstify(SqlValue *, values)};

	if (constraints == NULL)
		return;
	if (constraints->has_generated_stored)
		ExecComputeStoredGenerated(writer->target, writer->executor, row, command);
	if (context.callback)
		error_context_stack = &context;
	ExecConstraints(writer->target, row, writer->executor);
	error_context_stack = context.previous;
}

static bool
has_before_triggers(const TableWriter *writer)
{
	return writer->has_triggers && writer->target->ri_TrigDesc->trig_insert_before_row;
}

/* Returns false if a trigger has dropped the row. */
static bool
make_new_row(TableWriter *writer, TupleTableSlot *row, const SqlValue *values)
{
	ResetPerTupleExprContext(writer->executor);
	table_write(&writer->table, values, row);
	for (int i = 0; writer->defaults && i < row->tts_nvalid; i++)
		if (writer->defaults[i])
			row->tts_values[i] = ExecEvalExprSwitchContext(
				writer->defaults[i], GetPerTupleExprContext(writer->executor), &row->tts_isnull[i]);

	if (has_before_triggers(writer) && !ExecBRInsertTriggers(writer->executor, writer->target, row))
		return false;
	check_row(writer, row, values, CMD_INSERT);
	return true;
}

static bool
add_key(TableWriter *writer, TupleTableSlot *row, IndexUniqueCheck check, bool is_update)
{
	Datum key[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	FormIndexDatum(writer->key_info, row, writer->executor, key, nulls);
	return index_insert(writer->key_index, key, nulls, &row->tts_tid, writer->relation, check,
						is_update, writer->key_info);
}

static bool
needs_index_entries(TableWriter *writer, TupleTableSlot *row)
{
	BlockNumber previous = writer->indexed_page;

	if (!writer->table.indexed_by_page || writer->target->ri_NumIndices != 1 ||
		RelationGetRelid(writer->target->ri_IndexRelationDescs[0]) != writer->table.indexes[0])
		return writer->target->ri_NumIndices > 0;

	writer->indexed_page = ItemPointerGetBlockNumber(&row->tts_tid);
	return writer->indexed_page != previous;
}

static void
after_insert(TableWriter *writer, TupleTableSlot *row)
{
	List *recheck = NIL;

	if (needs_index_entries(writer, row))
		recheck = ExecInsertIndexTuples(writer->target, row, writer->executor, false, false, NULL,
										NIL, false);
	if (writer->has_triggers)
		ExecARInsertTriggers(writer->executor, writer->target, row, recheck, writer->inserted_rows);
	list_free(recheck);
}

/* The executor builds what it keeps from row to row in the current memory context. */
static MemoryContext
enter(const TableWriter *writer)
{
	return MemoryContextSwitchTo(writer->executor->es_query_cxt);
}

/* Writes one row now. */
void
table_writer_insert(TableWriter *writer, const SqlValue *values)
{
	MemoryContext caller = enter(writer);

	if (make_new_row(writer, writer->row, values))
	{
		simple_table_tuple_insert(writer->relation, writer->row);
		if (writer->key_index)
			add_key(writer, writer->row, UNIQUE_CHECK_YES, false);
		after_insert(writer, writer->row);
	}
	MemoryContextSwitchTo(caller);
}

/*
 * As INSERT ... ON CONFLICT DO NOTHING, but it does not wait: it returns false
 * also for a key that is not yet committed.  The key is settled before any other
 * index is touched, so the loser of a race never trips over those.
 */
bool
table_writer_insert_if_new(TableWriter *writer, const SqlValue *values)
{
	MemoryContext caller = enter(writer);
	TupleTableSlot *row = writer->row;
	TransactionId xid = GetCurrentTransactionId();
	uint32 token;
	bool is_new;

	Assert(writer->table.has_key && writer->table.plain_triggers_only);
	make_new_row(writer, row, values);
	token = SpeculativeInsertionLockAcquire(xid);
	table_tuple_insert_speculative(writer->relation, row, GetCurrentCommandId(true), 0, NULL,
								   token);
	is_new = add_key(writer, row, UNIQUE_CHECK_PARTIAL, false);
	table_tuple_complete_speculative(writer->relation, row, token, is_new);
	SpeculativeInsertionLockRelease(xid);

	if (is_new)
		after_insert(writer, row);
	MemoryContextSwitchTo(caller);
	return is_new;
}

/*
 * Replaces the version "old", whose key must not change.  It waits for a
 * transaction that has the row, and returns false if one has replaced that version.
 */
bool
table_writer_update(TableWriter *writer, HeapTuple old, const SqlValue *values)
{
	MemoryContext caller = enter(writer);
	TupleTableSlot *row = writer->row;
	ItemPointerData old_address = old->t_self;
	TM_FailureData failure;
	LockTupleMode lock;
	TU_UpdateIndexes indexes;
	List *recheck = NIL;
	bool updated;

	Assert(writer->table.plain_triggers_only);
	CheckCmdReplicaIdentity(writer->relation, CMD_UPDATE);
	ResetPerTupleExprContext(writer->executor);
	table_rewrite(&writer->table, old, values, row);
	check_row(writer, row, values, CMD_UPDATE);
	updated = table_tuple_update(writer->relation, &old_address, row, GetCurrentCommandId(true),
								 GetActiveSnapshot(), InvalidSnapshot, true, &failure, &lock,
								 &indexes) == TM_Ok;

	if (updated && indexes == TU_All && writer->key_index)
		add_key(writer, row, UNIQUE_CHECK_NO, true);
	if (updated && indexes != TU_None)
		recheck = ExecInsertIndexTuples(writer->target, row, writer->executor, true, false, NULL,
										NIL, indexes != TU_All);
	if (updated && writer->has_triggers)
		ExecARUpdateTriggers(writer->executor, writer->target, NULL, NULL, &old_address, NULL, row,
							 recheck, NULL, false);
	list_free(recheck);
	MemoryContextSwitchTo(caller);
	return updated;
}

/* Writes the rows that table_writer_append() still holds. */
void
table_writer_flush(TableWriter *writer)
{
	MemoryContext caller;

	if (writer->buffered == 0)
		return;

	/* What table_multi_insert() allocates, it leaves for its caller to reset. */
	caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(writer->executor));
	table_multi_insert(writer->relation, writer->buffer, writer->buffered,
					   GetCurrentCommandId(true), 0, writer->bulk);
	enter(writer);
	for (int i = 0; i < writer->buffered; i++)
	{
		ResetPerTupleExprContext(writer->executor);
		if (writer->key_index)
			add_key(writer, writer->buffer[i], UNIQUE_CHECK_YES, false);
		after_insert(writer, writer->buffer[i]);
		ExecClearTuple(writer->buffer[i]);
	}
	writer->buffered = 0;
	MemoryContextSwitchTo(caller);
}

/* Copies the row, to write it with many others. */
void
table_writer_append(TableWriter *writer, const SqlValue *values)
{
	MemoryContext caller;
	TupleTableSlot **row;

	/* Such a trigger may look for the rows before this one. */
	if (has_before_triggers(writer))
	{
		table_writer_insert(writer, values);
		return;
	}

	caller = enter(writer);
	if (writer->buffer == NULL)
		writer->buffer = palloc0(sizeof(TupleTableSlot *) * BUFFERED_ROWS);
	if (writer->buffered == BUFFERED_ROWS)
	{
		if (writer->bulk == NULL)
			writer->bulk = GetBulkInsertState();
		table_writer_flush(writer);
	}

	row = &writer->buffer[writer->buffered++];
	if (*row == NULL)
		*row = ExecInitExtraTupleSlot(writer->executor, writer->row->tts_tupleDescriptor,
									  table_slot_callbacks(writer->relation));
	make_new_row(writer, *row, values);
	ExecMaterializeSlot(*row);
	MemoryContextSwitchTo(caller);
}

/* A B-tree on columns, perhaps only of the rows in which some column is not NULL. */
static bool
is_plain_index(const IndexInfo *index)
{
	ListCell *cell;

	foreach (cell, index->ii_Predicate)
		if (!IsA(lfirst(cell), NullTest) || !IsA(lfirst_node(NullTest, cell)->arg, Var))
			return false;
	return index->ii_Am == BTREE_AM_OID && index->ii_Expressions == NIL &&
		   index->ii_ExclusionOps == NULL;
}

/* What users add may call functions, whose definitions and privileges can change unnoticed. */
static bool
can_be_kept(const TableWriter *writer)
{
	const TupleConstr *constraints = RelationGetDescr(writer->relation)->constr;

	for (int i = 0; i < writer->target->ri_NumIndices; i++)
		if (!is_plain_index(writer->target->ri_IndexRelationInfo[i]))
			return false;
	return writer->target->ri_TrigDesc == NULL && writer->defaults == NULL &&
		   (constraints == NULL ||
			(constraints->num_check == 0 && !constraints->has_generated_stored)) &&
		   writer->bulk == NULL && writer->original->idle_writer == NULL &&
		   MemoryContextMemAllocated(writer->executor->es_query_cxt, true) <= MAX_IDLE_BYTES;
}

/* Fires the AFTER triggers, as the caller.  The table stays locked. */
void
table_writer_end(TableWriter *writer)
{
	EState *executor = writer->executor;
	Relation relation = writer->relation;

	table_writer_flush(writer);
	if (writer->bulk)
	{
		FreeBulkInsertState(writer->bulk);
		table_finish_bulk_insert(relation, 0);
	}
	if (writer->key_index)
		writer->target->ri_NumIndices++;
	if (writer->has_triggers)
		AfterTriggerEndQuery(executor);

	ExecCloseResultRelations(executor);
	if (can_be_kept(writer))
	{
		ExecClearTuple(writer->row);
		MemoryContextSetParent(executor->es_query_cxt, CacheMemoryContext);
		writer->original->idle_writer = writer;
	}
	else
	{
		ExecResetTupleTable(executor->es_tupleTable, false);
		FreeExecutorState(executor);
	}
	table_close(relation, NoLock);
}
