"""The rules that mutants.py takes out: the file under src/, the text that keeps the rule, and what stands in for it."""

ACTIONS = "outbox/rules/actions.c"
AMOUNTS = "outbox/rules/amounts.c"
LEASES = "outbox/rules/leases.c"
RESULTS = "outbox/rules/results.c"
SENDS = "outbox/sends.c"
RUN = "discrepancy/record_functions.sql"
LIMIT = "outbox/refund_limit.c"


def never(name, condition):
    """The branch that this condition guards is never taken."""
    return name, condition, "false"


def always(name, condition):
    return name, condition, "true"


def without(name, statement):
    return name, statement, ";"


RULES = {
    # Sending again
    "a resend needs a window": always(SENDS, "inside_window(payment, partner, time + partner->lease)"),
    "the whole lease ends inside it": (SENDS, "partner, time + partner->lease)", "partner, time)"),
    "it counts from the first claim": (LEASES, "Min(payment->first_claim, claimed_at)", "claimed_at"),
    "a resend needs attempts left": (SENDS, "has_attempts_left(payment, partner) &&", ""),
    # Results
    "a refusal beside a send in doubt is unknown": never(RESULTS, "last_send_that(is_in_doubt, payment)"),
    "a late refusal leaves a newer send alone": never(RESULTS, "is_overtaken(payment, send)"),
    "a late success is kept": (
        RESULTS,
        "if (send->outcome >= outcome)",
        "if (send->outcome >= outcome || send->lease_until <= event->now)",
    ),
    "a webhook refuses only an item's one send": (SENDS, "send_count(payment) == 1 &&", "send_count(payment) >= 1 &&"),
    "a batch's result leaves an item's own alone": always(SENDS, "!result->for_whole_batch"),
    # Contradictions
    "paid though cancelled": never("outbox/rules/steps.c", "payment->status == STATUS_CANCELLED"),
    "paid though declined": never("outbox/rules/steps.c", "payment->status == STATUS_DECLINED"),
    "two paying sends": never(RESULTS, "another_send_paid(payment, send, partner)"),
    "a refusal after a duplicate": (RESULTS, "if (payment->inferred ||", "if ("),
    "a refusal after a success": (
        RESULTS,
        "return is_paid(payment) ? contradict_acceptance",
        "return false ? contradict_acceptance",
    ),
    "a refusing webhook after a success": (RESULTS, "if (only && payment->status == STATUS_ACCEPTED", "if (false"),
    "a success after a refusal": never(RESULTS, "refused && outcome == OUTCOME_ACCEPTED"),
    "a checkout may pass at last": (RESULTS, "|| passed_at_last", ""),
    "more paid than requested": never(AMOUNTS, "is_larger(amount, DatumGetNumeric(payment->amount))"),
    # No false all-clear
    "a webhook is kept": (
        "outbox/evidence.c",
        "return event->kind == EVENT_WEBHOOK;",
        "return false;",
    ),
    "an answer that changes nothing is kept": ("outbox/evidence.c", "return !is_shown(", "return false && is_shown("),
    "a run with a contradiction is not ok": (RUN, "AND contradictions IS NULL", ""),
    "nor is one with a discrepancy": (RUN, "coalesce(opened + carried, 0) = 0", "true"),
    # Amounts and returns
    "the largest stated amount counts": never(AMOUNTS, "!is_larger(amount, payment->stated_amount)"),
    "a person's amount overrides it": without(AMOUNTS, "payment->resolved_amount = signed_amount(payment, amount);"),
    "an unnamed return yields to a named one": (AMOUNTS, "if (payment->return_sum || ", "if ("),
    "no more is returned than was paid": never(AMOUNTS, "is_larger(payment->return_sum, payment->paid_amount)"),
    "a reversal revives a payment": never(AMOUNTS, "!is_covered && payment->status == STATUS_RETURNED"),
    "a changed amount is a movement": never("store/movements.c", "amount_compare(old, new) != 0"),
    "so is one that is undone": without("store/movements.c", "append(store, after, kind, amount_negated(old), -1);"),
    # Refunds and replacements
    "refunds fit their original": never(LIMIT, "amount_sign(left) < 0"),
    "less what was returned": (LIMIT, "if (payment->returned_amount)", "if (false)"),
    "a return stops unsent refunds": (LIMIT, "if (must_stop &&", "if (false &&"),
    "an excess of refunds is a contradiction": never(LIMIT, "excess_remains || original->contradiction"),
    "a bounced payment is paid again less refunds": (
        "request/replace.c",
        "amount_difference(old->paid_amount, live_refunds(store, old))",
        "old->paid_amount",
    ),
    "a returned checkout is not replaced": always(ACTIONS, "payment->origin != ORIGIN_CHECKOUT"),
    "a revived payment stops its rivals": without(
        "outbox/rivals.c", "tell_relative(store, ((Payment *) lfirst(cell))->key, stop);"
    ),
    "and is a contradiction beside them": ("outbox/relatives.c", "if (rival && (", "if (false && ("),
    "a retry looks at its order again": without("outbox/relatives.c", "check_order_is_free(store, payment);"),
    "and at its replacements": without("outbox/relatives.c", "check_line_is_free(store, payment);"),
    # People
    "not paid must be confirmed": never(ACTIONS, "!event->confirmed_not_paid"),
    "by an inquiry after every lease": never(ACTIONS, "event->checked_at < earliest_inquiry(payment, event->now)"),
    "and after the success that it disputes": (SENDS, "return earliest;", "return is_accepted ? NO_TIME : earliest;"),
    "an undisputed success stands": never(ACTIONS, "!is_disputed(payment)"),
    "only the surely unpaid are cancelled": (ACTIONS, "if (!is_surely_unpaid(payment))", "if (is_paid(payment))"),
    # Restores and clocks
    "a recovery holds what is unfinished": always(LEASES, "status_is_finished(payment->status)"),
    "a restored dump is noticed": ("guard/guard.c", ".doubt = DUMP", ".doubt = NULL"),
    "it stops replacements too": without("request/replace.c", "guard_unpaid_statuses();"),
    "after a hold, a retry must be confirmed": without(
        "people/resolve.c", "check_asked_since_hold(store, *payment, event.confirmed_not_paid, event.checked_at);"
    ),
    "and so must a replacement": without(
        "request/replace.c", "check_asked_since_hold(store, old, confirmed, checked_at);"
    ),
    "a window that began in the future is closed": always(LEASES, "payment->first_claim <= now + CLOCK_TOLERANCE"),
    "a payment queued in the future comes forward": never(
        "outbox/claim.c", "requeue_misdated(store, name, start.expires == NO_TIME)"
    ),
}
