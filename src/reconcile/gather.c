/*
 * gather.c
 *	  Loads the rows that the first pass left, with every row that is related to them.
 *
 * Rows that were set aside or cleared agree among themselves, so they matter only where they
 * share a name with a row that does not: an id, a reference, an original, a batch or a hand match.
 * A second ledger row for a payment of last year is a duplicate only beside the first.
 *
 * So each row that is loaded has its names looked up: among cleared rows by index, and among
 * set-aside rows by a recall from the diff.  What turns up is loaded in its turn.
 */
#include "postgres.h"

#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "reconcile/batch_name.h"
#include "reconcile/hand_matches.h"
#include "reconcile/history.h"
#include "reconcile/matching.h"

/*
 * A false positive in a Bloom filter may recall a whole batch, so a large diff gets roomy
 * filters.
 */
#define SPARE_NAMES_PER_PAGE 4
#define MAX_SPARE_NAMES 8192

/* Among set-aside rows, a name is looked for as the key that they agreed under, or as an alias. */
typedef enum NameUse
{
	AS_KEY,
	AS_ALIAS
} NameUse;

typedef struct Gathering
{
	Matching *matching;
	Reconciliation *reconciliation;
	Sorter *rows_by_id;
	AddressSet *rows;
	AddressSet *batches; /* whose members are loaded */
	HistorySearch *history;
	pg_uuid_t last_batch_searched;

	RecordList *names[2]; /* by NameUse: the hashes for the next recall */
	List *alias_filters;  /* of the recalls so far */
	bool has_references;  /* some ledger row has one, or may name an original */
} Gathering;

static void
keep_row(Gathering *gathering, const JournalRow *row)
{
	sorter_put_number(gathering->rows_by_id, row->partner);
	sorter_put_text(gathering->rows_by_id, row->item_id);
	sorter_end_group(gathering->rows_by_id);
	sorter_put_number(gathering->rows_by_id, row->role);
	sorter_put_number(gathering->rows_by_id, row->entry_id);
	sorter_add(gathering->rows_by_id, row);
}

static void
recall_name(Gathering *gathering, NameUse use, int partner, Span name)
{
	uint32 hash = name_hash(partner, name);

	if (hash != NO_NAME)
		record_list_add(gathering->names[use], &hash);
}

static void
recall_any_use(Gathering *gathering, int partner, Span name)
{
	recall_name(gathering, AS_KEY, partner, name);
	recall_name(gathering, AS_ALIAS, partner, name);
}

static bool
goes_by(const Gathering *gathering, int partner, FirstKey key)
{
	const PartnerWindow *window = &gathering->reconciliation->scope.windows[partner];

	return window->first_key == key || window->second_key == key;
}

static bool
has_history(const Gathering *gathering, int partner)
{
	const Reconciliation *reconciliation = gathering->reconciliation;

	return reconciliation->scope.terms[partner].has_history && !reconciliation->scans_history;
}

static bool
search(Gathering *gathering, HistoryIndex index, int partner, Span name)
{
	return has_history(gathering, partner) &&
		   history_search(gathering->history, index,
						  gathering->reconciliation->scope.windows[partner].name, span_value(name));
}

static void
search_id(Gathering *gathering, int partner, Span id)
{
	search(gathering, ENTRIES_BY_ID, partner, id);
	search(gathering, MOVEMENTS_BY_ID, partner, id);
	search(gathering, MOVEMENTS_BY_ORIGINAL, partner, id);
}

/* The cleared ledger rows that name a batch.  Its payments mostly come one after the other. */
static void
search_batch(Gathering *gathering, int partner, const pg_uuid_t *batch_id)
{
	if (memcmp(batch_id, &gathering->last_batch_searched, UUID_LEN) == 0)
		return;
	gathering->last_batch_searched = *batch_id;
	for (int spelling = 0; spelling < BATCH_SPELLINGS; spelling++)
	{
		Span name = spell_batch_name(batch_id, spelling);

		search(gathering, ENTRIES_BY_ID, partner, name);
		search(gathering, ENTRIES_BY_REFERENCE, partner, name);
	}
}

