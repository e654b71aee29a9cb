/*
 * bookings.c
 *	  Keeps one entry in the ledger for each booking that a bank reports several times.
 *
 * A bank may report a booking as pending, in a notification, in each intraday
 * report, and in the statement.  The entries differ in their text, and some list a
 * batch's details where others do not, so fingerprints cannot find them.
 *
 * ledger_bank_entries has a row for each entry, which names its booking.  The
 * ledger has the rows of each booking's best entry: the highest in rank, and of
 * those the first.  The rows of the others wait in ledger_overlaps, for a void.
 *
 * The caller holds the partner's ledger lock.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "common/owner.h"
#include "ledger/import/bookings.h"
#include "ledger/import/pairing.h"

static const Column columns[] = {
	{"import_id", INT8OID},	  {"first_entry_id", INT8OID}, {"last_entry_id", INT8OID},
	{"amount_hash", INT8OID}, {"reference_hash", INT8OID}, {"ids_hash", INT8OID},
	{"text_hash", INT8OID},	  {"booked_on", DATEOID},	   {"message", INT4OID},
	{"rank", INT2OID},		  {"is_final", BOOLOID},	   {"is_known", BOOLOID},
};

Table ledger_bank_entries = {"ledger_bank_entries",
							 columns,
							 lengthof(columns),
							 {"ledger_bank_entries_by_import"},
							 .indexed_by_page = true};

/* A row of ledger_bank_entries. */
typedef struct StoredEntry
{
	BankReport report;
	ItemPointerData address;
	int64 first_entry_id;
	int message; /* -1 for an entry of an earlier import */
} StoredEntry;

/* Goes through the entries in the order of their amounts. */
typedef struct BookingMerge
{
	MemoryContext amount_memory;
	int64 amount_hash;
	List *entries; /* of StoredEntry, with that amount: earlier imports first, by booking */

	/* The entries of this import that report an earlier booking, and those bookings. */
	ArrayBuildState *paired; /* their addresses */
	ArrayBuildState *bookings;
} BookingMerge;

static SqlValue
hash_value(int64 hash)
{
	return (SqlValue){Int64GetDatum(hash), hash == 0};
}

/* "message" numbers the parts of an import whose entries may repeat each other's. */
void
bank_entry_store(TableWriter *writer, int64 import_id, int message, const BankEntry *entry,
				 const EntryRows *rows)
{
	int rank = (entry->ids_hash != 0 ? RANK_HAS_IDS : 0) +
			   (rows->count > 1 ? RANK_HAS_DETAILS : 0) + (entry->is_booked ? RANK_IS_BOOKED : 0);
	SqlValue values[lengthof(columns)] = {
		value_of(Int64GetDatum(import_id)),
		value_of(Int64GetDatum(rows->first_entry_id)),
		{Int64GetDatum(rows->last_entry_id), rows->count == 1},
		value_of(Int64GetDatum(entry->amount_hash)),
		hash_value(entry->reference_hash),
		hash_value(entry->ids_hash),
		hash_value(entry->text_hash),
		day_value(entry->day),
		value_of(Int32GetDatum(message)),
		value_of(Int16GetDatum(rank)),
		value_of(BoolGetDatum(entry->is_booked && !entry->is_provisional)),
		value_of(BoolGetDatum(rows->some_known)),
	};

	table_writer_append(writer, values);
}

/* The partner's imports that may share a booking with this one, as a sorted array. */
static SqlValue
nearby_imports(SqlValue import_id, bool *some_provisional)
{
	static OwnerQuery query = {
		"SELECT array_agg(near.import_id ORDER BY near.import_id), bool_or(near.has_provisional_entries) "
		"FROM batchrecon.ledger_imports i JOIN batchrecon.ledger_imports near USING (partner) "
		"WHERE i.import_id = $1 AND near.voided_at IS NULL"
		"  AND near.last_day >= i.first_day - $2 AND near.first_day <= i.last_day + $2",
		{INT8OID, INT4OID},
		.latest = true,
		.by_index = true};
	SqlValue *row = row_at(
		owner_query(&query, VALUES(import_id, value_of(Int32GetDatum(2 * PENDING_DAYS)))), 0);

	if (some_provisional)
		*some_provisional = value_is_true(row[1]);
	return row[0];
}

static void
visit_latest(OwnerQuery *query, int nargs, const SqlValue *args, RowVisitor each, void *state)
{
	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	owner_query_each(query, nargs, args, each, state);
	PopActiveSnapshot();
}

static BankReport *
new_booking(const BankReport *entry)
{
	BankReport *booking = palloc(sizeof(BankReport));

	*booking = *entry;
	booking->is_known = false;
	return booking;
}

