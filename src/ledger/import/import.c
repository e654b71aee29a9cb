/*
 * import.c
 *	  Imports a file into the ledger, whole or not at all.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lock.h"
#include "tcop/utility.h"
#include "utils/memutils.h"

#include "common/owner.h"
#include "common/private.h"
#include "ledger/readers/figures.h"
#include "ledger/readers/syntax.h"
#include "ledger/import/fingerprint.h"
#include "ledger/import/import.h"
#include "ledger/import/writer.h"
#include "partner/partner.h"

/* SQL's advisory locks have 1 or 2 here, so none of them can be ours. */
#define LEDGER_LOCK_CLASS 0x4C47

typedef struct Counts
{
	int64 import_id;
	int64 added;
	int64 known;
	int64 skipped;
} Counts;

typedef struct Import
{
	const Partner *partner;
	SqlValue name;
	SqlValue through;
	bytea *sha256;
	Reading reading;
	FilePrints prints;
	Writer *entries;
	Writer *overlaps; /* only if some rows are known */
	Counts counts;
	DateADT first_day;
	DateADT last_day;
} Import;

/*
 * A partner's imports and voids take turns, until the transaction ends.  Each
 * then reads what has committed, so that the isolation level does not matter.
 */
void
lock_partner_ledger(const char *partner)
{
	uint64 hash = hash_bytes_extended((const unsigned char *) partner, strlen(partner), 0);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, hash >> 32, (uint32) hash, LEDGER_LOCK_CLASS);
	LockAcquire(&tag, ExclusiveLock, false, false);
}

static SqlValue
count_value(int64 count)
{
	return value_of(Int64GetDatum(count));
}

static void
note_entry(void *arg, const Entry *entry)
{
	file_prints_note(&((Import *) arg)->prints, entry);
}

static void
write_entry(void *arg, const Entry *entry)
{
	Import *import = arg;
	Counts *counts = &import->counts;

	if (file_prints_is_known(&import->prints, counts->added + counts->known))
	{
		writer_add(import->overlaps, entry);
		counts->known++;
	}
	else
	{
		writer_add(import->entries, entry);
		pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, ++counts->added);
	}
	import->first_day = Min(import->first_day, entry->booked_on);
	import->last_day = Max(import->last_day, entry->booked_on);
}

static void
note_and_write_entry(void *arg, const Entry *entry)
{
	note_entry(arg, entry);
	write_entry(arg, entry);
}

static void
read_file(Import *import, void (*deliver)(void *, const Entry *))
{
	Reading *reading = &import->reading;

	reading->deliver = deliver;
	reading->arg = import;
	reading->skipped = 0;
	reading->memory = CurrentMemoryContext;
	reading->mismatches = NIL;
	syntax_read(reading);
	import->counts.skipped = reading->skipped;
}

static void
write_file(Import *import, void (*deliver)(void *, const Entry *))
{
	const char *partner = import->partner->name;

	import->entries = writer_open(&ledger_entries, partner, import->counts.import_id);
	if (import->prints.nknown > 0)
		import->overlaps = writer_open(&ledger_overlaps, partner, import->counts.import_id);
	read_file(import, deliver);
	if (import->overlaps)
		writer_close(import->overlaps);
	writer_close(import->entries);
}

static void
refuse_overlap(const FilePrints *prints)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg_plural("%u row equals a row of an earlier file: an overlap or a double booking",
						  "%u rows equal rows of an earlier file: an overlap or a double booking",
						  prints->nknown, prints->nknown),
			errdetail("The first is on line %d.", prints->first_known_line),
			errhint("Add \"overlap\": \"merge\" to the format if the files cover the same days, or "
					"\"overlap\": \"keep\" if the partner booked these again."));
}

/* Only a merge has to know which rows are new before it writes, and so reads the file twice. */
static void
take_in_file(Import *import)
{
	Overlap overlap = import->reading.format->overlap;

	import->prints = file_prints_begin();
	if (overlap == OVERLAP_MERGE)
		read_file(import, note_entry);
	else
		write_file(import, note_and_write_entry);

	file_prints_store(&import->prints, import->partner->name, import->counts.import_id,
					  overlap != OVERLAP_KEEP);
	if (overlap == OVERLAP_MERGE)
		write_file(import, write_entry);
	else if (import->prints.nknown > 0)
		refuse_overlap(&import->prints);
}

/*
 * True if these bytes have come before; they can then only move "through" on.
 * But every quiet day has the same bytes, so each "through" makes an import of those.
 */
static bool
repeat_earlier_import(Import *import)
{
	static OwnerQuery query = {
		"WITH same AS ("
		"  SELECT * FROM batchrecon.ledger_imports"
		"  WHERE partner = $1 AND sha256 = $2 AND voided_at IS NULL"
		"    AND (rows_added + rows_known > 0"
		"         OR through IS NOT DISTINCT FROM $3 AND format IS NOT DISTINCT FROM $4)"
		"), moved AS ("
		"  UPDATE batchrecon.ledger_imports i SET through = $3 FROM same"
		"  WHERE i.import_id = same.import_id AND $3 > coalesce(i.through, '-infinity'))"
		"SELECT import_id, rows_added + rows_known, rows_skipped,"
		"  coalesce(format, '{}') - 'overlap' <> coalesce($4, '{}') - 'overlap',"
		"  rows_added > (SELECT count(*) FROM batchrecon.ledger_entries e WHERE e.import_id = same.import_id) "
		"FROM same",
		{TEXTOID, BYTEAOID, DATEOID, JSONBOID},
		.latest = true,
		.by_index = true};
	Rows rows = owner_query(&query, VALUES(string_value(import->partner->name),
										   pointer_value(import->sha256), import->through,
										   pointer_value(import->reading.format->description)));
	SqlValue *row;

	if (rows.count == 0)
		return false;
	row = row_at(rows, 0);
	import->counts = (Counts){.import_id = DatumGetInt64(row[0].value),
							  .known = DatumGetInt64(row[1].value),
							  .skipped = DatumGetInt64(row[2].value)};
	if (value_is_true(row[3]) || value_is_true(row[4]))
		ereport(WARNING,
				errmsg("this file was already imported, %s", value_is_true(row[3])
																 ? "with another format"
																 : "and rows of it were deleted"),
				errhint("To read it anew, call void_import(%lld) first.",
						(long long) import->counts.import_id));
	return true;
}

