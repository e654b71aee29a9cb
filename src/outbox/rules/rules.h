/*
 * rules.h
 *	  What each event does to a payment.  Private to transition.c and this folder.
 */
#ifndef BATCHRECON_RULES_H
#define BATCHRECON_RULES_H

#include "outbox/sends.h"
#include "outbox/transition.h"

#define BETWEEN_CONTRADICTIONS "; "

static inline Verdict
either(Verdict one, Verdict other)
{
	return one == CHANGED ? CHANGED : other;
}

static inline bool
is_paid(const Payment *payment)
{
	return payment->accepted_at != NO_TIME;
}

static inline bool
is_surely_unpaid(const Payment *payment)
{
	return payment->status == STATUS_PENDING || payment->status == STATUS_NEEDS_FIX ||
		   payment->status == STATUS_DECLINED;
}

/* steps.c */
extern Verdict move_to(Payment *payment, Status status, char *reason);
extern Verdict contradict(Payment *payment, const char *what, const char *detail);
extern Verdict keep_details(Payment *payment, const ItemResult *result, bool overwrite);
extern void end_all_doubt(Payment *payment);
extern void contradict_if_given_up(Payment *payment);
extern Verdict mark_paid(Payment *payment, const ItemResult *result, TimestampTz time);

/* leases.c */
extern Verdict pass_time(Payment *payment, const Partner *partner, TimestampTz now);
extern Verdict on_claim(Payment *payment, const Event *event, const Partner *partner);
extern Verdict on_extend(Payment *payment, const Event *event);
extern Verdict on_hold(Payment *payment, const Event *event, const Partner *partner);

/* results.c */
extern Verdict on_submitted(Payment *payment, Send *send, const Event *event);
extern Verdict on_answer(Payment *payment, const Event *event, const Partner *partner);
extern Verdict on_webhook(Payment *payment, const Event *event, const Partner *partner);
extern Verdict on_ledger(Payment *payment, const Event *event);
extern Verdict on_adopt(Payment *payment, const Event *event);

/* amounts.c */
extern Verdict keep_stated_amount(Payment *payment, Numeric amount);
extern void keep_resolved_amount(Payment *payment, Numeric amount);
extern Verdict keep_unnamed_return(Payment *payment);
extern Verdict on_return(Payment *payment, const Event *event);
extern void settle_amounts(Payment *payment, const Event *event);

/* actions.c */
extern Verdict on_resolve(Payment *payment, const Event *event, const Partner *partner);
extern Verdict on_cancel(Payment *payment);
extern Verdict on_replace(Payment *payment, const Event *event);
extern Verdict on_sign_off(Payment *payment);

/* family.c */
extern Verdict on_refund(Payment *payment);
extern Verdict on_stop(Payment *payment, const Event *event);
extern Verdict on_agree(Payment *payment, const Event *event);

#endif