static int
compare_bookings(const void *first, const void *second)
{
	int64 a = (*(BankReport *const *) first)->booking;
	int64 b = (*(BankReport *const *) second)->booking;

	return (a > b) - (a < b);
}

/* Each entry adds to the booking that it was paired with, or is a new one.  Gives their number. */
static int
add_to_bookings(BankReport **entries, int nentries, BankReport **bookings, int nbookings)
{
	int count = nbookings;

	qsort(bookings, nbookings, sizeof(BankReport *), compare_bookings);
	for (int i = 0; i < nentries; i++)
	{
		BankReport **booking =
			bsearch(&entries[i], bookings, nbookings, sizeof(BankReport *), compare_bookings);

		if (booking)
			report_absorb(*booking, entries[i]);
		else
			bookings[count++] = new_booking(entries[i]);
	}
	return count;
}

/* Pairs the new entries of one amount, message by message, with the bookings before them. */
static void
pair_amount(BookingMerge *merge)
{
	int count = list_length(merge->entries);
	BankReport **bookings = palloc(sizeof(BankReport *) * count);
	BankReport **message = palloc(sizeof(BankReport *) * count);
	int nbookings = 0;
	int nmessage = 0;

	for (int i = 0; i < count; i++)
	{
		StoredEntry *entry = list_nth(merge->entries, i);
		const StoredEntry *next = i + 1 < count ? list_nth(merge->entries, i + 1) : NULL;

		CHECK_FOR_INTERRUPTS();
		if (entry->message >= 0)
			message[nmessage++] = &entry->report;
		else if (nbookings > 0 && bookings[nbookings - 1]->booking == entry->report.booking)
			report_absorb(bookings[nbookings - 1], &entry->report);
		else
			bookings[nbookings++] = new_booking(&entry->report);

		if (nmessage > 0 && (next == NULL || next->message != entry->message))
		{
			pair_reports(message, nmessage, bookings, nbookings);
			nbookings = add_to_bookings(message, nmessage, bookings, nbookings);
			nmessage = 0;
		}
	}
}

static void
finish_amount(BookingMerge *merge)
{
	MemoryContext caller = MemoryContextSwitchTo(merge->amount_memory);
	ListCell *cell;

	if (list_length(merge->entries) > 1)
		pair_amount(merge);
	MemoryContextSwitchTo(caller);

	foreach (cell, merge->entries)
	{
		const StoredEntry *entry = lfirst(cell);

		if (entry->message >= 0 && entry->report.booking != entry->first_entry_id)
		{
			merge->paired = accumArrayResult(merge->paired, PointerGetDatum(&entry->address), false,
											 TIDOID, CurrentMemoryContext);
			merge->bookings =
				accumArrayResult(merge->bookings, Int64GetDatum(entry->report.booking), false,
								 INT8OID, CurrentMemoryContext);
		}
	}
	merge->entries = NIL;
	MemoryContextReset(merge->amount_memory);
}

static void
collect_entry(void *state, const SqlValue *row)
{
	BookingMerge *merge = state;
	MemoryContext caller;
	StoredEntry *entry;

	if (DatumGetInt64(row[0].value) != merge->amount_hash)
		finish_amount(merge);
	merge->amount_hash = DatumGetInt64(row[0].value);

	caller = MemoryContextSwitchTo(merge->amount_memory);
	entry = palloc(sizeof(StoredEntry));
	*entry = (StoredEntry){.message = DatumGetInt32(row[1].value),
						   .report.booking = DatumGetInt64(row[2].value),
						   .first_entry_id = DatumGetInt64(row[3].value),
						   .report.day = DatumGetDateADT(row[4].value),
						   .report.rank = DatumGetInt16(row[5].value),
						   .report.is_final = DatumGetBool(row[6].value),
						   .report.is_known = DatumGetBool(row[7].value),
						   .address = *(ItemPointer) DatumGetPointer(row[8].value)};
	for (int by = 0; by < NCLUES; by++)
		entry->report.clues[by] = row[9 + by].isnull ? 0 : DatumGetInt64(row[9 + by].value);
	merge->entries = lappend(merge->entries, entry);
	MemoryContextSwitchTo(caller);
}

