/*
 * hand_matches.c
 *	  The hand matches that stand, as a reconciliation looks them up.
 *
 * People make them one at a time, so they are few enough to hold in memory.
 */
#include "postgres.h"

#include "common/owner.h"
#include "reconcile/hand_matches.h"

typedef struct MatchedEntry
{
	int64 entry_id; /* first, for compare_entry_ids() */
	HandMatch *match;
} MatchedEntry;

typedef struct MatchedItem
{
	Span item_id;
	HandMatch *match;
} MatchedItem;

/* Both arrays are sorted. */
struct HandMatches
{
	MatchedEntry *entries;
	int nentries;
	MatchedItem *items;
	int nitems;
};

int
compare_entry_ids(const void *a, const void *b)
{
	return (*(const int64 *) a > *(const int64 *) b) - (*(const int64 *) a < *(const int64 *) b);
}

static int
compare_item_ids(const void *a, const void *b)
{
	return span_compare(*(const Span *) a, *(const Span *) b);
}

static void
index_match(HandMatches *matches, HandMatch *match)
{
	for (int i = 0; i < match->nentries; i++)
		matches->entries[matches->nentries++] =
			(MatchedEntry){DatumGetInt64(match->entry_ids[i].value), match};
	for (int i = 0; i < match->nitems; i++)
		matches->items[matches->nitems++] = (MatchedItem){span_of_value(match->item_ids[i]), match};
}

HandMatches *
hand_matches_read(const Scope *scope)
{
	static OwnerQuery query = {"SELECT partner, item_ids, entry_ids FROM batchrecon.hand_matches"
							   " WHERE partner = ANY ($1) AND undone_at IS NULL",
							   {TEXTARRAYOID},
							   .stable = true};
	Rows rows = owner_query(&query, VALUES(scope_names(scope, false)));
	HandMatch *all = palloc0(sizeof(HandMatch) * rows.count);
	HandMatches *matches = palloc0(sizeof(HandMatches));
	Size nentries = 0;
	Size nitems = 0;

	for (uint64 i = 0; i < rows.count; i++)
	{
		all[i].partner = scope_partner(scope, row_at(rows, i)[0]);
		all[i].item_ids = array_values(row_at(rows, i)[1], &all[i].nitems);
		all[i].entry_ids = array_values(row_at(rows, i)[2], &all[i].nentries);
		nitems += all[i].nitems;
		nentries += all[i].nentries;
	}

	matches->entries = palloc(sizeof(MatchedEntry) * nentries);
	matches->items = palloc(sizeof(MatchedItem) * nitems);
	for (uint64 i = 0; i < rows.count; i++)
		index_match(matches, &all[i]);
	qsort(matches->entries, matches->nentries, sizeof(MatchedEntry), compare_entry_ids);
	qsort(matches->items, matches->nitems, sizeof(MatchedItem), compare_item_ids);
	return matches;
}

/* Sorted. */
const int64 *
hand_matched_entries(const HandMatches *matches, int *count)
{
	int64 *entry_ids = palloc(sizeof(int64) * matches->nentries);

	for (*count = 0; *count < matches->nentries; ++*count)
		entry_ids[*count] = matches->entries[*count].entry_id;
	return entry_ids;
}

/* Or NULL, as for the next. */
HandMatch *
hand_match_of_entry(const HandMatches *matches, int64 entry_id)
{
	const MatchedEntry *found = bsearch(&entry_id, matches->entries, matches->nentries,
										sizeof(MatchedEntry), compare_entry_ids);

	return found ? found->match : NULL;
}

HandMatch *
hand_match_of_item(const HandMatches *matches, int partner, Span item_id)
{
	const MatchedItem *found =
		bsearch(&item_id, matches->items, matches->nitems, sizeof(MatchedItem), compare_item_ids);

	return found && found->match->partner == partner ? found->match : NULL;
}
