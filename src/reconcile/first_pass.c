/*
 * first_pass.c
 *	  Scans the open journals, and sets aside the rows that plainly agree.
 *
 * Each row goes to the diff engine under one key: its id, its reference or its batch, whichever
 * most of the partner's ledger goes by.  Rows of one key that add up are set aside.  That is only
 * a shortcut.  If any row that is left could bear on them, gather.c recalls them, and the rules
 * decide.  So a row's other names go along as its aliases, and a doubtful row gets no key.
 *
 * If a ledger goes by two of those names, what the first leaves is compared again under the second.
 *
 * This runs in every process that scans.  A worker sends what it learns besides the rows, the
 * totals and how far the ledger reaches, as messages.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/memutils.h"

#include "reconcile/batch_name.h"
#include "reconcile/batch_sums.h"
#include "reconcile/first_pass.h"
#include "reconcile/hand_matches.h"

/*
 * Rows agree here only if they have the same marks: whether their day is among those that
 * the caller asked for, and whether it is in the period that is being closed.
 */
#define MARK_WANTED ROW_MARK_1
#define MARK_CLOSING ROW_MARK_2

/* Each process has its own copy.  The pointers are NULL when it is copied. */
typedef struct JournalScan
{
	bool counts;
	bool wants_payouts;
	Totals *totals;
	Lookup *lookup;
	BatchSums *batch_sums;
	int last_partner;
	int npartners;
	int nhand_entries; /* sorted entry_ids, which follow the windows */
	PartnerWindow windows[FLEXIBLE_ARRAY_MEMBER];
} JournalScan;

/* A total, whose currency, payout id and amount follow; or, with no bucket, a ledger's reach. */
typedef struct ScanMessage
{
	int64 count;
	int partner;
	Bucket bucket;
	DateADT reach;
	int currency_length;
	int payout_id_length;
} ScanMessage;

static int64 *
hand_entries(JournalScan *scan)
{
	return (int64 *) &scan->windows[scan->npartners];
}

/* Rows mostly come in runs of one partner. */
static inline int
partner_of(JournalScan *scan, const SqlValue *values)
{
	Span name = span_of_value(values[JOURNAL_PARTNER]);
	const PartnerWindow *last = &scan->windows[scan->last_partner];
	int partner;

	if (likely(short_spans_equal(name, (Span){last->name, last->name_length})))
		return scan->last_partner;
	partner = find_partner(scan->windows, scan->npartners, name);
	scan->last_partner = Max(partner, 0);
	return partner;
}

static inline uint32
key_scope(int partner, FirstKey name, EntryKind kind)
{
	return make_scope(partner, name * COMPARED_KINDS + kind);
}

static inline void
set_key(DiffRow *row, int partner, Span key, FirstKey name, EntryKind kind)
{
	row->key = key;
	row->scope = key_scope(partner, name, kind);
}

static inline void
key_movement(DiffRow *row, RowPart *part, int partner, const PartnerWindow *window,
			 const SqlValue *values)
{
	Span id = span_of_value(values[JOURNAL_ITEM_ID]);
	Span reference = span_of_value(values[JOURNAL_REFERENCE]);
	TimestampTz time = value_time(values[MOVEMENT_MOVED_AT]);
	EntryKind kind = movement_kind(values);
	FirstKey name = window->first_key;

	row->flags = ROW_ADDS_UP | (range_has_time(&window->wanted, time) ? MARK_WANTED : 0) |
				 (range_has_time(&window->closing, time) ? MARK_CLOSING : 0);

	/*
	 * A declined or cancelled payment expects no ledger row.  A movement that corrects or
	 * undoes an earlier one can be judged only with that one, which may be cleared.
	 */
	if (unlikely(movement_is_failure(values)))
	{
		row->flags |= ROW_PASSIVE;
		name = KEY_IS_ID;
	}
	else if (unlikely(DatumGetInt16(values[MOVEMENT_ITEMS].value) != 1))
		row->flags |= ROW_NEVER_AGREES;

	part->aliases[1] = name_hash(partner, span_of_value(values[MOVEMENT_REFUND_OF]));
	if (name == KEY_IS_REFERENCE)
	{
		set_key(row, partner, reference, name, kind);
		part->aliases[0] = name_hash(partner, id);
		return;
	}

	part->aliases[0] = name_hash(partner, reference);
	if (name == KEY_IS_BATCH && kind == ENTRY_PAYMENT && !values[MOVEMENT_BATCH_ID].isnull)
	{
		set_key(row, partner, (Span){DatumGetPointer(values[MOVEMENT_BATCH_ID].value), UUID_LEN},
				name, kind);
		part->aliases[1] = name_hash(partner, id);
	}
	else
		set_key(row, partner, id, KEY_IS_ID, kind);
}

