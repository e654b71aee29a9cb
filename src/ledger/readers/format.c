/*
 * format.c
 *	  Reads and checks the description of a ledger file.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"

#include "common/owner.h"
#include "ledger/readers/camt.h"
#include "ledger/readers/csv.h"
#include "ledger/readers/format.h"
#include "ledger/readers/source.h"

#define MAX_IMPLIED_DECIMALS 30

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define COMMON_KEYS \
	"preset", "syntax", "encoding", "overlap", "negate", "timezone", "item_id", "item_id_pattern", \
		"partner_reference", "partner_reference_pattern"
#define CSV_KEYS \
	"delimiter", "header", "only", "amount", "decimal_mark", "implied_decimals", "currency", \
		"booked_on", "date_format", "kind"

/* The user's keys, over a preset's. */
typedef struct Layers
{
	Jsonb *own;
	Jsonb *preset;
} Layers;

static _Noreturn void
refuse(const char *key, const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" of a ledger format must be %s", key, expected));
}

static bool
is_object(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsObject(value->val.binary.data);
}

static bool
is_array(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsArray(value->val.binary.data);
}

static JsonbValue *
lookup(JsonbContainer *object, const char *key)
{
	return getKeyJsonValueFromContainer(object, key, strlen(key), NULL);
}

static JsonbValue *
unless_null(JsonbValue *value)
{
	return value && value->type != jbvNull ? value : NULL;
}

static JsonbValue *
member(const JsonbValue *object, const char *key)
{
	return unless_null(lookup(object->val.binary.data, key));
}

static bool
has_key(Jsonb *object, const char *key)
{
	return object && lookup(&object->root, key);
}

/* A null of the user's clears the preset's value. */
static JsonbValue *
setting(const Layers *layers, const char *key)
{
	Jsonb *layer = has_key(layers->own, key) ? layers->own : layers->preset;

	return layer ? unless_null(lookup(&layer->root, key)) : NULL;
}

/* An array's elements, or a lone value as a list of one. */
static List *
elements(JsonbValue *value)
{
	List *list = NIL;

	if (value == NULL)
		return NIL;
	if (!is_array(value))
		return list_make1(value);
	for (uint32 i = 0; i < JsonContainerSize(value->val.binary.data); i++)
		list = lappend(list, getIthJsonbValueFromContainer(value->val.binary.data, i));
	return list;
}

/* A misspelt key must not go unnoticed. */
static void
check_keys(JsonbContainer *object, const char *where, const char *const *allowed)
{
	JsonbIterator *iterator = JsonbIteratorInit(object);
	JsonbIteratorToken token;
	JsonbValue key;

	while ((token = JsonbIteratorNext(&iterator, &key, true)) != WJB_DONE)
	{
		StringInfoData names;
		bool known = false;
		char *name;

		if (token != WJB_KEY)
			continue;
		name = pnstrdup(key.val.string.val, key.val.string.len);
		for (int i = 0; allowed[i]; i++)
			known |= strcmp(name, allowed[i]) == 0;
		if (known)
			continue;

		initStringInfo(&names);
		for (int i = 0; allowed[i]; i++)
			appendStringInfo(&names, "%s%s", i ? ", " : "", allowed[i]);
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key \"%s\" is not known in %s", name, where),
				errhint("The keys are: %s.", names.data));
	}
}

