/*
 * format.c
 *	  Reads and checks the description of a ledger file.
 */
#include "postgres.h"

#include "common/currency.h"
#include "common/owner.h"
#include "common/time_zone.h"
#include "ledger/files/source.h"
#include "ledger/readers/format.h"

#define MAX_IMPLIED_DECIMALS 30
#define MAX_HEADER_LINE 1000000

#define COMMON_KEYS \
	"preset", "syntax", "encoding", "overlap", "negate", "timezone", "only", "kind", "item_id", \
		"item_id_pattern", "partner_reference", "partner_reference_pattern", "payout_id", \
		"description", "row_key"
#define TABLE_KEYS \
	"sheet", "delimiter", "header", "cells", "amount", "currency", "original", "fee", "net", \
		"net_currency", "sign", "decimal_mark", "implied_decimals", "booked_on", "date_format", \
		"payout_group", "totals", "trailer"

typedef struct FormatReader
{
	Format *format;
	FieldReader fields;
	const Description *description;
	bool is_table;
	bool is_built_in; /* a table whose columns have the names of ledger_entries' */
} FormatReader;

static JsonbValue *
setting(const FormatReader *reader, const char *key)
{
	return description_get(reader->description, key);
}

static char *
string_setting(const FormatReader *reader, const char *key)
{
	return description_string(reader->description, setting(reader, key), key);
}

/* The setting's place among the words, from 0; -1 if it is not set. */
static int
choice_setting(const FormatReader *reader, const char *key, const char *const *words)
{
	return description_choice(reader->description, setting(reader, key), key, words);
}

/* Is the key the user's, and not just the preset's? */
static bool
is_own(const FormatReader *reader, const char *key)
{
	return json_has_member(reader->description->own, key);
}

/* What a description leaves out is in the column of that name. */
static JsonbValue *
setting_or_column(const FormatReader *reader, const char *key)
{
	JsonbValue *value = setting(reader, key);

	return value ? value : json_string(key);
}

/*
 * As setting_or_column(), for an optional value.  It is absent if the format sets it to
 * null, or if the file can have no column of that name.
 */
static JsonbValue *
optional_setting(const FormatReader *reader, const char *key, bool by_own_name)
{
	if (by_own_name && !reader->format->headless && !is_own(reader, key))
		return setting_or_column(reader, key);
	return setting(reader, key);
}

static Field *
add_field(FormatReader *reader, Field *field, bool optional)
{
	field->optional = optional;
	reader->format->fields = lappend(reader->format->fields, field);
	return field;
}

static Field *
required_field(FormatReader *reader, const char *key, JsonbValue *value)
{
	return add_field(reader, field_read(&reader->fields, key, value), false);
}

/* A file must have the columns that the user names, but need not have a preset's. */
static Field *
optional_field(FormatReader *reader, const char *key, bool by_own_name)
{
	JsonbValue *value = optional_setting(reader, key, by_own_name);

	if (value == NULL)
		return NULL;
	return add_field(reader, field_read(&reader->fields, key, value), !is_own(reader, key));
}

static Field *
read_id(FormatReader *reader, const char *key, bool by_own_name)
{
	char *pattern = string_setting(reader, psprintf("%s_pattern", key));
	JsonbValue *value = optional_setting(reader, key, by_own_name);
	Field *field;

	if (value == NULL)
		return NULL;
	field = field_read(&reader->fields, key, value);
	if (pattern)
		field = field_with_pattern(field, pattern);
	field_mark_as_id(field);
	return add_field(reader, field, !is_own(reader, key));
}

static List *
read_strings(FormatReader *reader, const char *key, JsonbValue *value)
{
	List *strings = NIL;
	ListCell *item;

	foreach (item, json_elements(value))
		strings = lappend(strings, field_read_string(&reader->fields, key, lfirst(item)));
	return strings;
}

/* Reads {"column": ..., "equals": ...}.  The caller checks the object's keys. */
static RowFilter *
read_filter(FormatReader *reader, const char *key, JsonbValue *object)
{
	RowFilter *filter = palloc(sizeof(RowFilter));

	if (!json_is_object(object) || json_elements(json_member(object, "equals")) == NIL)
		description_refuse(reader->description, key, "{\"column\": COLUMN, \"equals\": VALUE}");
	filter->field = field_read_object(&reader->fields, key, object, true);
	filter->values = read_strings(reader, "equals", json_member(object, "equals"));
	return filter;
}