/* A ledger row whose item_id is one of our keys is matched by it, never by reference or batch. */
static bool
may_be_our_id(JournalScan *scan, Span id)
{
	if (id.data == NULL)
		return false;
	if (scan->lookup == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);

		scan->lookup = lookup_begin();
		MemoryContextSwitchTo(caller);
	}
	return lookup_has_key(scan->lookup, id);
}

static inline void
key_entry(JournalScan *scan, int partner, DiffRow *row, RowPart *part, const SqlValue *values,
		  EntryKind kind, pg_uuid_t *batch_id)
{
	Span id = span_of_value(values[JOURNAL_ITEM_ID]);
	Span reference = span_of_value(values[JOURNAL_REFERENCE]);
	FirstKey name = scan->windows[partner].first_key;

	if (name == KEY_IS_REFERENCE)
	{
		set_key(row, partner, may_be_our_id(scan, id) ? (Span){NULL} : reference, name, kind);
		part->aliases[0] = name_hash(partner, id);
	}
	else if (name == KEY_IS_BATCH && kind == ENTRY_PAYMENT &&
			 (parse_batch_name(id, batch_id) ||
			  (parse_batch_name(reference, batch_id) && !may_be_our_id(scan, id))))
	{
		set_key(row, partner, (Span){(const char *) batch_id, UUID_LEN}, name, kind);
		part->aliases[0] = name_hash(partner, id);
		part->aliases[1] = name_hash(partner, reference);
	}
	else
		set_key(row, partner, id, KEY_IS_ID, kind);
}

static inline bool
is_matched_by_hand(JournalScan *scan, const SqlValue *entry)
{
	int64 entry_id = scan->nhand_entries > 0 ? DatumGetInt64(entry[LEDGER_ENTRY_ID].value) : 0;

	return scan->nhand_entries > 0 && bsearch(&entry_id, hand_entries(scan), scan->nhand_entries,
											  sizeof(int64), compare_entry_ids) != NULL;
}

/* Returns whether the row goes to the diff.  Those that may be a payout's go without a key. */
static inline bool
read_entry(JournalScan *scan, int partner, DiffRow *row, RowPart *part, const SqlValue *values,
		   pg_uuid_t *batch_id)
{
	PartnerWindow *window = &scan->windows[partner];
	DateADT day = DatumGetDateADT(values[LEDGER_BOOKED_ON].value);
	EntryKind kind =
		short_spans_equal(span_of_value(values[JOURNAL_KIND]), span_of_string("payment"))
			? ENTRY_PAYMENT
			: ledger_kind(values);

	ledger_reaches(window, day);
	row->flags = ROW_THEIRS | ROW_ADDS_UP |
				 (range_has_day(&window->wanted, day) ? MARK_WANTED : 0) |
				 (range_has_day(&window->closing, day) ? MARK_CLOSING : 0);
	row->key = (Span){NULL};
	part->aliases[0] = part->aliases[1] = NO_NAME;

	if (unlikely(!kind_is_movement(kind)))
		return scan->wants_payouts &&
			   (kind == ENTRY_PAYOUT || (kind == ENTRY_OTHER && window->is_bank));
	if (likely(!is_matched_by_hand(scan, values)))
		key_entry(scan, partner, row, part, values, kind, batch_id);
	return true;
}