/* A number counts as its digits, since codes in files often are numbers. */
static char *
as_string(const JsonbValue *value, const char *key)
{
	if (value == NULL)
		return NULL;
	if (value->type == jbvNumeric)
		return DatumGetCString(
			DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
	if (value->type != jbvString)
		refuse(key, "a string");
	return pnstrdup(value->val.string.val, value->val.string.len);
}

static char *
as_utf8(const JsonbValue *value, const char *key)
{
	char *string = as_string(value, key);

	return string ? pg_server_to_any(string, strlen(string), PG_UTF8) : NULL;
}

static int
as_integer(const JsonbValue *value, const char *key, int least, int most)
{
	Span rest = value->type == jbvNumeric ? span_of_string(as_string(value, key)) : NO_TEXT;
	Span digits = take_while(&rest, is_digit);

	if (rest.length > 0 || digits.length == 0 || digits.length > 9 ||
		digits_value(digits) < least || digits_value(digits) > most)
		refuse(key, psprintf("a whole number from %d to %d", least, most));
	return digits_value(digits);
}

static bool
as_boolean(const JsonbValue *value, const char *key)
{
	if (value && value->type != jbvBool)
		refuse(key, "true or false");
	return value && value->val.boolean;
}

static char *
string_setting(const Layers *layers, const char *key)
{
	return as_string(setting(layers, key), key);
}

/* 1 or 2 for the word that the setting is, and 0 if it is not set. */
static int
one_of_two(const Layers *layers, const char *key, const char *first, const char *second)
{
	char *word = string_setting(layers, key);

	if (word && strcmp(word, first) != 0 && strcmp(word, second) != 0)
		refuse(key, psprintf("\"%s\" or \"%s\"", first, second));
	return word == NULL ? 0 : strcmp(word, first) == 0 ? 1 : 2;
}

static void
read_columns(Format *format, Field *field, const char *key, JsonbValue *value)
{
	List *choices = elements(value);
	ListCell *cell;

	if (choices == NIL || list_length(choices) > MAX_CHOICES)
		refuse(key, psprintf("given a column, or a list of up to %d", MAX_CHOICES));
	foreach (cell, choices)
	{
		JsonbValue *choice = lfirst(cell);
		ColumnName *column = &field->choices[field->nchoices++];

		if (choice->type == jbvNumeric)
			column->number = as_integer(choice, key, 1, CSV_MAX_COLUMNS);
		else if (format->headless)
			refuse(key, "a column's number, since the file has no header");
		else if (choice->type == jbvString && choice->val.string.len > 0)
			column->name = as_utf8(choice, key);
		else
			refuse(key, "a column's name or number");
	}
	field->key = key;
	format->fields = lappend(format->fields, field);
}

/* COLUMNS, {"column": COLUMNS} or {"value": TEXT}. */
static void
read_field(Format *format, Field *field, const char *key, JsonbValue *value)
{
	field->key = key;
	if (is_object(value))
	{
		bool constant = member(value, "value");

		check_keys(value->val.binary.data, psprintf("\"%s\"", key),
				   KEYS(constant ? "value" : "column"));
		field->constant = as_utf8(member(value, "value"), key);
		value = member(value, "column");
	}
	if (field->constant == NULL)
		read_columns(format, field, key, value);
}

static JsonbValue *
json_string(const char *string)
{
	JsonbValue *value = palloc(sizeof(JsonbValue));

	value->type = jbvString;
	value->val.string.val = pstrdup(string);
	value->val.string.len = strlen(string);
	return value;
}

/* What a description leaves out is in the column of the built-in format. */
static JsonbValue *
column_setting(const Layers *layers, const char *key)
{
	JsonbValue *value = setting(layers, key);

	return value ? value : json_string(key);
}

/* Ids and kinds can be done without: by a null, or by saying nothing of a file that has no header.
 */
static bool
is_absent(const Format *format, const Layers *layers, const char *key)
{
	return setting(layers, key) == NULL && (format->headless || has_key(layers->own, key));
}

static void
read_id(Format *format, Field *field, const Layers *layers, const char *key)
{
	char *pattern = string_setting(layers, psprintf("%s_pattern", key));

	if (!is_absent(format, layers, key))
		read_field(format, field, key, column_setting(layers, key));
	field->optional = !has_key(layers->own, key);
	if (pattern)
	{
		/* Compiling it shows a mistake now. */
		field->pattern = cstring_to_text(pattern);
		DirectFunctionCall2Coll(textregexeq, C_COLLATION_OID, CStringGetTextDatum(""),
								PointerGetDatum(field->pattern));
	}
}

static void
read_amount(Format *format, JsonbValue *value)
{
	if (!is_object(value))
	{
		read_columns(format, &format->amount, "amount", value);
		return;
	}

	check_keys(value->val.binary.data, "\"amount\"", KEYS("column", "flag", "credit", "debit"));
	if (!member(value, "column") && !member(value, "flag"))
	{
		read_columns(format, &format->credit, "credit", member(value, "credit"));
		read_columns(format, &format->debit, "debit", member(value, "debit"));
		return;
	}

	read_columns(format, &format->amount, "amount", member(value, "column"));
	format->credit_flag = as_utf8(member(value, "credit"), "credit");
	format->debit_flag = as_utf8(member(value, "debit"), "debit");
	if (member(value, "flag") || format->credit_flag || format->debit_flag)
	{
		read_columns(format, &format->flag, "flag", member(value, "flag"));
		if (!format->credit_flag || !format->debit_flag ||
			span_is(span_of_string(format->credit_flag), format->debit_flag))
			refuse("flag", "joined by two different values for \"credit\" and \"debit\"");
	}
}

static List *
add_rule(List *rules, const char *pattern, EntryKind kind)
{
	KindRule *rule = palloc(sizeof(KindRule));

	*rule = (KindRule){pattern, kind};
	return lappend(rules, rule);
}

static EntryKind
kind_named(const char *name, const char *key)
{
	for (int kind = 0; kind <= ENTRY_SKIP; kind++)
		if (pg_strcasecmp(name, entry_kind_names[kind]) == 0)
			return kind;
	refuse(key,
		   psprintf("given the kinds payment, refund, return, other, by_sign or skip, not \"%s\"",
					name));
}

/* Without a map, the cells hold the kinds' own names. */
static List *
read_kind_rules(JsonbValue *map)
{
	List *rules = NIL;
	ListCell *cell;

	if (map == NULL)
	{
		for (int kind = 0; kind < STORED_KINDS; kind++)
			rules = add_rule(rules, entry_kind_names[kind], kind);
		return add_rule(rules, "", ENTRY_BY_SIGN);
	}

	foreach (cell, elements(map))
	{
		List *pair = elements(lfirst(cell));

		if (list_length(pair) != 2)
			refuse("map", "a list of [pattern, kind] pairs");
		rules = add_rule(rules, as_utf8(linitial(pair), "map"),
						 kind_named(as_string(lsecond(pair), "map"), "map"));
	}
	return rules;
}

static KindMap *
read_kind_map(Format *format, JsonbValue *value)
{
	KindMap *map = palloc0(sizeof(KindMap));
	JsonbValue *rules = is_object(value) ? member(value, "map") : NULL;

	if (rules)
	{
		check_keys(value->val.binary.data, "\"kind\"", KEYS("column", "map"));
		read_columns(format, &map->field, "kind", member(value, "column"));
	}
	else
		read_field(format, &map->field, "kind", value);

	if (map->field.constant)
		map->rules = add_rule(NIL, "%", kind_named(map->field.constant, "kind"));
	else
		map->rules = read_kind_rules(rules);
	return map;
}

/* A preset's last map is for the column that all of the provider's layouts have. */
static void
read_kinds(Format *format, const Layers *layers)
{
	List *maps = elements(column_setting(layers, "kind"));
	ListCell *cell;

	if (is_absent(format, layers, "kind"))
		return;
	foreach (cell, maps)
	{
		KindMap *map = read_kind_map(format, lfirst(cell));

		map->field.optional =
			!has_key(layers->own, "kind") && (!setting(layers, "kind") || lnext(maps, cell));
		format->kind_maps = lappend(format->kind_maps, map);
	}
}

static void
read_only(Format *format, JsonbValue *value)
{
	ListCell *cell;

	if (!is_object(value) || elements(member(value, "equals")) == NIL)
		refuse("only", "{\"column\": COLUMN, \"equals\": VALUE}");
	check_keys(value->val.binary.data, "\"only\"", KEYS("column", "equals"));
	read_columns(format, &format->only, "only", member(value, "column"));
	foreach (cell, elements(member(value, "equals")))
		format->only_values = lappend(format->only_values, as_utf8(lfirst(cell), "equals"));
}

static void
read_dialect(Format *format, const Layers *layers)
{
	JsonbValue *header = setting(layers, "header");
	char *delimiter = string_setting(layers, "delimiter");

	if (header && header->type == jbvNumeric)
		format->header_line = as_integer(header, "header", 1, 1000000);
	else if (header)
		format->headless = !as_boolean(header, "header");

	if (delimiter == NULL)
		return;
	if (strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0)
		delimiter = "\t";
	if (strlen(delimiter) != 1 || IS_HIGHBIT_SET(*delimiter) || strchr("\"\r\n", *delimiter))
		refuse("delimiter", "one ASCII character other than a quote or a line end");
	format->delimiter = *delimiter;
}

/* Under our own column names, having neither id is more likely a slip, and "partner" is ours too.
 */
static void
expect_built_in_columns(Format *format)
{
	format->needs_id_column = format->item_id.optional && format->partner_reference.optional;
	read_columns(format, &format->partner, "partner", json_string("partner"));
	format->partner.optional = true;
}

static void
read_csv_values(Format *format, const Layers *layers)
{
	JsonbValue *implied = setting(layers, "implied_decimals");
	char *date_format = string_setting(layers, "date_format");

	read_amount(format, column_setting(layers, "amount"));
	read_field(format, &format->currency, "currency", column_setting(layers, "currency"));
	read_field(format, &format->booked_on, "booked_on", column_setting(layers, "booked_on"));
	if (format->currency.constant && !is_currency_code(span_of_string(format->currency.constant)))
		refuse("currency", "given a code such as EUR as its value");
	read_kinds(format, layers);
	if (setting(layers, "only"))
		read_only(format, setting(layers, "only"));

	format->decimal_mark = "\0.,"[one_of_two(layers, "decimal_mark", ".", ",")];
	if (implied)
		format->implied_decimals = as_integer(implied, "implied_decimals", 0, MAX_IMPLIED_DECIMALS);
	if (date_format && (format->date_order = date_format_order(date_format)) == ORDER_UNKNOWN)
		refuse("date_format",
			   "a pattern such as DD.MM.YYYY, MM/DD/YY or YYYYMMDD, or unix or serial");

	if (!setting(layers, "amount") && !setting(layers, "currency") && !setting(layers, "booked_on"))
		expect_built_in_columns(format);
}

/* Only a name will do: PostgreSQL would read an offset such as "+09" as west of Greenwich. */
static pg_tz *
read_timezone(const char *name)
{
	pg_tz *zone = strchr(name, '/') || span_is(span_of_string(name), "UTC") ? pg_tzset(name) : NULL;

	if (zone == NULL)
		refuse("timezone", "UTC or a name such as Asia/Seoul");
	return zone;
}

static void
read_common(Format *format, const Layers *layers)
{
	char *timezone = string_setting(layers, "timezone");

	format->overlap = one_of_two(layers, "overlap", "merge", "keep");
	format->negate = as_boolean(setting(layers, "negate"), "negate");
	format->timezone = timezone ? read_timezone(timezone) : NULL;
	format->encoding = string_setting(layers, "encoding");
	if (format->encoding)
		decoder_open(NULL, format->encoding);
	read_id(format, &format->item_id, layers, "item_id");
	read_id(format, &format->partner_reference, layers, "partner_reference");
}

static Jsonb *
find_preset(const char *name)
{
	static OwnerQuery query = {
		"SELECT format FROM batchrecon.ledger_presets WHERE name = $1", {TEXTOID}, .stable = true};
	Rows rows = owner_query(&query, VALUES(string_value(name)));

	if (rows.count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("preset \"%s\" is not known", name),
				errhint("batchrecon.ledger_presets lists them."));
	return DatumGetJsonbP(row_at(rows, 0)->value);
}

/* One that only adjusts, such as {"overlap": "merge"}, goes on top of the partner's own. */
static Jsonb *
choose_description(Jsonb *given, Jsonb *partners_own)
{
	if (given && !JB_ROOT_IS_OBJECT(given))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a ledger format must be a JSON object"),
				errhint("A preset is named as in {\"preset\": \"stripe\"}."));
	if (given == NULL)
		return partners_own;
	if (partners_own == NULL || has_key(given, "preset") || has_key(given, "amount"))
		return given;
	return DatumGetJsonbP(
		DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(partners_own), JsonbPGetDatum(given)));
}

/* Either may be NULL; with neither, it is the built-in CSV. */
Format *
format_read(Jsonb *given, Jsonb *partners_own)
{
	Format *format = palloc0(sizeof(Format));
	Layers layers = {choose_description(given, partners_own)};

	format->description = layers.own;
	if (setting(&layers, "preset"))
		layers.preset = find_preset(string_setting(&layers, "preset"));
	format->camt053 = one_of_two(&layers, "syntax", "csv", "camt053") == 2;
	if (layers.own && format->camt053)
		check_keys(&layers.own->root, "a ledger format for camt.053", KEYS(COMMON_KEYS));
	else if (layers.own)
		check_keys(&layers.own->root, "a ledger format", KEYS(COMMON_KEYS, CSV_KEYS));

	read_dialect(format, &layers);
	read_common(format, &layers);
	if (format->camt053)
		camt_place_fields(format);
	else
		read_csv_values(format, &layers);
	return format;
}

SQL_FUNCTION(batchrecon_check_ledger_format)
{
	format_read(PG_GETARG_JSONB_P(0), NULL);
	PG_RETURN_VOID();
}
