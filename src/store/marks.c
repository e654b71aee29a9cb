/*
 * marks.c
 *	  Tells the next daily run which payments to look at.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"

#include "store/marks.h"
#include "common/table.h"

#define MAX_KEYS_PER_MARKER 10000

static const Column columns[] = {{"partner", TEXTOID},
								 {"keys", TEXTARRAYOID},
								 {"moves", BYTEAOID},
								 {"old_references", TEXTARRAYOID}};

static Table markers = {"changed_payments", columns, lengthof(columns), .written_whole = true};

void
marks_flush(Marks *marks)
{
	Relation heap;
	TupleTableSlot *slot;

	if (marks->keys == NIL)
		return;

	heap = table_open_ours(&markers, RowExclusiveLock);
	slot = MakeSingleTupleTableSlot(RelationGetDescr(heap), &TTSOpsVirtual);
	table_write(
		&markers,
		(SqlValue[]){string_value(marks->partner), strings_value(marks->keys),
					 pointer_value(cstring_to_text_with_len(marks->moves.data, marks->moves.len)),
					 strings_value(marks->old_references)},
		slot);
	simple_table_tuple_insert(heap, slot);
	ExecDropSingleTupleTableSlot(slot);
	table_close(heap, NoLock);

	list_free_deep(marks->keys);
	pfree(marks->moves.data);
	*marks = (Marks){0};
}

/* Keeps what it needs in the given context, until it is flushed. */
void
marks_add(Marks *marks, MemoryContext context, const Payment *before, const Payment *after)
{
	MemoryContext caller;

	if (marks->keys && (list_length(marks->keys) >= MAX_KEYS_PER_MARKER ||
						strcmp(marks->partner, after->partner) != 0))
		marks_flush(marks);

	caller = MemoryContextSwitchTo(context);
	if (marks->keys == NIL)
	{
		marks->partner = pstrdup(after->partner);
		initStringInfo(&marks->moves);
	}
	marks->keys = lappend(marks->keys, pstrdup(after->key));
	appendStringInfoChar(&marks->moves, (char) before->status);
	appendStringInfoChar(&marks->moves, (char) after->status);
	if (before->partner_reference && before->partner_reference != after->partner_reference)
		marks->old_references = lappend(marks->old_references, pstrdup(before->partner_reference));
	MemoryContextSwitchTo(caller);
}