static void
read_journal_row(Diff *diff, void *state, const RowAddress *address, const SqlValue *values)
{
	JournalScan *scan = state;
	int partner = partner_of(scan, values);
	RowPart part;
	pg_uuid_t batch_id;
	DiffRow row;

	if (partner == NO_PARTNER)
		return;
	if (scan->counts)
	{
		if (unlikely(scan->totals == NULL))
			scan->totals = totals_create(CurTransactionContext);
		totals_count_row(scan->totals, partner, &scan->windows[partner], address->table, values);
	}

	/* Field by field, since an initializer would first clear it all, which is slow. */
	row.scope = make_scope(partner, 0);
	part.address = *address;
	row.parts = &part;
	row.nparts = 1;
	row.amount = span_of_value(values[JOURNAL_AMOUNT]);
	row.currency = span_of_value(values[JOURNAL_CURRENCY]);
	if (holds_movements(address->table))
		key_movement(&row, &part, partner, &scan->windows[partner], values);
	else if (!read_entry(scan, partner, &row, &part, values, &batch_id))
		return;

	if (holds_movements(address->table) &&
		row.scope == key_scope(partner, KEY_IS_BATCH, ENTRY_PAYMENT))
		add_to_batch_sums(&scan->batch_sums, diff, &row);
	else
		diff_add(diff, &row);
}

static void
send_total(Diff *diff, StringInfo bytes, const Total *total)
{
	TotalKey key = total->key;
	Span amount = numeric_span(sum_numeric(&total->amount));
	ScanMessage message = {total->count, key.partner, key.bucket,
						   .currency_length = key.currency.length,
						   .payout_id_length = key.payout_id.length};

	resetStringInfo(bytes);
	appendBinaryStringInfo(bytes, (const char *) &message, sizeof(message));
	appendStringInfoString(bytes, key.currency.data);
	appendStringInfoString(bytes, key.payout_id.data ? key.payout_id.data : "");
	appendBinaryStringInfo(bytes, amount.data, amount.length);
	diff_send(diff, (Span){bytes->data, bytes->len});
}

static void
end_scan(Diff *diff, void *state)
{
	JournalScan *scan = state;
	List *totals = scan->totals ? totals_list(scan->totals) : NIL;
	StringInfoData bytes;
	ListCell *cell;

	for (int partner = 0; partner < scan->npartners; partner++)
	{
		ScanMessage message = {0, partner, BUCKETS, scan->windows[partner].reach};

		diff_send(diff, (Span){(const char *) &message, sizeof(message)});
	}

	initStringInfo(&bytes);
	foreach (cell, totals)
		send_total(diff, &bytes, lfirst(cell));
	if (scan->totals)
		totals_free(scan->totals);
	end_batch_sums(&scan->batch_sums, diff);
	if (scan->lookup)
		lookup_end(scan->lookup);
	scan->totals = NULL;
	scan->lookup = NULL;
}

static const DiffReader reader = {"batchrecon_journal_worker", read_journal_row, end_scan};

DIFF_WORKER(batchrecon_journal_worker, &reader);

static void
receive_message(Reconciliation *reconciliation, Span bytes)
{
	ScanMessage message;
	TotalKey key;

	memcpy(&message, take_bytes(&bytes, sizeof(message)).data, sizeof(message));
	if (message.bucket == BUCKETS)
	{
		ledger_reaches(&reconciliation->scope.windows[message.partner], message.reach);
		return;
	}

	key = (TotalKey){.partner = message.partner, .bucket = message.bucket};
	key.currency = take_bytes(&bytes, message.currency_length);
	if (message.payout_id_length > 0)
		key.payout_id = take_bytes(&bytes, message.payout_id_length);
	totals_add(reconciliation->totals, key, message.count, bytes, 1);
}