/* An item's rows may have been cleared with a group that the row in hand does not name. */
static void
search_groups_of_item(Gathering *gathering, int partner, Span item_id)
{
	const Reconciliation *reconciliation = gathering->reconciliation;
	Payment *payment = lookup_payment(reconciliation->lookup,
									  reconciliation->scope.windows[partner].name, item_id);
	ListCell *cell;

	if (payment == NULL)
		return;
	search(gathering, ENTRIES_BY_REFERENCE, partner, span_of_string(payment->partner_reference));
	foreach (cell, lookup_sends(payment))
		search_batch(gathering, partner, ((const Send *) lfirst(cell))->batch_id);
}

/*
 * Is it a payment's first movement, and not yet cleared?  Most rows that the first pass
 * leaves are: payments in transit.
 */
static bool
is_new_payment(const JournalRow *row)
{
	return row->role == ROLE_MOVEMENT && row->kind == ENTRY_PAYMENT && row->items == 1 &&
		   !is_cleared(row->address.table);
}

static void
search_history(Gathering *gathering, const JournalRow *row)
{
	bool is_referred_to = search(gathering, ENTRIES_BY_REFERENCE, row->partner, row->reference);

	/*
	 * A new payment's cleared movements matter only if a cleared ledger row names it, or if
	 * the caller chooses items by day.
	 */
	if (is_new_payment(row) && !is_referred_to && !gathering->reconciliation->scope.chooses_days)
	{
		search(gathering, ENTRIES_BY_ID, row->partner, row->item_id);
		if (row->has_batch)
			search_batch(gathering, row->partner, &row->batch_id);
		return;
	}

	search(gathering, MOVEMENTS_BY_REFERENCE, row->partner, row->reference);
	search_id(gathering, row->partner, row->item_id);
	search_id(gathering, row->partner, row->original);
	if (row->item_id.data)
		search_groups_of_item(gathering, row->partner, row->item_id);
}

/* Brings in a payment that a batch or a hand match names, even if it has no movements. */
static void
load_item(Gathering *gathering, const JournalRow *row)
{
	keep_row(gathering, row);
	recall_name(gathering, AS_KEY, row->partner, row->item_id);
	if (row->role != ROLE_MEMBER || row->sent_again ||
		goes_by(gathering, row->partner, KEY_IS_REFERENCE))
		recall_name(gathering, AS_ALIAS, row->partner, row->item_id);
	search_id(gathering, row->partner, row->item_id);
}

/* Notes whether a later batch sent the member again, and whether this one had refused it. */
static void
note_later_sends(const Reconciliation *reconciliation, JournalRow *member)
{
	Payment *payment =
		lookup_payment(reconciliation->lookup, reconciliation->scope.windows[member->partner].name,
					   member->item_id);
	List *sends = payment ? lookup_sends(payment) : NIL;
	ListCell *cell;

	foreach (cell, sends)
	{
		const Send *send = lfirst(cell);

		if (memcmp(send->batch_id, &member->batch_id, UUID_LEN) == 0)
		{
			member->sent_again = send != llast(sends);
			member->was_refused = member->sent_again && outcome_is_refusal(send->outcome);
		}
	}
}

static void
load_member(Gathering *gathering, const JournalRow *entry, Span item_id)
{
	JournalRow member = {item_id,
						 .partner = entry->partner,
						 .role = ROLE_MEMBER,
						 .has_batch = true,
						 .batch_id = entry->batch_id,
						 .batch_claimed_at = entry->batch_claimed_at};

	if (lookup_has_earlier_sends(gathering->reconciliation->lookup, item_id))
		note_later_sends(gathering->reconciliation, &member);
	load_item(gathering, &member);
}

