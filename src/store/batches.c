/*
 * batches.c
 *	  Batches, and the answers to them.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "common/owner.h"
#include "outbox/sends.h"
#include "store/batches.h"

/* More than any partner has senders, and than a growing backoff needs to reach its cap. */
#define MAX_BATCHES_VISITED 256

enum
{
	LEASE_UNTIL,
	ANSWERED_AT,
	HEARD,
	PAUSED_UNTIL,
	BOOKMARK,
	BOOKMARK_EXPIRES,
	COLUMNS
};

enum
{
	CLAIMS_INDEX,
	PAUSES_INDEX
};

static const Column columns[COLUMNS] = {
	[LEASE_UNTIL] = {"lease_until", TIMESTAMPTZOID},
	[ANSWERED_AT] = {"answered_at", TIMESTAMPTZOID},
	[HEARD] = {"heard", BOOLOID},
	[PAUSED_UNTIL] = {"paused_until", TIMESTAMPTZOID},
	[BOOKMARK] = {"bookmark", TIMESTAMPTZOID},
	[BOOKMARK_EXPIRES] = {"bookmark_expires", TIMESTAMPTZOID},
};

static Table batches = {
	"batches",
	columns,
	COLUMNS,
	{[CLAIMS_INDEX] = "batches_claims", [PAUSES_INDEX] = "batches_pauses"},
};

void
batch_insert(const Batch *batch)
{
	static OwnerQuery query = {
		"INSERT INTO batchrecon.batches (batch_id, partner, checkout, item_ids, claimed_at,"
		" send_by, lease_until, bookmark, bookmark_expires)"
		" VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
		{UUIDOID, TEXTOID, BOOLOID, TEXTARRAYOID, TIMESTAMPTZOID, TIMESTAMPTZOID, TIMESTAMPTZOID,
		 TIMESTAMPTZOID, TIMESTAMPTZOID}};

	owner_query(&query,
				VALUES(pointer_value(batch->id), string_value(batch->partner),
					   value_of(BoolGetDatum(batch->checkout)), strings_value(batch->item_ids),
					   time_value(batch->claimed_at), time_value(batch->send_by),
					   time_value(batch->lease_until), time_value(batch->bookmark.from),
					   time_value(batch->bookmark.expires)));
}

/* Fetches no more of a long array than its header. */
static int
stored_array_length(Datum array)
{
	return ARR_DIMS((ArrayType *) PG_DETOAST_DATUM_SLICE(array, 0, ARR_OVERHEAD_NONULLS(1)))[0];
}

/* Reports on one batch take turns.  Lock it before any of its payments. */
Batch *
batch_lock(pg_uuid_t *id)
{
	static OwnerQuery query = {"SELECT partner, checkout, item_ids, claimed_at, send_by,"
							   " lease_until, answered_at, paused_until, heard"
							   " FROM batchrecon.batches WHERE batch_id = $1 FOR NO KEY UPDATE",
							   {UUIDOID},
							   .by_index = true};
	Rows rows = owner_query(&query, VALUES(pointer_value(id)));
	Batch *batch = palloc(sizeof(Batch));

	if (rows.count == 0)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("batch %s does not exist",
					   DatumGetCString(DirectFunctionCall1(uuid_out, UUIDPGetDatum(id)))),
				errhint("A claim must commit before its batch is sent."));

	*batch = (Batch){
		.id = id,
		.partner = value_string(rows.values[0]),
		.checkout = value_is_true(rows.values[1]),
		.stored_item_ids = rows.values[2].value,
		.size = stored_array_length(rows.values[2].value),
		.claimed_at = value_time(rows.values[3]),
		.send_by = value_time(rows.values[4]),
		.lease_until = value_time(rows.values[5]),
		.answered_at = value_time(rows.values[6]),
		.paused_until = value_time(rows.values[7]),
		.heard = value_is_true(rows.values[8]),
	};
	return batch;
}

List *
batch_item_ids(Batch *batch)
{
	if (batch->item_ids == NIL)
		batch->item_ids = value_strings(value_of(batch->stored_item_ids));
	return batch->item_ids;
}

Payment *
batch_find_item(Store *store, const Batch *batch, const char *key, int position)
{
	Payment *payment = store_find(store, key);

	return payment && find_send(payment, batch->id) ? payment : NULL;
}

void
batch_update(const Batch *batch)
{
	static OwnerQuery query = {
		"UPDATE batchrecon.batches"
		" SET lease_until = $2, answered_at = $3, paused_until = $4, heard = $5"
		" WHERE batch_id = $1 AND (lease_until, answered_at, paused_until, heard)"
		" IS DISTINCT FROM ($2, $3, $4, $5)",
		{UUIDOID, TIMESTAMPTZOID, TIMESTAMPTZOID, TIMESTAMPTZOID, BOOLOID},
		.by_index = true};

	owner_query(&query, VALUES(pointer_value(batch->id), time_value(batch->lease_until),
							   time_value(batch->answered_at), time_value(batch->paused_until),
							   value_of(BoolGetDatum(batch->heard))));
}

/* Each of these takes the partner's batches from the latest back, until it returns false. */
typedef bool (*Visit)(const SqlValue *batch, TimestampTz now, History *history);

static bool
visit_pause(const SqlValue *batch, TimestampTz now, History *history)
{
	history->paused_until = value_time(batch[PAUSED_UNTIL]);
	return false;
}

static bool
visit_claim(const SqlValue *batch, TimestampTz now, History *history)
{
	TimestampTz given_up = value_time(batch[batch[ANSWERED_AT].isnull ? LEASE_UNTIL : ANSWERED_AT]);

	if (history->bookmark.expires == NO_TIME)
		history->bookmark =
			(Bookmark){value_time(batch[BOOKMARK]), value_time(batch[BOOKMARK_EXPIRES])};
	if (value_is_true(batch[HEARD]))
		return false;
	if (given_up <= now)
	{
		history->unanswered++;
		history->unanswered_since = Max(history->unanswered_since, given_up);
	}
	return true;
}

static void
walk_back(Relation heap, int index_number, const char *partner, TimestampTz now, Visit visit,
		  History *history)
{
	Relation index = index_open(batches.indexes[index_number], AccessShareLock);
	IndexScanDesc scan = index_beginscan(heap, index, GetActiveSnapshot(), NULL, 1, 0);
	TupleTableSlot *slot = table_slot_create(heap, NULL);
	ScanKeyData condition;
	SqlValue batch[COLUMNS];

	ScanKeyInit(&condition, 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(partner));
	index_rescan(scan, &condition, 1, NULL, 0);
	for (int i = 0;
		 i < MAX_BATCHES_VISITED && index_getnext_slot(scan, BackwardScanDirection, slot); i++)
	{
		table_read(&batches, ExecFetchSlotHeapTuple(slot, false, NULL), RelationGetDescr(heap),
				   batch);
		if (!visit(batch, now, history))
			break;
	}

	ExecDropSingleTupleTableSlot(slot);
	index_endscan(scan);
	index_close(index, NoLock);
}

/* As last committed, at any isolation level. */
History
batch_history(const char *partner, TimestampTz now)
{
	History history = {NO_BOOKMARK, NO_TIME, 0, NO_TIME};
	Relation heap = table_open_ours(&batches, AccessShareLock);

	PushActiveSnapshot(GetLatestSnapshot());
	walk_back(heap, PAUSES_INDEX, partner, now, visit_pause, &history);
	walk_back(heap, CLAIMS_INDEX, partner, now, visit_claim, &history);
	PopActiveSnapshot();
	table_close(heap, NoLock);
	return history;
}
