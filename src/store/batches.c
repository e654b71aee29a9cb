/*
 * batches.c
 *	  Batches: what one claim handed out.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "store/batches.h"

/* More than any partner has senders, and than a growing backoff needs to reach its cap. */
#define MAX_BATCHES_VISITED 256

enum
{
	BATCH_ID,
	PARTNER,
	CHECKOUT,
	ITEM_IDS,
	CLAIMED_AT,
	SEND_BY,
	LEASE_UNTIL,
	ANSWERED_AT,
	PAUSED_UNTIL,
	HEARD,
	SKIPPED,
	PAUSE_LIFTED,
	REASON,
	BOOKMARK,
	BOOKMARK_EXPIRES,
	BOOKMARK_GAPS,
	COLUMNS
};

enum
{
	ID_INDEX,
	CLAIMS_INDEX,
	PAUSES_INDEX
};

static const Column columns[COLUMNS] = {
	[BATCH_ID] = {"batch_id", UUIDOID},
	[PARTNER] = {"partner", TEXTOID},
	[CHECKOUT] = {"checkout", BOOLOID},
	[ITEM_IDS] = {"item_ids", TEXTARRAYOID},
	[CLAIMED_AT] = {"claimed_at", TIMESTAMPTZOID},
	[SEND_BY] = {"send_by", TIMESTAMPTZOID},
	[LEASE_UNTIL] = {"lease_until", TIMESTAMPTZOID},
	[ANSWERED_AT] = {"answered_at", TIMESTAMPTZOID},
	[PAUSED_UNTIL] = {"paused_until", TIMESTAMPTZOID},
	[HEARD] = {"heard", BOOLOID},
	[SKIPPED] = {"skipped", BOOLOID},
	[PAUSE_LIFTED] = {"pause_lifted", BOOLOID},
	[REASON] = {"reason", TEXTOID},
	[BOOKMARK] = {"bookmark", TIMESTAMPTZOID},
	[BOOKMARK_EXPIRES] = {"bookmark_expires", TIMESTAMPTZOID},
	[BOOKMARK_GAPS] = {"bookmark_gaps", TIMESTAMPTZARRAYOID},
};

static Table batches = {
	"batches",
	columns,
	COLUMNS,
	.index_names = {[ID_INDEX] = "batches_pkey",
					[CLAIMS_INDEX] = "batches_claims",
					[PAUSES_INDEX] = "batches_pauses"},
	.index_definitions = {[ID_INDEX] = "btree (batch_id)",
						  [CLAIMS_INDEX] = "btree (partner, checkout, claimed_at)",
						  [PAUSES_INDEX] =
							  "btree (partner, paused_until) WHERE (paused_until IS NOT NULL)"},
	.refuses_children = true,
	.has_key = true,
	.plain_triggers_only = true,
};

/* The batch points into the row.  Its size is not set. */
static Batch
batch_from_row(HeapTuple row, TupleDesc shape)
{
	SqlValue values[COLUMNS];

	table_read(&batches, row, shape, values);
	return (Batch){
		.id = DatumGetUUIDP(values[BATCH_ID].value),
		.partner = value_string(values[PARTNER]),
		.checkout = value_is_true(values[CHECKOUT]),
		.stored_item_ids = values[ITEM_IDS].value,
		.claimed_at = value_time(values[CLAIMED_AT]),
		.send_by = value_time(values[SEND_BY]),
		.lease_until = value_time(values[LEASE_UNTIL]),
		.answered_at = value_time(values[ANSWERED_AT]),
		.paused_until = value_time(values[PAUSED_UNTIL]),
		.heard = value_is_true(values[HEARD]),
		.skipped = value_is_true(values[SKIPPED]),
		.pause_lifted = value_is_true(values[PAUSE_LIFTED]),
		.reason = value_string(values[REASON]),
		.bookmark =
			bookmark_from_values(values[BOOKMARK], values[BOOKMARK_EXPIRES], values[BOOKMARK_GAPS]),
		.row = row,
	};
}

