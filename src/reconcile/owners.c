/*
 * owners.c
 *	  Whose a finding is: the person to whom its item was assigned, or else its partner's owner.
 */
#include "postgres.h"

#include "reconcile/owners.h"

/* Of one partner, or of all for NULL. */
Rows
read_assignments(SqlValue partner)
{
	static OwnerQuery query = {"SELECT partner, item_id, owner FROM batchrecon.assignments"
							   " WHERE partner = $1 OR $1 IS NULL ORDER BY 1, 2",
							   {TEXTOID},
							   .stable = true};

	return owner_query(&query, VALUES(partner));
}

static int
compare_with_assignment(const void *wanted, const void *row)
{
	const Span *names = wanted;
	const SqlValue *assignment = row;
	int order = span_compare(names[0], span_of_value(assignment[0]));

	return order != 0 ? order : span_compare(names[1], span_of_value(assignment[1]));
}

SqlValue
finding_owner(Rows assignments, const Scope *scope, const Finding *finding)
{
	Span names[] = {span_of_string(scope->windows[finding->partner].name), finding->item_id};
	const SqlValue *assignment = NULL;

	if (finding->item_id.data)
		assignment = bsearch(names, assignments.values, assignments.count,
							 sizeof(SqlValue) * assignments.width, compare_with_assignment);
	return assignment ? assignment[2] : string_value(scope->terms[finding->partner].owner);
}
