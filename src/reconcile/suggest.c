/*
 * suggest.c
 *	  suggest_matches(): likely pairs among the items and rows that found no counterpart.
 *
 * Comparing each with each would take quadratic time.  So both are sorted under clues that a
 * likely pair shares, and each meets only its few nearest neighbours there.  One clue is the
 * amount.  The others are a name with each of its characters left out in turn: two names that
 * are one typing slip apart always have such a clue in common.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "guard/guard.h"
#include "reconcile/reconciliation.h"

#define NEAR_DAYS 7
#define MAX_SUGGESTIONS 3

/* Shorter names are all a slip apart, and nobody types longer ones. */
#define MIN_NAME_BYTES 4
#define MAX_NAME_BYTES 64

/* An item with no row, or a row with no item. */
typedef struct Unmatched
{
	Span item_id;
	Span reference;
	Span currency;
	Span amount; /* without its scale */
	int64 entry_id;
	DateADT day;
	Side side;
} Unmatched;

#define UNMATCHED RECORD_TYPE(Unmatched, amount)

/* From the likeliest. */
typedef enum Likeness
{
	ALIKE_IN_BOTH,
	ALIKE_IN_AMOUNT,
	ALIKE_IN_NAME,
	UNLIKE
} Likeness;

static const char *const reasons[] = {
	[ALIKE_IN_BOTH] = "ids a typing slip apart, and the same amount",
	[ALIKE_IN_AMOUNT] = "the same amount on near days",
	[ALIKE_IN_NAME] = "ids a typing slip apart",
};

typedef struct Suggestion
{
	Span item_id;
	int64 entry_id;
	Likeness likeness;
} Suggestion;

typedef struct Suggesting
{
	RecordList *unmatched[2]; /* by Side */
	Sorter *by_clue;
	Sorter *suggestions;
} Suggesting;

static void
keep_if_unmatched(Reconciliation *reconciliation, const Finding *finding)
{
	Suggesting *suggesting = reconciliation->state;
	Side side = finding->count[OURS] > 0 ? OURS : THEIRS;

	if (side == OURS ? finding->nentries > 0
					 : finding->kind != MISSING_IN_OUTBOX || finding->nentries != 1)
		return;
	record_list_add(
		suggesting->unmatched[side],
		&(Unmatched){finding->item_id, finding->reference, finding->currency,
					 amount_without_scale(numeric_span(sum_numeric(&finding->amount[side]))),
					 side == OURS ? 0 : finding->entry_ids[0],
					 side == OURS ? finding->our_day : finding->booked_on, side});
}

static bool
is_typed_name(Span name)
{
	return name.length >= MIN_NAME_BYTES && name.length <= MAX_NAME_BYTES;
}

/* At most one character is wrong, missing, extra, or swapped with its neighbour. */
static bool
is_a_slip_apart(Span a, Span b)
{
	if (!is_typed_name(a) || !is_typed_name(b))
		return false;
	for (; a.length > 0 && b.length > 0 && a.data[0] == b.data[0]; a.length--, b.length--)
	{
		a.data++;
		b.data++;
	}
	for (; a.length > 0 && b.length > 0 && a.data[a.length - 1] == b.data[b.length - 1]; a.length--)
		b.length--;
	return (a.length <= 1 && b.length <= 1) ||
		   (a.length == 2 && b.length == 2 && a.data[0] == b.data[1] && a.data[1] == b.data[0]);
}

static void
suggest_if_alike(Suggesting *suggesting, const Unmatched *item, const Unmatched *row)
{
	int days_apart = abs(item->day - row->day);
	bool same_amount =
		span_equal(item->currency, row->currency) && span_equal(item->amount, row->amount);
	bool near_name = is_a_slip_apart(item->item_id, row->item_id) ||
					 is_a_slip_apart(item->item_id, row->reference) ||
					 is_a_slip_apart(item->reference, row->item_id) ||
					 is_a_slip_apart(item->reference, row->reference);
	Likeness likeness = same_amount && days_apart <= NEAR_DAYS ? ALIKE_IN_AMOUNT : UNLIKE;

	if (near_name)
		likeness = same_amount ? ALIKE_IN_BOTH : ALIKE_IN_NAME;
	if (likeness == UNLIKE)
		return;

	sorter_put_number(suggesting->suggestions, row->entry_id);
	sorter_end_group(suggesting->suggestions);
	sorter_put_number(suggesting->suggestions, likeness);
	sorter_put_number(suggesting->suggestions, days_apart);
	sorter_put_text(suggesting->suggestions, item->item_id);
	sorter_add(suggesting->suggestions, &(Suggestion){item->item_id, row->entry_id, likeness});
}

/* Fills in the hashes of its amount, and of its names whole and less one character. */
static int
list_clues(const Unmatched *unmatched, uint32 *clues)
{
	Span names[] = {unmatched->item_id, unmatched->reference};
	char shortened[MAX_NAME_BYTES];
	int count = 0;

	clues[count++] = name_hash(1, unmatched->amount);
	for (int i = 0; i < lengthof(names); i++)
	{
		if (!is_typed_name(names[i]))
			continue;
		clues[count++] = name_hash(0, names[i]);
		memcpy(shortened, names[i].data + 1, names[i].length - 1);
		for (int left_out = 0; left_out < names[i].length; left_out++)
		{
			clues[count++] = name_hash(0, (Span){shortened, names[i].length - 1});
			shortened[left_out] = names[i].data[left_out];
		}
	}
	return count;
}