static void
batch_to_values(const Batch *batch, SqlValue *values)
{
	values[BATCH_ID] = pointer_value(batch->id);
	values[PARTNER] = string_value(batch->partner);
	values[CHECKOUT] = value_of(BoolGetDatum(batch->checkout));
	values[ITEM_IDS] =
		batch->row ? value_of(batch->stored_item_ids) : strings_value(batch->item_ids);
	values[CLAIMED_AT] = time_value(batch->claimed_at);
	values[SEND_BY] = time_value(batch->send_by);
	values[LEASE_UNTIL] = time_value(batch->lease_until);
	values[ANSWERED_AT] = time_value(batch->answered_at);
	values[PAUSED_UNTIL] = time_value(batch->paused_until);
	values[HEARD] = value_of(BoolGetDatum(batch->heard));
	values[SKIPPED] = flag_value(batch->skipped);
	values[PAUSE_LIFTED] = flag_value(batch->pause_lifted);
	values[REASON] = string_value(batch->reason);
	values[BOOKMARK] = time_value(batch->bookmark.from);
	values[BOOKMARK_EXPIRES] = time_value(batch->bookmark.expires);
	values[BOOKMARK_GAPS] = bookmark_gaps_value(&batch->bookmark);
}

/* A claim that a crash took back would be sent a second time. */
void
batch_insert(const Batch *batch)
{
	TableWriter *writer = table_writer_begin(&batches);
	SqlValue values[COLUMNS];

	batch_to_values(batch, values);
	table_writer_insert(writer, values);
	table_writer_end(writer);
	store_commit_durably();
}

static void
raise_batch_conflict(void)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to concurrent update"),
			errdetail("Another call reported on the same batch."));
}

/* Fetches no more of a long array than its header. */
static int
stored_array_length(Datum array)
{
	return ARR_DIMS((ArrayType *) PG_DETOAST_DATUM_SLICE(array, 0, ARR_OVERHEAD_NONULLS(1)))[0];
}

static HeapTuple
lock_batch_row(Relation heap, pg_uuid_t *id, Snapshot snapshot)
{
	TupleTableSlot *slot = table_slot_create(heap, NULL);
	ScanKeyData key;
	TM_FailureData failure;
	List *rows;
	HeapTuple row;

	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_UUID_EQ, UUIDPGetDatum(id));
	rows = table_rows_where(heap, batches.indexes[ID_INDEX], snapshot, &key, 1);
	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("batch %s does not exist",
					   DatumGetCString(DirectFunctionCall1(uuid_out, UUIDPGetDatum(id)))),
				errhint("A claim must commit before its batch is sent."));

	row = linitial(rows);
	if (table_tuple_lock(heap, &row->t_self, snapshot, slot, GetCurrentCommandId(true),
						 LockTupleNoKeyExclusive, LockWaitBlock,
						 IsolationUsesXactSnapshot() ? 0 : TUPLE_LOCK_FLAG_FIND_LAST_VERSION,
						 &failure) != TM_Ok)
		raise_batch_conflict();
	row = copy_row(slot);
	ExecDropSingleTupleTableSlot(slot);
	return row;
}

/* Reports on one batch take turns.  Lock it before any of its payments. */
Batch *
batch_lock(pg_uuid_t *id)
{
	Relation heap = table_open_ours(&batches, RowShareLock);
	Batch *batch = palloc(sizeof(Batch));

	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	*batch = batch_from_row(lock_batch_row(heap, id, GetActiveSnapshot()), RelationGetDescr(heap));
	batch->size = stored_array_length(batch->stored_item_ids);
	PopActiveSnapshot();
	table_close(heap, NoLock);
	return batch;
}

List *
batch_item_ids(Batch *batch)
{
	if (batch->item_ids == NIL)
		batch->item_ids = value_strings(value_of(batch->stored_item_ids));
	return batch->item_ids;
}

static bool
has_changed(const Batch *batch)
{
	Relation heap = table_open_ours(&batches, RowShareLock);
	Batch stored = batch_from_row(batch->row, RelationGetDescr(heap));

	table_close(heap, NoLock);
	return stored.lease_until != batch->lease_until || stored.answered_at != batch->answered_at ||
		   stored.paused_until != batch->paused_until || stored.heard != batch->heard ||
		   stored.skipped != batch->skipped || !same_string(stored.reason, batch->reason);
}

