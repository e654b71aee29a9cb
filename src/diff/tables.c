/*
 * tables.c
 *	  reconcile_tables(): the diff engine on two relations of the user's own.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "port/pg_bswap.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "diff/unmatched.h"
#include "diff/user_table.h"

#define UUID_TEXT_LENGTH 36

enum
{
	KEY,
	AMOUNT,
	CURRENCY,
	COLUMNS
};

/* Keys are compared as text, unless both sides have them in the same shorter form. */
typedef enum KeyForm
{
	KEY_TEXT,
	KEY_INTEGER,
	KEY_UUID
} KeyForm;

typedef struct TablesLayout
{
	Oid types[2][COLUMNS]; /* by Side */
	bool has_currency;
	KeyForm key_form;
} TablesLayout;

static bool
is_integer(Oid type)
{
	return type == INT8OID || type == INT4OID || type == INT2OID;
}

static bool
is_text(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

static int64
integer_of(Datum value, Oid type)
{
	return type == INT8OID	 ? DatumGetInt64(value)
		   : type == INT4OID ? DatumGetInt32(value)
							 : DatumGetInt16(value);
}

static Span
integer_text(int64 number)
{
	char *digits = palloc(MAXINT8LEN + 1);

	return (Span){digits, pg_lltoa(number, digits)};
}

static Span
uuid_text(const void *uuid)
{
	return span_of_string(DatumGetCString(DirectFunctionCall1(uuid_out, PointerGetDatum(uuid))));
}

/* The padding of char(n) is not part of its value. */
static inline Span
text_of(SqlValue value, Oid type)
{
	Span text = span_of_value(value);

	while (type == BPCHAROID && text.length > 0 && text.data[text.length - 1] == ' ')
		text.length--;
	return text;
}

/* Copies only if some letter changes. */
static inline Span
with_case(Span text, char from, char to)
{
	char *copy = NULL;

	for (int i = 0; i < text.length; i++)
		if (unlikely((unsigned char) (text.data[i] - from) < 26))
		{
			copy = copy ? copy : pnstrdup(text.data, text.length);
			copy[i] = (char) (text.data[i] - from + to);
		}
	return copy ? (Span){copy, text.length} : text;
}

static inline Span
read_key(const TablesLayout *layout, Side side, SqlValue value, uint64 *room)
{
	Oid type = layout->types[side][KEY];
	Span text;

	if (value.isnull)
		return (Span){NULL};
	if (layout->key_form == KEY_INTEGER)
	{
		*room = pg_hton64(integer_of(value.value, type));
		return (Span){(const char *) room, sizeof(*room)};
	}
	if (layout->key_form == KEY_UUID)
		return (Span){DatumGetPointer(value.value), UUID_LEN};
	if (type == UUIDOID)
		return uuid_text(DatumGetPointer(value.value));
	if (is_integer(type))
		return integer_text(integer_of(value.value, type));

	text = text_of(value, type);
	if (layout->types[!side][KEY] == UUIDOID && text.length == UUID_TEXT_LENGTH)
		return with_case(text, 'A', 'a');
	return text;
}

static SqlValue
key_text(const TablesLayout *layout, Span key)
{
	uint64 number;

	if (key.data == NULL || layout->key_form == KEY_TEXT)
		return span_value(key);
	if (layout->key_form == KEY_UUID)
		return span_value(uuid_text(key.data));
	memcpy(&number, key.data, sizeof(number));
	return span_value(integer_text((int64) pg_ntoh64(number)));
}

static inline Span
read_amount(SqlValue value, Oid type)
{
	if (!value.isnull && type == MONEYOID)
		value.value = DirectFunctionCall1(cash_numeric, value.value);
	else if (!value.isnull && type != NUMERICOID)
		value.value = NumericGetDatum(int64_to_numeric(integer_of(value.value, type)));
	return span_of_value(value);
}

static inline Span
read_currency(SqlValue value, Oid type)
{
	Span code;

	if (value.isnull || is_text(type))
		code = text_of(value, type);
	else if (is_integer(type))
		code = integer_text(integer_of(value.value, type));
	else
		code = span_of_string(DatumGetCString(DirectFunctionCall1(enum_out, value.value)));
	return with_case(code, 'a', 'A');
}

static void
read_row(Diff *diff, void *state, const RowAddress *address, const SqlValue *values)
{
	Side side = (Side) address->table;
	const TablesLayout *layout = state;
	const Oid *types = layout->types[side];
	uint64 room;
	DiffRow row;

	/* Field by field, since an initializer would first clear it all, which is slow. */
	row.flags = side == THEIRS ? ROW_THEIRS : 0;
	row.key = read_key(layout, side, values[KEY], &room);
	row.amount = read_amount(values[AMOUNT], types[AMOUNT]);
	row.currency =
		layout->has_currency ? read_currency(values[CURRENCY], types[CURRENCY]) : (Span){NULL};
	row.nparts = 0;
	row.scope = 0;
	diff_add(diff, &row);
}

static const DiffReader reader = {"batchrecon_tables_worker", read_row};

DIFF_WORKER(batchrecon_tables_worker, &reader);

static void
refuse_type(const UserTable *table, const char *column, Oid type, const char *role,
			const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column %s of relation \"%s\" is %s, which cannot be %s", quoted(column),
				   RelationGetRelationName(table->relation), format_type_be(type), role),
			errhint("%s", hint));
}

