/*
 * response_format.c
 *	  Reads and checks a partner's response_format.
 *
 * The description says where the entries of an answer are ("items"), and where
 * each entry has its item's id, status and so on.  docs/answers.md lists the keys.
 */
#include "postgres.h"

#include "answer/response_format.h"
#include "common/currency.h"
#include "common/owner.h"

#define MAX_IMPLIED_DECIMALS 30

#define FIELD_KEYS "item_id", "status", "reason", "partner_reference", "retry_after", "amount"
#define JSON_KEYS "items", FIELD_KEYS, "implied_decimals", "by_position", "one_item", "problem_type"

static const char *const field_keys[] = {FIELD_KEYS};

StaticAssertDecl(lengthof(field_keys) == ENTRY_FIELDS, "a key for each EntryField, in its order");

static Selector *
read_selector(const Description *description, const JsonbValue *value, const char *key)
{
	MemoryContext caller = CurrentMemoryContext;
	Selector *selector = NULL;

	if (value == NULL || value->type != jbvString)
		description_refuse(description, key, "a jsonpath, in a string");

	/* The error is caught only to raise another, which names the key. */
	PG_TRY();
	{
		selector = selector_parse(json_scalar_text(value));
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
			PG_RE_THROW();
		FlushErrorState();
		description_refuse(description, key, psprintf("a usable jsonpath: %s", error->message));
	}
	PG_END_TRY();
	return selector;
}

/* A path, or a list of paths to try in turn.  Without the key, the member of the default name. */
static List *
read_selectors(const Description *description, const JsonbValue *value, const char *key,
			   const char *default_member)
{
	List *selectors = NIL;
	ListCell *cell;

	if (value == NULL && default_member)
		return list_make1(selector_for_key(default_member));
	foreach (cell, json_elements(value))
		selectors = lappend(selectors, read_selector(description, lfirst(cell), key));
	return selectors;
}

/* "place" is an element of "items": a path, or an object with "items" and paths of its own. */
static EntryList *
read_entry_list(const Description *description, const JsonbValue *place)
{
	EntryList *list = palloc(sizeof(EntryList));
	const JsonbValue *path = json_is_object(place) ? json_member(place, "items") : place;

	description_check_keys(place, "an element of \"items\"", KEYS("items", FIELD_KEYS));
	list->entries = path ? read_selector(description, path, "items") : selector_for_key("results");

	for (int field = 0; field < ENTRY_FIELDS; field++)
	{
		const char *key = field_keys[field];
		JsonbValue *value = json_has_member(place, key) ? json_member(place, key)
														: description_get(description, key);

		/* A member named "amount" is often the request's, echoed, or is in cents. */
		list->fields[field] =
			read_selectors(description, value, key, field == ENTRY_FIELD_AMOUNT ? NULL : key);
	}
	return list;
}

static List *
read_entry_lists(const Description *description)
{
	JsonbValue *places = description_get(description, "items");
	List *lists = NIL;
	ListCell *cell;

	if (places == NULL)
		return list_make1(read_entry_list(description, NULL));
	foreach (cell, json_elements(places))
		lists = lappend(lists, read_entry_list(description, lfirst(cell)));
	if (lists == NIL)
		description_refuse(description, "items", "given at least one jsonpath");
	return lists;
}

static bool
is_set(const Description *description, const char *key)
{
	return description_boolean(description, description_get(description, key), key);
}

static EntryMatching
read_matching(const Description *description, const List *lists)
{
	bool one_item = is_set(description, "one_item");

	if (!is_set(description, "by_position"))
		return one_item ? MATCH_ONLY_ITEM : MATCH_BY_ID;
	if (one_item)
		description_refuse(description, "by_position", "false with \"one_item\"");
	if (list_length(lists) > 1)
		description_refuse(description, "by_position", "false if \"items\" has several paths");
	return MATCH_BY_POSITION;
}