static void
read_only(FormatReader *reader, JsonbValue *value)
{
	if (json_is_object(value))
		description_check_keys(value, "\"only\"",
							   KEYS(FIELD_SOURCE_KEYS, FIELD_EDIT_KEYS, "equals"));
	reader->format->only = read_filter(reader, "only", value);
	add_field(reader, reader->format->only->field, false);
}

static void
add_kind_maps(FormatReader *reader, JsonbValue *value, bool all_required, bool last_required)
{
	List *maps = kind_maps_read(&reader->fields, value);
	ListCell *item;

	foreach (item, maps)
	{
		KindMap *map = lfirst(item);

		add_field(reader, map->field, !all_required && !(last_required && map == llast(maps)));
	}
	reader->format->kind_maps = list_concat(reader->format->kind_maps, maps);
}

/*
 * The user's rules come before the preset's.  A preset's last map is for the
 * column that all of the provider's layouts have.
 */
static void
read_kinds(FormatReader *reader)
{
	JsonbValue *presets = json_member(reader->description->preset, "kind");

	if (is_own(reader, "kind"))
	{
		add_kind_maps(reader, setting(reader, "kind"), true, true);
		if (setting(reader, "kind"))
			add_kind_maps(reader, presets, false, false);
	}
	else
		add_kind_maps(reader, optional_setting(reader, "kind", reader->is_table), false,
					  presets != NULL);
}

static void
read_common(FormatReader *reader)
{
	static const Overlap overlaps[] = {OVERLAP_MERGE, OVERLAP_KEEP};
	Format *format = reader->format;
	char *timezone = string_setting(reader, "timezone");
	int overlap = choice_setting(reader, "overlap", KEYS("merge", "keep"));
	ListCell *item;

	format->overlap = overlap < 0 ? OVERLAP_REFUSE : overlaps[overlap];
	format->negate = description_boolean(reader->description, setting(reader, "negate"), "negate");
	if (timezone && (format->timezone = time_zone_find(timezone)) == NULL)
		description_refuse(reader->description, "timezone",
						   "a name from pg_timezone_names, such as Asia/Seoul");
	format->encoding = string_setting(reader, "encoding");
	if (format->encoding)
		decoder_check_encoding(format->encoding);

	format->item_id = read_id(reader, "item_id", reader->is_table);
	format->partner_reference = read_id(reader, "partner_reference", reader->is_table);
	format->payout_id = read_id(reader, "payout_id", reader->is_built_in);
	format->text = optional_field(reader, "description", reader->is_built_in);
	read_kinds(reader);
	if (setting(reader, "only"))
		read_only(reader, setting(reader, "only"));
	foreach (item, json_elements(setting(reader, "row_key")))
		format->row_key = lappend(format->row_key, required_field(reader, "row_key", lfirst(item)));
}

static void
read_flags(FormatReader *reader, MoneyField *money, JsonbValue *object)
{
	ListCell *item;

	money->flag = field_read(&reader->fields, "flag", json_member(object, "flag"));
	money->credit_flags = read_strings(reader, "credit", json_member(object, "credit"));
	money->debit_flags = read_strings(reader, "debit", json_member(object, "debit"));

	foreach (item, money->credit_flags)
		if (is_one_of(span_of_string(lfirst(item)), money->debit_flags))
			money->debit_flags = NIL;
	if (money->credit_flags == NIL || money->debit_flags == NIL)
		description_refuse(reader->description, "flag",
						   "joined by different values for \"credit\" and \"debit\"");
}

static void
read_money_object(FormatReader *reader, MoneyField *money, const char *key, JsonbValue *object)
{
	FieldReader *fields = &reader->fields;
	char *where = psprintf("\"%s\"", key);
	bool has_sides = json_member(object, "credit") || json_member(object, "debit");
	bool has_flag = json_member(object, "flag") || (has_sides && json_member(object, "column"));
	ListCell *item;

	if (json_member(object, "sum"))
	{
		description_check_keys(object, where, KEYS("sum", "negate"));
		foreach (item, json_elements(json_member(object, "sum")))
			money->terms = lappend(money->terms, field_read(fields, key, lfirst(item)));
		if (money->terms == NIL)
			description_refuse(reader->description, "sum", "a list of columns");
	}
	else if (has_sides && !has_flag)
	{
		description_check_keys(object, where, KEYS("credit", "debit", "negate"));
		money->terms = list_make1(field_read(fields, "credit", json_member(object, "credit")));
		money->debit = field_read(fields, "debit", json_member(object, "debit"));
	}
	else
	{
		description_check_keys(object, where,
							   KEYS(FIELD_SOURCE_KEYS, FIELD_EDIT_KEYS, "for", "sum", "flag",
									"credit", "debit", "negate"));
		money->terms = list_make1(field_read_object(fields, key, object, true));
		if (has_flag)
			read_flags(reader, money, object);
	}
	money->negate =
		description_boolean(reader->description, json_member(object, "negate"), "negate");
}