/* Notes in a ledger row the batch that it names, if any, and loads that batch's items. */
static void
follow_batch(Gathering *gathering, JournalRow *entry)
{
	const Reconciliation *reconciliation = gathering->reconciliation;
	MemoryContext row_memory = CurrentMemoryContext;
	ArrayIterator members;
	FoundBatch batch;
	SqlValue item_id;

	if (!find_named_batch(reconciliation->lookup,
						  reconciliation->scope.windows[entry->partner].name, entry->item_id,
						  entry->reference, &batch))
		return;
	entry->has_batch = true;
	entry->batch_id = batch.batch_id;
	entry->batch_claimed_at = batch.claimed_at;
	if (!address_set_add(gathering->batches, (RowAddress){batch.address}))
		return;

	members = array_create_iterator(DatumGetArrayTypeP(batch.item_ids), 0, NULL);
	MemoryContextSwitchTo(
		AllocSetContextCreate(row_memory, "batchrecon member", ALLOCSET_DEFAULT_SIZES));
	for (; array_iterate(members, &item_id.value, &item_id.isnull);
		 MemoryContextReset(CurrentMemoryContext))
		load_member(gathering, entry, span_of_value(item_id));
	MemoryContextSwitchTo(row_memory);
	search_batch(gathering, entry->partner, &entry->batch_id);
	recall_name(gathering, AS_KEY, entry->partner,
				(Span){(const char *) &entry->batch_id, UUID_LEN});
}

/* The first pass has left every open row of a hand match, so only cleared ones are looked for. */
static void
follow_hand_match(Gathering *gathering, HandMatch *match)
{
	if (match == NULL || match->is_gathered)
		return;
	match->is_gathered = true;
	for (int i = 0; i < match->nitems; i++)
		load_item(gathering, &(JournalRow){span_of_value(match->item_ids[i]),
										   .partner = match->partner, .role = ROLE_MENTION});
	for (int i = 0; i < match->nentries && has_history(gathering, match->partner); i++)
		history_search(gathering->history, ENTRIES_BY_ENTRY_ID, "", match->entry_ids[i]);
}

/*
 * A recalled row comes with all that it agreed with, and each recall reads the whole diff again.
 * So its own names are followed only once, and only where they can lead further: from a payment
 * to its refunds, or from a key that is no id to the item's other rows.
 */
static bool
names_lead_further(const Gathering *gathering, const JournalRow *row)
{
	int recalls = list_length(gathering->alias_filters);

	return recalls == 0 || (recalls == 1 && (gathering->matching->has_refund_rows ||
											 goes_by(gathering, row->partner, KEY_IS_REFERENCE) ||
											 goes_by(gathering, row->partner, KEY_IS_BATCH)));
}

/*
 * A new payment's set-aside rows are all found under the key that the first pass gave it.
 * Other payments with its reference, and its refunds, matter only if a ledger row names
 * them.
 */
static void
recall_related_rows(Gathering *gathering, const JournalRow *row)
{
	if (!is_new_payment(row))
	{
		recall_any_use(gathering, row->partner, row->item_id);
		recall_any_use(gathering, row->partner, row->reference);
		recall_any_use(gathering, row->partner, row->original);
		return;
	}

	recall_name(gathering, AS_KEY, row->partner, row->item_id);
	if (goes_by(gathering, row->partner, KEY_IS_REFERENCE))
		recall_name(gathering, AS_KEY, row->partner, row->reference);
	if (gathering->matching->has_refund_rows && row->reference.data)
		recall_name(gathering, AS_ALIAS, row->partner, row->item_id);
}

static void
follow_names(Gathering *gathering, JournalRow *row)
{
	const HandMatches *hand_matches = gathering->reconciliation->hand_matches;

	if (row->role == ROLE_LEDGER)
	{
		gathering->has_references |= row->reference.data || kind_is_of_refund(row->kind);
		gathering->matching->has_refund_rows |= kind_is_of_refund(row->kind);
		follow_batch(gathering, row);
		follow_hand_match(gathering, hand_match_of_entry(hand_matches, row->entry_id));
	}
	follow_hand_match(gathering, hand_match_of_item(hand_matches, row->partner, row->item_id));

	if (has_history(gathering, row->partner))
		search_history(gathering, row);
	if (names_lead_further(gathering, row))
		recall_related_rows(gathering, row);
}

static void
load_row(void *state, RowAddress address)
{
	Gathering *gathering = state;
	Reconciliation *reconciliation = gathering->reconciliation;
	MemoryContext caller = MemoryContextSwitchTo(reconciliation->scratch);
	const SqlValue *values = journals_fetch(reconciliation->journals, address);
	JournalRow row;

	if (values == NULL)
		elog(ERROR, "a row of a journal is no longer visible");
	row = journal_row(&reconciliation->scope, address, values);
	if (kind_is_movement(row.kind))
	{
		follow_names(gathering, &row);
		keep_row(gathering, &row);
	}
	else if (!is_cleared(address.table) &&
			 (row.kind == ENTRY_PAYOUT || reconciliation->scope.windows[row.partner].is_bank))
		record_list_add(gathering->matching->transfers, &row);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(reconciliation->scratch);
}

