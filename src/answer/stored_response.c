/*
 * stored_response.c
 *	  Keeps each distinct response to a batch, as it came.
 *
 * The caller holds the batch's lock, so nobody else stores a response to it.
 */
#include "postgres.h"

#include "port/pg_crc32c.h"

#include "answer/stored_response.h"
#include "common/owner.h"
#include "common/span.h"

/* The values that the queries below share. */
typedef struct ResponseRow
{
	SqlValue batch_id;
	SqlValue body_crc;
	SqlValue http_status;
	SqlValue headers;
	SqlValue body;
	SqlValue settings_crc;
} ResponseRow;

#define SAME_RESPONSE \
	" WHERE batch_id = $1 AND body_crc IN ($2, 0)" \
	" AND (http_status, headers, body) IS NOT DISTINCT FROM ($3, $4, $5)"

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
	return value_of(UInt32GetDatum(crc));
}

static ResponseRow
response_row(const Response *response, const Batch *batch, const Partner *partner)
{
	bytea *body = response->body;

	if (body && VARSIZE_ANY_EXHDR(body) > MAX_BODY_BYTES)
		body = DatumGetByteaPSlice(PointerGetDatum(body), 0, MAX_BODY_BYTES);
	return (ResponseRow){
		.batch_id = pointer_value(batch->id),
		.body_crc = checksum(body, NULL),
		.http_status = response->http_status,
		.headers = pointer_value(response->headers),
		.body = pointer_value(body),
		.settings_crc = checksum(partner->outcomes, partner->response_format),
	};
}

static void
insert_response(const ResponseRow *row, bool is_first, TimestampTz now)
{
	static OwnerQuery query = {
		"INSERT INTO batchrecon.responses (batch_id, body_crc, http_status, headers, body,"
		" settings_crc, is_first, received_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
		{UUIDOID, INT4OID, INT4OID, JSONBOID, BYTEAOID, INT4OID, BOOLOID, TIMESTAMPTZOID}};

	owner_query(&query,
				VALUES(row->batch_id, row->body_crc, row->http_status, row->headers, row->body,
					   row->settings_crc, value_of(BoolGetDatum(is_first)), time_value(now)));
}

static void
note_settings(const ResponseRow *row)
{
	static OwnerQuery query = {"UPDATE batchrecon.responses SET settings_crc = $6" SAME_RESPONSE,
							   {UUIDOID, INT4OID, INT4OID, JSONBOID, BYTEAOID, INT4OID},
							   .by_index = true};

	owner_query(&query, VALUES(row->batch_id, row->body_crc, row->http_status, row->headers,
							   row->body, row->settings_crc));
}

/* Sets *was_first if the response is stored.  For a row of 0.1.0, its time tells. */
static ResponseNovelty
find_response(const ResponseRow *row, const Batch *batch, bool *was_first)
{
	static OwnerQuery query = {
		"SELECT settings_crc = $6, coalesce(is_first, received_at <= $7 AND received_at < $8)"
		" FROM batchrecon.responses" SAME_RESPONSE,
		{UUIDOID, INT4OID, INT4OID, JSONBOID, BYTEAOID, INT4OID, TIMESTAMPTZOID, TIMESTAMPTZOID},
		.by_index = true};
	Rows rows =
		owner_query(&query, VALUES(row->batch_id, row->body_crc, row->http_status, row->headers,
								   row->body, row->settings_crc, time_value(batch->answered_at),
								   time_value(batch->lease_until)));

	if (rows.count == 0)
		return RESPONSE_NEW;
	*was_first = value_is_true(rows.values[1]);
	return value_is_true(rows.values[0]) ? RESPONSE_REPEATED : RESPONSE_TO_REREAD;
}

/* Also sets response->is_first, which a response that is read anew has as it had then. */
ResponseNovelty
response_store(Response *response, const Batch *batch, const Partner *partner, TimestampTz now)
{
	ResponseRow row = response_row(response, batch, partner);
	ResponseNovelty novelty = RESPONSE_NEW;
	bool was_first = false;

	if (batch->answered_at == NO_TIME)
		response->is_first = now < batch->lease_until;
	else
	{
		novelty = find_response(&row, batch, &was_first);
		response->is_first = novelty == RESPONSE_TO_REREAD && was_first;
	}

	if (novelty == RESPONSE_NEW)
		insert_response(&row, response->is_first, now);
	else if (novelty == RESPONSE_TO_REREAD)
		note_settings(&row);
	return novelty;
}
