/*
 * server.c
 *	  What a server can tell of its own past.
 *
 * Promoting a standby and ending an archive recovery both start a new timeline,
 * and leave a history file that says why.  Crash recovery does neither.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "common/hashfn.h"
#include "common/string.h"
#include "replication/syncrep.h"
#include "replication/walreceiver.h"
#include "storage/fd.h"
#include "utils/pg_lsn.h"

#include "common/owner.h"
#include "guard/server.h"

/* A history file's reason for every switch that came at the end of the WAL. */
#define NO_TARGET "no recovery target specified"

/* The lines of a file in the data directory; none if it is not there. */
static List *
read_lines(const char *path)
{
	FILE *file = AllocateFile(path, "r");
	List *lines = NIL;
	StringInfoData line;

	if (file == NULL && errno == ENOENT)
		return NIL;
	if (file == NULL)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\": %m", path));

	initStringInfo(&line);
	while (pg_get_line_buf(file, &line))
		lines = lappend(lines, pchomp(line.data));
	FreeFile(file);
	return lines;
}

/* A WAL file's name starts with its timeline, in eight hexadecimal digits. */
static TimeLineID
timeline_of(const char *wal_file)
{
	return (TimeLineID) strtoul(pnstrdup(wal_file, 8), NULL, 16);
}

static TimeLineID
current_timeline(void)
{
	Datum wal_file = DirectFunctionCall1(pg_walfile_name, LSNGetDatum(GetXLogInsertRecPtr()));

	return timeline_of(TextDatumGetCString(wal_file));
}

/*
 * A server that starts from a base backup keeps the backup's label, whose first
 * line is "START WAL LOCATION: 0/2000028 (file 000000010000000000000002)".  If
 * it is still on that timeline, it replayed only the WAL in the backup.
 */
static char *
base_backup_on(TimeLineID timeline)
{
	List *label = read_lines(BACKUP_LABEL_OLD);
	const char *file = label ? strstr(linitial(label), "(file ") : NULL;

	return file && timeline_of(file + strlen("(file ")) == timeline ? linitial(label) : NULL;
}

static List *
synchronous_standbys(void)
{
	List *names = NIL;
	const char *name = SyncRepConfig ? SyncRepConfig->member_names : NULL;

	for (int i = 0; SyncRepConfig && i < SyncRepConfig->nmembers; i++)
	{
		names = lappend(names, pstrdup(name));
		name += strlen(name) + 1;
	}
	return names;
}

/* Cut so short that it tells nothing of a password.  A collision only causes a needless hold. */
static int32
conninfo_hash(void)
{
	const char *conninfo = GetConfigOption("primary_conninfo", false, false);

	return (int32) (hash_bytes((const unsigned char *) conninfo, (int) strlen(conninfo)) & 0xFFF);
}

/* Not on a standby, which has no timeline of its own. */
Server
this_server(void)
{
	TimeLineID timeline = current_timeline();

	return (Server){(int64) GetSystemIdentifier(), timeline, synchronous_standbys(),
					base_backup_on(timeline), conninfo_hash()};
}

static bool
same_string(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

bool
same_server(const Server *a, const Server *b)
{
	if (a->system_identifier != b->system_identifier || a->timeline != b->timeline ||
		a->conninfo_hash != b->conninfo_hash || !same_string(a->base_backup, b->base_backup) ||
		list_length(a->standbys) != list_length(b->standbys))
		return false;

	for (int i = 0; i < list_length(a->standbys); i++)
		if (!same_string(list_nth(a->standbys, i), list_nth(b->standbys, i)))
			return false;
	return true;
}

/* Why each timeline ended, from this one on.  A line is "timeline, tab, position, tab, reason". */
static List *
switches_since(TimeLineID timeline, TimeLineID current)
{
	char path[MAXPGPATH];
	List *reasons = NIL;
	ListCell *cell;

	TLHistoryFilePath(path, current);
	foreach (cell, read_lines(path))
	{
		char *line = lfirst(cell);
		char *last_tab = strrchr(line, '\t');

		if (last_tab && strtoul(line, NULL, 10) >= timeline)
			reasons = lappend(reasons, last_tab + 1);
	}
	return reasons;
}

static bool
is_set(const char *setting)
{
	return GetConfigOption(setting, false, false)[0] != '\0';
}

/* The name that this server gave its primary when it was a standby. */
static const char *
standby_name(void)
{
	static OwnerQuery named = {
		"SELECT coalesce(substring(current_setting('primary_conninfo')"
		"                          FROM '[[:<:]]application_name *= *''*([^'' &]+)'),"
		"                nullif(current_setting('cluster_name'), ''), 'walreceiver')",
		.latest = true};

	return value_string(owner_query(&named, 0, NULL).values[0]);
}

/* A backup of a primary that was once a standby comes with a primary_conninfo that nobody used. */
static bool
may_have_streamed(const Server *before, const Server *now)
{
	return GetWalRcvFlushRecPtr(NULL, NULL) != InvalidXLogRecPtr ||
		   (is_set("primary_conninfo") && now->conninfo_hash != before->conninfo_hash);
}

/*
 * Promotion leaves a standby's settings in place, unless a cluster manager
 * clears them.  So they can show that it was not waited for, never that it was.
 */
static const char *
why_not_a_synchronous_standby(const Server *before, const Server *now)
{
	const char *name;
	ListCell *cell;

	if (is_set("restore_command") && !may_have_streamed(before, now))
		return "the server was recovered from an archive";
	if (!is_set("primary_conninfo"))
		return NULL;

	name = standby_name();
	foreach (cell, before->standbys)
		if (strcmp(lfirst(cell), "*") == 0 || pg_strcasecmp(lfirst(cell), name) == 0)
			return NULL;
	return "a standby was promoted that synchronous_standby_names did not name";
}

/* NULL if every claim that the earlier server committed is known to be on this one. */
const char *
why_claims_may_be_lost(const Server *before, const Server *now)
{
	/* pg_upgrade makes a new system, which starts on the first timeline. */
	bool same_system = before->system_identifier == now->system_identifier;
	TimeLineID timeline = same_system ? before->timeline : 1;
	List *switches;
	ListCell *cell;

	if (now->timeline == timeline)
		return now->base_backup && !same_string(before->base_backup, now->base_backup)
				   ? "the server was started from a base backup"
				   : NULL;

	switches = switches_since(timeline, now->timeline);
	foreach (cell, switches)
		if (strcmp(lfirst(cell), NO_TARGET) != 0)
			return "the server was recovered to a point in time";
	if (!same_system || list_length(switches) != 1)
		return "the server changed timeline, and nothing shows how claims were replicated";
	if (before->standbys == NIL)
		return "the server changed timeline, and claims were not replicated synchronously";
	return why_not_a_synchronous_standby(before, now);
}
