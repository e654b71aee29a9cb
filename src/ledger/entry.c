/*
 * entry.c
 *	  Completes and checks the ledger rows that plain INSERT, COPY and UPDATE write.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "commands/trigger.h"
#include "utils/date.h"
#include "utils/guc.h"
#include "utils/hsearch.h"

#include "common/currency.h"
#include "common/owner.h"
#include "guard/guard.h"
#include "ledger/entry.h"
#include "partner/partner.h"

#define PARTNER_NAME_SIZE 256

static const Column columns[] = {
	[ENTRIES_PARTNER] = {"partner", TEXTOID},
	[ENTRIES_ITEM_ID] = {"item_id", TEXTOID},
	[ENTRIES_PARTNER_REFERENCE] = {"partner_reference", TEXTOID},
	[ENTRIES_KIND] = {"kind", TEXTOID},
	[ENTRIES_AMOUNT] = {"amount", NUMERICOID},
	[ENTRIES_CURRENCY] = {"currency", TEXTOID},
	[ENTRIES_BOOKED_ON] = {"booked_on", DATEOID},
	[ENTRIES_LINE] = {"line", INT4OID},
	[ENTRIES_IMPORT_ID] = {"import_id", INT8OID},
	[ENTRIES_ENTRY_ID] = {"entry_id", INT8OID},
	[ENTRIES_FEE] = {"fee", NUMERICOID},
	[ENTRIES_NET] = {"net", NUMERICOID},
	[ENTRIES_NET_CURRENCY] = {"net_currency", TEXTOID},
	[ENTRIES_PAYOUT_ID] = {"payout_id", TEXTOID},
	[ENTRIES_DESCRIPTION] = {"description", TEXTOID},
	[ENTRIES_INSERTED_AT] = {"inserted_at", TIMESTAMPTZOID},
	[ENTRIES_INSERTED_BY] = {"inserted_by", TEXTOID},
	[OVERLAPS_FINGERPRINT] = {"fingerprint", UUIDOID},
};

Table ledger_entries = {"ledger_entries",
						columns,
						ENTRIES_COLUMNS,
						{"ledger_entries_by_import"},
						.indexed_by_page = true};
Table ledger_overlaps = {"ledger_overlaps",
						 columns,
						 lengthof(columns),
						 {"ledger_overlaps_by_import"},
						 .indexed_by_page = true};

const char *const entry_kind_names[] = {
	[ENTRY_PAYMENT] = "payment", [ENTRY_REFUND] = "refund",
	[ENTRY_RETURN] = "return",	 [ENTRY_REFUND_RETURN] = "refund_return",
	[ENTRY_FEE] = "fee",		 [ENTRY_PAYOUT] = "payout",
	[ENTRY_OTHER] = "other",
};

/* Looks each partner up once a statement. */
static void
check_partner(FmgrInfo *trigger, const char *name)
{
	bool seen = false;

	if (trigger->fn_extra == NULL)
	{
		HASHCTL shape = {
			.keysize = PARTNER_NAME_SIZE, .entrysize = PARTNER_NAME_SIZE, .hcxt = trigger->fn_mcxt};

		trigger->fn_extra =
			hash_create("partners seen", 8, &shape, HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	}
	if (strlen(name) < PARTNER_NAME_SIZE)
		hash_search(trigger->fn_extra, name, HASH_ENTER, &seen);
	if (!seen)
		partner_get(name);
}

/*
 * A row that was once stored has an import_id, or line 0 if it came from no file.  A row
 * that a user is inserting has neither.
 */
static bool
was_stored_before(const SqlValue *row)
{
	return !row[ENTRIES_IMPORT_ID].isnull ||
		   (!row[ENTRIES_LINE].isnull && DatumGetInt32(row[ENTRIES_LINE].value) == 0);
}

/*
 * Is the row being put back by a restore, logical replication or void_import()?  A restore
 * and a void both turn check_function_bodies off, which is enough for a row that was once
 * stored.  A row that was loaded without this trigger looks new, so it counts only under
 * all of a dump's settings.
 */
static bool
is_being_restored(bool was_stored)
{
	if (SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA)
		return true;
	return was_stored ? !check_function_bodies : is_restoring_a_dump();
}

static SqlValue
null_if_empty(SqlValue id)
{
	return id.isnull || VARSIZE_ANY_EXHDR(DatumGetTextPP(id.value)) == 0 ? NULL_VALUE : id;
}

static SqlValue
checked_kind(SqlValue kind, SqlValue amount)
{
	char *name = value_string(null_if_empty(kind));

	if (name == NULL)
		return string_value(entry_kind_names[kind_by_sign(DatumGetNumeric(amount.value))]);
	for (int i = 0; i < STORED_KINDS; i++)
		if (pg_strcasecmp(name, entry_kind_names[i]) == 0)
			return string_value(entry_kind_names[i]);
	ereport(
		ERROR, errcode(ERRCODE_CHECK_VIOLATION), errmsg("kind %s is not known", quoted(name)),
		errhint("The kinds are payment, refund, return, refund_return, fee, payout and other."));
}

/* One row that could not be reconciled would stop every reconciliation of its partner. */
static void
check_amount(const SqlValue *row, int column)
{
	Numeric amount;

	if (row[column].isnull)
		return;
	amount = DatumGetNumeric(row[column].value);
	if (numeric_is_nan(amount) || numeric_is_inf(amount))
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("%s must be finite", columns[column].name));
	if (amount_is_too_long(amount))
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("%s must be at most %d characters long", columns[column].name,
					   MAX_AMOUNT_LENGTH));
}

