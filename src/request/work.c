/*
 * work.c
 *	  One key, one effect, for any work that fits in a transaction.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "common/owner.h"
#include "common/private.h"
#include "errors.h"
#include "request/request.h"

/*
 * The insert waits for a rival.  Under READ COMMITTED the next look then finds
 * its row, and above that the insert raises 40001.
 */
static Datum
begin_request(FunctionCallInfo fcinfo)
{
	static OwnerQuery find = {"SELECT parameters IS NOT DISTINCT FROM $2, result"
							  " FROM batchrecon.work_requests WHERE idempotency_key = $1",
							  {TEXTOID, JSONBOID},
							  .by_index = true};
	static OwnerQuery insert = {"INSERT INTO batchrecon.work_requests VALUES ($1, $2, $3)"
								" ON CONFLICT (idempotency_key) DO NOTHING",
								{TEXTOID, JSONBOID, TIMESTAMPTZOID}};
	char *key = key_argument(ARG(0), "idempotency_key");
	Rows known;

	while ((known = owner_query(&find, VALUES(ARG(0), ARG(1)))).count == 0)
	{
		if (owner_query(&insert, VALUES(ARG(0), ARG(1), time_value(clock_now()))).count == 1)
			return return_row(fcinfo, VALUES(value_of(BoolGetDatum(false)), NULL_VALUE));
		CHECK_FOR_INTERRUPTS();
	}

	if (!value_is_true(known.values[0]))
		raise_key_reused(key, "set of parameters");
	log_replay(key, "done");
	return return_row(fcinfo, VALUES(value_of(BoolGetDatum(true)), known.values[1]));
}

static Datum
finish_request(FunctionCallInfo fcinfo)
{
	static OwnerQuery finish = {"UPDATE batchrecon.work_requests SET result = $2, finished = true"
								" WHERE idempotency_key = $1"
								" AND (NOT finished OR result IS NOT DISTINCT FROM $2)",
								{TEXTOID, JSONBOID},
								.by_index = true};
	char *key = key_argument(ARG(0), "idempotency_key");

	if (owner_query(&finish, VALUES(ARG(0), ARG(1))).count == 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_STATE),
				errmsg("request %s was never begun, or already has another result", quoted(key)),
				errhint("Finish a request only when begin_request() did not say replayed."));
	PG_RETURN_VOID();
}

PRIVATE_SQL_FUNCTION(batchrecon_begin_request, begin_request);
PRIVATE_SQL_FUNCTION(batchrecon_finish_request, finish_request);
