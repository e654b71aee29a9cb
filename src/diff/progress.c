/*
 * progress.c
 *	  Shows how far a diff has come.
 *
 * An extension cannot add a progress view, so this borrows the counters of
 * pg_stat_progress_copy, unless the statement is already using them.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "pgstat.h"

#include "diff/progress.h"

void
progress_begin(Progress *progress)
{
	progress->shown = MyBEEntry && MyBEEntry->st_progress_command == PROGRESS_COMMAND_INVALID;
	if (progress->shown)
		pgstat_progress_start_command(PROGRESS_COMMAND_COPY, InvalidOid);
}

/* Starts a step that will go through so many bytes. */
void
progress_expect(Progress *progress, uint64 bytes)
{
	progress->bytes_before = progress->bytes_expected;
	progress->bytes_expected += bytes;
	if (progress->shown)
		pgstat_progress_update_param(PROGRESS_COPY_BYTES_TOTAL, (int64) progress->bytes_expected);
}

/* How far this step is.  Only a scan counts rows. */
void
progress_show(const Progress *progress, uint64 bytes, uint64 rows)
{
	if (!progress->shown)
		return;
	pgstat_progress_update_param(PROGRESS_COPY_BYTES_PROCESSED,
								 (int64) (progress->bytes_before + bytes));
	if (rows > 0)
		pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, (int64) rows);
}

void
progress_end(const Progress *progress)
{
	if (progress->shown)
		pgstat_progress_end_command();
}
