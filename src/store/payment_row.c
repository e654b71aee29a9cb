/*
 * payment_row.c
 *	  A payment as a row of payment_requests.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "store/payment_row.h"

/* The fields of the type batchrecon.send, in its order. */
enum
{
	SEND_BATCH_ID,
	SEND_ATTEMPT,
	SEND_CLAIMED_AT,
	SEND_LEASE_UNTIL,
	SEND_ANSWERED_AT,
	SEND_OUTCOME,
	SEND_REASON,
	SEND_IN_DOUBT,
	SEND_FIELDS
};

/* The columns of the latest send come first, and are numbered as above. */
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
	INFERRED,
	CONTRADICTION,
	REPLACED_BY,
	REFUNDS,
	EARLIER_SENDS,
	COLUMNS
};

static const Column columns[COLUMNS] = {
	[SEND_BATCH_ID] = {"batch_id", UUIDOID},
	[SEND_ATTEMPT] = {"attempt", INT4OID},
	[SEND_CLAIMED_AT] = {"claimed_at", TIMESTAMPTZOID},
	[SEND_LEASE_UNTIL] = {"lease_until", TIMESTAMPTZOID},
	[SEND_ANSWERED_AT] = {"answered_at", TIMESTAMPTZOID},
	[SEND_OUTCOME] = {"outcome", TEXTOID},
	[SEND_REASON] = {"send_reason", TEXTOID},
	[SEND_IN_DOUBT] = {"in_doubt", BOOLOID},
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
	[INFERRED] = {"inferred", BOOLOID},
	[CONTRADICTION] = {"contradiction", TEXTOID},
	[REPLACED_BY] = {"replaced_by", TEXTOID},
	[REFUNDS] = {"refunds", TEXTARRAYOID},
	[EARLIER_SENDS] = {"earlier_sends", InvalidOid},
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
	{[KEY_INDEX] = "payment_requests_pkey", [QUEUE_INDEX] = "payment_requests_queue"},
	.has_key = true,
	.plain_triggers_only = true,
	.describe_row = name_payment,
};

/* Zero is stored as NULL, which takes no room. */
static SqlValue
count_value(int count)
{
	return (SqlValue){Int32GetDatum(count), count == 0};
}

static int
value_count(SqlValue value)
{
	return value.isnull ? 0 : DatumGetInt32(value.value);
}

static Send *
read_send(const SqlValue *fields)
{
	Send *send = palloc(sizeof(Send));
	char *outcome = value_string(fields[SEND_OUTCOME]);

	*send = (Send){
		.batch_id =
			fields[SEND_BATCH_ID].isnull ? NULL : DatumGetUUIDP(fields[SEND_BATCH_ID].value),
		.attempt = value_count(fields[SEND_ATTEMPT]),
		.claimed_at = value_time(fields[SEND_CLAIMED_AT]),
		.lease_until = value_time(fields[SEND_LEASE_UNTIL]),
		.answered_at = value_time(fields[SEND_ANSWERED_AT]),
		.outcome = outcome ? outcome_from_name(outcome, (int) strlen(outcome)) : OUTCOME_NONE,
		.reason = value_string(fields[SEND_REASON]),
		.in_doubt = value_is_true(fields[SEND_IN_DOUBT]),
	};
	return send;
}

static void
write_send(const Send *send, SqlValue *fields)
{
	fields[SEND_BATCH_ID] = pointer_value(send->batch_id);
	fields[SEND_ATTEMPT] = count_value(send->attempt);
	fields[SEND_CLAIMED_AT] = time_value(send->claimed_at);
	fields[SEND_LEASE_UNTIL] = time_value(send->lease_until);
	fields[SEND_ANSWERED_AT] = time_value(send->answered_at);
	fields[SEND_OUTCOME] = string_value(outcome_name(send->outcome));
	fields[SEND_REASON] = string_value(send->reason);
	fields[SEND_IN_DOUBT] = flag_value(send->in_doubt);
}

static List *
read_sends(const SqlValue *values)
{
	List *sends = NIL;
	int count;
	SqlValue *earlier = array_values(values[EARLIER_SENDS], &count);

	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader record = DatumGetHeapTupleHeader(earlier[i].value);
		SqlValue fields[SEND_FIELDS];

		for (int field = 0; field < SEND_FIELDS; field++)
			fields[field].value =
				GetAttributeByNum(record, (AttrNumber) (field + 1), &fields[field].isnull);
		sends = lappend(sends, read_send(fields));
	}
	return values[SEND_CLAIMED_AT].isnull ? sends : lappend(sends, read_send(values));
}

static SqlValue
earlier_sends_value(const List *sends, TupleDesc table_shape)
{
	int count = list_length(sends) - 1;
	Oid type;
	TupleDesc shape;
	Datum *records;

	if (count <= 0)
		return NULL_VALUE;

	type = get_element_type(
		TupleDescAttr(table_shape, payment_table.positions[EARLIER_SENDS])->atttypid);
	shape = lookup_rowtype_tupdesc(type, -1);
	records = palloc(sizeof(Datum) * count);
	for (int i = 0; i < count; i++)
	{
		SqlValue fields[SEND_FIELDS];

		write_send(list_nth(sends, i), fields);
		records[i] = HeapTupleGetDatum(form_row(shape, SEND_FIELDS, fields));
	}
	ReleaseTupleDesc(shape);
	return pointer_value(construct_array(records, count, type, -1, false, TYPALIGN_DOUBLE));
}

/* The payment keeps a copy of the row, and points into it. */
Payment *
payment_from_slot(TupleTableSlot *slot)
{
	HeapTuple row = ExecCopySlotHeapTuple(slot);
	Payment *payment = palloc(sizeof(Payment));
	SqlValue values[COLUMNS];

	row->t_self = slot->tts_tid;
	table_read(&payment_table, row, slot->tts_tupleDescriptor, values);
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
		.refunds = value_strings(values[REFUNDS]),
		.sends = read_sends(values),
		.row = row,
	};
	if (payment->accepted_at != NO_TIME)
		payment->paid_amount = DatumGetNumeric(payment->amount);
	if (payment->status == STATUS_RETURNED)
		payment->returned_amount = payment->paid_amount;
	return payment;
}

void
payment_to_row(const Payment *payment, TupleDesc shape, SqlValue *values)
{
	if (payment->sends)
		write_send(latest_send(payment), values);
	else
		for (int field = 0; field < SEND_FIELDS; field++)
			values[field] = NULL_VALUE;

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
	values[INFERRED] = flag_value(payment->inferred);
	values[CONTRADICTION] = string_value(payment->contradiction);
	values[REPLACED_BY] = string_value(payment->replaced_by);
	values[REFUNDS] = strings_value(payment->refunds);
	values[EARLIER_SENDS] = earlier_sends_value(payment->sends, shape);
}