static UserTable
open_side(TablesLayout *layout, Side side, Oid relid, char *const *names)
{
	UserTable table = user_table_open(relid, side);
	Oid *types = layout->types[side];

	for (int i = 0; i < COLUMNS && names[i]; i++)
		types[i] = user_table_add_column(&table, names[i]);

	if (!is_text(types[KEY]) && !is_integer(types[KEY]) && types[KEY] != UUIDOID)
		refuse_type(&table, names[KEY], types[KEY], "a key",
					"Use text, an integer or uuid, or a view that casts it to text.");
	if (types[AMOUNT] != NUMERICOID && types[AMOUNT] != MONEYOID && !is_integer(types[AMOUNT]))
		refuse_type(&table, names[AMOUNT], types[AMOUNT], "an exact amount",
					"Use numeric, an integer or money, or a view that casts and rounds it, "
					"as in round(amount::numeric, 2).");
	if (names[CURRENCY] && !is_text(types[CURRENCY]) && !is_integer(types[CURRENCY]) &&
		!type_is_enum(types[CURRENCY]))
		refuse_type(&table, names[CURRENCY], types[CURRENCY], "a currency",
					"Use text, an integer or an enum, or a view that casts it to text.");
	return table;
}

static Diff *
read_tables(const UserTable *tables, TablesLayout *layout)
{
	Diff *diff = diff_begin();
	List *heaps = NIL;

	for (Side side = OURS; side <= THEIRS; side++)
	{
		List *own = user_table_heaps(&tables[side]);

		if (own == NIL)
			user_table_query(&tables[side], diff, &reader, layout);
		heaps = list_concat(heaps, own);
	}
	diff_scan(diff, heaps, &reader, layout, sizeof(TablesLayout));
	return diff;
}

typedef struct TablesOutput
{
	FunctionCallInfo fcinfo;
	const TablesLayout *layout;
} TablesOutput;

static void
return_item(void *state, Span key, const List *tally)
{
	const TablesOutput *output = state;
	const char *difference = tally_difference(tally);
	ListCell *cell;

	if (difference == NULL)
		return;
	foreach (cell, tally)
	{
		const CurrencyTally *sums = lfirst(cell);

		result_add(output->fcinfo,
				   VALUES(key_text(output->layout, key), string_value(difference),
						  span_value(sums->currency), value_of(Int64GetDatum(sums->count[OURS])),
						  tally_amount(sums, OURS), value_of(Int64GetDatum(sums->count[THEIRS])),
						  tally_amount(sums, THEIRS)));
	}
}

SQL_FUNCTION(batchrecon_reconcile_tables)
{
	char *names[2][COLUMNS] = {{value_string(required(ARG(2), "key")),
								value_string(required(ARG(3), "amount")), value_string(ARG(4))}};
	TablesLayout layout = {.has_currency = !PG_ARGISNULL(4)};
	UserTable tables[2];
	Diff *diff;

	if (!layout.has_currency && !PG_ARGISNULL(7))
		required(ARG(4), "with a ledger_currency, currency");
	for (int i = 0; i < COLUMNS; i++)
		names[THEIRS][i] = PG_ARGISNULL(5 + i) ? names[OURS][i] : value_string(ARG(5 + i));
	tables[OURS] =
		open_side(&layout, OURS, DatumGetObjectId(required(ARG(0), "outbox").value), names[OURS]);
	tables[THEIRS] = open_side(&layout, THEIRS, DatumGetObjectId(required(ARG(1), "ledger").value),
							   names[THEIRS]);

	if (is_integer(layout.types[OURS][KEY]) && is_integer(layout.types[THEIRS][KEY]))
		layout.key_form = KEY_INTEGER;
	if (layout.types[OURS][KEY] == UUIDOID && layout.types[THEIRS][KEY] == UUIDOID)
		layout.key_form = KEY_UUID;

	result_begin(fcinfo);
	diff = read_tables(tables, &layout);
	tally_unmatched(diff, layout.key_form == KEY_TEXT, return_item,
					&(TablesOutput){fcinfo, &layout});
	diff_end(diff);

	relation_close(tables[OURS].relation, NoLock);
	relation_close(tables[THEIRS].relation, NoLock);
	return (Datum) 0;
}
