/*
 * closure.c
 *	  The payments and ledger rows that a set of changes can affect.
 *
 * Ids, references and originals tie them into small clusters, and no matching
 * rule looks beyond its cluster.  So whole clusters, matched by themselves,
 * give the same findings as they would among everything else.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/memutils.h"

#include "common/owner.h"
#include "reconcile/closure.h"

#define NAMES_PER_QUERY 5000

/*
 * A row's columns for the Reader, then its copies, and whether its reference
 * counts.  One with no copies left still leads to the payment that has lost it.
 */
#define SELECT_ENTRIES(hash) \
	"SELECT partner, item_id, partner_reference, kind, amount, currency, booked_on," \
	" sum(copies), bool_or(reference_hash IS NOT NULL)" \
	" FROM batchrecon.baseline_entries WHERE " hash " = ANY ($1)" \
	" GROUP BY 1, 2, 3, 4, 5, 6, 7, scale(amount)"

enum
{
	PARTNER,
	ITEM_ID,
	REFERENCE,
	COPIES = 7,
	IS_LOOSE
};

typedef struct Handle
{
	int64 hash;
	int book;
	NameKind kind;
	Span text;
	int query; /* the one that fetches its rows */
} Handle;

typedef struct HandleSlot
{
	Handle *name;
	uint32 hash;
	char status;
} HandleSlot;

static inline bool
same_name(const Handle *a, const Handle *b)
{
	return a->book == b->book && a->kind == b->kind && span_equal(a->text, b->text);
}

#define SH_PREFIX names
#define SH_ELEMENT_TYPE HandleSlot
#define SH_KEY_TYPE Handle *
#define SH_KEY name
#define SH_HASH_KEY(table, key) ((uint32) (key)->hash)
#define SH_EQUAL(table, a, b) same_name(a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, slot) (slot)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct Closure
{
	MemoryContext context;
	const Scope *scope;
	int64 seeds;
	names_hash *known;
	List *waiting[NAME_KINDS]; /* known, and not yet followed */
	List *payments;			   /* the ids that turned out to have one */
	int queries;

	/* Where the rows go. */
	Match *match;
	Diff *diff;
	const Reader *reader;
	Reading *reading;
};

/* The hash is that of baseline_entries. */
static Handle
make_name(const Closure *closure, int book, NameKind kind, Span text)
{
	const Book *owner = &closure->scope->books[book];
	int32 seed = (int32) hash_bytes((const unsigned char *) owner->partner, owner->partner_length);

	if (text.data == NULL)
		text.data = "";
	return (Handle){
		(int64) hash_bytes_extended((const unsigned char *) text.data, text.length, (uint64) seed),
		book, kind, text};
}

static void
visit(Closure *closure, int book, NameKind kind, Span text)
{
	Handle name = make_name(closure, book, kind, text);
	bool known;
	HandleSlot *slot = names_insert(closure->known, &name, &known);
	MemoryContext caller;

	if (known)
		return;
	caller = MemoryContextSwitchTo(closure->context);
	name.text.data = span_string(name.text);
	slot->name = memcpy(palloc(sizeof(Handle)), &name, sizeof(Handle));
	closure->waiting[kind] = lappend(closure->waiting[kind], slot->name);
	MemoryContextSwitchTo(caller);
}

Closure *
closure_create(const Scope *scope)
{
	Closure *closure = palloc0(sizeof(Closure));

	closure->context = CurrentMemoryContext;
	closure->scope = scope;
	closure->known = names_create(CurrentMemoryContext, 256, NULL);
	return closure;
}

void
closure_seed(Closure *closure, int book, NameKind kind, Span name)
{
	if (++closure->seeds <= MAX_SEEDS)
		visit(closure, book, kind, name);
}

bool
closure_is_too_large(const Closure *closure)
{
	return closure->seeds > MAX_SEEDS;
}

/* Reads the payment, if there is one, and returns it. */
static Payment *
feed_payment(Closure *closure, const Handle *id)
{
	Payment *payment = lookup_payment(closure->match->lookup,
									  closure->scope->books[id->book].partner, id->text.data);

	CHECK_FOR_INTERRUPTS();
	if (payment)
		read_payment(closure->reader, closure->diff, closure->reading, payment);
	return payment;
}

static void
visit_relatives(Closure *closure, int book, const Payment *payment)
{
	ListCell *cell;

	if (payment->partner_reference)
		visit(closure, book, NAME_REFERENCE, span_of_string(payment->partner_reference));
	if (payment->refund_of)
		visit(closure, book, NAME_ID, span_of_string(payment->refund_of));
	foreach (cell, payment->refunds)
		visit(closure, book, NAME_ID, span_of_string(lfirst(cell)));
}

static int
compare_texts(const ListCell *a, const ListCell *b)
{
	return strcmp(((Handle *) lfirst(a))->text.data, ((Handle *) lfirst(b))->text.data);
}

static int
compare_hashes(const ListCell *left, const ListCell *right)
{
	int64 a = ((Handle *) lfirst(left))->hash;
	int64 b = ((Handle *) lfirst(right))->hash;

	return (a > b) - (a < b);
}

static void
follow_payments(Closure *closure, List *ids)
{
	ListCell *cell;

	list_sort(ids, compare_texts);
	foreach (cell, ids)
	{
		Handle *id = lfirst(cell);
		MemoryContext caller = MemoryContextSwitchTo(closure->match->scratch);
		Payment *payment = feed_payment(closure, id);

		if (payment)
		{
			visit_relatives(closure, id->book, payment);
			MemoryContextSwitchTo(closure->context);
			closure->payments = lappend(closure->payments, id);
		}
		MemoryContextSwitchTo(caller);
		MemoryContextReset(closure->match->scratch);
	}
}