static JournalScan *
plan_scan(const Reconciliation *reconciliation, Size *size)
{
	const Scope *scope = &reconciliation->scope;
	int nentries;
	const int64 *entries = hand_matched_entries(reconciliation->hand_matches, &nentries);
	JournalScan *scan;

	*size = offsetof(JournalScan, windows) + sizeof(PartnerWindow) * scope->count +
			sizeof(int64) * nentries;
	scan = palloc0(*size);
	scan->counts = reconciliation->totals != NULL;
	scan->wants_payouts = reconciliation->wants_payouts;
	scan->npartners = scope->count;
	scan->nhand_entries = nentries;
	memcpy(scan->windows, scope->windows, sizeof(PartnerWindow) * scope->count);
	memcpy(hand_entries(scan), entries, sizeof(int64) * nentries);
	return scan;
}

/* Reads no more of a row than it must. */
static List *
list_sources(const JournalScan *scan, bool with_history)
{
	int last_of_movement = MOVEMENT_REFUND_OF;
	int last_of_entry = scan->nhand_entries > 0 ? LEDGER_ENTRY_ID : LEDGER_BOOKED_ON;
	List *sources = NIL;

	for (int i = 0; i < scan->npartners; i++)
		if (scan->windows[i].first_key == KEY_IS_BATCH)
			last_of_movement = MOVEMENT_BATCH_ID;
	if (scan->counts)
		last_of_entry = LEDGER_PAYOUT_ID;

	for (JournalTable table = 0; table < JOURNAL_TABLES; table++)
		if (with_history || !is_cleared(table))
			sources = lappend(sources,
							  journal_source(table, 1 + (holds_movements(table) ? last_of_movement
																				: last_of_entry)));
	return sources;
}

typedef struct SecondScan
{
	Reconciliation *reconciliation;
	JournalScan *scan;
	Diff *diff;
} SecondScan;

static void
read_row_again(void *state, RowAddress address)
{
	const SecondScan *second = state;
	MemoryContext caller = MemoryContextSwitchTo(second->reconciliation->scratch);

	read_journal_row(second->diff, second->scan, &address,
					 journals_fetch(second->reconciliation->journals, address));
	MemoryContextSwitchTo(caller);
	MemoryContextReset(second->reconciliation->scratch);
}

/* Returns a diff of the rows that the first has left, or NULL if no partner has a second key. */
static Diff *
diff_under_second_keys(Reconciliation *reconciliation, JournalScan *scan, Diff *first)
{
	SecondScan second = {reconciliation, scan};
	bool has_second_key = false;
	AddressSet *unmatched;

	for (int i = 0; i < scan->npartners; i++)
	{
		has_second_key |= scan->windows[i].second_key != scan->windows[i].first_key;
		scan->windows[i].first_key = scan->windows[i].second_key;
	}
	if (!has_second_key)
		return NULL;

	unmatched = address_set_create();
	address_set_add_output(unmatched, first);
	scan->counts = false;
	second.diff = diff_begin();
	address_set_visit_new(unmatched, read_row_again, &second);
	end_scan(second.diff, scan);
	return second.diff;
}

/*
 * Returns one or two diffs.  Each holds the rows that it has set aside, and diff_next() on the last
 * gives all the others.  Also adds every row to the totals, and finds how far each ledger reaches.
 */
List *
first_pass(Reconciliation *reconciliation)
{
	Diff *diff = diff_begin();
	Size size;
	JournalScan *scan = plan_scan(reconciliation, &size);
	Diff *second;
	Span message;

	diff_scan(diff, list_sources(scan, reconciliation->scans_history), &reader, scan, size);
	while (diff_receive(diff, &message))
		receive_message(reconciliation, message);
	diff_compare(diff);

	second = diff_under_second_keys(reconciliation, scan, diff);
	if (second == NULL)
		return list_make1(diff);
	diff_compare(second);
	return list_make2(diff, second);
}
