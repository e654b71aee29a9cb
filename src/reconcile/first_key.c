/*
 * first_key.c
 *	  Guesses from a sample of the ledger what each partner's rows go by.
 *
 * The guess decides only how much the first pass can set aside, and never a result.
 */
#include "postgres.h"

#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "reconcile/batch_name.h"
#include "reconcile/first_pass.h"

/* If open_movements has fewer pages, sampling would cost more than it can save. */
#define MIN_MOVEMENT_PAGES 8

#define SAMPLE_PAGES 32
#define ROWS_PER_PAGE 3
#define ROW_STEP 9

/* A batch entry stands for many payments. */
#define BATCH_VOTES 20
#define MIN_PERCENT_OF_VOTES 4

static void
vote(Reconciliation *reconciliation, const SqlValue *entry, int (*votes)[FIRST_KEYS])
{
	int partner = scope_partner(&reconciliation->scope, entry[JOURNAL_PARTNER]);
	Span id = span_of_value(entry[JOURNAL_ITEM_ID]);
	Span reference = span_of_value(entry[JOURNAL_REFERENCE]);
	FoundBatch batch;

	if (partner == NO_PARTNER || ledger_kind(entry) != ENTRY_PAYMENT)
		return;
	if (id.data && lookup_has_key(reconciliation->lookup, id))
		votes[partner][KEY_IS_ID]++;
	else if (find_named_batch(reconciliation->lookup, reconciliation->scope.windows[partner].name,
							  id, reference, &batch))
		votes[partner][KEY_IS_BATCH] += BATCH_VOTES;
	else if (reference.data)
		votes[partner][KEY_IS_REFERENCE]++;
}

static BlockNumber
pages_of(const Reconciliation *reconciliation, JournalTable table)
{
	return RelationGetNumberOfBlocks(journals_relation(reconciliation->journals, table));
}

static void
sample_table(Reconciliation *reconciliation, JournalTable table, int (*votes)[FIRST_KEYS])
{
	uint64 pages = pages_of(reconciliation, table);
	uint64 samples = Min(pages, SAMPLE_PAGES + 2 * (uint64) reconciliation->scope.count);

	for (uint64 sample = 0; sample < samples; sample++)
		for (int row = 0; row < ROWS_PER_PAGE; row++)
		{
			RowAddress address = {.table = table};
			const SqlValue *entry;

			ItemPointerSet(&address.tid, (BlockNumber) (sample * pages / samples),
						   FirstOffsetNumber + row * ROW_STEP);
			entry = journals_fetch(reconciliation->journals, address);
			if (entry)
				vote(reconciliation, entry, votes);
		}
}

/* The first two names that enough rows go by, in the order of the rules. */
static void
elect(PartnerWindow *window, const int *votes)
{
	int all = votes[KEY_IS_ID] + votes[KEY_IS_REFERENCE] + votes[KEY_IS_BATCH];
	int elected = 0;

	for (FirstKey key = 0; key < FIRST_KEYS && elected < 2; key++)
		if (votes[key] * 100 > all * MIN_PERCENT_OF_VOTES)
		{
			window->second_key = key;
			if (elected++ == 0)
				window->first_key = key;
		}
}

void
choose_first_keys(Reconciliation *reconciliation)
{
	Scope *scope = &reconciliation->scope;
	int(*votes)[FIRST_KEYS];

	if (!reconciliation->scans_history &&
		pages_of(reconciliation, OPEN_MOVEMENTS) < MIN_MOVEMENT_PAGES)
		return;

	votes = palloc0(sizeof(*votes) * scope->count);
	sample_table(reconciliation, OPEN_ENTRIES, votes);
	if (reconciliation->scans_history)
		sample_table(reconciliation, CLEARED_ENTRIES, votes);

	for (int partner = 0; partner < scope->count; partner++)
		elect(&scope->windows[partner], votes[partner]);
}
