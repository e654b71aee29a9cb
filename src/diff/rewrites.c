/*
 * rewrites.c
 *	  Refuses a table that the active snapshot can no longer read as it was.
 *
 * A query locks its tables before it takes a snapshot, but a function cannot.  A table that was
 * truncated, rewritten or made anew in between would look empty, and a partition that was dropped
 * would be missed.  So the catalog as the snapshot sees it is compared with the catalog of now.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "diff/rewrites.h"

static void
raise_rewritten(Relation table)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to a concurrent rewrite of \"%s\"",
				   RelationGetRelationName(table)),
			errhint("Reconcile again, in a new transaction."));
}

/* Copies of a catalog's rows that have this OID in a column, as the active snapshot sees them. */
static List *
catalog_rows(Oid catalog_id, Oid index, AttrNumber column, Oid value)
{
	Relation catalog = table_open(catalog_id, AccessShareLock);
	List *rows = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
	scan = systable_beginscan(catalog, index, true, GetActiveSnapshot(), 1, &key);
	while ((row = systable_getnext(scan)) != NULL)
		rows = lappend(rows, heap_copytuple(row));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return rows;
}

/* Was the table's row in pg_class written before every transaction that the snapshot misses? */
static bool
is_older_than_snapshot(Relation table)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(table)));
	bool is_older;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for relation %u", RelationGetRelid(table));
	is_older =
		TransactionIdPrecedes(HeapTupleHeaderGetXmin(row->t_data), GetActiveSnapshot()->xmin);
	ReleaseSysCache(row);
	return is_older;
}

/* The table must be locked. */
void
check_not_rewritten(Relation table)
{
	List *as_it_was;

	if (is_older_than_snapshot(table))
		return;
	as_it_was = catalog_rows(RelationRelationId, ClassOidIndexId, Anum_pg_class_oid,
							 RelationGetRelid(table));
	if (as_it_was == NIL ||
		((Form_pg_class) GETSTRUCT((HeapTuple) linitial(as_it_was)))->relfilenode !=
			table->rd_rel->relfilenode)
		raise_rewritten(table);
}

static void
check_same_children(Relation table)
{
	Oid relid = RelationGetRelid(table);
	List *now = find_inheritance_children(relid, NoLock);
	List *then = NIL;
	ListCell *cell;

	foreach (cell, catalog_rows(InheritsRelationId, InheritsParentIndexId,
								Anum_pg_inherits_inhparent, relid))
		if (!((Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(cell)))->inhdetachpending)
			then = lappend_oid(then,
							   ((Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(cell)))->inhrelid);
	list_sort(now, list_oid_cmp);
	list_sort(then, list_oid_cmp);
	if (!equal(now, then))
		raise_rewritten(table);
}

/* Locks and checks a relation of any kind, with its partitions or child tables. */
void
check_family_not_rewritten(Oid relid)
{
	List *family = find_all_inheritors(relid, AccessShareLock, NULL);
	ListCell *cell;

	foreach (cell, family)
	{
		Relation member = relation_open(lfirst_oid(cell), AccessShareLock);

		check_not_rewritten(member);
		check_same_children(member);
		relation_close(member, NoLock);
	}
}
