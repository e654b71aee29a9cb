/*
 * messages.c
 *	  What partners have said of payments.  Callers hold the payment's lock.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "common/amount.h"
#include "store/commit.h"
#include "store/messages.h"

enum
{
	RECEIVED_AT,
	ITEM_ID,
	SOURCE,
	BATCH_ID,
	RETURN_ID,
	OUTCOME,
	REASON,
	PARTNER_REFERENCE,
	AMOUNT,
	RESULT,
	COLUMNS
};

static const Column columns[COLUMNS] = {
	[RECEIVED_AT] = {"received_at", TIMESTAMPTZOID},
	[ITEM_ID] = {"item_id", TEXTOID},
	[SOURCE] = {"source", TEXTOID},
	[BATCH_ID] = {"batch_id", UUIDOID},
	[RETURN_ID] = {"return_id", TEXTOID},
	[OUTCOME] = {"outcome", TEXTOID},
	[REASON] = {"reason", TEXTOID},
	[PARTNER_REFERENCE] = {"partner_reference", TEXTOID},
	[AMOUNT] = {"amount", NUMERICOID},
	[RESULT] = {"result", JSONBOID},
};

static Table message_table = {
	"messages",
	columns,
	COLUMNS,
	.index_names = {"messages_item"},
	.index_definitions = {"btree (item_id)"},
	.refuses_children = true,
	.plain_triggers_only = true,
};

static const char *const source_names[] = {
	[SOURCE_ANSWER] = "answer",
	[SOURCE_WEBHOOK] = "webhook",
	[SOURCE_RETURN] = "return",
	[SOURCE_REVERSAL] = "reversal",
};

static MessageSource
source_named(const char *name)
{
	for (int source = 0; source < lengthof(source_names); source++)
		if (strcmp(source_names[source], name) == 0)
			return (MessageSource) source;
	elog(ERROR, "unrecognized source of a message: %s", quoted(name));
}

static Message *
message_from_row(HeapTuple row, TupleDesc shape)
{
	Message *message = palloc(sizeof(Message));
	SqlValue values[COLUMNS];

	table_read(&message_table, row, shape, values);
	*message = (Message){
		.received_at = value_time(values[RECEIVED_AT]),
		.source = source_named(value_string(values[SOURCE])),
		.batch_id = values[BATCH_ID].isnull ? NULL : DatumGetUUIDP(values[BATCH_ID].value),
		.return_id = value_string(values[RETURN_ID]),
		.outcome = values[OUTCOME].isnull ? OUTCOME_NONE : outcome_argument(values[OUTCOME]),
		.reason = value_string(values[REASON]),
		.partner_reference = value_string(values[PARTNER_REFERENCE]),
		.amount = value_varlena(values[AMOUNT]),
		.result = value_varlena(values[RESULT]),
	};
	return message;
}

/* As last committed, at any isolation level, and with this transaction's own. */
List *
messages_of(const Payment *payment)
{
	Relation heap = table_open_ours(&message_table, AccessShareLock);
	ScanKeyData key;
	List *messages = NIL;
	ListCell *cell;

	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(payment->key));
	foreach (cell, table_rows_where(heap, message_table.indexes[0], SnapshotSelf, &key, 1))
		messages = lappend(messages, message_from_row(lfirst(cell), RelationGetDescr(heap)));
	table_close(heap, NoLock);
	return messages;
}

static bool
says_the_same(const Message *a, const Message *b)
{
	return a->source == b->source && a->outcome == b->outcome &&
		   same_batch(a->batch_id, b->batch_id) && same_string(a->return_id, b->return_id) &&
		   same_string(a->reason, b->reason) &&
		   same_string(a->partner_reference, b->partner_reference) &&
		   same_amount(a->amount, b->amount) && same_jsonb(a->result, b->result);
}

/* Whenever it was received. */
bool
message_is_among(const Message *message, const List *messages)
{
	ListCell *cell;

	foreach (cell, messages)
		if (says_the_same(message, lfirst(cell)))
			return true;
	return false;
}

/* A partner that has been told that its message arrived will not send it again. */
void
message_keep(Store *store, const Payment *payment, const Message *message)
{
	SqlValue values[COLUMNS] = {
		[RECEIVED_AT] = time_value(message->received_at),
		[ITEM_ID] = string_value(payment->key),
		[SOURCE] = string_value(source_names[message->source]),
		[BATCH_ID] = pointer_value(message->batch_id),
		[RETURN_ID] = string_value(message->return_id),
		[OUTCOME] = string_value(outcome_name(message->outcome)),
		[REASON] = string_value(message->reason),
		[PARTNER_REFERENCE] = string_value(message->partner_reference),
		[AMOUNT] = pointer_value(message->amount),
		[RESULT] = pointer_value(message->result),
	};

	table_writer_insert(store_writer(store, WRITES_MESSAGES, &message_table), values);
	store_commit_durably();
}
