/*
 * payment.c
 *	  A payment in memory, and the words and arguments that describe it.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "common/amount.h"
#include "store/payment.h"

static const char *const status_names[] = {
	[STATUS_PENDING] = "pending",	  [STATUS_IN_FLIGHT] = "in_flight",
	[STATUS_SUBMITTED] = "submitted", [STATUS_UNKNOWN] = "unknown",
	[STATUS_NEEDS_FIX] = "needs_fix", [STATUS_ACCEPTED] = "accepted",
	[STATUS_DECLINED] = "declined",	  [STATUS_CANCELLED] = "cancelled",
	[STATUS_RETURNED] = "returned",
};

static const char *const outcome_names[] = {
	[OUTCOME_UNKNOWN] = "unknown",
	[OUTCOME_SUBMITTED] = "submitted",
	[OUTCOME_SKIPPED] = "skipped",
	[OUTCOME_RETRY] = "retry",
	[OUTCOME_FIX] = "fix",
	[OUTCOME_DECLINED] = "declined",
	[OUTCOME_DUPLICATE] = "duplicate",
	[OUTCOME_ACCEPTED] = "accepted",
	[OUTCOME_RETURNED] = "returned",
};

static int
find_name(const char *const *names, int count, const char *name, int length)
{
	for (int i = 0; i < count && length > 0; i++)
		if (names[i] && names[i][0] == name[0] && strncmp(names[i], name, length) == 0 &&
			names[i][length] == '\0')
			return i;
	return -1;
}

const char *
status_name(Status status)
{
	return status_names[status];
}

Status
status_from_text(Datum name)
{
	text *word = DatumGetTextPP(name);
	int found =
		find_name(status_names, lengthof(status_names), VARDATA_ANY(word), VARSIZE_ANY_EXHDR(word));

	if (found < 0)
		elog(ERROR, "unrecognized payment status \"%s\"", text_to_cstring(word));
	return (Status) found;
}

/* NULL for OUTCOME_NONE. */
const char *
outcome_name(Outcome outcome)
{
	return outcome_names[outcome];
}

/* OUTCOME_NONE for any other word. */
Outcome
outcome_from_name(const char *name, int length)
{
	return (Outcome) Max(find_name(outcome_names, lengthof(outcome_names), name, length), 0);
}

Outcome
outcome_argument(SqlValue name)
{
	char *word = value_string(required(name, "outcome"));
	Outcome outcome = outcome_from_name(word, (int) strlen(word));

	if (outcome == OUTCOME_NONE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s is not an outcome", quoted(word)),
				errhint("Use accepted, duplicate, submitted, retry, skipped, fix, declined, "
						"unknown or returned."));
	return outcome;
}

/* An empty reference is none. */
char *
reference_argument(SqlValue reference)
{
	char *string = value_string(reference);

	if (string && strlen(string) > MAX_KEY_BYTES)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("partner_reference must be at most %d bytes long", MAX_KEY_BYTES));
	return string && *string ? string : NULL;
}

/* A long reason is cut, since it is no cause to lose the result that it came with. */
char *
reason_argument(SqlValue reason)
{
	char *string = value_string(reason);

	if (string)
		string[pg_mbcliplen(string, (int) strlen(string), MAX_REASON_BYTES)] = '\0';
	return string;
}

/* The total captured so far, or NULL if none is stated.  Only a success needs more than zero. */
Numeric
captured_argument(SqlValue amount, Outcome outcome)
{
	Numeric number = value_varlena(amount);

	if (number && (numeric_is_nan(number) || numeric_is_inf(number) || amount_is_too_long(number) ||
				   amount_sign(number) < (outcome_is_success(outcome) ? 1 : 0)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("amount must be positive, finite and at most %d characters long",
					   MAX_AMOUNT_LENGTH),
				errhint("Give a refund's amount as positive too."));
	return number;
}

/* A copy that transition() can change without touching the original. */
Payment *
payment_copy(const Payment *payment)
{
	Payment *copy = palloc(sizeof(Payment));
	ListCell *cell;

	*copy = *payment;
	copy->sends = NIL;
	foreach (cell, payment->sends)
	{
		Send *send = palloc(sizeof(Send));

		*send = *(Send *) lfirst(cell);
		copy->sends = lappend(copy->sends, send);
	}
	return copy;
}

static int
compare_keys(const ListCell *a, const ListCell *b)
{
	return strcmp(((const Payment *) lfirst(a))->key, ((const Payment *) lfirst(b))->key);
}

/* Into the order in which an answer locks its items.  Locking in another could deadlock with it. */
void
sort_payments_by_key(List *payments)
{
	list_sort(payments, compare_keys);
}

/* The payment's send in that batch, or NULL. */
Send *
find_send(const Payment *payment, const pg_uuid_t *batch_id)
{
	ListCell *cell;

	foreach (cell, payment->sends)
	{
		Send *send = lfirst(cell);

		if (same_batch(send->batch_id, batch_id))
			return send;
	}
	return NULL;
}

/* The latest send that does not merely stand for one that a recovery may have lost, or NULL. */
Send *
last_send_in_batch(const Payment *payment)
{
	for (int i = list_length(payment->sends) - 1; i >= 0; i--)
		if (((Send *) list_nth(payment->sends, i))->batch_id)
			return list_nth(payment->sends, i);
	return NULL;
}
