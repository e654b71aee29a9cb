/*
 * payment_row.c
 *	  A payment as a row of payment_requests.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "store/payment_row.h"
#include "store/send_rows.h"

/* The columns of the latest send come first, numbered as in send_rows.h. */
enum
{
	KEY = SEND_FIELDS,
	PARTNER,
	ORDER_ID,
	AMOUNT,
	CURRENCY,
	PAYLOAD,
	PAYLOAD_DIGEST,
	REFUND_OF,
	TAKES_REST,
	REPLACES,
	ORIGIN,
	CREATED_AT,
	STATUS,
	REASON,
	PARTNER_REFERENCE,
	RESULT,
	ATTEMPTS,
	ATTEMPTS_BEFORE,
	QUEUED_AT,
	NEXT_ATTEMPT_AT,
	ACCEPTED_AT,
	RETURNED_AT,
	DISPROVED_THROUGH,
	INFERRED,
	CONTRADICTION,
	REPLACED_BY,
	REFUND_COUNT,
	STATED_AMOUNT,
	RESOLVED_AMOUNT,
	RETURN_SUM,
	RETURNED_IN_FULL,
	RETURNED_AMOUNT,
	FIRST_CLAIMED_AT,
	SENDS_BEFORE,
	CLOSED_SENDS,
	COLUMNS
};

StaticAssertDecl(COLUMNS <= MAX_TABLE_COLUMNS, "a Table has room for every column");

static const Column columns[COLUMNS] = {
	SEND_COLUMNS,
	[SEND_REASON] = {"send_reason", TEXTOID},
	[KEY] = {"idempotency_key", TEXTOID},
	[PARTNER] = {"partner", TEXTOID},
	[ORDER_ID] = {"order_id", TEXTOID},
	[AMOUNT] = {"amount", NUMERICOID},
	[CURRENCY] = {"currency", TEXTOID},
	[PAYLOAD] = {"payload", JSONBOID},
	[PAYLOAD_DIGEST] = {"payload_digest", BYTEAOID},
	[REFUND_OF] = {"refund_of", TEXTOID},
	[TAKES_REST] = {"takes_rest", BOOLOID},
	[REPLACES] = {"replaces", TEXTOID},
	[ORIGIN] = {"origin", CHAROID},
	[CREATED_AT] = {"created_at", TIMESTAMPTZOID},
	[STATUS] = {"status", TEXTOID},
	[REASON] = {"reason", TEXTOID},
	[PARTNER_REFERENCE] = {"partner_reference", TEXTOID},
	[RESULT] = {"result", JSONBOID},
	[ATTEMPTS] = {"attempts", INT4OID},
	[ATTEMPTS_BEFORE] = {"attempts_before", INT4OID},
	[QUEUED_AT] = {"queued_at", TIMESTAMPTZOID},
	[NEXT_ATTEMPT_AT] = {"next_attempt_at", TIMESTAMPTZOID},
	[ACCEPTED_AT] = {"accepted_at", TIMESTAMPTZOID},
	[RETURNED_AT] = {"returned_at", TIMESTAMPTZOID},
	[DISPROVED_THROUGH] = {"disproved_through", INT8OID},
	[INFERRED] = {"inferred", BOOLOID},
	[CONTRADICTION] = {"contradiction", TEXTOID},
	[REPLACED_BY] = {"replaced_by", TEXTOID},
	[REFUND_COUNT] = {"refund_count", INT4OID},
	[STATED_AMOUNT] = {"stated_amount", NUMERICOID},
	[RESOLVED_AMOUNT] = {"resolved_amount", NUMERICOID},
	[RETURN_SUM] = {"return_sum", NUMERICOID},
	[RETURNED_IN_FULL] = {"returned_in_full", BOOLOID},
	[RETURNED_AMOUNT] = {"returned_amount", NUMERICOID},
	[FIRST_CLAIMED_AT] = {"first_claimed_at", TIMESTAMPTZOID},
	[SENDS_BEFORE] = {"sends_before", INT4OID},
	[CLOSED_SENDS] = {"closed_sends", INT4OID},
};

/* In place of the failing row, which holds the payload. */
static void
name_payment(void *values)
{
	errdetail("The failing row is payment %s.", quoted(value_string(((SqlValue *) values)[KEY])));
}

Table payment_table = {
	"payment_requests",
	columns,
	COLUMNS,
	.index_names = {[KEY_INDEX] = "payment_requests_pkey",
					[QUEUE_INDEX] = "payment_requests_queue",
					[REFUNDS_INDEX] = "payment_requests_refunds"},
	.index_definitions = {[KEY_INDEX] = "btree (idempotency_key)",
						  [QUEUE_INDEX] = QUEUE_INDEX_DEFINITION,
						  [REFUNDS_INDEX] = "btree (refund_of) WHERE (refund_of IS NOT NULL)"},
	.refuses_children = true,
	.has_key = true,
	.plain_triggers_only = true,
	.describe_row = name_payment,
};

