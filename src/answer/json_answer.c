/*
 * json_answer.c
 *	  Reads a JSON body as its response format describes it.
 *
 * An entry is what the body has for one item, such as an element of "results".
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "answer/json_answer.h"
#include "answer/json_stream.h"
#include "answer/retry_after.h"
#include "common/amount.h"

#define DIGITS "0123456789"

typedef struct EntryReader
{
	Answer *answer;
	const ResponseFormat *format;
	const EntryList *list; /* the one that is being read */
	TimestampTz now;
	MemoryContext entry_context;
	int entries;
} EntryReader;

bool
looks_like_json(Span body)
{
	return body.length > 0 && (body.data[0] == '{' || body.data[0] == '[');
}

/*
 * The field's one string, number or boolean, as text.  NULL if it is missing, null
 * or empty.  If something else is there, such as an array, sets *is_unclear as well.
 */
static char *
read_field(const EntryList *list, EntryField field, const JsonbValue *entry, bool *is_unclear)
{
	ListCell *cell;

	foreach (cell, list->fields[field])
	{
		List *found = selector_find(lfirst(cell), entry);
		const JsonbValue *value = list_length(found) == 1 ? linitial(found) : NULL;
		char *text = json_scalar_text(value);

		if (text && *text)
			return text;
		if (is_unclear && found != NIL && text == NULL && (!value || value->type != jbvNull))
			*is_unclear = true;
	}
	return NULL;
}

/* A plain decimal above zero, such as 12.50, or else NULL. */
static Numeric
parse_amount(const char *text)
{
	const char *end = text + strspn(text, DIGITS);
	Numeric amount;

	if (end > text && *end == '.')
		end += 1 + strspn(end + 1, DIGITS);
	if (end == text || *end != '\0' || end - text > MAX_AMOUNT_LENGTH / 2)
		return NULL;
	amount = DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(text),
												 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	return amount_sign(amount) > 0 ? amount : NULL;
}

static ItemResult
read_result(const EntryReader *reader, const JsonbValue *entry)
{
	const EntryList *list = reader->list;
	bool is_unclear = false;
	char *status = read_field(list, ENTRY_FIELD_STATUS, entry, &is_unclear);
	char *reason = read_field(list, ENTRY_FIELD_REASON, entry, NULL);
	ItemResult result = {item_outcome(&reader->format->outcomes, status, reason), reason,
						 read_field(list, ENTRY_FIELD_PARTNER_REFERENCE, entry, NULL)};

	reader->answer->lists_successes |= result.outcome == OUTCOME_ACCEPTED || is_http_status(status);
	if (outcome_is_success(result.outcome))
	{
		char *amount = read_field(list, ENTRY_FIELD_AMOUNT, entry, &is_unclear);

		result.amount = amount ? parse_amount(amount) : NULL;
		is_unclear |= amount && !result.amount;
	}
	else if (result.outcome != OUTCOME_FIX && result.outcome != OUTCOME_DECLINED)
		result.names_delay =
			read_retry_after(read_field(list, ENTRY_FIELD_RETRY_AFTER, entry, NULL), reader->now,
							 &result.retry_after);

	if (is_unclear)
		return UNREADABLE_RESULT;
	if (result.outcome == OUTCOME_UNKNOWN && reason == NULL)
		result.reason = status ? status : UNREADABLE_RESULT.reason;
	return result;
}

/* The entry belongs to the item at its own position, unless its id says otherwise. */
static void
place_entry(const EntryReader *reader, const char *item_id, ItemResult result)
{
	Answer *answer = reader->answer;
	AnswerItem *named = answer_find(answer, item_id);
	AnswerItem *item;

	if (reader->entries >= answer->count)
		return;
	item = &answer->items[reader->entries];

	/* In a list by position, an id of no item at all is taken to be the partner's own. */
	if (named ? named != item : item_id && reader->format->matching == MATCH_ONLY_ITEM)
		answer->has_strangers = true;
	else
		answer_set(answer, item, result);
}

static void
read_entry(void *arg, const JsonbValue *entry)
{
	EntryReader *reader = arg;
	MemoryContext caller = MemoryContextSwitchTo(reader->entry_context);
	char *item_id = read_field(reader->list, ENTRY_FIELD_ITEM_ID, entry, NULL);

	CHECK_FOR_INTERRUPTS();
	if (reader->format->matching == MATCH_BY_ID)
		answer_add(reader->answer, item_id, read_result(reader, entry));
	else
		place_entry(reader, item_id, read_result(reader, entry));
	reader->entries++;

	MemoryContextSwitchTo(caller);
	MemoryContextReset(reader->entry_context);
}

/* The path may name arrays of entries, or the entries themselves. */
static void
read_list(EntryReader *reader, Span json)
{
	JsonSearch search = {reader->list->entries, true, read_entry, reader};

	if (json_stream_search(json, &search) > 1 && reader->format->matching == MATCH_BY_POSITION)
	{
		/* It named the entries.  One that is null or an array must keep its one position. */
		answer_reset(reader->answer, (ItemResult){OUTCOME_NONE});
		reader->answer->has_strangers = false;
		reader->entries = 0;
		search.unwrap = false;
		json_stream_search(json, &search);
	}
}

/* With one entry too few or too many, or one out of place, any of them may be another item's. */
static void
check_positions(const EntryReader *reader)
{
	Answer *answer = reader->answer;
	bool is_miscounted = reader->entries > 0 && reader->entries != answer->count;

	/* Then even an error with no entry does not tell which of the batch's items it is about. */
	if (reader->format->matching == MATCH_ONLY_ITEM && answer->count > 1)
		is_miscounted = true;

	if (is_miscounted)
		answer_reset(answer, (ItemResult){OUTCOME_UNKNOWN, "wrong_number_of_answers"});
	else if (answer->has_strangers)
		answer_reset(answer, (ItemResult){OUTCOME_NONE});
}

static void
note_problem_type(void *arg, const JsonbValue *value)
{
	Answer *answer = arg;

	if (value->type == jbvString && answer->problem_type == NULL)
		answer->problem_type = answer_keep_reason(answer, json_scalar_text(value));
}

static void
read_problem_type(Answer *answer, const ResponseFormat *format, Span json)
{
	ListCell *cell;

	foreach (cell, format->problem_type)
	{
		int found =
			json_stream_search(json, &(JsonSearch){lfirst(cell), true, note_problem_type, answer});

		/* RFC 9457 has "about:blank" for a problem that says no more than its HTTP status. */
		if (found == 1 && answer->problem_type && strcmp(answer->problem_type, "about:blank") != 0)
			return;
		answer->problem_type = NULL;
	}
}

/*
 * The body's bytes are in the given encoding.  "is_error" tells that it came with an
 * HTTP status of 400 or more.  Raises a data exception if the body cannot be read.
 */
void
json_answer_read(Answer *answer, const ResponseFormat *format, Span body, int encoding,
				 bool is_error)
{
	EntryReader reader = {answer, format, .now = clock_now()};
	char *converted = pg_any_to_server(body.data, body.length, encoding);
	Span json = converted == body.data ? body : span_of_string(converted);
	ListCell *cell;

	reader.entry_context =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon entry", ALLOCSET_DEFAULT_SIZES);
	foreach (cell, format->lists)
	{
		reader.list = lfirst(cell);
		read_list(&reader, json);
	}
	MemoryContextDelete(reader.entry_context);

	if (format->matching != MATCH_BY_ID)
		check_positions(&reader);
	if (is_error)
		read_problem_type(answer, format, json);
}
