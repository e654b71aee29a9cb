/*
 * partner.c
 *	  Reads a partner's settings.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/snapmgr.h"

#include "common/table.h"
#include "compat.h"
#include "partner/partner.h"

enum
{
	NAME,
	OWNER,
	MAX_ATTEMPTS,
	BACKOFF,
	MAX_BACKOFF,
	LEASE,
	DEDUPE_WINDOW,
	PAUSED,
	MAX_ID_LENGTH,
	ONE_PER_ORDER,
	OUTCOMES,
	RESPONSE_FORMAT,
	LEDGER_FORMAT,
	SETTLEMENT_DAYS,
	TIMEZONE,
	RECONCILE_FROM,
	NOTIFY
};

static const Column columns[] = {
	[NAME] = {"name", TEXTOID},
	[OWNER] = {"owner", TEXTOID},
	[MAX_ATTEMPTS] = {"max_attempts", INT4OID},
	[BACKOFF] = {"backoff", INTERVALOID},
	[MAX_BACKOFF] = {"max_backoff", INTERVALOID},
	[LEASE] = {"lease", INTERVALOID},
	[DEDUPE_WINDOW] = {"dedupe_window", INTERVALOID},
	[PAUSED] = {"paused", BOOLOID},
	[MAX_ID_LENGTH] = {"max_id_length", INT4OID},
	[ONE_PER_ORDER] = {"one_per_order", BOOLOID},
	[OUTCOMES] = {"outcomes", JSONBOID},
	[RESPONSE_FORMAT] = {"response_format", JSONBOID},
	[LEDGER_FORMAT] = {"ledger_format", JSONBOID},
	[SETTLEMENT_DAYS] = {"settlement_days", INT4OID},
	[TIMEZONE] = {"timezone", TEXTOID},
	[RECONCILE_FROM] = {"reconcile_from", DATEOID},
	[NOTIFY] = {"notify", BOOLOID},
};

static Table partners = {"partners", columns, lengthof(columns), {"partners_pkey"}};

static Duration
value_duration(SqlValue value)
{
	return value.isnull ? 0 : duration_from_interval(DatumGetIntervalP(value.value));
}

static Jsonb *
copy_jsonb(SqlValue value)
{
	return value.isnull ? NULL : DatumGetJsonbPCopy(value.value);
}

static Partner *
partner_from_row(TupleTableSlot *slot)
{
	Partner *partner = palloc(sizeof(Partner));
	SqlValue row[lengthof(columns)];

	table_read(&partners, ExecFetchSlotHeapTuple(slot, false, NULL), slot->tts_tupleDescriptor,
			   row);
	*partner = (Partner){
		.name = value_string(row[NAME]),
		.owner = value_string(row[OWNER]),
		.max_attempts = DatumGetInt32(row[MAX_ATTEMPTS].value),
		.backoff = value_duration(row[BACKOFF]),
		.max_backoff = value_duration(row[MAX_BACKOFF]),
		.lease = value_duration(row[LEASE]),
		.dedupe_window = value_duration(row[DEDUPE_WINDOW]),
		.paused = value_is_true(row[PAUSED]),
		.max_id_length = DatumGetInt32(row[MAX_ID_LENGTH].value),
		.one_per_order = value_is_true(row[ONE_PER_ORDER]),
		.notify = value_is_true(row[NOTIFY]),
		.outcomes = copy_jsonb(row[OUTCOMES]),
		.response_format = copy_jsonb(row[RESPONSE_FORMAT]),
		.ledger_format = copy_jsonb(row[LEDGER_FORMAT]),
		.settlement_days = DatumGetInt32(row[SETTLEMENT_DAYS].value),
		.timezone = value_string(row[TIMEZONE]),
		.reconcile_from = row[RECONCILE_FROM].isnull ? DATEVAL_NOBEGIN
													 : DatumGetDateADT(row[RECONCILE_FROM].value),
	};
	return partner;
}

/*
 * The settings as last committed, at any isolation level: a pause must stop a
 * transaction that began before it.  Raises for an unknown partner.
 */
Partner *
partner_get(const char *name)
{
	Relation heap = table_open_ours(&partners, AccessShareLock);
	Relation index = index_open(partners.indexes[0], AccessShareLock);
	TupleTableSlot *slot = table_slot_create(heap, NULL);
	Partner *partner;

	PushActiveSnapshot(GetLatestSnapshot());
	if (!table_probe(heap, index, GetActiveSnapshot(), CStringGetTextDatum(name), slot))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("partner %s does not exist", quoted(name)),
				errhint("Create it with batchrecon.set_partner()."));
	partner = partner_from_row(slot);
	PopActiveSnapshot();

	ExecDropSingleTupleTableSlot(slot);
	index_close(index, NoLock);
	table_close(heap, NoLock);
	return partner;
}