/* An empty text becomes NULL. */
static void
complete_text(SqlValue *row, int column, int max_bytes)
{
	row[column] = null_if_empty(row[column]);
	if (span_of_value(row[column]).length > max_bytes)
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("%s must be at most %d bytes long", columns[column].name, max_bytes));
}

/* A code that was stored under an earlier, wider rule has to pass when it is restored. */
static void
complete_currency(SqlValue *row, int column, bool may_be_old)
{
	char code[CURRENCY_SIZE];

	complete_text(row, column, CURRENCY_SIZE - 1);
	if (currency_parse(span_of_value(row[column]), code))
		row[column] = string_value(code);
	else if (!row[column].isnull && !may_be_old)
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("%s must be %s", columns[column].name, CURRENCY_RULE));
}

static void
complete_row(SqlValue *row, bool may_be_old)
{
	complete_currency(row, ENTRIES_CURRENCY, may_be_old);
	complete_currency(row, ENTRIES_NET_CURRENCY, false);
	required(row[ENTRIES_CURRENCY], "currency");
	required(row[ENTRIES_PARTNER], "partner");
	required(row[ENTRIES_AMOUNT], "amount");
	required(row[ENTRIES_BOOKED_ON], "booked_on");

	check_amount(row, ENTRIES_AMOUNT);
	check_amount(row, ENTRIES_FEE);
	check_amount(row, ENTRIES_NET);
	if (DATE_NOT_FINITE(DatumGetDateADT(row[ENTRIES_BOOKED_ON].value)))
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION), errmsg("booked_on must be finite"));
	complete_text(row, ENTRIES_ITEM_ID, MAX_ID_BYTES);
	complete_text(row, ENTRIES_PARTNER_REFERENCE, MAX_ID_BYTES);
	complete_text(row, ENTRIES_PAYOUT_ID, MAX_ID_BYTES);
	row[ENTRIES_DESCRIPTION] = null_if_empty(row[ENTRIES_DESCRIPTION]);

	row[ENTRIES_KIND] = checked_kind(row[ENTRIES_KIND], row[ENTRIES_AMOUNT]);
	if (!row[ENTRIES_NET].isnull && row[ENTRIES_NET_CURRENCY].isnull)
		row[ENTRIES_NET_CURRENCY] = row[ENTRIES_CURRENCY];
	if (row[ENTRIES_IMPORT_ID].isnull)
		row[ENTRIES_LINE] = value_of(Int32GetDatum(0));
}

/* The trigger is also on the child table that a close moves rows to. */
static const Table *
triggered_table(FunctionCallInfo fcinfo)
{
	static Table cleared_entries = {"cleared_entries", columns, ENTRIES_COLUMNS};
	Table *tables[] = {&ledger_entries, &cleared_entries};
	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (CALLED_AS_TRIGGER(fcinfo) && TRIGGER_FIRED_FOR_ROW(trigger->tg_event))
		for (int i = 0; i < lengthof(tables); i++)
		{
			if (!tables[i]->valid)
				table_close(table_open_ours(tables[i], AccessShareLock), NoLock);
			if (tables[i]->relid == RelationGetRelid(trigger->tg_relation))
				return tables[i];
		}
	ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
			errmsg("check_ledger_entry() is a row trigger for ledger_entries"));
}

/* A row that was copied from another, as by INSERT ... SELECT *, needs an entry_id of its own. */
static void
stamp_new_row(SqlValue *row, bool is_copy)
{
	row[ENTRIES_INSERTED_AT] = time_value(clock_now());
	row[ENTRIES_INSERTED_BY] = acting_role();
	if (is_copy)
		row[ENTRIES_ENTRY_ID] =
			value_of(Int64GetDatum(nextval_internal(extension_relid("entry_ids"), false)));
}

/* A restored or replicated row stays as it is, and may be loaded before its partner is. */
SQL_FUNCTION(batchrecon_check_ledger_entry)
{
	const Table *table = triggered_table(fcinfo);
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	bool updating = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event);
	HeapTuple given = updating ? trigger->tg_newtuple : trigger->tg_trigtuple;
	TupleDesc shape = RelationGetDescr(trigger->tg_relation);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(shape, &TTSOpsVirtual);
	SqlValue row[ENTRIES_COLUMNS];
	HeapTuple completed;
	bool was_stored;
	bool is_restored;

	table_read(table, given, shape, row);
	was_stored = was_stored_before(row);
	is_restored = is_being_restored(was_stored);
	complete_row(row, updating || was_stored || is_restored);
	if (!is_restored)
		guard_write();
	if (!is_restored && (updating || !was_stored))
		check_partner(fcinfo->flinfo, value_string(row[ENTRIES_PARTNER]));
	if (!updating && !(was_stored && is_restored))
		stamp_new_row(row, was_stored);

	table_rewrite(table, given, row, slot);
	completed = ExecCopySlotHeapTuple(slot);
	ExecDropSingleTupleTableSlot(slot);
	return PointerGetDatum(completed);
}
