/*
 * reconciliation.c
 *	  The one computation behind reconcile(), the totals, the daily run, payouts and a close.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "reconcile/first_pass.h"
#include "reconcile/hand_matches.h"
#include "reconcile/matching.h"

/* From the surest to the weakest.  docs/matching.md states each. */
static void (*const rules[])(Matching *matching) = {
	match_by_hand,	   match_by_id,	   match_by_reference,
	match_by_original, match_by_batch, match_payouts,
};

static void
match_and_judge(Reconciliation *reconciliation, const List *diffs)
{
	Matching matching = {
		.reconciliation = reconciliation,
		.context = CurrentMemoryContext,
		.items = record_list_begin(MATCH_ITEM),
		.members = record_list_begin(JOURNAL_ROW),
		.transfers = record_list_begin(JOURNAL_ROW),
		.unplaced = record_list_begin(JOURNAL_ROW),
		.placed = record_list_begin(JOURNAL_ROW),
	};
	Sorter *rows_by_id = gather_rows(&matching, diffs);

	for (int i = list_length(diffs) - 1; i >= 0; i--)
		diff_end(list_nth(diffs, i));
	make_items(&matching, rows_by_id);
	sorter_end(rows_by_id);

	for (int i = 0; i < lengthof(rules); i++)
		rules[i](&matching);
	record_list_end(matching.items);
	record_list_end(matching.members);
	record_list_end(matching.transfers);

	judge_rows(&matching);
	record_list_end(matching.unplaced);
	record_list_end(matching.placed);
}

static void
add_what_no_scan_sees(Reconciliation *reconciliation)
{
	totals_add_unfinished(reconciliation->totals, &reconciliation->scope);
	if (!reconciliation->scans_history)
		totals_add_cleared(reconciliation->totals, &reconciliation->scope);
}

/* Reads everything with the active snapshot, and writes nothing. */
void
reconcile_journals(Reconciliation *reconciliation)
{
	const Scope *scope = &reconciliation->scope;
	MemoryContext work;

	if (scope->count == 0)
		return;
	for (int i = 0; i < scope->count; i++)
		reconciliation->wants_payouts |= scope->windows[i].is_bank;

	work = AllocSetContextCreate(CurrentMemoryContext, "batchrecon reconciliation",
								 ALLOCSET_DEFAULT_SIZES);
	reconciliation->caller = MemoryContextSwitchTo(work);
	reconciliation->scratch = AllocSetContextCreate(work, "batchrecon row", ALLOCSET_DEFAULT_SIZES);
	reconciliation->journals = journals_open();
	reconciliation->lookup = lookup_begin();
	reconciliation->hand_matches = hand_matches_read(scope);

	if (reconciliation->totals)
		add_what_no_scan_sees(reconciliation);
	choose_first_keys(reconciliation);
	match_and_judge(reconciliation, first_pass(reconciliation));

	lookup_end(reconciliation->lookup);
	journals_close(reconciliation->journals);
	MemoryContextSwitchTo(reconciliation->caller);
	MemoryContextDelete(work);
}
