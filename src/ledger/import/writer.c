/*
 * writer.c
 *	  Writes an import's rows to the ledger, or to ledger_overlaps.
 */
#include "postgres.h"

#include "commands/sequence.h"
#include "mb/pg_wchar.h"
#include "storage/lmgr.h"

#include "common/owner.h"
#include "ledger/import/writer.h"
#include "ledger/values/cell.h"

struct EntryWriter
{
	Table *table;
	TableWriter *rows;
	Oid entry_ids;
	SqlValue partner;
	SqlValue import_id;
	SqlValue kinds[STORED_KINDS];
};

EntryWriter *
entry_writer_begin(Table *table, const char *partner, int64 import_id)
{
	EntryWriter *writer = palloc(sizeof(EntryWriter));

	*writer = (EntryWriter){.table = table,
							.rows = table_writer_begin(table),
							.entry_ids = extension_relid("entry_ids"),
							.partner = string_value(partner),
							.import_id = value_of(Int64GetDatum(import_id))};
	for (int kind = 0; kind < STORED_KINDS; kind++)
		writer->kinds[kind] = string_value(entry_kind_names[kind]);
	return writer;
}

/* From UTF-8.  An empty text is NULL. */
static inline SqlValue
text_value(Span text)
{
	const char *converted = text.data;

	if (text.length == 0)
		return NULL_VALUE;
	if (GetDatabaseEncoding() != PG_UTF8)
		converted = pg_any_to_server(text.data, text.length, PG_UTF8);
	return converted == text.data ? span_value(text) : string_value(converted);
}

/* A long description is cut, and what the database's encoding lacks does not stop an import. */
static inline SqlValue
description_value(Span text)
{
	if (text.length > MAX_DESCRIPTION_BYTES)
		text.length = pg_encoding_mbcliplen(PG_UTF8, text.data, text.length, MAX_DESCRIPTION_BYTES);
	if (text.length == 0 || GetDatabaseEncoding() == PG_UTF8)
		return text_value(text);
	return string_value(in_server_encoding_or_marks(text));
}

/* Returns the row's entry_id.  It allocates in the current memory context, as a reader does. */
int64
entry_writer_add(EntryWriter *writer, const Entry *entry, bool with_fingerprint)
{
	int64 entry_id = nextval_internal(writer->entry_ids, false);
	SqlValue currency = string_value(entry->currency);
	SqlValue row[] = {
		[ENTRIES_PARTNER] = writer->partner,
		[ENTRIES_ITEM_ID] = text_value(entry->item_id),
		[ENTRIES_PARTNER_REFERENCE] = text_value(entry->partner_reference),
		[ENTRIES_KIND] = writer->kinds[entry->kind],
		[ENTRIES_AMOUNT] = pointer_value(entry->amount),
		[ENTRIES_CURRENCY] = currency,
		[ENTRIES_BOOKED_ON] = value_of(DateADTGetDatum(entry->booked_on)),
		[ENTRIES_LINE] = value_of(Int32GetDatum(entry->line)),
		[ENTRIES_IMPORT_ID] = writer->import_id,
		[ENTRIES_ENTRY_ID] = value_of(Int64GetDatum(entry_id)),
		[ENTRIES_FEE] = pointer_value(entry->fee),
		[ENTRIES_NET] = pointer_value(entry->net),
		[ENTRIES_NET_CURRENCY] = entry->net ? currency : NULL_VALUE,
		[ENTRIES_PAYOUT_ID] = text_value(entry->payout_id),
		[ENTRIES_DESCRIPTION] = description_value(entry->description),
		[ENTRIES_INSERTED_AT] = NULL_VALUE,
		[ENTRIES_INSERTED_BY] = NULL_VALUE,
		[OVERLAPS_FINGERPRINT] = pointer_value(with_fingerprint ? &entry->fingerprint : NULL),
	};

	if (entry->net_currency && entry->net_currency != entry->currency)
		row[ENTRIES_NET_CURRENCY] = string_value(entry->net_currency);
	table_writer_append(writer->rows, row);
	return entry_id;
}

/*
 * A scan of a BRIN index reads every page that is not summarized, which would
 * otherwise last until the next vacuum.  If one is running, it will do the work.
 */
void
summarize_new_pages(Table *table)
{
	static OwnerQuery query = {"SELECT brin_summarize_new_values($1)", {REGCLASSOID}};

	if (!ConditionalLockRelationOid(table->relid, ShareUpdateExclusiveLock))
		return;
	owner_query(&query, VALUES(value_of(ObjectIdGetDatum(table->indexes[0]))));
	UnlockRelationOid(table->relid, ShareUpdateExclusiveLock);
}

void
entry_writer_end(EntryWriter *writer)
{
	table_writer_end(writer->rows);
	summarize_new_pages(writer->table);
}
