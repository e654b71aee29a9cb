/*
 * records.c
 *	  The small tables beside payments: their orders, and what people did.
 */
#include "postgres.h"

#include "common/owner.h"
#include "store/records.h"
#include "store/commit.h"

/* Locks the order, lists the key under it unless that is NULL, and returns all of its keys. */
List *
order_lock(const char *partner, Datum order_id, const char *key)
{
	static OwnerQuery query = {
		"INSERT INTO batchrecon.orders AS o VALUES ($1, $2, array_remove(ARRAY[$3], NULL))"
		" ON CONFLICT (partner, order_id)"
		" DO UPDATE SET keys = array_remove(o.keys, $3) || excluded.keys RETURNING keys",
		{TEXTOID, TEXTOID, TEXTOID}};
	Rows rows =
		owner_query(&query, VALUES(string_value(partner), value_of(order_id), string_value(key)));

	return value_strings(rows.values[0]);
}

/* Leaves only this key under an order that the caller has locked. */
void
order_keep_only(const char *partner, Datum order_id, const char *key)
{
	static OwnerQuery query = {
		"UPDATE batchrecon.orders SET keys = ARRAY[$3] WHERE partner = $1 AND order_id = $2",
		{TEXTOID, TEXTOID, TEXTOID},
		.by_index = true};

	owner_query(&query, VALUES(string_value(partner), value_of(order_id), string_value(key)));
}

/* A person who has been told that it is done will act on that, so it must outlive a crash. */
void
action_record(Action action)
{
	static OwnerQuery query = {
		"INSERT INTO batchrecon.actions VALUES ($1, $2, $3, $4, $5, $6, $7, $8, nullif($9, 0))",
		{TIMESTAMPTZOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID, TIMESTAMPTZOID,
		 INT8OID}};

	owner_query(&query,
				VALUES(time_value(clock_now()), acting_role(), string_value(action.name),
					   string_value(action.partner), string_value(action.item_id),
					   string_value(outcome_name(action.outcome)), string_value(action.note),
					   time_value(action.checked_at == 0 ? NO_TIME : action.checked_at),
					   value_of(Int64GetDatum(action.discrepancy_id))));
	store_commit_durably();
}

/* A note is the "why" of an action, so it must say something. */
char *
note_argument(SqlValue note)
{
	char *words = value_string(required(note, "note"));

	if (words[strspn(words, " \t\r\n")] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("note must not be empty"),
				errhint("Say what was found out, or why this is done."));
	return words;
}

/* When an inquiry began; by default now. */
TimestampTz
checked_at_argument(SqlValue checked_at)
{
	TimestampTz now = clock_now();

	if (value_time(checked_at) > now)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("checked_at must not be in the future"),
				errhint("Pass the database's time from just before the partner was asked."));
	return checked_at.isnull ? now : value_time(checked_at);
}
