/*
 * intake.c
 *	  Reads a file, and stores what it holds.
 *
 * The rows of a bank's notification or intraday report are meant to come again.
 * They take no part in the search for overlaps: bookings.c merges them afterwards.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "mb/pg_wchar.h"
#include "pgstat.h"

#include "ledger/import/bookings.h"
#include "ledger/import/intake.h"
#include "ledger/import/overlaps.h"
#include "ledger/import/statements.h"
#include "ledger/import/writer.h"
#include "store/lookup.h"

typedef struct IntakeState
{
	Intake *intake;
	Overlaps overlaps;
	bool noting;  /* this pass takes the rows' fingerprints */
	bool writing; /* this pass stores the rows */
	int next_row; /* counted as the fingerprints are */

	EntryWriter *entries;
	EntryWriter *known_rows; /* only if there are some */

	/* Only for a bank's format. */
	TableWriter *bank_entries;
	TableWriter *statements;
	Lookup *payments;
	EntryRows entry_rows; /* of the entry in hand */
} IntakeState;

static void
write_row(IntakeState *state, const Entry *entry)
{
	Intake *intake = state->intake;
	EntryRows *rows = &state->entry_rows;
	RowOverlap overlap =
		entry->is_provisional ? ROW_IS_NEW : overlap_of_row(&state->overlaps, state->next_row++);

	if (overlap == ROW_IS_NEW)
	{
		rows->last_entry_id = entry_writer_add(state->entries, entry, false);
		pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, ++intake->counts.added);
	}
	else
	{
		/*
		 * A row that repeats one of the same archive is kept with no fingerprint, so that
		 * no void puts it into the ledger.  The row that it repeats can only be voided with
		 * it.
		 */
		rows->last_entry_id = entry_writer_add(state->known_rows, entry, overlap == ROW_IS_KNOWN);
		rows->some_known = true;
		intake->counts.known++;
	}
	if (rows->count++ == 0)
		rows->first_entry_id = rows->last_entry_id;
	intake->first_day = Min(intake->first_day, entry->booked_on);
	intake->last_day = Max(intake->last_day, entry->booked_on);
}

static void
take_row(void *arg, const Entry *entry)
{
	IntakeState *state = arg;

	if (state->noting && !entry->is_provisional)
		overlaps_note(&state->overlaps, entry, state->intake->reading.files);
	if (state->writing)
		write_row(state, entry);
}

/* One file may have both interim reports and the statement that repeats them. */
static void
take_bank_entry(void *arg, const BankEntry *entry)
{
	IntakeState *state = arg;
	Intake *intake = state->intake;
	int message = 2 * intake->reading.files + (entry->is_provisional ? 0 : 1);

	if (state->entry_rows.count == 0)
		return;
	bank_entry_store(state->bank_entries, intake->counts.import_id, message, entry,
					 &state->entry_rows);
	state->entry_rows = (EntryRows){0};
	intake->has_bank_entries = true;
	intake->has_provisional_entries |= entry->is_provisional || !entry->is_booked;
}

static void
take_statement(void *arg, const Statement *statement)
{
	IntakeState *state = arg;
	Intake *intake = state->intake;

	statement_store(state->statements, intake->partner, intake->counts.import_id,
					++intake->nstatements, statement);
}

static bool
is_refund(void *arg, Span item_id)
{
	const IntakeState *state = arg;
	const Payment *payment = lookup_payment(state->payments, state->intake->partner,
											span_of_string(in_server_encoding(item_id)));

	return payment && payment->refund_of;
}

static void
write_file(IntakeState *state)
{
	Intake *intake = state->intake;
	Reading *reading = &intake->reading;
	bool is_bank = reading->format->syntax->columns != NULL;

	state->writing = true;
	state->entries = entry_writer_begin(&ledger_entries, intake->partner, intake->counts.import_id);
	if (state->overlaps.count > 0)
		state->known_rows =
			entry_writer_begin(&ledger_overlaps, intake->partner, intake->counts.import_id);
	if (is_bank)
	{
		state->bank_entries = table_writer_begin(&ledger_bank_entries);
		state->statements = table_writer_begin(&ledger_statements);
		reading->deliver_bank_entry = take_bank_entry;
		reading->deliver_statement = take_statement;
	}

	syntax_read(reading);

	/* Writers end in reverse order, since their queues of AFTER triggers are nested. */
	if (is_bank)
	{
		table_writer_end(state->statements);
		table_writer_end(state->bank_entries);
		summarize_new_pages(&ledger_bank_entries);
	}
	if (state->known_rows)
		entry_writer_end(state->known_rows);
	entry_writer_end(state->entries);
}

static void
refuse_overlap(const Overlaps *overlaps)
{
	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg_plural("%d row equals a row of an earlier file: an overlap or a double booking",
						  "%d rows equal rows of an earlier file: an overlap or a double booking",
						  overlaps->count, overlaps->count),
			errdetail("The first is on line %d.", overlaps->first_line),
			errhint("Add \"overlap\": \"merge\" to the format if the files cover the same days, or "
					"\"overlap\": \"keep\" if the partner booked these again."));
}

/* Only a merge has to know which rows are new before it writes, and so reads the file twice. */
void
intake_run(Intake *intake)
{
	Reading *reading = &intake->reading;
	Overlap overlap = reading->format->overlap;
	IntakeState state = {.intake = intake, .overlaps = overlaps_begin(), .noting = true};

	intake->first_day = DATEVAL_NOEND;
	intake->last_day = DATEVAL_NOBEGIN;
	reading->deliver = take_row;
	reading->is_refund = is_refund;
	reading->arg = &state;
	if (reading->format->syntax->columns)
		state.payments = lookup_begin();

	if (overlap == OVERLAP_MERGE)
		syntax_read(reading);
	else
		write_file(&state);
	overlaps_find(&state.overlaps, intake->partner, intake->counts.import_id,
				  overlap == OVERLAP_KEEP);
	state.noting = false;
	if (overlap == OVERLAP_MERGE)
		write_file(&state);
	else if (state.overlaps.count > 0)
		refuse_overlap(&state.overlaps);

	if (state.payments)
		lookup_end(state.payments);
	intake->counts.skipped = reading->skipped;
	reading->arg = NULL;
}
