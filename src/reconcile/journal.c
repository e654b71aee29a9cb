/*
 * journal.c
 *	  The two journals, our movements and the partner's ledger, and a row of either.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "utils/snapmgr.h"

#include "diff/rewrites.h"
#include "reconcile/journal.h"

StaticAssertDecl(ENTRY_PAYMENT < COMPARED_KINDS && ENTRY_REFUND < COMPARED_KINDS &&
					 ENTRY_RETURN < COMPARED_KINDS && COMPARED_KINDS == 4,
				 "the kinds that are compared come first");

static const Column movement_columns[MOVEMENT_COLUMNS] = {
	[JOURNAL_PARTNER] = {"partner", TEXTOID},
	[JOURNAL_ITEM_ID] = {"item_id", TEXTOID},
	[JOURNAL_REFERENCE] = {"partner_reference", TEXTOID},
	[JOURNAL_KIND] = {"kind", CHAROID},
	[JOURNAL_AMOUNT] = {"amount", NUMERICOID},
	[JOURNAL_CURRENCY] = {"currency", TEXTOID},
	[MOVEMENT_MOVED_AT] = {"moved_at", TIMESTAMPTZOID},
	[MOVEMENT_ITEMS] = {"items", INT2OID},
	[MOVEMENT_REFUND_OF] = {"refund_of", TEXTOID},
	[MOVEMENT_BATCH_ID] = {"batch_id", UUIDOID},
	[MOVEMENT_PROVED] = {"proved", BOOLOID},
};

static const Column ledger_columns[LEDGER_COLUMNS] = {
	[JOURNAL_PARTNER] = {"partner", TEXTOID},
	[JOURNAL_ITEM_ID] = {"item_id", TEXTOID},
	[JOURNAL_REFERENCE] = {"partner_reference", TEXTOID},
	[JOURNAL_KIND] = {"kind", TEXTOID},
	[JOURNAL_AMOUNT] = {"amount", NUMERICOID},
	[JOURNAL_CURRENCY] = {"currency", TEXTOID},
	[LEDGER_BOOKED_ON] = {"booked_on", DATEOID},
	[LEDGER_ENTRY_ID] = {"entry_id", INT8OID},
	[LEDGER_FEE] = {"fee", NUMERICOID},
	[LEDGER_NET] = {"net", NUMERICOID},
	[LEDGER_NET_CURRENCY] = {"net_currency", TEXTOID},
	[LEDGER_PAYOUT_ID] = {"payout_id", TEXTOID},
	[LEDGER_DESCRIPTION] = {"description", TEXTOID},
};

/* history.c relies on the order of the indexes. */
Table journal_tables[JOURNAL_TABLES] = {
	[OPEN_MOVEMENTS] = {"open_movements", movement_columns, MOVEMENT_COLUMNS},
	[OPEN_ENTRIES] = {"ledger_entries", ledger_columns, LEDGER_COLUMNS},
	[CLEARED_MOVEMENTS] = {"cleared_movements",
						   movement_columns,
						   MOVEMENT_COLUMNS,
						   {"cleared_movements_by_id", "cleared_movements_by_reference",
							"cleared_movements_by_original"}},
	[CLEARED_ENTRIES] = {"cleared_entries",
						 ledger_columns,
						 LEDGER_COLUMNS,
						 {"cleared_entries_by_id", "cleared_entries_by_reference",
						  "cleared_entries_by_entry_id"}},
};

struct Journals
{
	Relation relations[JOURNAL_TABLES];
	TupleTableSlot *slots[JOURNAL_TABLES];
	SqlValue values[LEDGER_COLUMNS];
};

EntryKind
ledger_kind(const SqlValue *entry)
{
	Span name = span_of_value(entry[JOURNAL_KIND]);

	for (EntryKind kind = 0; kind < STORED_KINDS; kind++)
		if (short_spans_equal(name, span_of_string(entry_kind_names[kind])))
			return kind;
	return ENTRY_OTHER;
}