static MoneyField *
read_money(FormatReader *reader, const char *key, JsonbValue *value, bool optional)
{
	MoneyField *money;
	ListCell *item;

	if (value == NULL)
		return NULL;
	money = palloc0(sizeof(MoneyField));
	if (json_is_object(value))
		read_money_object(reader, money, key, value);
	else
		money->terms = list_make1(field_read(&reader->fields, key, value));

	foreach (item, money->terms)
		add_field(reader, lfirst(item), optional);
	if (money->debit)
		add_field(reader, money->debit, optional);
	if (money->flag)
		add_field(reader, money->flag, optional);
	return money;
}

static MoneyField *
read_optional_money(FormatReader *reader, const char *key)
{
	return read_money(reader, key, optional_setting(reader, key, reader->is_built_in),
					  !is_own(reader, key));
}

/*
 * A preset's setting that depends on its amount, currency or rows is ignored if the user's
 * format changes those.
 */
static JsonbValue *
dependent_setting(const FormatReader *reader, const char *key, const char *const *depends_on)
{
	for (int i = 0; depends_on[i]; i++)
		if (is_own(reader, depends_on[i]) && !is_own(reader, key))
			return NULL;
	return setting(reader, key);
}

static void
read_original(FormatReader *reader)
{
	Format *format = reader->format;
	JsonbValue *value = dependent_setting(reader, "original", KEYS("amount", "currency"));
	bool optional = !is_own(reader, "original");

	if (value == NULL)
		return;
	if (!json_is_object(value))
		description_refuse(reader->description, "original",
						   "{\"amount\": COLUMN, \"currency\": COLUMN}");
	description_check_keys(value, "\"original\"", KEYS("amount", "currency"));
	format->original_amount = field_read(&reader->fields, "amount", json_member(value, "amount"));
	format->original_currency =
		field_read(&reader->fields, "currency", json_member(value, "currency"));
	add_field(reader, format->original_amount, optional);
	add_field(reader, format->original_currency, optional);
}

static void
check_constant_currency(const FormatReader *reader, const Field *field)
{
	char code[CURRENCY_SIZE];

	if (field && field->source == FIELD_CONSTANT && !currency_parse(field->text, code))
		description_refuse(reader->description, field->key,
						   "given a code such as EUR as its value");
}

static void
read_number_style(FormatReader *reader)
{
	static const char marks[] = {'.', ','};
	static const SignSource signs[] = {SIGN_BY_KIND, SIGN_AS_WRITTEN};
	Format *format = reader->format;
	JsonbValue *implied = setting(reader, "implied_decimals");
	int mark = choice_setting(reader, "decimal_mark", KEYS(".", ","));
	int sign = choice_setting(reader, "sign", KEYS("by_kind", "as_written"));

	if (mark >= 0)
		format->decimal_mark = marks[mark];
	if (sign >= 0)
		format->sign = signs[sign];
	if (format->sign == SIGN_BY_KIND && format->amount->debit)
		description_refuse(reader->description, "sign",
						   "left out where credits and debits have their own columns");

	if (implied == NULL || implied->type == jbvNumeric)
		format->implied_decimals = description_integer(reader->description, implied,
													   "implied_decimals", 0, MAX_IMPLIED_DECIMALS);
	else if (strcmp(string_setting(reader, "implied_decimals"), "currency") == 0)
		format->implied_decimals = DECIMALS_BY_CURRENCY;
	else
		description_refuse(reader->description, "implied_decimals", "a number or \"currency\"");
}