/* At most once for each batch_lock(), and before store_close() lets users' triggers run. */
void
batch_update(const Batch *batch)
{
	TableWriter *writer;
	SqlValue values[COLUMNS];

	store_commit_durably();
	if (!has_changed(batch))
		return;

	writer = table_writer_begin(&batches);
	batch_to_values(batch, values);
	if (!table_writer_update(writer, batch->row, values))
		raise_batch_conflict();
	table_writer_end(writer);
}

/* Each of these takes batches from the latest back, until it returns false. */
typedef bool (*BatchVisitor)(const Batch *batch, TimestampTz now, RecentBatches *recent);

static bool
visit_pause(const Batch *batch, TimestampTz now, RecentBatches *recent)
{
	bool clock_was_wrong = batch->answered_at > now + CLOCK_TOLERANCE;

	if (!clock_was_wrong)
		recent->paused_until = batch->paused_until;
	return clock_was_wrong;
}

static bool
visit_claim(const Batch *batch, TimestampTz now, RecentBatches *recent)
{
	TimestampTz given_up = batch->answered_at == NO_TIME ? batch->lease_until : batch->answered_at;

	if (recent->bookmark.expires == NO_TIME)
		recent->bookmark = batch->bookmark;
	if (batch->heard || batch->pause_lifted)
		return false;
	if (given_up <= now)
	{
		recent->unanswered++;
		recent->unanswered_since = Max(recent->unanswered_since, given_up);
	}
	return true;
}

static void
walk_back(Relation heap, int index_number, ScanKeyData keys[3], BatchVisitor visit, TimestampTz now,
		  RecentBatches *recent)
{
	Relation index = index_open(batches.indexes[index_number], AccessShareLock);
	IndexScanDesc scan = index_beginscan(heap, index, GetActiveSnapshot(), NULL, 3, 0);
	TupleTableSlot *slot = table_slot_create(heap, NULL);

	index_rescan(scan, keys, 3, NULL, 0);
	for (int i = 0;
		 i < MAX_BATCHES_VISITED && index_getnext_slot(scan, BackwardScanDirection, slot); i++)
	{
		Batch batch =
			batch_from_row(ExecFetchSlotHeapTuple(slot, false, NULL), RelationGetDescr(heap));

		if (!visit(&batch, now, recent))
			break;
	}

	ExecDropSingleTupleTableSlot(slot);
	index_endscan(scan);
	index_close(index, NoLock);
}

/*
 * As last committed, at any isolation level.  A batch that was claimed later than
 * now, or a pause longer than any answer can set, comes from a clock that was wrong.
 */
RecentBatches
recent_batches(const Partner *partner, TimestampTz now)
{
	RecentBatches recent = {NO_BOOKMARK, NO_TIME, 0, NO_TIME};
	Relation heap = table_open_ours(&batches, AccessShareLock);
	TimestampTz latest_pause = now + CLOCK_TOLERANCE + Max(USECS_PER_DAY, partner->backoff);
	ScanKeyData keys[3];

	PushActiveSnapshot(GetLatestSnapshot());
	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(partner->name));
	ScanKeyInit(&keys[1], 2, BTGreaterStrategyNumber, F_TIMESTAMPTZ_GT, TimestampTzGetDatum(now));
	ScanKeyInit(&keys[2], 2, BTLessEqualStrategyNumber, F_TIMESTAMPTZ_LE,
				TimestampTzGetDatum(latest_pause));
	walk_back(heap, PAUSES_INDEX, keys, visit_pause, now, &recent);

	ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_BOOLEQ, BoolGetDatum(false));
	ScanKeyInit(&keys[2], 3, BTLessEqualStrategyNumber, F_TIMESTAMPTZ_LE, TimestampTzGetDatum(now));
	walk_back(heap, CLAIMS_INDEX, keys, visit_claim, now, &recent);
	PopActiveSnapshot();
	table_close(heap, NoLock);
	return recent;
}
