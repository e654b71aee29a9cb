/*
 * history.h
 *	  Finds cleared rows by index.
 */
#ifndef BATCHRECON_HISTORY_H
#define BATCHRECON_HISTORY_H

#include "reconcile/address_set.h"
#include "reconcile/journal.h"

typedef enum HistoryIndex
{
	MOVEMENTS_BY_ID,
	MOVEMENTS_BY_REFERENCE,
	MOVEMENTS_BY_ORIGINAL,
	ENTRIES_BY_ID,
	ENTRIES_BY_REFERENCE,
	ENTRIES_BY_ENTRY_ID,
	HISTORY_INDEXES
} HistoryIndex;

typedef struct HistorySearch HistorySearch;

extern HistorySearch *history_search_begin(Journals *journals, AddressSet *found);
extern bool history_search(HistorySearch *search, HistoryIndex index, const char *partner,
						   SqlValue name);
extern void history_search_end(HistorySearch *search);

#endif