static void
read_table_values(FormatReader *reader)
{
	Format *format = reader->format;
	char *date_format = string_setting(reader, "date_format");
	JsonbValue *group = dependent_setting(reader, "payout_group", KEYS("payout_id"));

	format->amount = read_money(reader, "amount", setting_or_column(reader, "amount"), false);
	format->currency = required_field(reader, "currency", setting_or_column(reader, "currency"));
	format->booked_on = required_field(reader, "booked_on", setting_or_column(reader, "booked_on"));
	read_original(reader);
	format->fee = read_optional_money(reader, "fee");
	format->net = read_optional_money(reader, "net");
	format->net_currency = optional_field(reader, "net_currency", reader->is_built_in);
	check_constant_currency(reader, format->currency);
	check_constant_currency(reader, format->net_currency);
	read_number_style(reader);

	if (group)
		format->payout_group = optional_field(reader, "payout_group", false);
	if (date_format && (format->date_order = date_format_order(date_format)) == ORDER_UNKNOWN)
		description_refuse(reader->description, "date_format",
						   "a pattern such as DD.MM.YYYY, MM/DD/YY or YYYYMMDD, or unix or serial");

	/*
	 * A file with the built-in column names must have one of the two ids, and may have a
	 * "partner" column to check.
	 */
	if (reader->is_built_in)
	{
		format->needs_id_column =
			!is_own(reader, "item_id") && !is_own(reader, "partner_reference");
		format->partner = optional_field(reader, "partner", true);
	}
}

static Field *
read_figure(FormatReader *reader, JsonbValue *line, const char *key)
{
	JsonbValue *value = json_member(line, key);

	return value ? field_read(&reader->fields, key, value) : NULL;
}

static TotalsLine *
read_totals_line(FormatReader *reader, JsonbValue *value)
{
	TotalsLine *line = palloc(sizeof(TotalsLine));

	line->filter = read_filter(reader, "totals", value);
	description_check_keys(value, "\"totals\"",
						   KEYS("column", "equals", "currency", "credits", "debits", "count"));
	line->currency = read_figure(reader, value, "currency");
	line->credits = read_figure(reader, value, "credits");
	line->debits = read_figure(reader, value, "debits");
	line->count = read_figure(reader, value, "count");
	return line;
}

static void
read_trailer(FormatReader *reader, JsonbValue *value)
{
	Format *format = reader->format;

	format->trailer = read_filter(reader, "trailer", value);
	description_check_keys(value, "\"trailer\"", KEYS("column", "equals", "after"));
	if (json_member(value, "after"))
	{
		format->trailer_after = palloc(sizeof(RowFilter));
		format->trailer_after->field = format->trailer->field;
		format->trailer_after->values = read_strings(reader, "after", json_member(value, "after"));
	}
}

/* These lines do not follow the header, so their columns are numbers, and are placed at once. */
static void
read_control_lines(FormatReader *reader)
{
	Format *format = reader->format;
	JsonbValue *totals = dependent_setting(reader, "totals", KEYS("amount", "currency", "only"));
	ListCell *item;

	reader->fields.columns = NIL;
	foreach (item, json_elements(totals))
		format->totals_lines =
			lappend(format->totals_lines, read_totals_line(reader, lfirst(item)));
	if (setting(reader, "trailer"))
		read_trailer(reader, setting(reader, "trailer"));

	foreach (item, reader->fields.columns)
	{
		Field *column = lfirst(item);

		if (column->name)
			description_refuse(reader->description, column->key, "given a column's number");
		column->position = column->number - 1;
	}
}

static char
read_delimiter(const FormatReader *reader)
{
	const char *delimiter = string_setting(reader, "delimiter");

	if (delimiter == NULL)
		return '\0';
	if (strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0)
		return '\t';
	if (strlen(delimiter) != 1 || IS_HIGHBIT_SET(*delimiter) || strchr("\"\r\n", *delimiter))
		description_refuse(reader->description, "delimiter",
						   "one ASCII character other than a quote or a line end");
	return *delimiter;
}

static void
read_table_shape(FormatReader *reader)
{
	Format *format = reader->format;
	JsonbValue *header = setting(reader, "header");
	JsonbValue *cells = setting(reader, "cells");

	format->sheets = read_strings(reader, "sheet", setting(reader, "sheet"));
	format->delimiter = read_delimiter(reader);
	if (header && header->type == jbvNumeric)
		format->header_line =
			description_integer(reader->description, header, "header", 1, MAX_HEADER_LINE);
	else if (header)
		format->headless = !description_boolean(reader->description, header, "header");
	reader->fields.headless = format->headless;

	if (cells && !json_is_object(cells))
		description_refuse(reader->description, "cells",
						   "an object with \"pattern\", \"replace\" or \"map\"");
	if (cells)
	{
		description_check_keys(cells, "\"cells\"", KEYS(FIELD_EDIT_KEYS));
		reader->fields.cell_edits = field_read_edits(&reader->fields, cells, true);
	}
	reader->is_built_in =
		!setting(reader, "amount") && !setting(reader, "currency") && !setting(reader, "booked_on");
}

