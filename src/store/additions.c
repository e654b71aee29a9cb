/*
 * additions.c
 *	  What users have added to payment_requests.
 *
 * The store writes rows and keeps our two indexes by itself.  Other indexes,
 * constraints and AFTER row triggers need the executor, so it is started only
 * for a table that has them.  Whatever cannot be honoured is refused.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"

#include "store/additions.h"

struct Additions
{
	EState *executor;
	ResultRelInfo *target;
};

static void
refuse_triggers(Relation heap)
{
	for (int i = 0; heap->trigdesc && i < heap->trigdesc->numtriggers; i++)
	{
		Trigger *trigger = &heap->trigdesc->triggers[i];
		bool fires = trigger->tgenabled != TRIGGER_DISABLED &&
					 (TRIGGER_FOR_INSERT(trigger->tgtype) || TRIGGER_FOR_UPDATE(trigger->tgtype));
		bool plain = TRIGGER_FOR_ROW(trigger->tgtype) && TRIGGER_FOR_AFTER(trigger->tgtype) &&
					 !trigger->tgoldtable && !trigger->tgnewtable;

		if (fires && !plain)
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("trigger \"%s\" on batchrecon.%s cannot be fired", trigger->tgname,
						   RelationGetRelationName(heap)),
					errhint("Use an AFTER trigger FOR EACH ROW, without transition tables."));
	}
}

/* Leaves the table's own indexes to the store. */
static void
open_added_indexes(const Table *table, ResultRelInfo *target)
{
	int kept = 0;

	ExecOpenIndices(target, false);
	for (int i = 0; i < target->ri_NumIndices; i++)
	{
		Relation index = target->ri_IndexRelationDescs[i];

		if (table_owns_index(table, RelationGetRelid(index)))
			index_close(index, RowExclusiveLock);
		else
		{
			target->ri_IndexRelationDescs[kept] = index;
			target->ri_IndexRelationInfo[kept++] = target->ri_IndexRelationInfo[i];
		}
	}
	target->ri_NumIndices = kept;
}

/* NULL if nothing was added, which the other functions accept. */
Additions *
additions_begin(const Table *table, Relation heap)
{
	Additions *additions;
	Bitmapset *every_column;

	if (!table->has_additions)
		return NULL;
	refuse_triggers(heap);

	/* A trigger on UPDATE OF a column fires on every update, as for a SET that names them all. */
	every_column =
		bms_add_range(NULL, 1 - FirstLowInvalidHeapAttributeNumber,
					  RelationGetNumberOfAttributes(heap) - FirstLowInvalidHeapAttributeNumber);

	additions = palloc(sizeof(Additions));
	additions->executor = CreateExecutorState();
	init_range_table_for_writing(additions->executor, heap, every_column);
	additions->target = makeNode(ResultRelInfo);
	InitResultRelInfo(additions->target, heap, 1, NULL, 0);
	additions->executor->es_opened_result_relations = list_make1(additions->target);
	open_added_indexes(table, additions->target);
	AfterTriggerBeginQuery();
	return additions;
}

/* In place of the failing row, which holds the payload. */
static void
name_payment(void *key)
{
	errdetail("The failing row is payment %s.", quoted(key));
}

void
additions_check(Additions *additions, TupleTableSlot *row, char *key)
{
	ErrorContextCallback context = {error_context_stack, name_payment, key};

	if (additions == NULL)
		return;
	ResetPerTupleExprContext(additions->executor);
	error_context_stack = &context;
	ExecConstraints(additions->target, row, additions->executor);
	error_context_stack = context.previous;
}

/* The executor builds what it keeps from row to row in the current memory context. */
void
additions_inserted(Additions *additions, TupleTableSlot *row)
{
	MemoryContext caller;
	List *recheck;

	if (additions == NULL)
		return;
	caller = MemoryContextSwitchTo(additions->executor->es_query_cxt);
	recheck = ExecInsertIndexTuples(additions->target, row, additions->executor, false, false, NULL,
									NIL, false);
	ExecARInsertTriggers(additions->executor, additions->target, row, recheck, NULL);
	MemoryContextSwitchTo(caller);
}

void
additions_updated(Additions *additions, ItemPointer old, TupleTableSlot *row,
				  TU_UpdateIndexes indexes)
{
	MemoryContext caller;
	List *recheck = NIL;

	if (additions == NULL)
		return;
	caller = MemoryContextSwitchTo(additions->executor->es_query_cxt);
	if (indexes != TU_None)
		recheck = ExecInsertIndexTuples(additions->target, row, additions->executor, true, false,
										NULL, NIL, indexes != TU_All);
	ExecARUpdateTriggers(additions->executor, additions->target, NULL, NULL, old, NULL, row,
						 recheck, NULL, false);
	MemoryContextSwitchTo(caller);
}

/* Fires the triggers, as the caller. */
void
additions_end(Additions *additions)
{
	if (additions == NULL)
		return;
	AfterTriggerEndQuery(additions->executor);
	ExecResetTupleTable(additions->executor->es_tupleTable, false);
	ExecCloseResultRelations(additions->executor);
	FreeExecutorState(additions->executor);
}
