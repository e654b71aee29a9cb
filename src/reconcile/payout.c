/*
 * payout.c
 *	  What became of a payout, and the view "payouts".
 */
#include "postgres.h"

#include "guard/guard.h"
#include "reconcile/payout.h"

static const char *const status_names[] = {
	[PAYOUT_IS_IN_TRANSIT] = "in_transit",
	[PAYOUT_HAS_ARRIVED] = "arrived",
	[PAYOUT_IS_MISSING] = "missing",
	[PAYOUT_IS_MISMATCHED] = "mismatch",
};

static const Total *
listed(const Reconciliation *reconciliation, const Payout *payout, Bucket bucket)
{
	return totals_find(reconciliation->totals,
					   (TotalKey){payout->currency, payout->id, payout->partner, bucket});
}

/* The net of the rows that it lists, with those of the kind other. */
static Sum
listed_net(const Reconciliation *reconciliation, const Payout *payout)
{
	Sum net = {0};

	sum_add_sum(&net, &listed(reconciliation, payout, BUCKET_LISTED_NET)->amount, 1);
	sum_add_sum(&net, &listed(reconciliation, payout, BUCKET_LISTED_OTHER_NET)->amount, 1);
	return net;
}

/* Reports differ in whether a reserve or a carried balance is part of the payout that lists it. */
static bool
rows_add_up(const Reconciliation *reconciliation, const Payout *payout)
{
	const Total *without_others = listed(reconciliation, payout, BUCKET_LISTED_NET);
	Sum net = listed_net(reconciliation, payout);

	return without_others->count == 0 || sum_is_zero(&payout->amount) ||
		   sums_equal(&net, &payout->amount) ||
		   sums_equal(&without_others->amount, &payout->amount);
}

static bool
arrived_wrongly(const Payout *payout)
{
	return payout->arrivals > 0 && (payout->arrived_in_other_currency ||
									!sums_equal(&payout->arrived_amount, &payout->amount));
}

/* A payout that the gateway took back adds up to nothing, and is not waited for. */
PayoutStatus
payout_status(const Reconciliation *reconciliation, const Payout *payout)
{
	const Scope *scope = &reconciliation->scope;
	const PartnerTerms *gateway = &scope->terms[payout->partner];

	if (gateway->bank == NO_PARTNER)
		return PAYOUT_IS_NOT_FOLLOWED;
	if (arrived_wrongly(payout) || !rows_add_up(reconciliation, payout))
		return PAYOUT_IS_MISMATCHED;
	if (payout->arrivals > 0)
		return PAYOUT_HAS_ARRIVED;
	if (sum_is_zero(&payout->amount) ||
		payout->day < Max(gateway->reconcile_from, scope->terms[gateway->bank].reconcile_from))
		return PAYOUT_IS_NOT_FOLLOWED;
	return scope->windows[gateway->bank].reach >= payout->due_on ? PAYOUT_IS_MISSING
																 : PAYOUT_IS_IN_TRANSIT;
}

/*
 * Our side is the payout.  The ledger's is what the bank booked or, if that is not what differs,
 * the net of the rows that the payout lists.  Returns false if nothing differs.
 */
bool
payout_finding(const Reconciliation *reconciliation, const Payout *payout, Finding *finding)
{
	PayoutStatus status = payout_status(reconciliation, payout);

	*finding = (Finding){payout->partner,
						 status == PAYOUT_IS_MISSING ? PAYOUT_MISSING : PAYOUT_MISMATCH,
						 ENTRY_PAYOUT,
						 .reference = payout->id,
						 .currency = payout->currency,
						 .count = {1, payout->arrivals},
						 .amount = {payout->amount, payout->arrived_amount},
						 .booked_on = payout->day,
						 .due_on = payout->due_on,
						 .entry_ids = &payout->entry_id,
						 .nentries = 1};

	if (payout->day < reconciliation->scope.terms[payout->partner].reconcile_from)
		return false;
	if (status == PAYOUT_IS_MISSING || arrived_wrongly(payout))
		return true;
	finding->count[THEIRS] = listed(reconciliation, payout, BUCKET_LISTED_NET)->count;
	finding->amount[THEIRS] = listed_net(reconciliation, payout);
	return !rows_add_up(reconciliation, payout);
}

/* Gross and fees are NULL for a payout that lists no rows. */
static void
return_payout(FunctionCallInfo fcinfo, const Reconciliation *reconciliation, const Payout *payout)
{
	const Total *net = listed(reconciliation, payout, BUCKET_LISTED_NET);
	const Sum *fees = &listed(reconciliation, payout, BUCKET_LISTED_FEES)->amount;
	Sum gross = {0};

	sum_add_sum(&gross, &net->amount, 1);
	sum_add_sum(&gross, fees, 1);
	result_add(fcinfo,
			   VALUES(string_value(reconciliation->scope.windows[payout->partner].name),
					  span_value(payout->id), span_value(payout->currency),
					  pointer_value(net->count > 0 ? sum_numeric(&gross) : NULL),
					  pointer_value(net->count > 0 ? sum_numeric(fees) : NULL),
					  pointer_value(sum_numeric(&payout->amount)), day_value(payout->arrived_on),
					  string_value(status_names[payout_status(reconciliation, payout)]),
					  day_value(payout->day), day_value(payout->due_on)));
}

SQL_FUNCTION(batchrecon_list_payouts)
{
	Reconciliation reconciliation = {.wants_payouts = true};
	ListCell *cell;

	guard_reconciliation();
	result_begin(fcinfo);
	reconciliation.scope = scope_create(ARG(0), NULL_VALUE, NULL_VALUE, true);
	reconciliation.totals = totals_create(CurrentMemoryContext);
	reconcile_journals(&reconciliation);
	foreach (cell, reconciliation.payouts)
		if (reconciliation.scope.terms[((const Payout *) lfirst(cell))->partner].is_reported)
			return_payout(fcinfo, &reconciliation, lfirst(cell));
	return (Datum) 0;
}