/* The name that this query asked for and the row has.  NULL if the two only share a hash. */
static Handle *
name_asked_for(Closure *closure, const SqlValue *entry, NameKind kind)
{
	int book = book_named(closure->scope, entry[PARTNER]);
	HandleSlot *slot;
	Handle name;

	if (book < 0)
		return NULL;
	name =
		make_name(closure, book, kind, span_of_value(entry[kind == NAME_ID ? ITEM_ID : REFERENCE]));
	slot = names_lookup(closure->known, &name);
	return slot && slot->name->query == closure->queries ? slot->name : NULL;
}

/* A row is read under its id if it has one, and otherwise under its reference. */
static void
follow_entry(Closure *closure, const SqlValue *entry, const Handle *name)
{
	if (name->kind == NAME_REFERENCE && !entry[ITEM_ID].isnull)
	{
		visit(closure, name->book, NAME_ID, span_of_value(entry[ITEM_ID]));
		return;
	}

	for (int64 copy = 0; copy < DatumGetInt64(entry[COPIES].value); copy++)
	{
		CHECK_FOR_INTERRUPTS();
		closure->reader->read(closure->diff, closure->reading, THEIRS, entry);
	}
	if (value_is_true(entry[IS_LOOSE]))
		visit(closure, name->book, NAME_REFERENCE, span_of_value(entry[REFERENCE]));
}

static ArrayBuildState *
add_hash(ArrayBuildState *hashes, const Handle *name)
{
	return accumArrayResult(hashes, Int64GetDatum(name->hash), false, INT8OID,
							CurrentMemoryContext);
}

static Rows
query_by_hash(OwnerQuery *query, ArrayBuildState *hashes)
{
	return owner_query(query, VALUES(value_of(makeArrayResult(hashes, CurrentMemoryContext))));
}

/* A reference ties payments together only if some ledger row goes by it. */
static void
visit_payments_with(Closure *closure, ArrayBuildState *references)
{
	static OwnerQuery query = {"SELECT partner, idempotency_key FROM batchrecon.baseline_references"
							   " WHERE reference_hash = ANY ($1)",
							   {INT8ARRAYOID},
							   .pinned = true,
							   .by_index = true};
	Rows rows = query_by_hash(&query, references);

	for (uint64 i = 0; i < rows.count; i++)
	{
		int book = book_named(closure->scope, row_at(rows, i)[PARTNER]);

		if (book >= 0)
			visit(closure, book, NAME_ID, span_of_value(row_at(rows, i)[ITEM_ID]));
	}
}

/* One query, for the names from that one on. */
static void
follow_some_entries(Closure *closure, const List *names, int first, NameKind kind)
{
	static OwnerQuery queries[NAME_KINDS] = {
		{SELECT_ENTRIES("id_hash"), {INT8ARRAYOID}, .pinned = true, .by_index = true},
		{SELECT_ENTRIES("reference_hash"), {INT8ARRAYOID}, .pinned = true, .by_index = true}};
	ArrayBuildState *hashes = NULL;
	ArrayBuildState *used_references = NULL;
	Rows rows;

	closure->queries++;
	for (int i = first; i < Min(first + NAMES_PER_QUERY, list_length(names)); i++)
	{
		((Handle *) list_nth(names, i))->query = closure->queries;
		hashes = add_hash(hashes, list_nth(names, i));
	}

	rows = query_by_hash(&queries[kind], hashes);
	for (uint64 i = 0; i < rows.count; i++)
	{
		const Handle *name = name_asked_for(closure, row_at(rows, i), kind);

		if (name)
			follow_entry(closure, row_at(rows, i), name);
		if (name && kind == NAME_REFERENCE)
			used_references = add_hash(used_references, name);
	}
	if (used_references)
		visit_payments_with(closure, used_references);
}

static void
follow_waiting(Closure *closure, NameKind kind)
{
	List *names = closure->waiting[kind];
	MemoryContext caller;

	closure->waiting[kind] = NIL;
	if (kind == NAME_ID)
		follow_payments(closure, names);

	list_sort(names, compare_hashes);
	caller = MemoryContextSwitchTo(closure->match->scratch);
	for (int first = 0; first < list_length(names); first += NAMES_PER_QUERY)
	{
		follow_some_entries(closure, names, first, kind);
		MemoryContextReset(closure->match->scratch);
	}
	MemoryContextSwitchTo(caller);
}

/* A Match's feed.  The first call follows the seeds.  A later one reads the payments again. */
void
closure_feed(Match *match, Diff *diff, const Reader *reader, Reading *reading)
{
	Closure *closure = match->feed_state;
	MemoryContext caller = MemoryContextSwitchTo(match->scratch);
	ListCell *cell;

	closure->match = match;
	closure->diff = diff;
	closure->reader = reader;
	closure->reading = reading;

	foreach (cell, closure->payments)
	{
		feed_payment(closure, lfirst(cell));
		MemoryContextReset(match->scratch);
	}
	MemoryContextSwitchTo(caller);

	while (closure->waiting[NAME_ID] || closure->waiting[NAME_REFERENCE])
		follow_waiting(closure, closure->waiting[NAME_ID] ? NAME_ID : NAME_REFERENCE);
}