/* The payment points into the row.  Of its sends it has only the latest: see send_rows.c. */
Payment *
payment_from_row(HeapTuple row, TupleDesc shape)
{
	Payment *payment = palloc(sizeof(Payment));
	SqlValue values[COLUMNS];

	table_read(&payment_table, row, shape, values);
	*payment = (Payment){
		.key = value_string(values[KEY]),
		.partner = value_string(values[PARTNER]),
		.order_id = values[ORDER_ID].value,
		.amount = values[AMOUNT].value,
		.currency = values[CURRENCY].value,
		.payload = values[PAYLOAD],
		.payload_digest = values[PAYLOAD_DIGEST],
		.refund_of = value_string(values[REFUND_OF]),
		.takes_rest = value_is_true(values[TAKES_REST]),
		.replaces = value_string(values[REPLACES]),
		.origin = (Origin) DatumGetChar(values[ORIGIN].value),
		.created_at = value_time(values[CREATED_AT]),
		.status = status_from_text(values[STATUS].value),
		.reason = value_string(values[REASON]),
		.partner_reference = value_string(values[PARTNER_REFERENCE]),
		.result = values[RESULT],
		.attempts = value_count(values[ATTEMPTS]),
		.attempts_before = value_count(values[ATTEMPTS_BEFORE]),
		.queued_at = value_time(values[QUEUED_AT]),
		.next_attempt_at = value_time(values[NEXT_ATTEMPT_AT]),
		.accepted_at = value_time(values[ACCEPTED_AT]),
		.returned_at = value_time(values[RETURNED_AT]),
		.inferred = value_is_true(values[INFERRED]),
		.contradiction = value_string(values[CONTRADICTION]),
		.replaced_by = value_string(values[REPLACED_BY]),
		.refund_count = value_count(values[REFUND_COUNT]),
		.stated_amount = value_varlena(values[STATED_AMOUNT]),
		.resolved_amount = value_varlena(values[RESOLVED_AMOUNT]),
		.return_sum = value_varlena(values[RETURN_SUM]),
		.returned_in_full = value_is_true(values[RETURNED_IN_FULL]),
		.returned_amount = value_varlena(values[RETURNED_AMOUNT]),
		.closed_sends = value_count(values[CLOSED_SENDS]),
		.first_claim = value_time(
			values[values[FIRST_CLAIMED_AT].isnull ? SEND_CLAIMED_AT : FIRST_CLAIMED_AT]),
		.row = row,
	};
	if (!values[DISPROVED_THROUGH].isnull)
		payment->disproved_through = DatumGetInt64(values[DISPROVED_THROUGH].value);
	if (payment->accepted_at != NO_TIME)
		payment->paid_amount = captured_amount(payment);
	if (!values[SEND_CLAIMED_AT].isnull)
		payment->sends =
			list_make1(send_from_values(values, value_count(values[SENDS_BEFORE]) + 1));
	return payment;
}

static SqlValue
slot_value(TupleTableSlot *slot, int column)
{
	SqlValue value;

	value.value = slot_getattr(slot, payment_table.positions[column] + 1, &value.isnull);
	return value;
}

QueueEntry
queue_entry_from_slot(TupleTableSlot *slot)
{
	TimestampTz lease_until = value_time(slot_value(slot, SEND_LEASE_UNTIL));
	bool in_flight = status_from_text(slot_value(slot, STATUS).value) == STATUS_IN_FLIGHT;

	return (QueueEntry){value_time(slot_value(slot, QUEUED_AT)),
						value_time(slot_value(slot, SEND_CLAIMED_AT)),
						in_flight ? lease_until : NO_TIME};
}

/* Fills one value for each of payment_table's columns. */
void
payment_to_values(const Payment *payment, SqlValue *values)
{
	int sends_before = Max(send_count(payment) - 1, 0);

	send_to_values(latest_send(payment), values);
	values[KEY] = string_value(payment->key);
	values[PARTNER] = string_value(payment->partner);
	values[ORDER_ID] = value_of(payment->order_id);
	values[AMOUNT] = value_of(payment->amount);
	values[CURRENCY] = value_of(payment->currency);
	values[PAYLOAD] = payment->payload;
	values[PAYLOAD_DIGEST] = payment->payload_digest;
	values[REFUND_OF] = string_value(payment->refund_of);
	values[TAKES_REST] = flag_value(payment->takes_rest);
	values[REPLACES] = string_value(payment->replaces);
	values[ORIGIN] = value_of(CharGetDatum((char) payment->origin));
	values[CREATED_AT] = time_value(payment->created_at);
	values[STATUS] = string_value(status_name(payment->status));
	values[REASON] = string_value(payment->reason);
	values[PARTNER_REFERENCE] = string_value(payment->partner_reference);
	values[RESULT] = payment->result;
	values[ATTEMPTS] = value_of(Int32GetDatum(payment->attempts));
	values[ATTEMPTS_BEFORE] = count_value(payment->attempts_before);
	values[QUEUED_AT] = time_value(payment->queued_at);
	values[NEXT_ATTEMPT_AT] = time_value(payment->next_attempt_at);
	values[ACCEPTED_AT] = time_value(payment->accepted_at);
	values[RETURNED_AT] = time_value(payment->returned_at);
	values[DISPROVED_THROUGH] =
		(SqlValue){Int64GetDatum(payment->disproved_through), payment->disproved_through == 0};
	values[INFERRED] = flag_value(payment->inferred);
	values[CONTRADICTION] = string_value(payment->contradiction);
	values[REPLACED_BY] = string_value(payment->replaced_by);
	values[REFUND_COUNT] = count_value(payment->refund_count);
	values[STATED_AMOUNT] = pointer_value(payment->stated_amount);
	values[RESOLVED_AMOUNT] = pointer_value(payment->resolved_amount);
	values[RETURN_SUM] = pointer_value(payment->return_sum);
	values[RETURNED_IN_FULL] = flag_value(payment->returned_in_full);
	values[RETURNED_AMOUNT] = pointer_value(payment->returned_amount);
	values[FIRST_CLAIMED_AT] = time_value(sends_before > 0 ? payment->first_claim : NO_TIME);
	values[SENDS_BEFORE] = count_value(sends_before);
	values[CLOSED_SENDS] = count_value(count_closed_sends(payment));
}
