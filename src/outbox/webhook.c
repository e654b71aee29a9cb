/*
 * webhook.c
 *	  What a partner says of a payment without naming a send: results, returns and reversals.
 */
#include "postgres.h"

#include "common/private.h"
#include "outbox/apply.h"
#include "outbox/relatives.h"
#include "store/messages.h"

/* One return of a payment, from all that was said of it. */
typedef struct Return
{
	Numeric amount; /* the largest that was stated, or NULL */
	bool reversed;
} Return;

/* Another partner's item gets the same error as none, so that it learns nothing of it. */
static Payment *
get_partners_item(Store *store, SqlValue item_id, SqlValue partner)
{
	Payment *payment = store_get(store, value_string(required(item_id, "item_id")));

	if (!partner.isnull && strcmp(payment->partner, value_string(partner)) != 0)
		raise_no_payment(payment->key);
	return payment;
}

static Datum
return_status(FunctionCallInfo fcinfo, const Payment *payment, bool changed)
{
	return return_row(fcinfo, VALUES(string_value(status_name(payment->status)),
									 value_of(BoolGetDatum(changed))));
}

static Datum
record_webhook(FunctionCallInfo fcinfo)
{
	Outcome outcome = outcome_argument(ARG(1));
	ItemResult result = {outcome, reason_argument(ARG(2)), reference_argument(ARG(3)),
						 value_varlena(ARG(4)), captured_argument(ARG(5), outcome)};
	Store *store = store_open("record_webhook()");
	Payment *payment = get_partners_item(store, ARG(0), ARG(6));
	bool changed =
		apply_changes_status(store, &payment, (Event){EVENT_WEBHOOK, clock_now(), result});

	store_close(store);
	return return_status(fcinfo, payment, changed);
}

/* Named returns first, and the messages of one return together. */
static int
compare_return_ids(const ListCell *a, const ListCell *b)
{
	const char *left = ((Message *) lfirst(a))->return_id;
	const char *right = ((Message *) lfirst(b))->return_id;

	return left && right ? strcmp(left, right) : (left == NULL) - (right == NULL);
}

/* The returns that count: those with an id or, if there is none, the one without. */
static List *
returns_in(List *messages)
{
	List *returns = NIL;
	const Message *previous = NULL;
	ListCell *cell;

	list_sort(messages, compare_return_ids);
	foreach (cell, messages)
	{
		const Message *message = lfirst(cell);
		Return *this_return;

		if (message->source != SOURCE_RETURN && message->source != SOURCE_REVERSAL)
			continue;
		if (previous && previous->return_id && !message->return_id)
			break;
		if (previous == NULL || !same_string(previous->return_id, message->return_id))
			returns = lappend(returns, palloc0(sizeof(Return)));
		previous = message;

		this_return = llast(returns);
		this_return->reversed |= message->source == SOURCE_REVERSAL;
		if (message->amount &&
			(!this_return->amount || amount_compare(message->amount, this_return->amount) > 0))
			this_return->amount = message->amount;
	}
	return returns;
}

/* It depends only on which messages there are, and so not on their order or their number. */
static Event
return_event(List *messages, const Message *latest)
{
	Event event = {EVENT_RETURN, latest->received_at, .result.reason = latest->reason,
				   .return_sum = int64_to_numeric(0)};
	ListCell *cell;

	foreach (cell, returns_in(messages))
	{
		const Return *this_return = lfirst(cell);

		if (this_return->reversed)
			continue;
		if (this_return->amount)
			event.return_sum = amount_sum(event.return_sum, this_return->amount);
		else
			event.returned_in_full = true;
	}
	return event;
}

static char *
return_id_argument(SqlValue return_id)
{
	char *id = value_string(return_id);

	if (id && (*id == '\0' || strlen(id) > MAX_KEY_BYTES))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("return_id must be 1 to %d bytes long", MAX_KEY_BYTES),
				errhint("Use the partner's own id for the dispute or the bounce."));
	return id;
}

static Datum
record_return(FunctionCallInfo fcinfo)
{
	Message message = {
		.source = value_is_true(required(ARG(3), "reversed")) ? SOURCE_REVERSAL : SOURCE_RETURN,
		.return_id = return_id_argument(ARG(1)),
		.amount = captured_argument(ARG(2), OUTCOME_RETURNED),
		.reason = reason_argument(ARG(4)),
	};
	Store *store = store_open("record_return()");
	Payment *payment = lock_with_family(store, get_partners_item(store, ARG(0), ARG(5)));
	Numeric returned_before = payment->returned_amount;
	List *messages = messages_of(payment);
	bool changed;

	message.received_at = clock_now();
	if (!message_is_among(&message, messages))
		message_keep(store, payment, &message);
	changed =
		apply_changes_status(store, &payment, return_event(lappend(messages, &message), &message));
	store_close(store);
	return return_status(fcinfo, payment,
						 changed || !same_amount(returned_before, payment->returned_amount));
}

PRIVATE_SQL_FUNCTION(batchrecon_record_webhook, record_webhook);
PRIVATE_SQL_FUNCTION(batchrecon_record_return, record_return);
