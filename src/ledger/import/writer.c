/*
 * writer.c
 *	  Writes an import's rows, many at a time.
 *
 * It goes straight to the table's access method, and so fires no statement
 * triggers.  What users have added to the table is honoured: indexes,
 * constraints and row triggers, the last at the price of one insertion per row.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_trigger.h"
#include "commands/sequence.h"
#include "commands/trigger.h"
#include "mb/pg_wchar.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "common/owner.h"
#include "ledger/import/writer.h"

#define BATCH_ROWS 500

struct Writer
{
	Table table; /* a copy, which stays good while the table is open */
	Relation relation;
	EState *estate;
	ResultRelInfo *target;
	bool row_by_row;
	BulkInsertState bulk;
	BlockNumber indexed_page;

	SqlValue partner;
	SqlValue import_id;
	Oid entry_ids;
	SqlValue kinds[STORED_KINDS];

	MemoryContext batch_memory;
	TupleTableSlot *slots[BATCH_ROWS];
	int count;
};

/* Ours has nothing to add to rows that a reader has checked. */
static bool
has_users_row_triggers(const TriggerDesc *triggers)
{
	for (int i = 0; triggers && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (TRIGGER_FOR_ROW(trigger->tgtype) && TRIGGER_FOR_INSERT(trigger->tgtype) &&
			strcmp(trigger->tgname, "check_ledger_entry") != 0)
			return true;
	}
	return false;
}

Writer *
writer_open(Table *table, const char *partner, int64 import_id)
{
	Writer *writer = palloc0(sizeof(Writer));

	writer->relation = table_open_ours(table, RowExclusiveLock);
	writer->table = *table;
	writer->estate = CreateExecutorState();
	writer->estate->es_output_cid = GetCurrentCommandId(true);
	writer->estate->es_snapshot = GetActiveSnapshot();
	writer->target = makeNode(ResultRelInfo);
	init_range_table_for_writing(writer->estate, writer->relation, NULL);
	InitResultRelInfo(writer->target, writer->relation, 1, NULL, 0);
	writer->estate->es_opened_result_relations = list_make1(writer->target);
	ExecOpenIndices(writer->target, false);
	AfterTriggerBeginQuery();

	writer->row_by_row = has_users_row_triggers(writer->relation->trigdesc);
	writer->bulk = GetBulkInsertState();
	writer->indexed_page = InvalidBlockNumber;
	writer->batch_memory = AllocSetContextCreate(CurrentMemoryContext, "ledger batch", 256 * 1024,
												 256 * 1024, ALLOCSET_DEFAULT_MAXSIZE);

	writer->entry_ids = extension_relid("entry_ids");
	writer->partner = string_value(partner);
	writer->import_id = value_of(Int64GetDatum(import_id));
	for (int kind = 0; kind < STORED_KINDS; kind++)
		writer->kinds[kind] = string_value(entry_kind_names[kind]);
	return writer;
}

/* Our own index is BRIN, on a value that all these rows share: once a page is enough for it. */
static void
index_row(Writer *writer, TupleTableSlot *slot)
{
	BlockNumber page = ItemPointerGetBlockNumber(&slot->tts_tid);

	if (page != writer->indexed_page || writer->target->ri_NumIndices > 1)
		ExecInsertIndexTuples(writer->target, slot, writer->estate, false, false, NULL, NIL, false);
	writer->indexed_page = page;
}

static void
write_batch(Writer *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->batch_memory);

	if (!writer->row_by_row)
		table_multi_insert(writer->relation, writer->slots, writer->count,
						   writer->estate->es_output_cid, 0, writer->bulk);

	/* What the executor sets up on first use has to outlast the batch. */
	MemoryContextSwitchTo(writer->estate->es_query_cxt);
	for (int i = 0; i < writer->count; i++)
	{
		if (writer->row_by_row)
			ExecSimpleRelationInsert(writer->target, writer->estate, writer->slots[i]);
		else
			index_row(writer, writer->slots[i]);
		ExecClearTuple(writer->slots[i]);
	}
	MemoryContextSwitchTo(caller);

	writer->count = 0;
	ResetPerTupleExprContext(writer->estate);
	MemoryContextReset(writer->batch_memory);
}