/* The first so many columns of a table that journals_open() has locked. */
DiffSource *
journal_source(JournalTable table, int ncolumns)
{
	DiffSource *source = palloc(sizeof(DiffSource));

	*source = (DiffSource){journal_tables[table].relid, table, ncolumns};
	for (int i = 0; i < ncolumns; i++)
		source->columns[i] = (AttrNumber) (journal_tables[table].positions[i] + 1);
	return source;
}

/* Before a snapshot is taken: to one from before a wait here, a reloaded table would look empty. */
void
lock_journals(void)
{
	for (JournalTable table = 0; table < JOURNAL_TABLES; table++)
		table_close(table_open_ours(&journal_tables[table], AccessShareLock), NoLock);
}

Journals *
journals_open(void)
{
	Journals *journals = palloc(sizeof(Journals));

	for (JournalTable table = 0; table < JOURNAL_TABLES; table++)
	{
		journals->relations[table] = table_open_ours(&journal_tables[table], AccessShareLock);
		journals->slots[table] = table_slot_create(journals->relations[table], NULL);
		check_not_rewritten(journals->relations[table]);
	}
	return journals;
}

Relation
journals_relation(const Journals *journals, JournalTable table)
{
	return journals->relations[table];
}

/* Fills in the columns that journal.h numbers. */
void
journal_values(JournalTable table, TupleTableSlot *row, SqlValue *values)
{
	const int *positions = journal_tables[table].positions;

	slot_getallattrs(row);
	for (int i = 0; i < journal_tables[table].ncolumns; i++)
		values[i] = (SqlValue){row->tts_values[positions[i]], row->tts_isnull[positions[i]]};
}

/* The row's columns, which last until the next call.  NULL if no visible row is there. */
const SqlValue *
journals_fetch(Journals *journals, RowAddress address)
{
	TupleTableSlot *slot = journals->slots[address.table];

	if (!table_tuple_fetch_row_version(journals->relations[address.table], &address.tid,
									   GetActiveSnapshot(), slot))
		return NULL;
	journal_values(address.table, slot, journals->values);
	return journals->values;
}

static void
read_movement(JournalRow *row, const Calendar *calendar, const SqlValue *values)
{
	row->role = movement_is_failure(values) ? ROLE_MENTION : ROLE_MOVEMENT;
	row->kind = movement_kind(values);
	row->day = calendar_day(calendar, value_time(values[MOVEMENT_MOVED_AT]));
	row->items = DatumGetInt16(values[MOVEMENT_ITEMS].value);
	row->original = span_of_value(values[MOVEMENT_REFUND_OF]);
	row->proved = value_is_true(values[MOVEMENT_PROVED]);
	row->has_batch = !values[MOVEMENT_BATCH_ID].isnull;
	if (row->has_batch)
		row->batch_id = *DatumGetUUIDP(values[MOVEMENT_BATCH_ID].value);
}

/* The row points into the values.  Its partner must be in the scope. */
JournalRow
journal_row(const Scope *scope, RowAddress address, const SqlValue *values)
{
	JournalRow row = {
		.item_id = span_of_value(values[JOURNAL_ITEM_ID]),
		.reference = span_of_value(values[JOURNAL_REFERENCE]),
		.currency = span_of_value(values[JOURNAL_CURRENCY]),
		.amount = span_of_value(values[JOURNAL_AMOUNT]),
		.address = address,
		.partner = scope_partner(scope, values[JOURNAL_PARTNER]),
	};

	Assert(row.partner != NO_PARTNER);
	if (holds_movements(address.table))
		read_movement(&row, &scope->terms[row.partner].calendar, values);
	else
	{
		row.role = ROLE_LEDGER;
		row.kind = ledger_kind(values);
		row.day = DatumGetDateADT(values[LEDGER_BOOKED_ON].value);
		row.entry_id = DatumGetInt64(values[LEDGER_ENTRY_ID].value);
	}
	return row;
}

/* The tables stay locked. */
void
journals_close(Journals *journals)
{
	for (JournalTable table = 0; table < JOURNAL_TABLES; table++)
	{
		ExecDropSingleTupleTableSlot(journals->slots[table]);
		table_close(journals->relations[table], NoLock);
	}
}