/*
 * Reads one side.  Of its clues, it takes those that the other side is known to have, or all if
 * that is NULL.  It returns them as a filter, and sorts the side under them unless it is NULL.
 */
static NameFilter *
take_clues(Suggesting *suggesting, Side side, const NameFilter *other_side)
{
	uint32 clues[1 + 2 * (MAX_NAME_BYTES + 1)];
	NameFilter *taken = name_filter_create(record_list_count(suggesting->unmatched[side]) * 8,
										   (Size) diff_sort_memory() * 1024);
	Unmatched unmatched;

	while (record_list_next(suggesting->unmatched[side], &unmatched))
		for (int i = list_clues(&unmatched, clues) - 1; i >= 0; i--)
		{
			if (other_side && !name_filter_has(other_side, clues[i]))
				continue;
			name_filter_add(taken, clues[i]);
			if (other_side == NULL)
				continue;
			sorter_put_number(suggesting->by_clue, clues[i]);
			sorter_end_group(suggesting->by_clue);
			sorter_put_text(suggesting->by_clue, unmatched.currency);
			sorter_put_bytes(suggesting->by_clue, unmatched.amount);
			sorter_put_number(suggesting->by_clue, unmatched.day);
			sorter_put_text(suggesting->by_clue, unmatched.item_id);
			sorter_add(suggesting->by_clue, &unmatched);
		}
	return taken;
}

static void
keep_copy(Unmatched *kept, const Unmatched *unmatched)
{
	Span *spans = (Span *) kept;

	for (int i = 0; i < UNMATCHED.nspans; i++)
		if (spans[i].data)
			pfree(unconstify(char *, spans[i].data));
	*kept = *unmatched;
	for (int i = 0; i < UNMATCHED.nspans; i++)
		if (spans[i].data)
			spans[i].data = memcpy(palloc(spans[i].length), spans[i].data, spans[i].length);
}

/* Each meets the last few of the other side that came before it under this clue. */
static void
meet_neighbours(Suggesting *suggesting)
{
	Unmatched recent[2][MAX_SUGGESTIONS] = {0};
	uint64 seen[2] = {0};
	Unmatched next;

	while (sorter_next(suggesting->by_clue, &next))
	{
		for (uint64 i = 0; i < Min(seen[!next.side], MAX_SUGGESTIONS); i++)
			if (next.side == OURS)
				suggest_if_alike(suggesting, &next, &recent[THEIRS][i]);
			else
				suggest_if_alike(suggesting, &recent[OURS][i], &next);
		keep_copy(&recent[next.side][seen[next.side]++ % MAX_SUGGESTIONS], &next);
	}
}

/* A pair that met under several clues comes several times in a row. */
static void
return_best(FunctionCallInfo fcinfo, Sorter *suggestions)
{
	Span last = {NULL};
	Suggestion next;

	for (int count = 0; count < MAX_SUGGESTIONS && sorter_next(suggestions, &next);)
		if (!span_equal(next.item_id, last))
		{
			last = span_copy(next.item_id);
			result_add(fcinfo, VALUES(span_value(last), value_of(Int64GetDatum(next.entry_id)),
									  string_value(reasons[next.likeness])));
			count++;
		}
}

SQL_FUNCTION(batchrecon_suggest_matches)
{
	Suggesting suggesting = {{record_list_begin(UNMATCHED), record_list_begin(UNMATCHED)}};
	Reconciliation reconciliation = {.state = &suggesting, .on_finding = keep_if_unmatched};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon clue", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;

	guard_reconciliation();
	result_begin(fcinfo);
	reconciliation.scope = scope_create(required(ARG(0), "partner"), NULL_VALUE, NULL_VALUE, false);
	reconcile_journals(&reconciliation);

	suggesting.by_clue = sorter_begin(UNMATCHED, 0);
	suggesting.suggestions = sorter_begin(RECORD_TYPE(Suggestion, item_id), 0);
	take_clues(&suggesting, OURS,
			   take_clues(&suggesting, THEIRS, take_clues(&suggesting, OURS, NULL)));

	caller = MemoryContextSwitchTo(scratch);
	for (; sorter_next_group(suggesting.by_clue); MemoryContextReset(scratch))
		meet_neighbours(&suggesting);
	for (; sorter_next_group(suggesting.suggestions); MemoryContextReset(scratch))
		return_best(fcinfo, suggesting.suggestions);
	MemoryContextSwitchTo(caller);

	sorter_end(suggesting.by_clue);
	sorter_end(suggesting.suggestions);
	record_list_end(suggesting.unmatched[OURS]);
	record_list_end(suggesting.unmatched[THEIRS]);
	return (Datum) 0;
}
