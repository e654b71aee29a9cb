/*
 * send_rows.c
 *	  A payment's sends as rows: the latest in its own row, the others in earlier_sends.
 *
 * A partner that answers 429 for hours causes any number of sends.  So that each
 * costs the same, a payment's first sends are "closed" as long as each was
 * refused before the next was claimed.  No rule needs to see a closed send,
 * unless an answer names its batch, and so it is not read.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"

#include "store/send_rows.h"

enum
{
	ITEM_ID = SEND_FIELDS,
	NUMBER,
	COLUMNS
};

static const Column columns[COLUMNS] = {
	SEND_COLUMNS,
	[SEND_REASON] = {"reason", TEXTOID},
	[ITEM_ID] = {"item_id", TEXTOID},
	[NUMBER] = {"number", INT4OID},
};

Table earlier_sends = {
	"earlier_sends",
	columns,
	COLUMNS,
	.index_names = {"earlier_sends_pkey"},
	.index_definitions = {"btree (item_id, number)"},
	.refuses_children = true,
	.has_key = true,
	.plain_triggers_only = true,
};

Send *
send_from_values(const SqlValue *values, int number)
{
	Send *send = palloc(sizeof(Send));
	char *outcome = value_string(values[SEND_OUTCOME]);

	*send = (Send){
		.number = number,
		.batch_id =
			values[SEND_BATCH_ID].isnull ? NULL : DatumGetUUIDP(values[SEND_BATCH_ID].value),
		.attempt = value_count(values[SEND_ATTEMPT]),
		.claimed_at = value_time(values[SEND_CLAIMED_AT]),
		.lease_until = value_time(values[SEND_LEASE_UNTIL]),
		.answered_at = value_time(values[SEND_ANSWERED_AT]),
		.outcome = outcome ? outcome_from_name(outcome, (int) strlen(outcome)) : OUTCOME_NONE,
		.reason = value_string(values[SEND_REASON]),
		.in_doubt = value_is_true(values[SEND_IN_DOUBT]),
		.for_whole_batch = value_is_true(values[SEND_FOR_WHOLE_BATCH]),
		.also_refused = value_is_true(values[SEND_ALSO_REFUSED]),
		.overruled = value_is_true(values[SEND_OVERRULED]),
	};
	return send;
}

/* The send is NULL for a payment that has had none. */
void
send_to_values(const Send *send, SqlValue *values)
{
	static const Send none = {
		.claimed_at = NO_TIME, .lease_until = NO_TIME, .answered_at = NO_TIME};

	if (send == NULL)
		send = &none;
	values[SEND_BATCH_ID] = pointer_value(send->batch_id);
	values[SEND_ATTEMPT] = count_value(send->attempt);
	values[SEND_CLAIMED_AT] = time_value(send->claimed_at);
	values[SEND_LEASE_UNTIL] = time_value(send->lease_until);
	values[SEND_ANSWERED_AT] = time_value(send->answered_at);
	values[SEND_OUTCOME] = string_value(outcome_name(send->outcome));
	values[SEND_REASON] = string_value(send->reason);
	values[SEND_IN_DOUBT] = flag_value(send->in_doubt);
	values[SEND_FOR_WHOLE_BATCH] = flag_value(send->for_whole_batch);
	values[SEND_ALSO_REFUSED] = flag_value(send->also_refused);
	values[SEND_OVERRULED] = flag_value(send->overruled);
}

/* The sends before those in memory were closed when it was read, and have not changed. */
int
count_closed_sends(const Payment *payment)
{
	for (int i = 0; i + 1 < list_length(payment->sends); i++)
	{
		const Send *send = list_nth(payment->sends, i);
		const Send *next = list_nth(payment->sends, i + 1);

		if (send->in_doubt || !outcome_is_refusal(send->outcome) ||
			send->answered_at > next->claimed_at)
			return send->number - 1;
	}
	return Max(send_count(payment) - 1, 0);
}

/* Gives a payment its earlier sends.  The snapshot must see the version that it was read from. */
void
earlier_sends_read(Payment *payment, Snapshot snapshot, bool with_closed)
{
	int first = with_closed ? 1 : payment->closed_sends + 1;
	Relation heap;
	ScanKeyData keys[2];
	List *sends = NIL;
	ListCell *cell;

	if (first >= send_count(payment))
		return;

	heap = table_open_ours(&earlier_sends, AccessShareLock);
	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(payment->key));
	ScanKeyInit(&keys[1], 2, BTGreaterEqualStrategyNumber, F_INT4GE, Int32GetDatum(first));
	foreach (cell, table_rows_where(heap, earlier_sends.indexes[0], snapshot, keys, lengthof(keys)))
	{
		SqlValue values[COLUMNS];
		Send *send;

		table_read(&earlier_sends, lfirst(cell), RelationGetDescr(heap), values);
		send = send_from_values(values, value_count(values[NUMBER]));
		send->row = lfirst(cell);
		if (send->number < send_count(payment))
			sends = lappend(sends, send);
	}
	table_close(heap, NoLock);
	payment->sends = lappend(sends, latest_send(payment));
}

static bool
has_changed(const Send *before, const Send *after)
{
	return before->lease_until != after->lease_until || before->answered_at != after->answered_at ||
		   before->outcome != after->outcome || !same_string(before->reason, after->reason) ||
		   before->in_doubt != after->in_doubt || before->also_refused != after->also_refused ||
		   before->for_whole_batch != after->for_whole_batch ||
		   before->overruled != after->overruled;
}

/* The caller has just updated the payment's own row, and so holds its lock. */
void
earlier_sends_write(Store *store, const Payment *before, const Payment *after)
{
	for (int i = 0; i + 1 < list_length(after->sends); i++)
	{
		const Send *send = list_nth(after->sends, i);
		TableWriter *writer;
		SqlValue values[COLUMNS];

		if (send->row && !has_changed(list_nth(before->sends, i), send))
			continue;

		writer = store_writer(store, WRITES_SENDS, &earlier_sends);
		send_to_values(send, values);
		values[ITEM_ID] = string_value(after->key);
		values[NUMBER] = count_value(send->number);
		if (send->row == NULL)
			table_writer_insert(writer, values);
		else if (!table_writer_update(writer, send->row, values))
			raise_concurrent_update(after->key);
	}
}