static inline SqlValue
id_value(Span id)
{
	const char *converted = id.data;

	if (id.length == 0)
		return NULL_VALUE;
	if (GetDatabaseEncoding() != PG_UTF8)
		converted = pg_any_to_server(id.data, id.length, PG_UTF8);
	return pointer_value(
		cstring_to_text_with_len(converted, converted == id.data ? id.length : strlen(converted)));
}

static inline Span
clipped_description(Span text)
{
	if (text.length > MAX_DESCRIPTION_BYTES)
		text.length = pg_encoding_mbcliplen(PG_UTF8, text.data, text.length, MAX_DESCRIPTION_BYTES);
	return text;
}

static void
fill_slot(const Writer *writer, TupleTableSlot *slot, const Entry *entry)
{
	const char *net_currency =
		entry->net && !entry->net_currency ? entry->currency : entry->net_currency;
	SqlValue row[] = {
		[ENTRIES_PARTNER] = writer->partner,
		[ENTRIES_ITEM_ID] = id_value(entry->item_id),
		[ENTRIES_PARTNER_REFERENCE] = id_value(entry->partner_reference),
		[ENTRIES_KIND] = writer->kinds[entry->kind],
		[ENTRIES_AMOUNT] = pointer_value(entry->amount),
		[ENTRIES_CURRENCY] = string_value(entry->currency),
		[ENTRIES_BOOKED_ON] = value_of(DateADTGetDatum(entry->booked_on)),
		[ENTRIES_LINE] = value_of(Int32GetDatum(entry->line)),
		[ENTRIES_IMPORT_ID] = writer->import_id,
		[ENTRIES_ENTRY_ID] = value_of(Int64GetDatum(nextval_internal(writer->entry_ids, false))),
		[ENTRIES_FEE] = pointer_value(entry->fee),
		[ENTRIES_NET] = pointer_value(entry->net),
		[ENTRIES_NET_CURRENCY] = string_value(net_currency),
		[ENTRIES_PAYOUT_ID] = id_value(entry->payout_id),
		[ENTRIES_DESCRIPTION] = id_value(clipped_description(entry->description)),
		[ENTRIES_INSERTED_AT] = NULL_VALUE,
		[ENTRIES_INSERTED_BY] = NULL_VALUE,
		[OVERLAPS_FINGERPRINT] = pointer_value(&entry->fingerprint),
	};

	table_write(&writer->table, row, slot);
	if (!writer->row_by_row)
		ExecConstraints(writer->target, slot, writer->estate);
	ExecMaterializeSlot(slot);
}

void
writer_add(Writer *writer, const Entry *entry)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->estate->es_query_cxt);
	TupleTableSlot *slot;

	if (writer->slots[writer->count] == NULL)
		writer->slots[writer->count] =
			table_slot_create(writer->relation, &writer->estate->es_tupleTable);
	slot = writer->slots[writer->count];

	MemoryContextSwitchTo(caller);
	fill_slot(writer, slot, entry);

	if (++writer->count == BATCH_ROWS)
		write_batch(writer);
}

/*
 * A scan of a BRIN index reads every page that is not summarized, which would
 * otherwise last until the next vacuum.  If one is running, it will do the work.
 */
static void
summarize_pages(const Table *table)
{
	static OwnerQuery query = {"SELECT brin_summarize_new_values($1)", {REGCLASSOID}};

	if (!ConditionalLockRelationOid(table->relid, ShareUpdateExclusiveLock))
		return;
	owner_query(&query, VALUES(value_of(ObjectIdGetDatum(table->indexes[0]))));
	UnlockRelationOid(table->relid, ShareUpdateExclusiveLock);
}

void
writer_close(Writer *writer)
{
	write_batch(writer);
	FreeBulkInsertState(writer->bulk);
	table_finish_bulk_insert(writer->relation, 0);
	AfterTriggerEndQuery(writer->estate);

	ExecResetTupleTable(writer->estate->es_tupleTable, false);
	ExecCloseResultRelations(writer->estate);
	FreeExecutorState(writer->estate);
	MemoryContextDelete(writer->batch_memory);
	summarize_pages(&writer->table);
	table_close(writer->relation, NoLock);
}
