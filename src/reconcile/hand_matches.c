/*
 * hand_matches.c
 *	  The hand matches that stand, as a reconciliation looks them up.
 *
 * People make them one at a time, so they are few enough to hold in memory.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "common/table.h"
#include "reconcile/hand_matches.h"

enum
{
	PARTNER,
	ITEM_IDS,
	ENTRY_IDS,
	UNDONE_AT
};

static const Column columns[] = {
	[PARTNER] = {"partner", TEXTOID},
	[ITEM_IDS] = {"item_ids", TEXTARRAYOID},
	[ENTRY_IDS] = {"entry_ids", INT8ARRAYOID},
	[UNDONE_AT] = {"undone_at", TIMESTAMPTZOID},
};

static Table hand_matches = {"hand_matches", columns, lengthof(columns)};

/* The matches of a scope's partners, as they are read. */
typedef struct StandingMatches
{
	const Scope *scope;
	List *all; /* of HandMatch */
	Size nitems;
	Size nentries;
} StandingMatches;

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

static void
keep_if_standing(void *state, const SqlValue *row)
{
	StandingMatches *standing = state;
	int partner = scope_partner(standing->scope, row[PARTNER]);
	HandMatch *match;

	if (partner == NO_PARTNER || !row[UNDONE_AT].isnull)
		return;
	match = palloc0(sizeof(HandMatch));
	match->partner = partner;
	match->item_ids =
		array_values(pointer_value(PG_DETOAST_DATUM_COPY(row[ITEM_IDS].value)), &match->nitems);
	match->entry_ids = array_values(row[ENTRY_IDS], &match->nentries);
	standing->all = lappend(standing->all, match);
	standing->nitems += match->nitems;
	standing->nentries += match->nentries;
}

HandMatches *
hand_matches_read(const Scope *scope)
{
	StandingMatches standing = {scope};
	HandMatches *matches = palloc0(sizeof(HandMatches));
	ListCell *cell;

	table_scan(&hand_matches, keep_if_standing, &standing);
	matches->entries = palloc(sizeof(MatchedEntry) * standing.nentries);
	matches->items = palloc(sizeof(MatchedItem) * standing.nitems);
	foreach (cell, standing.all)
		index_match(matches, lfirst(cell));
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
