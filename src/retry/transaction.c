/*
 * transaction.c
 *	  retry_transaction(): reruns a whole transaction until it commits.
 *
 * SPI starts a new transaction whenever it ends one, even by a failed commit.
 * So each step here begins in a transaction that has done nothing yet, and
 * leaves another such behind.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"

#include "retry/backoff.h"
#include "retry/classify.h"
#include "retry/log.h"
#include "retry/script.h"

typedef struct RetriedTransaction
{
	SqlScript *script;
	const char *key;
	int max_attempts;
	const char *isolation; /* NULL for the session's default */
	Duration backoff;
	Duration max_backoff;
	bool has_timeout; /* statement_timeout was running at the start */
} RetriedTransaction;

static void
set_for_transaction(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

/* Only the abort of a subtransaction can clean up after any error and leave the CALL running. */
static void
run_in_subtransaction(SqlScript *script)
{
	BeginInternalSubTransaction(NULL);
	script_run(script);
	ReleaseCurrentSubTransaction();
}

/* Returns NULL once committed; otherwise the error, with everything rolled back. */
static ErrorData *
attempt_transaction(const RetriedTransaction *transaction)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	if (transaction->isolation != NULL)
		set_for_transaction("transaction_isolation", transaction->isolation);

	PG_TRY();
	{
		run_in_subtransaction(transaction->script);
		MemoryContextSwitchTo(context);
		SPI_commit();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		if (IsSubTransaction())
			RollbackAndReleaseCurrentSubTransaction();
		MemoryContextSwitchTo(context);
		SPI_rollback();
	}
	PG_END_TRY();
	return error;
}

/*
 * Says whether the error is one to retry, and if so logs it.  The commit does
 * not wait for a standby, because that wait would swallow a cancel.
 */
static bool
log_if_transient(const FailedAttempt *failed)
{
	RetryAdvice advice;
	bool transient;

	set_for_transaction("transaction_isolation", "read committed");
	set_for_transaction("synchronous_commit", "off");

	PushActiveSnapshot(GetTransactionSnapshot());
	advice = classify_sqlstate(failed->sqlstate, NULL);
	transient = advice.action == ACTION_RETRY && !advice.may_have_committed;
	if (transient && !XactReadOnly)
		log_retry(failed);
	PopActiveSnapshot();

	SPI_commit();
	return transient;
}

static void
wait_after(const RetriedTransaction *transaction, int attempt)
{
	Duration delay =
		backoff_delay(attempt, transaction->backoff, transaction->max_backoff, random_jitter());

	/*
	 * statement_timeout fires only once.  If lock_timeout fired at the same moment, the
	 * attempt failed with the lock's error, which is retried, and the limit would be lost.
	 */
	if (transaction->has_timeout && !get_timeout_active(STATEMENT_TIMEOUT))
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
				errmsg("canceling statement due to statement timeout"));

	DirectFunctionCall1(pg_sleep, Float8GetDatum((double) delay / USECS_PER_SEC));
}

static void
run_until_committed(const RetriedTransaction *transaction)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon attempt", ALLOCSET_SMALL_SIZES);
	FailedAttempt failed = {.key = transaction->key};
	ErrorData *error;

	MemoryContextSwitchTo(scratch);
	while ((error = attempt_transaction(transaction)) != NULL)
	{
		failed.attempt++;
		failed.sqlstate = error->sqlerrcode;
		failed.gave_up = failed.attempt == transaction->max_attempts;

		/* A cancel always ends it, even if an override says to retry 57014. */
		if (error->sqlerrcode == ERRCODE_QUERY_CANCELED || !log_if_transient(&failed) ||
			failed.gave_up)
			ReThrowError(error);

		wait_after(transaction, failed.attempt);
		MemoryContextReset(scratch);
	}
}

static void
require_own_transaction(FunctionCallInfo fcinfo)
{
	if (fcinfo->context == NULL || !IsA(fcinfo->context, CallContext) ||
		((CallContext *) fcinfo->context)->atomic || IsSubTransaction())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
				errmsg("retry_transaction cannot run inside a transaction block"),
				errdetail("It commits and rolls back by itself."),
				errhint("Send the CALL alone, with autocommit on, or retry in the client."));
}

static RetriedTransaction
read_arguments(FunctionCallInfo fcinfo)
{
	RetriedTransaction transaction = {
		.script = script_parse(value_string(required(ARG(0), "statement")), ARG(1)),
		.key = value_string(ARG(2)),
		.max_attempts = DatumGetInt32(required(ARG(3), "max_attempts").value),
		.isolation = value_string(ARG(4)),
		.backoff = value_delay(ARG(5), "backoff"),
		.max_backoff = value_delay(ARG(6), "max_backoff"),
		.has_timeout = get_timeout_active(STATEMENT_TIMEOUT),
	};

	if (transaction.max_attempts < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_attempts must be at least 1"));

	/* Checks the value without setting it. */
	if (transaction.isolation != NULL)
		set_config_option("default_transaction_isolation", transaction.isolation, PGC_USERSET,
						  PGC_S_SESSION, GUC_ACTION_LOCAL, false, 0, false);
	return transaction;
}

SQL_FUNCTION(batchrecon_retry_transaction)
{
	RetriedTransaction transaction;

	require_own_transaction(fcinfo);
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	transaction = read_arguments(fcinfo);

	/* The CALL's own transaction has a snapshot, so its isolation level is fixed. */
	SPI_commit();
	run_until_committed(&transaction);

	SPI_finish();
	PG_RETURN_VOID();
}
