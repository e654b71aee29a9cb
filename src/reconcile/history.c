/*
 * history.c
 *	  Finds cleared rows by index.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "reconcile/history.h"

#define INDEXES_PER_TABLE 3

struct HistorySearch
{
	MemoryContext context;
	Journals *journals;
	AddressSet *found;
	AddressSet *first_rows; /* of each search, with the index in place of the table */
	IndexScanDesc scans[HISTORY_INDEXES];
	TupleTableSlot *slots[HISTORY_INDEXES];
	ScanKeyData conditions[HISTORY_INDEXES][2];
};

/* Adds what it finds to the given set.  Reads with the active snapshot. */
HistorySearch *
history_search_begin(Journals *journals, AddressSet *found)
{
	HistorySearch *search = palloc0(sizeof(HistorySearch));

	search->context = CurrentMemoryContext;
	search->journals = journals;
	search->found = found;
	search->first_rows = address_set_create();
	return search;
}

static JournalTable
table_of(HistoryIndex index)
{
	return index < ENTRIES_BY_ID ? CLEARED_MOVEMENTS : CLEARED_ENTRIES;
}

/* Each index is on a name and the partner, but for that on entry_id alone. */
static void
open_index(HistorySearch *search, HistoryIndex index)
{
	Relation heap = journals_relation(search->journals, table_of(index));
	Oid oid = journal_tables[table_of(index)].indexes[index % INDEXES_PER_TABLE];
	bool by_number = index == ENTRIES_BY_ENTRY_ID;

	search->scans[index] = index_beginscan(heap, index_open(oid, AccessShareLock),
										   GetActiveSnapshot(), NULL, by_number ? 1 : 2, 0);
	search->slots[index] = table_slot_create(heap, NULL);
	ScanKeyInit(&search->conditions[index][0], 1, BTEqualStrategyNumber,
				by_number ? F_INT8EQ : F_TEXTEQ, 0);
	ScanKeyInit(&search->conditions[index][1], 2, BTEqualStrategyNumber, F_TEXTEQ, 0);
}

/*
 * Adds the partner's rows that have this name, unless it is NULL.  A million rows may all lead
 * to one name, so a search that starts at the same row as an earlier one goes no further.
 * Returns whether there is any such row.
 */
bool
history_search(HistorySearch *search, HistoryIndex index, const char *partner, SqlValue name)
{
	Datum partner_name = name.isnull ? 0 : CStringGetTextDatum(partner);
	MemoryContext caller;
	IndexScanDesc scan;
	bool found = false;

	if (name.isnull)
		return false;
	caller = MemoryContextSwitchTo(search->context);
	if (search->scans[index] == NULL)
		open_index(search, index);
	scan = search->scans[index];
	search->conditions[index][0].sk_argument = name.value;
	search->conditions[index][1].sk_argument = partner_name;
	index_rescan(scan, search->conditions[index], scan->numberOfKeys, NULL, 0);

	while (index_getnext_slot(scan, ForwardScanDirection, search->slots[index]))
	{
		ItemPointerData tid = search->slots[index]->tts_tid;
		bool is_first = !found;

		CHECK_FOR_INTERRUPTS();
		found = true;
		if (is_first && !address_set_add(search->first_rows, (RowAddress){tid, index}))
			break;
		address_set_add(search->found, (RowAddress){tid, table_of(index)});
	}
	MemoryContextSwitchTo(caller);
	return found;
}

void
history_search_end(HistorySearch *search)
{
	for (HistoryIndex index = 0; index < HISTORY_INDEXES; index++)
		if (search->scans[index])
		{
			Relation opened = search->scans[index]->indexRelation;

			ExecDropSingleTupleTableSlot(search->slots[index]);
			index_endscan(search->scans[index]);
			index_close(opened, NoLock);
		}
}
