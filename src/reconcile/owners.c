/*
 * owners.c
 *	  Whose a finding is: the person to whom its item was assigned, or else its partner's owner.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "reconcile/owners.h"

static const Column columns[] = {{"partner", TEXTOID}, {"item_id", TEXTOID}, {"owner", TEXTOID}};
static Table assignments_table = {"assignments", columns, lengthof(columns), {"assignments_pkey"}};

typedef struct Assignment
{
	Span partner;
	Span item_id;
	Span owner;
} Assignment;

static void
keep_assignment(void *state, const SqlValue *row)
{
	List **assignments = state;
	Assignment *assignment = palloc(sizeof(Assignment));

	*assignment = (Assignment){span_copy(span_of_value(row[0])), span_copy(span_of_value(row[1])),
							   span_copy(span_of_value(row[2]))};
	*assignments = lappend(*assignments, assignment);
}

/* Of one partner, or of all for NULL.  They are in the order of partner and item. */
List *
read_assignments(SqlValue partner)
{
	List *assignments = NIL;

	table_visit(&assignments_table, partner, keep_assignment, &assignments);
	return assignments;
}

static int
compare_with_assignment(const void *key, const void *cell)
{
	const Assignment *wanted = key;
	const Assignment *assignment = lfirst((const ListCell *) cell);
	int order = span_compare(wanted->partner, assignment->partner);

	return order != 0 ? order : span_compare(wanted->item_id, assignment->item_id);
}

SqlValue
finding_owner(const List *assignments, const Scope *scope, const Finding *finding)
{
	Assignment wanted = {span_of_string(scope->windows[finding->partner].name), finding->item_id};
	const ListCell *found = NULL;

	if (assignments != NIL && finding->item_id.data)
		found = bsearch(&wanted, list_head(assignments), list_length(assignments), sizeof(ListCell),
						compare_with_assignment);
	return found ? span_value(((const Assignment *) lfirst(found))->owner)
				 : string_value(scope->terms[finding->partner].owner);
}
