/*
 * after_hold.c
 *	  A payment from before hold_after_recovery() is paid again only after an inquiry.
 *
 * The hold makes unfinished payments unknown.  But the lost work may also have retried or
 * replaced one that is finished here, even an accepted one whose return was lost too.  So the
 * first retry or replacement of any payment that the hold found must be confirmed.
 *
 * Payments carry no mark for this.  The hold's row in actions has the latest time that it found
 * on a request or a resolution, and whatever is dated later came after it.  That holds even if
 * the clock was once ahead.
 */
#include "postgres.h"

#include "common/owner.h"
#include "errors.h"
#include "outbox/after_hold.h"
#include "store/records.h"

/* The caller keeps all other writers out of payment_requests. */
void
record_hold(void)
{
	static OwnerQuery latest_times = {
		"SELECT name, latest FROM batchrecon.partners LEFT JOIN ("
		"       SELECT partner, max(at)"
		"         FROM (SELECT partner, created_at FROM batchrecon.payment_requests UNION ALL"
		"               SELECT partner, done_at FROM batchrecon.actions WHERE action = 'resolve'"
		"              ) times (partner, at) GROUP BY partner) found (name, latest) USING (name)"
		" ORDER BY name",
		.latest = true};
	Rows partners = owner_query(&latest_times, 0, NULL);

	for (uint64 i = 0; i < partners.count; i++)
		action_record((Action){"hold_after_recovery", value_string(row_at(partners, i)[0]),
							   .checked_at = value_time(row_at(partners, i)[1])});
}

/*
 * Since the hold, calling it not paid has needed a confirmation, so one such call is enough.
 * An application's does not count: it asks only about the payment's own key.
 */
static bool
was_called_not_paid_after(const Payment *payment, TimestampTz time)
{
	static OwnerQuery query = {
		"SELECT FROM batchrecon.actions WHERE item_id = $1 AND action = 'resolve'"
		"   AND outcome IN ('retry', 'skipped', 'fix', 'declined') AND done_at > $2"
		"   AND note <> '" NOTE_OF_INQUIRY "' LIMIT 1",
		{TEXTOID, TIMESTAMPTZOID},
		.latest = true,
		.by_index = true};

	return owner_query(&query, VALUES(string_value(payment->key), time_value(time))).count > 0;
}

/*
 * Raises unless a person may take the payment to be unpaid.  Call it before recording the action.
 * Opening the store has waited for any hold that was under way.
 */
void
check_asked_since_hold(Store *store, const Payment *payment, bool confirmed, TimestampTz checked_at)
{
	/*
	 * A hold that is dated in the future says nothing of when the last lost lease ends.  Any
	 * partner's hold counts for an adopted payment, whose partner may have been lost with it.
	 */
	static OwnerQuery holds = {
		"SELECT max(coalesce(checked_at, done_at)), max(done_at) FILTER (WHERE done_at <= $2)"
		"  FROM batchrecon.actions"
		" WHERE item_id IS NULL AND (partner = $1 OR $3) AND action = 'hold_after_recovery'",
		{TEXTOID, TIMESTAMPTZOID, BOOLOID},
		.latest = true,
		.by_index = true};
	bool is_adopted = payment->origin == ORIGIN_ADOPTED;
	SqlValue *hold = owner_query(&holds, VALUES(string_value(payment->partner),
												time_value(clock_now() + CLOCK_TOLERANCE),
												value_of(BoolGetDatum(is_adopted))))
						 .values;
	TimestampTz found_until = value_time(hold[0]);
	TimestampTz leases_end =
		hold[1].isnull ? NO_TIME
					   : value_time(hold[1]) + store_partner(store, payment->partner)->lease;

	/* An adopted payment is older than its row, and may itself be part of the lost work. */
	if (found_until == NO_TIME || (payment->created_at > found_until && !is_adopted) ||
		(confirmed && checked_at >= leases_end) || was_called_not_paid_after(payment, found_until))
		return;

	ereport(
		ERROR, errcode(ERRCODE_WRONG_STATE),
		errmsg("payment %s may have been paid in work that a recovery lost", quoted(payment->key)),
		errdetail("It is from before hold_after_recovery(), and a retry or a replacement of "
				  "it would have left no trace here."),
		errhint("%s", checked_at >= leases_end
						  ? ASK_AFTER_HOLD
						  : psprintf("A lost send could arrive until %s. Wait until then. %s",
									 timestamptz_to_str(leases_end), ASK_AFTER_HOLD)));
}
