/*
 * movements.c
 *	  Our side of the books: appends to open_movements what a change did to a payment.
 *
 * A payment counts under up to three kinds, each with an amount.  Its rows of one
 * kind always add up to that amount, and their "items" to 1 while it counts.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "common/amount.h"
#include "store/movements.h"

typedef enum MovementKind
{
	MOVEMENT_PAID = 'p',
	MOVEMENT_RETURNED = 'r',
	MOVEMENT_FAILED = 'f'
} MovementKind;

static const Column columns[] = {
	{"moved_at", TIMESTAMPTZOID},
	{"items", INT2OID},
	{"kind", CHAROID},
	{"partner", TEXTOID},
	{"item_id", TEXTOID},
	{"amount", NUMERICOID},
	{"currency", TEXTOID},
	{"partner_reference", TEXTOID},
	{"refund_of", TEXTOID},
	{"batch_id", UUIDOID},
	{"proved", BOOLOID},
};

static Table open_movements = {"open_movements", columns, lengthof(columns),
							   .plain_triggers_only = true};

/* NULL if the payment does not count under this kind. */
static Numeric
counted_amount(const Payment *payment, MovementKind kind)
{
	if (payment == NULL)
		return NULL;
	if (kind == MOVEMENT_PAID)
		return payment->paid_amount;
	if (kind == MOVEMENT_RETURNED)
		return payment->returned_amount ? amount_negated(payment->returned_amount) : NULL;
	if (payment->status == STATUS_DECLINED || payment->status == STATUS_CANCELLED)
		return DatumGetNumeric(payment->amount);
	return NULL;
}

static TimestampTz
time_of_movement(const Payment *payment, MovementKind kind, int items)
{
	if (kind == MOVEMENT_FAILED)
		return payment->created_at;
	return kind == MOVEMENT_PAID && items == 1 ? payment->accepted_at : clock_now();
}

static void
append(Store *store, const Payment *payment, MovementKind kind, Numeric amount, int items)
{
	const Send *send = payment->origin == ORIGIN_CHECKOUT ? NULL : last_send_in_batch(payment);
	bool proved = kind == MOVEMENT_PAID && is_proved_by_ledger(payment);
	SqlValue row[] = {
		time_value(time_of_movement(payment, kind, items)),
		value_of(Int16GetDatum((int16) items)),
		value_of(CharGetDatum((char) kind)),
		string_value(payment->partner),
		string_value(payment->key),
		pointer_value(amount),
		value_of(payment->currency),
		string_value(payment->partner_reference),
		string_value(payment->refund_of),
		pointer_value(send ? send->batch_id : NULL),
		flag_value(proved),
	};

	StaticAssertStmt(lengthof(row) == lengthof(columns), "a value for each column");
	table_writer_append(store_writer(store, WRITES_MOVEMENTS, &open_movements), row);
}

static void
append_change(Store *store, const Payment *before, const Payment *after, MovementKind kind)
{
	Numeric old = counted_amount(before, kind);
	Numeric new = counted_amount(after, kind);

	if (old == NULL && new == NULL)
		return;
	if (old == NULL)
		append(store, after, kind, new, 1);
	else if (new == NULL)
		append(store, after, kind, amount_negated(old), -1);
	else if (amount_compare(old, new) != 0 ||
			 (kind != MOVEMENT_RETURNED &&
			  !same_string(before->partner_reference, after->partner_reference)))
		append(store, after, kind, amount_difference(new, old), 0);
}

/* "before" is NULL for a payment that is new. */
void
movements_append(Store *store, const Payment *before, const Payment *after)
{
	append_change(store, before, after, MOVEMENT_FAILED);
	append_change(store, before, after, MOVEMENT_PAID);
	append_change(store, before, after, MOVEMENT_RETURNED);
}