/* row_moves.c explains the odd form of the conditions with IN, here and below. */
static void
pair_new_entries(BookingMerge *merge, SqlValue import_id, SqlValue nearby)
{
	static OwnerQuery query = {
		"SELECT amount_hash, CASE WHEN import_id = $1 THEN message ELSE -1 END,"
		"  coalesce(booking, first_entry_id), first_entry_id, booked_on, rank, is_final, is_known,"
		"  ctid, reference_hash, ids_hash, text_hash "
		"FROM batchrecon.ledger_bank_entries"
		" WHERE import_id BETWEEN $2[1] AND $2[cardinality($2)]"
		"  AND (import_id IN (SELECT unnest((SELECT $2)))) IS TRUE"
		"  AND (import_id = $1 OR amount_hash IN (SELECT unnest((SELECT array_agg(amount_hash)"
		"       FROM batchrecon.ledger_bank_entries WHERE import_id = $1)))) "
		"ORDER BY 1, 2, 3, 4",
		{INT8OID, INT8ARRAYOID},
		.by_index = true};

	merge->amount_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bank entries", ALLOCSET_DEFAULT_SIZES);
	visit_latest(&query, VALUES(import_id, nearby), collect_entry, merge);
	finish_amount(merge);
	MemoryContextDelete(merge->amount_memory);
}

static void
store_bookings(SqlValue addresses, SqlValue bookings)
{
	static OwnerQuery query = {"UPDATE batchrecon.ledger_bank_entries e SET booking = new.booking"
							   " FROM unnest($1, $2) new (address, booking)"
							   " WHERE e.ctid = new.address",
							   {TIDARRAYOID, INT8ARRAYOID},
							   .latest = true,
							   .by_index = true};

	owner_query(&query, VALUES(addresses, bookings));
}

typedef struct Ranking
{
	RowList *best; /* or NULL */
	RowList *others;
} Ranking;

static void
rank_entry(void *state, const SqlValue *row)
{
	const Ranking *ranking = state;
	RowList *list = DatumGetBool(row[3].value) ? ranking->best : ranking->others;

	if (list)
		row_list_add(list, DatumGetInt64(row[0].value), DatumGetInt64(row[1].value),
					 DatumGetInt64(row[2].value));
}

/* Lists the rows of these bookings: those of each one's best entry, and the others. */
static void
rank_entries(SqlValue nearby, SqlValue bookings, Ranking ranking)
{
	static OwnerQuery query = {
		"SELECT import_id, first_entry_id, coalesce(last_entry_id, first_entry_id),"
		"  1 = row_number() OVER (PARTITION BY coalesce(booking, first_entry_id)"
		"                         ORDER BY rank DESC, first_entry_id) "
		"FROM batchrecon.ledger_bank_entries"
		" WHERE import_id BETWEEN $1[1] AND $1[cardinality($1)]"
		"  AND (coalesce(booking, first_entry_id) IN (SELECT unnest((SELECT $2)))) IS TRUE",
		{INT8ARRAYOID, INT8ARRAYOID},
		.by_index = true};

	visit_latest(&query, VALUES(nearby, bookings), rank_entry, &ranking);
}

/*
 * After an import has put its rows into the ledger: takes out those that repeat a
 * booking, or the earlier rows that they improve on.  Returns how many of the former.
 */
int64
bookings_merge(SqlValue partner, SqlValue import_id, bool has_known_rows)
{
	bool some_provisional;
	SqlValue nearby = nearby_imports(import_id, &some_provisional);
	BookingMerge merge = {0};
	RowList others = {0};
	SqlValue bookings;

	/* Known rows join their bookings now, in case a notification comes later. */
	if (!some_provisional && !has_known_rows)
		return 0;
	pair_new_entries(&merge, import_id, nearby);
	if (merge.paired == NULL)
		return 0;

	bookings = value_of(makeArrayResult(merge.bookings, CurrentMemoryContext));
	store_bookings(value_of(makeArrayResult(merge.paired, CurrentMemoryContext)), bookings);
	rank_entries(nearby, bookings, (Ranking){.others = &others});
	return rows_set_aside(partner, &others, import_id);
}

/* Forgets a voided import's entries, and lists the rows that are left of their bookings. */
void
bookings_remove(SqlValue import_id, RowList *best, RowList *others)
{
	static OwnerQuery query = {
		"WITH gone AS (DELETE FROM batchrecon.ledger_bank_entries WHERE import_id = $1 RETURNING *) "
		"SELECT array_agg(coalesce(booking, first_entry_id)) FROM gone",
		{INT8OID},
		.latest = true,
		.by_index = true};
	SqlValue bookings = row_at(owner_query(&query, VALUES(import_id)), 0)[0];
	SqlValue nearby = bookings.isnull ? NULL_VALUE : nearby_imports(import_id, NULL);

	if (!nearby.isnull)
		rank_entries(nearby, bookings, (Ranking){best, others});
}
