/*
 * table_payouts.c
 *	  Finds the payout of a row that names only a group, such as one of Adyen's batches.
 *
 * The payout's own row has the id that the bank will show, and usually comes
 * last.  So a first scan notes the payout of each group.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "ledger/readers/table_payouts.h"

typedef struct PayoutGroup
{
	Span name;
	Span payout_id; /* empty if the group has several, and so no row can be said to be in one */
} PayoutGroup;

typedef struct GroupScan
{
	HTAB *groups;
	MemoryContext memory;
} GroupScan;

static uint32
hash_name(const void *key, Size size)
{
	const Span *name = key;

	return hash_bytes((const unsigned char *) name->data, name->length);
}

static int
compare_names(const void *a, const void *b, Size size)
{
	return span_compare(*(const Span *) a, *(const Span *) b);
}

static Span
copy_into(MemoryContext memory, Span text)
{
	return (Span){memcpy(MemoryContextAlloc(memory, text.length), text.data, text.length),
				  text.length};
}

static bool
note_payout(void *arg, TableLine *row)
{
	GroupScan *scan = arg;
	PayoutGroup *group;
	Span name;
	Span payout_id;
	bool known;

	if (row->role != LINE_ROW || row->rule->kind != ENTRY_PAYOUT)
		return true;
	name = field_id(row->format->payout_group, &row->input);
	payout_id = field_id(row->format->payout_id, &row->input);
	if (name.length == 0 || payout_id.length == 0)
		return true;

	group = hash_search(scan->groups, &name, HASH_ENTER, &known);
	if (!known)
		*group = (PayoutGroup){copy_into(scan->memory, name), copy_into(scan->memory, payout_id)};
	else if (!span_equal(group->payout_id, payout_id))
		group->payout_id = NO_TEXT;
	return true;
}

/* NULL if the table has no groups. */
HTAB *
payout_groups_find(const Format *format, const Layout *layout)
{
	HASHCTL shape = {.keysize = sizeof(Span),
					 .entrysize = sizeof(PayoutGroup),
					 .hash = hash_name,
					 .match = compare_names,
					 .hcxt = CurrentMemoryContext};
	GroupScan scan = {.memory = CurrentMemoryContext};

	if (!field_is_present(format->payout_group))
		return NULL;
	scan.groups = hash_create("payout groups", 16, &shape,
							  HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
	rows_scan(format, layout, note_payout, &scan);
	return scan.groups;
}

/* Empty if the row's group has no payout in this table. */
Span
payout_of_group(HTAB *groups, const TableLine *row)
{
	Span name = field_text(row->format->payout_group, &row->input);
	const PayoutGroup *group = hash_search(groups, &name, HASH_FIND, NULL);

	return group ? group->payout_id : NO_TEXT;
}
