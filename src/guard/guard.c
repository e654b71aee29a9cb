/*
 * guard.c
 *	  Refuses what is unsafe after a restore or a failover that may have lost claims.
 *
 * The first write fills two tables.  A dump carries data_version and leaves out
 * servers, so together they tell where the data came from:
 *
 *		data_version	servers		partners
 *		empty			empty		empty		a new database
 *		empty			any			some		a dump of 0.1.0
 *		filled			empty		any			a later dump
 *		filled			filled		any			no dump: server.c compares the servers
 *
 * Later writes add a row to servers whenever the server differs from the last
 * one, so that a standby knows what its primary was promising.  Rows are only
 * appended, and writers therefore never wait for each other here.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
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
	bool unconverted;
	const char *doubt; /* why claims may be lost, or NULL */
	bool recorded;	   /* the tables already say all of this */
	bool lasting;	   /* it holds until one of our writes says otherwise */
} GuardState;

/* The session's last state, kept until the table servers is invalidated. */
static struct
{
	bool valid;
	GuardState state;
	char *standby_names; /* the setting that it was read under */
	Oid servers;
	uint64 invalidations;
	MemoryContext memory;
} kept;

static void
forget_state(Datum arg, Oid relid)
{
	if (!OidIsValid(relid) || relid == kept.servers)
	{
		kept.valid = false;
		kept.invalidations++;
	}
}

static GuardState
read_state(void)
{
	/* Of rows that were written at once, the most doubtful counts. */
	static OwnerQuery read = {
		"SELECT EXISTS (SELECT FROM batchrecon.data_version),"
		"       EXISTS (SELECT FROM batchrecon.partners),"
		"       s.system_identifier, s.timeline, s.standbys, s.base_backup, s.doubt"
		"  FROM (SELECT) one"
		"  LEFT JOIN (SELECT * FROM batchrecon.servers"
		"              ORDER BY system_identifier = $1 DESC, number DESC, doubt IS NULL,"
		"                       standbys IS NOT NULL LIMIT 1) s ON true",
		{INT8OID},
		.latest = true};
	SqlValue *row =
		owner_query(&read, VALUES(value_of(UInt64GetDatum(GetSystemIdentifier())))).values;
	const char *doubt = value_string(row[6]);
	Server before;
	Server now;

	if (!value_is_true(row[0]))
		return value_is_true(row[1]) ? (GuardState){.unconverted = true, .doubt = OLD_DUMP}
									 : (GuardState){0};
	if (row[2].isnull)
		return (GuardState){.doubt = DUMP};
	if (RecoveryInProgress())
		return (GuardState){.doubt = doubt};

	before = (Server){DatumGetInt64(row[2].value), (TimeLineID) DatumGetInt64(row[3].value),
					  value_strings(row[4]), value_string(row[5])};
	now = this_server();
	return (GuardState){.doubt = doubt ? doubt : why_claims_may_be_lost(&before, &now),
						.recorded = same_server(&before, &now),
						.lasting = true};
}

static const GuardState *
current_state(void)
{
	uint64 invalidations;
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
	kept.servers = extension_relid("servers");
	invalidations = kept.invalidations;

	MemoryContextReset(kept.memory);
	caller = MemoryContextSwitchTo(kept.memory);
	kept.standby_names = pstrdup(SyncRepStandbyNames);
	kept.state = read_state();
	MemoryContextSwitchTo(caller);

	kept.valid = kept.state.lasting && invalidations == kept.invalidations;
	return &kept.state;
}

/* Every session reads the state again when this transaction ends, whichever way. */
static void
record_this_server(const char *doubt)
{
	static OwnerQuery append = {
		"WITH marked AS (INSERT INTO batchrecon.data_version"
		"                SELECT '0.2.0' WHERE NOT EXISTS (SELECT FROM batchrecon.data_version))"
		"INSERT INTO batchrecon.servers"
		" SELECT coalesce(max(number), 0) + 1, batchrecon.clock(), $1, $2, $3, $4, $5"
		"   FROM batchrecon.servers",
		{INT8OID, INT8OID, TEXTARRAYOID, TEXTOID, TEXTOID},
		.latest = true};
	Server now = this_server();

	owner_query(&append, VALUES(value_of(Int64GetDatum(now.system_identifier)),
								value_of(Int64GetDatum(now.timeline)), strings_value(now.standbys),
								string_value(now.base_backup), string_value(doubt)));
	CacheInvalidateRelcacheByRelid(extension_relid("servers"));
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
	LockRelationOid(kept.servers, RowExclusiveLock);
	kept.valid = false;
	if (!current_state()->recorded && !kept.state.unconverted)
		record_this_server(kept.state.doubt);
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
	record_this_server(NULL);
}

SQL_FUNCTION(batchrecon_guard_write)
{
	guard_write();
	PG_RETURN_VOID();
}

SQL_FUNCTION(batchrecon_recovery_hold)
{
	const char *doubt = current_state()->doubt;

	if (doubt == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(doubt));
}
