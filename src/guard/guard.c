/*
 * guard.c
 *	  Refuses what is unsafe after a restore or a failover that may have lost claims.
 *
 * The first set_partner() writes one random token into two tables.  A dump
 * carries data_version and leaves out servers, so they tell where data came from:
 *
 *		no token, and no partners		a new database
 *		no token, but partners			a dump of 0.1.0
 *		a token that servers lacks		a later dump
 *		every token is in servers		no dump: server.c compares the servers
 *
 * Later writes add a row to servers whenever the server differs from the last
 * one, so that a standby knows what its primary was promising.  Rows are only
 * appended, and writers therefore never wait for each other here.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "replication/syncrep.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rls.h"

#include "common/owner.h"
#include "errors.h"
#include "guard/guard.h"
#include "guard/server.h"

#define OLD_DUMP "a dump of batchrecon 0.1.0 was restored"
#define DUMP "a dump was restored"

/* What the tables and the server say together. */
typedef struct GuardState
{
	bool is_new;
	bool unconverted;
	const char *doubt; /* why claims may be lost, or NULL */
	bool recorded;	   /* a write has nothing to add to the tables */
} GuardState;

/* A row that comes into any of these invalidates the table, by a trigger. */
static const char *const watched_tables[] = {"servers", "data_version", "partners"};

/* The session's last state, kept until a watched table is invalidated. */
static struct
{
	bool valid;
	GuardState state;
	char *standby_names; /* the setting that it was read under */
	Oid watched[lengthof(watched_tables)];
	uint64 invalidations;
	MemoryContext memory;
} kept;

static void
forget_state(Datum arg, Oid relid)
{
	for (size_t i = 0; i < lengthof(watched_tables); i++)
		if (!OidIsValid(relid) || relid == kept.watched[i])
		{
			kept.valid = false;
			kept.invalidations++;
		}
}

static GuardState
read_state(void)
{
	enum
	{
		HAS_TOKEN,
		HAS_FOREIGN_TOKEN,
		HAS_PARTNERS,
		SYSTEM_IDENTIFIER,
		TIMELINE,
		STANDBYS,
		BASE_BACKUP,
		CONNINFO_HASH,
		DOUBT
	};

	/* Of rows that were written at once, the most doubtful counts. */
	static OwnerQuery read = {
		"SELECT EXISTS (SELECT FROM batchrecon.data_version),"
		"       EXISTS (SELECT token FROM batchrecon.data_version"
		"               EXCEPT SELECT token FROM batchrecon.servers),"
		"       EXISTS (SELECT FROM batchrecon.partners),"
		"       s.system_identifier, s.timeline, s.standbys, s.base_backup, s.conninfo_hash, s.doubt"
		"  FROM (SELECT) one"
		"  LEFT JOIN (SELECT * FROM batchrecon.servers"
		"              ORDER BY system_identifier = $1 DESC, number DESC, doubt IS NULL,"
		"                       standbys IS NOT NULL LIMIT 1) s ON true",
		{INT8OID},
		.latest = true};
	SqlValue system = value_of(UInt64GetDatum(GetSystemIdentifier()));
	SqlValue *row = owner_query(&read, VALUES(system)).values;
	const char *doubt = value_string(row[DOUBT]);
	Server before;
	Server now;

	if (!value_is_true(row[HAS_TOKEN]) && value_is_true(row[HAS_PARTNERS]))
		return (GuardState){.unconverted = true, .doubt = OLD_DUMP, .recorded = true};
	if (!value_is_true(row[HAS_TOKEN]))
		return (GuardState){.is_new = true, .recorded = true};
	if (value_is_true(row[HAS_FOREIGN_TOKEN]))
		return (GuardState){.doubt = DUMP, .recorded = true};
	if (RecoveryInProgress())
		return (GuardState){.doubt = doubt};

	before = (Server){.system_identifier = DatumGetInt64(row[SYSTEM_IDENTIFIER].value),
					  .timeline = (TimeLineID) DatumGetInt64(row[TIMELINE].value),
					  .standbys = value_strings(row[STANDBYS]),
					  .base_backup = value_string(row[BASE_BACKUP]),
					  .conninfo_hash = DatumGetInt32(row[CONNINFO_HASH].value)};
	now = this_server();
	return (GuardState){.doubt = doubt ? doubt : why_claims_may_be_lost(&before, &now),
						.recorded = same_server(&before, &now)};
}

