/*
 * evidence.c
 *	  Keeps what a partner says of a payment, also where it changes nothing.
 *
 * Most sends get one answer, which the send itself shows, so that costs no row.
 * An answer becomes a message when its send cannot show it, or no longer does.
 * A webhook always does.  A repeat of a message is dropped.
 */
#include "postgres.h"

#include "common/amount.h"
#include "outbox/evidence.h"
#include "outbox/sends.h"
#include "store/messages.h"

/* The send's outcome is about to be lost, unless a webhook brought it and so was kept. */
static void
keep_former_outcome(Store *store, const Payment *before, const Send *send)
{
	Message former = {send->answered_at, SOURCE_ANSWER, send->batch_id, .outcome = send->outcome,
					  .reason = send->reason};
	ListCell *cell;

	foreach (cell, messages_of(before))
	{
		const Message *kept = lfirst(cell);

		if (kept->received_at == send->answered_at && kept->outcome == send->outcome)
			return;
	}
	if (send == latest_send(before))
	{
		former.partner_reference = before->partner_reference;
		former.result = value_varlena(before->result);
	}
	message_keep(store, before, &former);
}

/* Can all that the answer said be read from the send and its payment? */
static bool
is_shown(const ItemResult *result, const Send *send, const Payment *payment)
{
	return send->outcome == result->outcome && same_string(send->reason, result->reason) &&
		   (!result->partner_reference ||
			same_string(result->partner_reference, payment->partner_reference)) &&
		   (!result->result || same_jsonb(result->result, value_varlena(payment->result))) &&
		   (!result->amount || amount_sign(result->amount) == 0 ||
			same_amount(result->amount, amount_size(DatumGetNumeric(payment->amount))));
}

static bool
opposes(Outcome one, Outcome other)
{
	return outcome_is_success(one) ? outcome_is_refusal(other)
								   : outcome_is_refusal(one) && outcome_is_success(other);
}

/* A result for a whole batch that passes an item over is kept only if it says the opposite. */
static bool
must_be_kept(const Payment *before, const Payment *after, const Event *event)
{
	const Send *send;

	if (event->kind != EVENT_ANSWER)
		return event->kind == EVENT_WEBHOOK;
	send = find_send(before, event->batch_id);
	if (send == NULL)
		return false;
	if (!result_speaks_for(&event->result, send))
		return opposes(event->result.outcome, send->outcome);
	return !is_shown(&event->result, find_send(after, event->batch_id), after);
}

/* The caller holds the payment's lock. */
void
keep_evidence(Store *store, const Payment *before, const Payment *after, const Event *event)
{
	const ItemResult *result = &event->result;

	for (int i = 0; i < list_length(before->sends); i++)
	{
		const Send *send = list_nth(before->sends, i);

		if (send->outcome != OUTCOME_NONE &&
			send->outcome != ((Send *) list_nth(after->sends, i))->outcome)
			keep_former_outcome(store, before, send);
	}

	if (must_be_kept(before, after, event))
	{
		Message message = {
			.received_at = event->now,
			.source = event->kind == EVENT_WEBHOOK ? SOURCE_WEBHOOK : SOURCE_ANSWER,
			.batch_id = event->batch_id,
			.outcome = result->outcome,
			.reason = result->reason,
			.partner_reference = result->partner_reference,
			.amount = result->amount,
			.result = result->result,
		};

		if (!message_is_among(&message, messages_of(after)))
			message_keep(store, after, &message);
	}
}
