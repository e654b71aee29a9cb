/*
 * sends.c
 *	  What a payment's sends add up to: the questions that the rules ask.
 */
#include "postgres.h"

#include "outbox/sends.h"

bool
is_in_doubt(const Send *send)
{
	return send->in_doubt;
}

/* The partner has said that it holds the item, and nothing since. */
bool
awaits_result(const Send *send)
{
	return send->in_doubt &&
		   (send->outcome == OUTCOME_SUBMITTED || send->outcome == OUTCOME_DUPLICATE);
}

bool
is_open_duplicate(const Send *send)
{
	return send->in_doubt && send->outcome == OUTCOME_DUPLICATE;
}

static bool
is_settled(const Send *send)
{
	return !send->in_doubt;
}

static bool
is_unrefused(const Send *send)
{
	return !outcome_is_refusal(send->outcome) && !send->overruled;
}

/* It stands for whatever a recovery may have lost, and no person has ruled that out. */
bool
may_be_lost(const Send *send)
{
	return send->in_doubt && send->batch_id == NULL;
}

/* The latest send that passes the test, or NULL. */
Send *
last_send_that(SendTest test, const Payment *payment)
{
	for (int i = list_length(payment->sends) - 1; i >= 0; i--)
		if (test(list_nth(payment->sends, i)))
			return list_nth(payment->sends, i);
	return NULL;
}

bool
has_settled_send(const Payment *payment)
{
	return payment->closed_sends > 0 || last_send_that(is_settled, payment);
}

/* By the partner, or by a person who overruled its success. */
bool
every_send_was_refused(const Payment *payment)
{
	return payment->sends && !last_send_that(is_unrefused, payment);
}

/* The payment's send, if it has had only one and no recovery can have lost another. */
Send *
only_send(const Payment *payment)
{
	return send_count(payment) == 1 && latest_send(payment)->batch_id ? latest_send(payment) : NULL;
}

/*
 * An inquiry that began before this time may have been overtaken by a send.  An
 * accepted payment need not wait out the lease of a send that has been answered,
 * but an inquiry from before that answer, or before its acceptance, is out of date.
 */
TimestampTz
earliest_inquiry(const Payment *payment, TimestampTz now)
{
	bool is_accepted = payment->status == STATUS_ACCEPTED;
	TimestampTz earliest = payment->accepted_at <= now ? payment->accepted_at : NO_TIME;
	ListCell *cell;

	foreach (cell, payment->sends)
	{
		const Send *send = lfirst(cell);
		bool has_arrived = is_accepted && send->outcome > OUTCOME_UNKNOWN;

		earliest = Max(earliest,
					   has_arrived ? Min(send->lease_until, send->answered_at) : send->lease_until);
	}
	return earliest;
}

/* A result for a whole batch does not, once the send has a success or a refusal of its own. */
bool
result_speaks_for(const ItemResult *result, const Send *send)
{
	return result->outcome != OUTCOME_NONE && (!result->for_whole_batch || send->for_whole_batch ||
											   send->outcome <= OUTCOME_SUBMITTED);
}

bool
has_attempts_left(const Payment *payment, const Partner *partner)
{
	return payment->attempts - payment->attempts_before < partner->max_attempts;
}

/* Is the partner sure to drop any repeat that arrives up to this time? */
static bool
inside_window(const Payment *payment, const Partner *partner, TimestampTz time)
{
	return partner->dedupe_window > 0 && time <= payment->first_claim + partner->dedupe_window;
}

/* May a payment that is in doubt be claimed at this time? */
bool
may_resend(const Payment *payment, const Partner *partner, TimestampTz time)
{
	Outcome last = latest_send(payment)->outcome;

	return inside_window(payment, partner, time + partner->lease) &&
		   has_attempts_left(payment, partner) && !last_send_that(may_be_lost, payment) &&
		   !payment->contradiction && last != OUTCOME_FIX && last != OUTCOME_DECLINED;
}

/* Is a later send on its way, or with the partner? */
bool
is_overtaken(const Payment *payment, const Send *send)
{
	const Send *latest = latest_send(payment);

	return send != latest && (payment->status == STATUS_IN_FLIGHT || awaits_result(latest));
}

/* Inside the window, two sends that succeed were only told of the same payment. */
bool
another_send_paid(const Payment *payment, const Send *send, const Partner *partner)
{
	ListCell *cell;

	foreach (cell, payment->sends)
	{
		const Send *other = lfirst(cell);

		if (other != send && other->outcome >= OUTCOME_ACCEPTED && !other->overruled &&
			!inside_window(payment, partner,
						   Max(send->claimed_at, other->claimed_at) + partner->lease))
			return true;
	}
	return false;
}

/* Has a refusal come that the partner may have given after it answered this send? */
bool
refused_since_claim(const Payment *payment, const Send *send)
{
	ListCell *cell;

	foreach (cell, payment->sends)
	{
		const Send *other = lfirst(cell);

		if (outcome_is_refusal(other->outcome) &&
			(other == send || other->answered_at > send->claimed_at))
			return true;
	}
	return false;
}
