/*
 * import.c
 *	  Imports a file into the ledger, whole or not at all.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "commands/sequence.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lock.h"
#include "tcop/utility.h"
#include "utils/memutils.h"

#include "common/owner.h"
#include "common/private.h"
#include "guard/guard.h"
#include "ledger/import/bookings.h"
#include "ledger/import/import.h"
#include "ledger/import/intake.h"
#include "ledger/import/statements.h"
#include "partner/partner.h"

/* Goes in the lock's tag where pg_advisory_lock() puts 1 or 2, so no user's lock collides. */
#define LEDGER_LOCK_CLASS 0x4C47

typedef struct Import
{
	SqlValue name;
	SqlValue through;
	bytea *sha256;
	Intake intake;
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

/* Importing a file again adds no rows.  It can only make the first import's "through" later. */
static void
repeat_import(const Import *import)
{
	static OwnerQuery query = {
		"WITH moved AS ("
		"  UPDATE batchrecon.ledger_imports SET through = $2"
		"  WHERE import_id = $1 AND $2 > coalesce(through, '-infinity')) "
		"SELECT coalesce(format, '{}') - 'overlap' <> coalesce($3, '{}') - 'overlap',"
		"  rows_added > (SELECT count(*) FROM batchrecon.ledger_entries WHERE import_id = $1) "
		"FROM batchrecon.ledger_imports WHERE import_id = $1",
		{INT8OID, DATEOID, JSONBOID},
		.latest = true,
		.by_index = true};
	int64 import_id = import->intake.counts.import_id;
	Rows rows =
		owner_query(&query, VALUES(count_value(import_id), import->through,
								   pointer_value(import->intake.reading.format->description)));
	bool has_other_format = value_is_true(row_at(rows, 0)[0]);
	bool has_lost_rows = value_is_true(row_at(rows, 0)[1]);

	if (has_other_format || has_lost_rows)
		ereport(WARNING,
				errmsg("this file was already imported, %s",
					   has_other_format ? "with another format" : "and rows of it were deleted"),
				errhint("To read it anew, call void_import(%lld) first.", (long long) import_id));
}

/*
 * Was this file imported before?  If so, sets the counts.  A file with no rows is the same
 * on every quiet day, so it is a repeat only with the same "through" and format.
 */
static bool
find_earlier_import(Import *import)
{
	static OwnerQuery query = {
		"SELECT import_id, rows_added + rows_known, rows_skipped FROM batchrecon.ledger_imports"
		" WHERE partner = $1 AND sha256 = $2 AND voided_at IS NULL"
		"   AND (rows_added + rows_known > 0"
		"        OR through IS NOT DISTINCT FROM $3 AND format IS NOT DISTINCT FROM $4)",
		{TEXTOID, BYTEAOID, DATEOID, JSONBOID},
		.latest = true,
		.by_index = true};
	Intake *intake = &import->intake;
	Rows rows = owner_query(&query, VALUES(string_value(intake->partner),
										   pointer_value(import->sha256), import->through,
										   pointer_value(intake->reading.format->description)));

	if (rows.count > 0)
		intake->counts = (ImportCounts){.import_id = DatumGetInt64(row_at(rows, 0)[0].value),
										.known = DatumGetInt64(row_at(rows, 0)[1].value),
										.skipped = DatumGetInt64(row_at(rows, 0)[2].value)};
	return rows.count > 0;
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
		"  format, sha256, has_provisional_entries,"
		"  mismatch_account, mismatch_currency, mismatch_stated, mismatch_found) "
		"OVERRIDING SYSTEM VALUE VALUES ($1, $2, $3, $4, batchrecon.clock(), $5, $6, $7, $8, $9,"
		"  $10, $11, $12, $13, $14, $15, $16, $17, $18)",
		{INT8OID, TEXTOID, TEXTOID, DATEOID, TEXTOID, INT8OID, INT8OID, INT8OID, DATEOID, DATEOID,
		 TEXTARRAYOID, JSONBOID, BYTEAOID, BOOLOID, TEXTOID, TEXTOID, NUMERICOID, NUMERICOID}};
	const Intake *intake = &import->intake;
	const ImportCounts *counts = &intake->counts;
	List *mismatches = intake->reading.mismatches;
	Mismatch first = mismatches ? *(Mismatch *) linitial(mismatches) : (Mismatch){0};

	owner_query(&query, VALUES(count_value(counts->import_id), string_value(intake->partner),
							   import->name, import->through, acting_role(),
							   count_value(counts->added), count_value(counts->known),
							   count_value(counts->skipped), day_value(intake->first_day),
							   day_value(intake->last_day), report_differences(mismatches),
							   pointer_value(intake->reading.format->description),
							   pointer_value(import->sha256),
							   value_of(BoolGetDatum(intake->has_provisional_entries)),
							   string_value(first.account), string_value(first.currency),
							   pointer_value(first.stated), pointer_value(first.found)));
}

static void
add_import(Import *import)
{
	Intake *intake = &import->intake;
	ImportCounts *counts = &intake->counts;
	SqlValue import_id;

	counts->import_id = nextval_internal(extension_relid("ledger_imports_import_id_seq"), false);
	import_id = count_value(counts->import_id);
	intake_run(intake);
	record_import(import);

	if (intake->has_bank_entries)
	{
		int64 merged = bookings_merge(string_value(intake->partner), import_id, counts->known > 0);

		counts->added -= merged;
		counts->known += merged;
	}
	if (intake->nstatements > 0)
		statements_find_gaps(string_value(intake->partner), import_id);
}

static void
name_file(void *arg)
{
	const Import *import = arg;

	if (!import->name.isnull)
		errcontext("ledger file %s", quoted(value_string(import->name)));
}

static void
run_import(Import *import)
{
	const Source *source = import->intake.reading.source;

	pgstat_progress_start_command(PROGRESS_COMMAND_COPY, extension_relid("ledger_entries"));
	pgstat_progress_update_param(PROGRESS_COPY_COMMAND, PROGRESS_COPY_COMMAND_FROM);
	pgstat_progress_update_param(PROGRESS_COPY_TYPE, PROGRESS_COPY_TYPE_CALLBACK);
	pgstat_progress_update_param(PROGRESS_COPY_BYTES_TOTAL, source->size);

	if (source->size == 0)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the file is empty"),
				errhint("The export may have failed. A quiet day's file still has its header."));
	import->sha256 = source_sha256(source);
	lock_partner_ledger(import->intake.partner);
	if (find_earlier_import(import))
		repeat_import(import);
	else
		add_import(import);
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
	Import import = {
		.name = pointer_value(value_varlena(ARG(2))),
		.through = ARG(4),
		.intake.partner = partner->name,
		.intake.reading = {&source, format_read(value_varlena(ARG(3)), partner->ledger_format),
						   pg_tzset(partner->timezone),
						   pg_server_to_any(partner->name, (int) strlen(partner->name), PG_UTF8),
						   .memory = memory}};
	ErrorContextCallback context = {error_context_stack, name_file, &import};
	const ImportCounts *counts = &import.intake.counts;

	PreventCommandIfReadOnly("import_ledger()");
	guard_write();
	if (import.intake.reading.partner_zone == NULL)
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