static int64
next_import_id(void)
{
	static OwnerQuery query = {"SELECT nextval('batchrecon.ledger_imports_import_id_seq')"};

	return DatumGetInt64(row_at(owner_query(&query, 0, NULL), 0)->value);
}

static SqlValue
report_differences(List *mismatches)
{
	List *sentences = NIL;
	ListCell *cell;

	foreach (cell, mismatches)
	{
		Mismatch *mismatch = lfirst(cell);

		ereport(WARNING, errmsg("%s", mismatch->sentence));
		sentences = lappend(sentences, mismatch->sentence);
	}
	return strings_value(sentences);
}

static void
record_import(const Import *import)
{
	static OwnerQuery query = {
		"INSERT INTO batchrecon.ledger_imports (import_id, partner, name, through, imported_at,"
		"  imported_by, rows_added, rows_known, rows_skipped, first_day, last_day, differences,"
		"  format, sha256) OVERRIDING SYSTEM VALUE "
		"VALUES ($1, $2, $3, $4, batchrecon.clock(), $5, $6, $7, $8, $9, $10, $11, $12, $13)",
		{INT8OID, TEXTOID, TEXTOID, DATEOID, TEXTOID, INT8OID, INT8OID, INT8OID, DATEOID, DATEOID,
		 TEXTARRAYOID, JSONBOID, BYTEAOID}};
	const Counts *counts = &import->counts;

	owner_query(&query,
				VALUES(count_value(counts->import_id), string_value(import->partner->name),
					   import->name, import->through, acting_role(), count_value(counts->added),
					   count_value(counts->known), count_value(counts->skipped),
					   day_value(import->first_day), day_value(import->last_day),
					   report_differences(import->reading.mismatches),
					   pointer_value(import->reading.format->description),
					   pointer_value(import->sha256)));
}

static void
name_file(void *arg)
{
	const Import *import = arg;

	if (!import->name.isnull)
		errcontext("ledger file \"%s\"", value_string(import->name));
}

static void
run_import(Import *import)
{
	const Source *source = import->reading.source;

	pgstat_progress_start_command(PROGRESS_COMMAND_COPY, extension_relid("ledger_entries"));
	pgstat_progress_update_param(PROGRESS_COPY_COMMAND, PROGRESS_COPY_COMMAND_FROM);
	pgstat_progress_update_param(PROGRESS_COPY_TYPE, PROGRESS_COPY_TYPE_CALLBACK);
	pgstat_progress_update_param(PROGRESS_COPY_BYTES_TOTAL, source->size);

	if (source->size == 0)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the file is empty"),
				errhint("The export may have failed. A quiet day's file still has its header."));
	import->sha256 = source_sha256(source);
	lock_partner_ledger(import->partner->name);
	if (!repeat_earlier_import(import))
	{
		import->counts.import_id = next_import_id();
		take_in_file(import);
		record_import(import);
	}
	pgstat_progress_end_command();
}

/* Takes the arguments that both functions share, and frees what the import used. */
static Datum
import_source(FunctionCallInfo fcinfo, Source source)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "ledger import", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	const Partner *partner = partner_get(value_string(required(ARG(0), "partner")));
	Import import = {.partner = partner,
					 .name = pointer_value(value_varlena(ARG(2))),
					 .through = ARG(4),
					 .reading = {&source,
								 format_read(value_varlena(ARG(3)), partner->ledger_format),
								 pg_tzset(partner->timezone),
								 pg_server_to_any(partner->name, strlen(partner->name), PG_UTF8)},
					 .first_day = DATEVAL_NOEND,
					 .last_day = DATEVAL_NOBEGIN};
	ErrorContextCallback context = {error_context_stack, name_file, &import};
	const Counts *counts = &import.counts;

	PreventCommandIfReadOnly("import_ledger()");
	if (import.reading.partner_zone == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the partner's timezone \"%s\" is not known", partner->timezone));
	if (!import.through.isnull && DATE_NOT_FINITE(DatumGetDateADT(import.through.value)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("through must be finite"));

	error_context_stack = &context;
	run_import(&import);
	error_context_stack = context.previous;

	source_close(&source);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	return return_row(fcinfo, VALUES(count_value(counts->import_id),
									 count_value(counts->added + counts->known + counts->skipped),
									 count_value(counts->added), count_value(counts->known),
									 count_value(counts->skipped)));
}

static Datum
import_bytea(PG_FUNCTION_ARGS)
{
	return import_source(fcinfo, source_from_bytea(value_varlena(required(ARG(1), "content"))));
}

PRIVATE_SQL_FUNCTION(batchrecon_import_ledger, import_bytea);

SQL_FUNCTION(batchrecon_import_ledger_lo)
{
	Oid oid = DatumGetObjectId(required(ARG(1), "content").value);

	return import_source(fcinfo, source_from_large_object(oid));
}
