/*
 * classify.c
 *	  What to do after an error: the defaults, and the user's overrides.
 */
#include "postgres.h"

#include "common/owner.h"
#include "retry/classify.h"
#include "retry/sqlstate.h"

static const char *const action_names[] = {
	[ACTION_FAIL] = "fail",
	[ACTION_RETRY] = "retry",
	[ACTION_RECONNECT] = "reconnect",
	[ACTION_REREAD] = "reread",
};

/* A code that is not here fails, unless it is of the connection class. */
static const struct
{
	int sqlstate;
	RetryAdvice advice;
} defaults[] = {
	/* Rolled back because of what others were doing at that moment. */
	{ERRCODE_T_R_SERIALIZATION_FAILURE, {ACTION_RETRY, false}},
	{ERRCODE_T_R_DEADLOCK_DETECTED, {ACTION_RETRY, false}},
	{ERRCODE_LOCK_NOT_AVAILABLE, {ACTION_RETRY, false}},

	/* The primary was never reached. */
	{ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION, {ACTION_RECONNECT, false}},
	{ERRCODE_SQLSERVER_REJECTED_ESTABLISHMENT_OF_SQLCONNECTION, {ACTION_RECONNECT, false}},
	{ERRCODE_TOO_MANY_CONNECTIONS, {ACTION_RECONNECT, false}},
	{ERRCODE_CANNOT_CONNECT_NOW, {ACTION_RECONNECT, false}},
	{ERRCODE_READ_ONLY_SQL_TRANSACTION, {ACTION_RECONNECT, false}},

	/* The server hung up while it waited for the client, so not during a COMMIT. */
	{ERRCODE_IDLE_IN_TRANSACTION_SESSION_TIMEOUT, {ACTION_RECONNECT, false}},
	{ERRCODE_IDLE_SESSION_TIMEOUT, {ACTION_RECONNECT, false}},

	/* The answer was lost, and it may have been the answer to COMMIT. */
	{NO_SQLSTATE, {ACTION_RECONNECT, true}},
	{ERRCODE_ADMIN_SHUTDOWN, {ACTION_RECONNECT, true}},
	{ERRCODE_CRASH_SHUTDOWN, {ACTION_RECONNECT, true}},
	{ERRCODE_T_R_STATEMENT_COMPLETION_UNKNOWN, {ACTION_RECONNECT, true}},
};

static RetryAdvice
default_advice(int sqlstate)
{
	for (size_t i = 0; i < lengthof(defaults); i++)
		if (defaults[i].sqlstate == sqlstate)
			return defaults[i].advice;

	/* Drivers and poolers add codes of their own to this class. */
	if (ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_CONNECTION_EXCEPTION)
		return (RetryAdvice){ACTION_RECONNECT, true};
	return (RetryAdvice){ACTION_FAIL, false};
}

static RetryAction
action_named(const char *name)
{
	for (size_t i = 0; i < lengthof(action_names); i++)
		if (strcmp(action_names[i], name) == 0)
			return (RetryAction) i;
	elog(ERROR, "unrecognized action \"%s\"", name);
}

static RetryAdvice
advice_with_overrides(int sqlstate)
{
	static OwnerQuery query = {"SELECT action, may_have_committed"
							   " FROM batchrecon.sqlstate_overrides WHERE sqlstate = $1",
							   {TEXTOID},
							   .stable = true};
	Rows override = owner_query(&query, VALUES(sqlstate_value(sqlstate)));
	RetryAdvice advice = default_advice(sqlstate);

	if (override.count > 0)
	{
		advice.action = action_named(value_string(override.values[0]));
		if (!override.values[1].isnull)
			advice.may_have_committed = value_is_true(override.values[1]);
	}
	return advice;
}

/* The names of the constraints that are idempotency keys: ours, and the registered ones. */
static List *
key_constraints(void)
{
	static OwnerQuery query = {"VALUES ('payment_requests_pkey'), ('work_requests_pkey') UNION"
							   " SELECT constraint_name FROM batchrecon.idempotency_constraints",
							   .stable = true};
	Rows rows = owner_query(&query, 0, NULL);
	List *names = NIL;

	for (uint64 i = 0; i < rows.count; i++)
		names = lappend(names, value_string(rows.values[i]));
	return names;
}

/* Needs an active snapshot.  The constraint may be NULL. */
RetryAdvice
classify_sqlstate(int sqlstate, const char *constraint)
{
	if (sqlstate == ERRCODE_UNIQUE_VIOLATION && constraint != NULL)
	{
		ListCell *cell;

		foreach (cell, key_constraints())
			if (strcmp(lfirst(cell), constraint) == 0)
				return (RetryAdvice){ACTION_REREAD, false};
	}
	return advice_with_overrides(sqlstate);
}

/* Every code that the server defines, or that has a default or an override. */
static List *
known_sqlstates(void)
{
	static OwnerQuery query = {"SELECT sqlstate FROM batchrecon.sqlstate_overrides",
							   .stable = true};
	Rows overridden = owner_query(&query, 0, NULL);
	List *sqlstates = lappend_int(server_sqlstates(), ERRCODE_CONNECTION_EXCEPTION);

	for (size_t i = 0; i < lengthof(defaults); i++)
		sqlstates = lappend_int(sqlstates, defaults[i].sqlstate);
	for (uint64 i = 0; i < overridden.count; i++)
		sqlstates = lappend_int(sqlstates, value_sqlstate(overridden.values[i]));
	return list_concat_unique_int(NIL, sqlstates);
}

static void
add_advice(FunctionCallInfo fcinfo, int sqlstate, const char *constraint)
{
	RetryAdvice advice = classify_sqlstate(sqlstate, constraint);

	result_add(fcinfo, VALUES(sqlstate_value(sqlstate), string_value(constraint),
							  string_value(action_names[advice.action]),
							  value_of(BoolGetDatum(advice.may_have_committed)),
							  string_value(sqlstate_name(sqlstate))));
}

SQL_FUNCTION(batchrecon_classify_sqlstates)
{
	ListCell *cell;

	result_begin(fcinfo);
	foreach (cell, known_sqlstates())
		add_advice(fcinfo, lfirst_int(cell), NULL);
	foreach (cell, key_constraints())
		add_advice(fcinfo, ERRCODE_UNIQUE_VIOLATION, lfirst(cell));
	return (Datum) 0;
}

SQL_FUNCTION(batchrecon_classify_sqlstate)
{
	RetryAdvice advice = classify_sqlstate(value_sqlstate(ARG(0)), value_string(ARG(1)));

	return return_row(fcinfo, VALUES(string_value(action_names[advice.action]),
									 value_of(BoolGetDatum(advice.may_have_committed))));
}

SQL_FUNCTION(batchrecon_is_retryable)
{
	RetryAdvice advice = classify_sqlstate(value_sqlstate(ARG(0)), NULL);

	PG_RETURN_BOOL((advice.action == ACTION_RETRY || advice.action == ACTION_RECONNECT) &&
				   (!advice.may_have_committed || value_is_true(ARG(1))));
}
