/*
 * log.c
 *	  The record of failed attempts.
 *
 * It keeps no error messages, since those quote users' data.
 */
#include "postgres.h"

#include "common/owner.h"
#include "retry/log.h"
#include "retry/sqlstate.h"

void
log_retry(const FailedAttempt *failed)
{
	static OwnerQuery query = {"INSERT INTO batchrecon.retry_log"
							   " (idempotency_key, attempt, sqlstate, cause, gave_up, logged_at)"
							   " VALUES ($1, $2, $3, $4, $5, $6)",
							   {TEXTOID, INT4OID, TEXTOID, TEXTOID, BOOLOID, TIMESTAMPTZOID}};
	const char *cause = failed->cause ? failed->cause : sqlstate_name(failed->sqlstate);

	owner_query(&query, VALUES(string_value(failed->key), value_of(Int32GetDatum(failed->attempt)),
							   sqlstate_value(failed->sqlstate), string_value(cause),
							   value_of(BoolGetDatum(failed->gave_up)), time_value(clock_now())));
}

SQL_FUNCTION(batchrecon_log_retry)
{
	FailedAttempt failed = {
		.key = value_string(ARG(0)),
		.attempt = DatumGetInt32(required(ARG(1), "attempt").value),
		.sqlstate = value_sqlstate(ARG(2)),
		.cause = value_string(ARG(3)),
		.gave_up = value_is_true(ARG(4)),
	};

	log_retry(&failed);
	PG_RETURN_VOID();
}
