/*
 * entry.c
 *	  Completes and checks the ledger rows that plain INSERT, COPY and UPDATE write.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "utils/date.h"
#include "utils/formatting.h"
#include "utils/hsearch.h"

#include "ledger/entry.h"
#include "ledger/readers/reading.h"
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
						.written_whole = true};
Table ledger_overlaps = {"ledger_overlaps",
						 columns,
						 lengthof(columns),
						 {"ledger_overlaps_by_import"},
						 .written_whole = true};

const char *const entry_kind_names[] = {
	[ENTRY_PAYMENT] = "payment", [ENTRY_REFUND] = "refund",	  [ENTRY_RETURN] = "return",
	[ENTRY_OTHER] = "other",	 [ENTRY_BY_SIGN] = "by_sign", [ENTRY_SKIP] = "skip",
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
 * Every stored row has an import or line 0, and a new one has neither.  That
 * tells a dump's rows, which may be restored before their partners.
 */
static bool
was_stored_before(const SqlValue *row)
{
	return !row[ENTRIES_IMPORT_ID].isnull ||
		   (!row[ENTRIES_LINE].isnull && DatumGetInt32(row[ENTRIES_LINE].value) == 0);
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
	ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION), errmsg("kind \"%s\" is not known", name),
			errhint("A ledger row is a payment, a refund, a return or other."));
}

static void
check_finite(const SqlValue *row)
{
	Numeric amount = DatumGetNumeric(row[ENTRIES_AMOUNT].value);

	if (numeric_is_nan(amount) || numeric_is_inf(amount))
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION), errmsg("amount must be finite"));
	if (DATE_NOT_FINITE(DatumGetDateADT(row[ENTRIES_BOOKED_ON].value)))
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION), errmsg("booked_on must be finite"));
}

static void
check_length(SqlValue cell, const char *column, int most)
{
	if (!cell.isnull && (int) VARSIZE_ANY_EXHDR(DatumGetTextPP(cell.value)) > most)
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("%s must be at most %d bytes long", column, most));
}

/* One row that could not be reconciled would stop every reconciliation of its partner. */
static void
check_sizes(const SqlValue *row)
{
	check_length(row[ENTRIES_ITEM_ID], "item_id", MAX_ID_BYTES);
	check_length(row[ENTRIES_PARTNER_REFERENCE], "partner_reference", MAX_ID_BYTES);
	check_length(row[ENTRIES_CURRENCY], "currency", CURRENCY_SIZE - 1);
	if (amount_is_too_long(DatumGetNumeric(row[ENTRIES_AMOUNT].value)))
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("amount must be at most %d characters long", MAX_AMOUNT_LENGTH));
}

static void
complete_row(SqlValue *row)
{
	char *currency = value_string(required(null_if_empty(row[ENTRIES_CURRENCY]), "currency"));

	required(row[ENTRIES_PARTNER], "partner");
	required(row[ENTRIES_AMOUNT], "amount");
	required(row[ENTRIES_BOOKED_ON], "booked_on");
	check_finite(row);
	check_sizes(row);

	row[ENTRIES_ITEM_ID] = null_if_empty(row[ENTRIES_ITEM_ID]);
	row[ENTRIES_PARTNER_REFERENCE] = null_if_empty(row[ENTRIES_PARTNER_REFERENCE]);
	row[ENTRIES_KIND] = checked_kind(row[ENTRIES_KIND], row[ENTRIES_AMOUNT]);
	row[ENTRIES_CURRENCY] = string_value(asc_toupper(currency, strlen(currency)));
	if (row[ENTRIES_IMPORT_ID].isnull)
		row[ENTRIES_LINE] = value_of(Int32GetDatum(0));
}

static TriggerData *
entries_trigger(FunctionCallInfo fcinfo)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!ledger_entries.valid)
		table_close(table_open_ours(&ledger_entries, AccessShareLock), NoLock);
	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event) ||
		RelationGetRelid(trigger->tg_relation) != ledger_entries.relid)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("check_ledger_entry() is a row trigger for ledger_entries"));
	return trigger;
}

SQL_FUNCTION(batchrecon_check_ledger_entry)
{
	TriggerData *trigger = entries_trigger(fcinfo);
	bool updating = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event);
	TupleDesc shape = RelationGetDescr(trigger->tg_relation);
	SqlValue row[ENTRIES_COLUMNS];
	TupleTableSlot *slot = MakeSingleTupleTableSlot(shape, &TTSOpsVirtual);
	HeapTuple completed;
	bool is_new;

	table_read(&ledger_entries, updating ? trigger->tg_newtuple : trigger->tg_trigtuple, shape,
			   row);
	is_new = updating || !was_stored_before(row);
	complete_row(row);
	if (is_new)
		check_partner(fcinfo->flinfo, value_string(row[ENTRIES_PARTNER]));

	table_write(&ledger_entries, row, slot);
	completed = ExecCopySlotHeapTuple(slot);
	ExecDropSingleTupleTableSlot(slot);
	return PointerGetDatum(completed);
}
