/*
 * stored_response.c
 *	  Keeps each distinct response to a batch, as it came.
 *
 * The caller holds the batch's lock, so nobody else stores a response to it.  The
 * body is never a query's parameter, since the planner copies those several times.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "port/pg_crc32c.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "answer/stored_response.h"
#include "common/owner.h"
#include "common/span.h"
#include "common/table_writer.h"

/* The body_crc of a row that 0.1.0 stored. */
#define NO_CRC 0

enum
{
	BATCH_ID,
	RECEIVED_AT,
	HTTP_STATUS,
	HEADERS,
	BODY,
	BODY_CRC,
	SETTINGS_CRC,
	IS_FIRST,
	COLUMNS
};

static const Column columns[COLUMNS] = {
	[BATCH_ID] = {"batch_id", UUIDOID},
	[RECEIVED_AT] = {"received_at", TIMESTAMPTZOID},
	[HTTP_STATUS] = {"http_status", INT4OID},
	[HEADERS] = {"headers", JSONBOID},
	[BODY] = {"body", BYTEAOID},
	[BODY_CRC] = {"body_crc", INT4OID},
	[SETTINGS_CRC] = {"settings_crc", INT4OID},
	[IS_FIRST] = {"is_first", BOOLOID},
};

static Table responses = {
	"responses", columns, COLUMNS, {"responses_batch"}, {"btree (batch_id, body_crc)"}};

/* Of two values of variable length, either of which may be NULL. */
static SqlValue
checksum(const void *first, const void *second)
{
	Span parts[] = {span_of_value(pointer_value(first)), span_of_value(pointer_value(second))};
	pg_crc32c crc;

	INIT_CRC32C(crc);
	for (int i = 0; i < lengthof(parts); i++)
		if (parts[i].data)
			COMP_CRC32C(crc, parts[i].data, parts[i].length);
	FIN_CRC32C(crc);
	return value_of(Int32GetDatum((int32) crc));
}

static bytea *
body_to_keep(bytea *body)
{
	if (body && VARSIZE_ANY_EXHDR(body) > MAX_BODY_BYTES)
		return DatumGetByteaPSlice(PointerGetDatum(body), 0, MAX_BODY_BYTES);
	return body;
}

static bool
is_not_distinct(SqlValue a, SqlValue b, PGFunction equal)
{
	if (a.isnull || b.isnull)
		return a.isnull && b.isnull;
	return DatumGetBool(DirectFunctionCall2(equal, a.value, b.value));
}

/* Among the batch's rows with that body_crc.  Leaves the row's values in "stored". */
static HeapTuple
find_same(const SqlValue *wanted, Datum body_crc, SqlValue *stored)
{
	Relation heap = table_open_ours(&responses, AccessShareLock);
	HeapTuple same = NULL;
	ScanKeyData keys[2];
	ListCell *cell;

	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_UUID_EQ, wanted[BATCH_ID].value);
	ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_INT4EQ, body_crc);
	foreach (cell, table_rows_where(heap, responses.indexes[0], SnapshotSelf, keys, lengthof(keys)))
	{
		table_read(&responses, lfirst(cell), RelationGetDescr(heap), stored);
		if (is_not_distinct(stored[HTTP_STATUS], wanted[HTTP_STATUS], int4eq) &&
			is_not_distinct(stored[HEADERS], wanted[HEADERS], jsonb_eq) &&
			is_not_distinct(stored[BODY], wanted[BODY], byteaeq))
		{
			same = lfirst(cell);
			break;
		}
	}
	table_close(heap, NoLock);
	return same;
}

static void
insert_response(const SqlValue *values)
{
	TableWriter *writer = table_writer_begin(&responses);

	table_writer_insert(writer, values);
	table_writer_end(writer);
}

static void
note_settings(HeapTuple row, SqlValue settings_crc)
{
	static OwnerQuery query = {
		"UPDATE ONLY batchrecon.responses SET settings_crc = $2 WHERE ctid = $1",
		{TIDOID, INT4OID},
		.latest = true,
		.by_index = true};

	owner_query(&query, VALUES(pointer_value(&row->t_self), settings_crc));
}

/* A row that 0.1.0 stored does not say, but its time tells. */
static bool
was_first(const SqlValue *stored, const Batch *batch)
{
	TimestampTz received_at = value_time(stored[RECEIVED_AT]);

	if (!stored[IS_FIRST].isnull)
		return value_is_true(stored[IS_FIRST]);
	return received_at <= batch->answered_at && received_at < batch->lease_until;
}

/* Also sets response->is_first.  A response that is read anew is first if it was so then. */
ResponseNovelty
response_store(Response *response, const Batch *batch, const Partner *partner, TimestampTz now)
{
	bytea *body = body_to_keep(response->body);
	bool is_first_report = batch->answered_at == NO_TIME;
	SqlValue values[COLUMNS] = {
		[BATCH_ID] = pointer_value(batch->id),
		[RECEIVED_AT] = time_value(now),
		[HTTP_STATUS] = response->http_status,
		[HEADERS] = pointer_value(response->headers),
		[BODY] = pointer_value(body),
		[BODY_CRC] = checksum(body, NULL),
		[SETTINGS_CRC] = checksum(partner->outcomes, partner->response_format),
		[IS_FIRST] = value_of(BoolGetDatum(is_first_report && now < batch->lease_until)),
	};
	SqlValue stored[COLUMNS];
	HeapTuple same = is_first_report ? NULL : find_same(values, values[BODY_CRC].value, stored);

	if (same == NULL && !is_first_report)
		same = find_same(values, Int32GetDatum(NO_CRC), stored);
	response->is_first = value_is_true(values[IS_FIRST]);
	if (same == NULL)
	{
		insert_response(values);
		return RESPONSE_NEW;
	}
	if (is_not_distinct(stored[SETTINGS_CRC], values[SETTINGS_CRC], int4eq))
		return RESPONSE_REPEATED;

	response->is_first = was_first(stored, batch);
	note_settings(same, values[SETTINGS_CRC]);
	return RESPONSE_TO_REREAD;
}