/* NULL if there is none of that name. */
static Jsonb *
find_preset(const char *name)
{
	static OwnerQuery query = {
		"SELECT format FROM batchrecon.ledger_presets WHERE name = $1", {TEXTOID}, .stable = true};
	Rows rows = owner_query(&query, VALUES(string_value(name)));

	return rows.count > 0 ? DatumGetJsonbP(row_at(rows, 0)->value) : NULL;
}

List *
format_preset_names(void)
{
	static OwnerQuery query = {"SELECT name FROM batchrecon.ledger_presets", .stable = true};
	Rows rows = owner_query(&query, 0, NULL);
	List *names = NIL;

	for (int i = 0; i < (int) rows.count; i++)
		names = lappend(names, value_string(*row_at(rows, i)));
	return names;
}

/* A format that only adjusts, such as {"overlap": "merge"}, goes on top of the partner's own. */
static Jsonb *
choose_description(Jsonb *given, Jsonb *partners_own)
{
	JsonbValue *keys = json_root(given);

	if (given == NULL)
		return partners_own;
	if (partners_own == NULL || !json_is_object(keys) || json_has_member(keys, "preset") ||
		json_has_member(keys, "amount"))
		return given;
	return DatumGetJsonbP(
		DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(partners_own), JsonbPGetDatum(given)));
}

static Format *
read_format(Description description, Jsonb *own)
{
	Format *format = palloc0(sizeof(Format));
	FormatReader reader = {.format = format, .fields = {description}, .description = &description};

	format->description = own;
	format->syntax = syntax_named(string_setting(&reader, "syntax"));
	reader.is_table = format->syntax->columns == NULL;
	if (!reader.is_table)
	{
		description_check_keys(description.own,
							   psprintf("a ledger format for %s", format->syntax->name),
							   KEYS(COMMON_KEYS));
		read_common(&reader);
		format->columns = reader.fields.columns;
		syntax_place_columns(format->syntax, format->columns);
		kind_maps_place(format->kind_maps);
		return format;
	}

	description_check_keys(description.own, "a ledger format", KEYS(COMMON_KEYS, TABLE_KEYS));
	read_table_shape(&reader);
	read_common(&reader);
	read_table_values(&reader);
	format->columns = reader.fields.columns;
	read_control_lines(&reader);
	return format;
}

/* Either may be NULL; with neither, it is the built-in CSV. */
Format *
format_read(Jsonb *given, Jsonb *partners_own)
{
	Jsonb *own = choose_description(given, partners_own);
	Description description = description_open("a ledger format", own);

	description_load_preset(&description, find_preset, "batchrecon.ledger_presets");
	return read_format(description, own);
}

Format *
format_of_preset(const char *name)
{
	Description description = description_open("a ledger format", NULL);

	description.preset = json_root(find_preset(name));
	return read_format(description, NULL);
}

SQL_FUNCTION(batchrecon_check_ledger_format)
{
	format_read(PG_GETARG_JSONB_P(0), NULL);
	PG_RETURN_VOID();
}

/* Is the text one of these strings, in any ASCII case? */
bool
is_one_of(Span text, List *words)
{
	ListCell *item;

	foreach (item, words)
		if (span_is(text, lfirst(item)))
			return true;
	return false;
}

/* No filter takes every row. */
bool
row_filter_takes(const RowFilter *filter, const FieldInput *input)
{
	return filter == NULL || is_one_of(field_text(filter->field, input), filter->values);
}

/*
 * What stands for a row under "row_key".  Its kind, amount and currency count
 * too, so that a row which changed in one of them is never dropped as known.
 */
Fingerprint
row_key_fingerprint(const Format *format, const FieldInput *input, const Entry *entry)
{
	Fingerprint fingerprint = NO_FINGERPRINT;
	ListCell *item;

	foreach (item, format->row_key)
		fingerprint = fingerprint_add(fingerprint, field_text(lfirst(item), input));
	fingerprint = fingerprint_add(fingerprint, span_of_string(entry_kind_names[entry->kind]));
	fingerprint = fingerprint_add(fingerprint, span_of_string(numeric_normalize(entry->amount)));
	return fingerprint_add(fingerprint, span_of_string(entry->currency));
}