static const GuardState *
current_state(void)
{
	uint64 invalidations;
	bool is_standby;
	MemoryContext caller;

	if (likely(kept.valid && strcmp(kept.standby_names, SyncRepStandbyNames) == 0))
		return &kept.state;

	if (kept.memory == NULL)
	{
		kept.memory =
			AllocSetContextCreate(TopMemoryContext, "batchrecon guard", ALLOCSET_SMALL_SIZES);
		CacheRegisterRelcacheCallback(forget_state, (Datum) 0);
	}
	kept.valid = false;
	for (size_t i = 0; i < lengthof(watched_tables); i++)
		kept.watched[i] = extension_relid(watched_tables[i]);
	invalidations = kept.invalidations;
	is_standby = RecoveryInProgress();

	MemoryContextReset(kept.memory);
	caller = MemoryContextSwitchTo(kept.memory);
	kept.standby_names = pstrdup(SyncRepStandbyNames);
	kept.state = read_state();
	MemoryContextSwitchTo(caller);

	/* A standby's session outlives its promotion. */
	kept.valid = !is_standby && invalidations == kept.invalidations;
	return &kept.state;
}

/* The token is NULL unless one was just written into data_version. */
static void
record_this_server(SqlValue token, const char *doubt)
{
	static OwnerQuery append = {
		"INSERT INTO batchrecon.servers"
		" SELECT coalesce(max(number), 0) + 1, batchrecon.clock(), $1, $2, $3, $4, $5, $6, $7"
		"   FROM batchrecon.servers",
		{INT8OID, INT8OID, TEXTARRAYOID, TEXTOID, INT4OID, UUIDOID, TEXTOID},
		.latest = true};
	Server now = this_server();

	owner_query(&append,
				VALUES(value_of(Int64GetDatum(now.system_identifier)),
					   value_of(Int64GetDatum(now.timeline)), strings_value(now.standbys),
					   string_value(now.base_backup), value_of(Int32GetDatum(now.conninfo_hash)),
					   token, string_value(doubt)));
	kept.valid = false;
}

static void
refuse(const char *message, const char *doubt)
{
	ereport(ERROR, errcode(ERRCODE_WRONG_STATE), errmsg("%s: %s", message, doubt),
			errdetail("Payments that look unpaid here may have been sent since."),
			errhint("Call batchrecon.hold_after_recovery(), or batchrecon.resume_sending(note) "
					"if you know that nothing was lost."));
}

void
guard_reconciliation(void)
{
	if (unlikely(current_state()->unconverted))
		refuse("the data has not been converted", OLD_DUMP);
}

void
guard_write(void)
{
	guard_reconciliation();
	if (likely(kept.state.recorded) || XactReadOnly || IsInParallelMode())
		return;

	/* Waits for a way out that is under way, and then looks again. */
	LockRelationOid(extension_relid("servers"), RowExclusiveLock);
	kept.valid = false;
	if (!current_state()->recorded)
		record_this_server(NULL_VALUE, kept.state.doubt);
}

void
guard_unpaid_statuses(void)
{
	guard_write();
	if (unlikely(current_state()->doubt))
		refuse("payments are on hold", kept.state.doubt);
}

/* Every dump begins with these settings. */
bool
is_restoring_a_dump(void)
{
	return !check_function_bodies && !row_security && namespace_search_path[0] == '\0';
}

void
lock_guard(void)
{
	LockRelationOid(extension_relid("servers"), ShareRowExclusiveLock);
	kept.valid = false;
}

bool
data_needs_converting(void)
{
	return current_state()->unconverted;
}

/* Ends the refusals: at once for this transaction, and for others when it commits. */
void
trust_this_server(void)
{
	static OwnerQuery new_token = {
		"WITH replaced AS (DELETE FROM batchrecon.data_version)"
		"INSERT INTO batchrecon.data_version VALUES ('0.2.0', gen_random_uuid()) RETURNING token",
		.latest = true};

	record_this_server(owner_query(&new_token, 0, NULL).values[0], NULL);
}

SQL_FUNCTION(batchrecon_guard_write)
{
	guard_write();
	PG_RETURN_VOID();
}

/* Only a partner makes the data this database's own: until then, a dump may still be coming. */
SQL_FUNCTION(batchrecon_guard_set_partner)
{
	guard_write();
	if (current_state()->is_new && !XactReadOnly)
		trust_this_server();
	PG_RETURN_VOID();
}

/* Every session reads the state again when this transaction ends, whichever way. */
SQL_FUNCTION(batchrecon_alert_guard)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "alert_guard() was not fired as a trigger");
	CacheInvalidateRelcache(((TriggerData *) fcinfo->context)->tg_relation);
	return PointerGetDatum(NULL);
}

SQL_FUNCTION(batchrecon_recovery_hold)
{
	const char *doubt = current_state()->doubt;

	if (doubt == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(doubt));
}