/* Loads the rows that were added to the set, and all that history adds to them. */
static void
load_new_rows(Gathering *gathering)
{
	while (address_set_visit_new(gathering->rows, load_row, gathering))
		;
}

/* Empties the list. */
static NameFilter *
filter_of_names(const Gathering *gathering, NameUse use)
{
	uint64 pages = RelationGetNumberOfBlocks(
		journals_relation(gathering->reconciliation->journals, OPEN_MOVEMENTS));
	NameFilter *filter = name_filter_create(record_list_count(gathering->names[use]) +
												Min(pages * SPARE_NAMES_PER_PAGE, MAX_SPARE_NAMES),
											(Size) diff_sort_memory() * 1024 / 2);
	uint32 hash;

	while (record_list_next(gathering->names[use], &hash))
		name_filter_add(filter, hash);
	record_list_clear(gathering->names[use]);
	return filter;
}

static void
recall(Gathering *gathering, const List *diffs)
{
	NameFilter *keys = filter_of_names(gathering, AS_KEY);
	NameFilter *aliases = filter_of_names(gathering, AS_ALIAS);
	ListCell *cell;

	gathering->alias_filters = lappend(gathering->alias_filters, aliases);
	foreach (cell, diffs)
	{
		diff_recall(lfirst(cell), keys, aliases);
		address_set_add_output(gathering->rows, lfirst(cell));
		load_new_rows(gathering);
	}
	pfree(keys);
}

static void
mention_if_named(void *state, const SqlValue *payment)
{
	Gathering *gathering = state;
	int partner = scope_partner(&gathering->reconciliation->scope, payment[UNSETTLED_PARTNER]);
	bool is_named = false;
	ListCell *cell;

	foreach (cell, gathering->alias_filters)
		is_named |=
			name_filter_has(lfirst(cell),
							name_hash(partner, span_of_value(payment[UNSETTLED_REFERENCE]))) ||
			name_filter_has(lfirst(cell),
							name_hash(partner, span_of_value(payment[UNSETTLED_REFUND_OF])));
	if (is_named)
		keep_row(gathering, &(JournalRow){span_of_value(payment[UNSETTLED_KEY]), .partner = partner,
										  .role = ROLE_MENTION});
}

/* They have no movements, but a ledger row may have the reference or the original of one. */
static void
mention_unfinished_payments(Gathering *gathering)
{
	const Scope *scope = &gathering->reconciliation->scope;

	for (int partner = 0; partner < scope->count; partner++)
		lookup_unsettled(scope->windows[partner].name, mention_if_named, gathering);
}

/*
 * Takes what first_pass() returned.  Returns the rows in groups of one partner and item_id.  Within
 * each, they come by RowRole.
 */
Sorter *
gather_rows(Matching *matching, const List *diffs)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon gather", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Gathering gathering = {matching, matching->reconciliation, .rows = address_set_create(),
						   .batches = address_set_create()};
	uint64 unmatched = address_set_add_output(gathering.rows, llast(diffs));

	MemoryContextSwitchTo(caller);
	gathering.rows_by_id = sorter_begin(JOURNAL_ROW, unmatched);
	MemoryContextSwitchTo(memory);

	gathering.history = history_search_begin(matching->reconciliation->journals, gathering.rows);
	for (NameUse use = AS_KEY; use <= AS_ALIAS; use++)
		gathering.names[use] = record_list_begin((RecordType){sizeof(uint32)});

	load_new_rows(&gathering);
	while (record_list_count(gathering.names[AS_KEY]) > 0)
		recall(&gathering, diffs);
	if (gathering.has_references)
		mention_unfinished_payments(&gathering);

	record_list_end(gathering.names[AS_KEY]);
	record_list_end(gathering.names[AS_ALIAS]);
	history_search_end(gathering.history);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	return gathering.rows_by_id;
}