/*
 * A number; "currency", for the exponents of ISO 4217; or an object with a number
 * for each currency, and under "other" for the rest.
 */
static JsonbValue *
read_implied_decimals(const Description *description)
{
	const char *key = "implied_decimals";
	JsonbValue *value = description_get(description, key);

	if (value && value->type == jbvString)
		description_choice(description, value, key, KEYS("currency"));
	else if (!json_is_object(value))
		description_integer(description, value, key, 0, MAX_IMPLIED_DECIMALS);

	for (JsonMembers members = json_members(value); json_next_member(&members);)
	{
		char code[MAX_CURRENCY_LETTERS + 1];

		if (strcmp(members.key, "other") != 0 &&
			(!currency_parse(span_of_string(members.key), code) || strcmp(code, members.key) != 0))
			description_refuse(description, key, "given currency codes in capitals, or \"other\"");
		description_integer(description, &members.value, key, 0, MAX_IMPLIED_DECIMALS);
	}
	return value;
}

/* The preset's format, with its outcomes as one more key. */
static Jsonb *
find_preset(const char *name)
{
	static OwnerQuery query = {"SELECT format || jsonb_build_object('outcomes', outcomes)"
							   " FROM batchrecon.response_presets WHERE name = $1",
							   {TEXTOID},
							   .stable = true};
	Rows rows = owner_query(&query, VALUES(string_value(name)));

	return rows.count > 0 ? value_varlena(rows.values[0]) : NULL;
}

/* Raises for a bad description, naming the key.  NULL is the built-in format. */
ResponseFormat *
response_format_read(Jsonb *response_format, Jsonb *outcomes)
{
	ResponseFormat *format = palloc0(sizeof(ResponseFormat));
	Description description = description_open("response_format", response_format);

	description_load_preset(&description, find_preset, "batchrecon.response_presets");
	format->outcomes = (OutcomeMap){"outcomes", NULL, json_member(description.preset, "outcomes")};
	if (outcomes && JB_ROOT_COUNT(outcomes) > 0)
		format->outcomes.own = json_root(outcomes);

	if (description_choice(&description, description_get(&description, "syntax"), "syntax",
						   KEYS("json", "pain002")) == ANSWER_PAIN002)
	{
		description_check_keys(description.own, "a response_format for pain.002",
							   KEYS("preset", "syntax"));
		format->syntax = ANSWER_PAIN002;
		return format;
	}

	description_check_keys(description.own, "response_format", KEYS("preset", "syntax", JSON_KEYS));
	format->lists = read_entry_lists(&description);
	format->matching = read_matching(&description, format->lists);
	format->problem_type = read_selectors(
		&description, description_get(&description, "problem_type"), "problem_type", "type");
	format->implied_decimals = read_implied_decimals(&description);
	return format;
}

/* An amount from an answer, in whole units of the currency.  NULL if its exponent is not known. */
Numeric
response_format_amount(const ResponseFormat *format, Numeric stated, const char *currency)
{
	const JsonbValue *setting = format->implied_decimals;
	int decimals = NO_EXPONENT;

	if (setting == NULL)
		return stated;
	if (json_is_object(setting))
		setting = json_member(setting, json_has_member(setting, currency) ? currency : "other");
	if (setting && setting->type == jbvString)
		decimals = currency_exponent(currency);
	else if (setting)
		decimals = pg_strtoint32(json_scalar_text(setting));

	if (decimals == NO_EXPONENT)
		return NULL;
	return DatumGetNumeric(
		DirectFunctionCall2(numeric_mul, NumericGetDatum(stated),
							NumericGetDatum(int64_div_fast_to_numeric(1, decimals))));
}

SQL_FUNCTION(batchrecon_check_response_format)
{
	response_format_read(value_varlena(ARG(0)), NULL);
	if (!PG_ARGISNULL(1))
		outcome_map_check(PG_GETARG_JSONB_P(1));
	PG_RETURN_VOID();
}
