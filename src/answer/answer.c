/*
 * answer.c
 *	  What a partner's HTTP response says of each item in a batch.
 *
 * The body speaks first, and the HTTP status only for the items that it leaves
 * out.  Whatever cannot be read for certain is "unknown", and nothing raises.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "answer/answer.h"
#include "answer/answer_json.h"
#include "answer/retry_after.h"

#define UTF8_BOM "\xEF\xBB\xBF"

/* How much of the body was understood. */
typedef enum Body
{
	BODY_CLEAR,	  /* all of it, or there was none */
	BODY_FOREIGN, /* not JSON, such as a proxy's error page */
	BODY_GARBLED  /* it may speak of items in a way that we could not follow */
} Body;

typedef struct Reader
{
	Answer answer;
	ResponseFormat format;
	TimestampTz now;
	Body body;
	char *problem_type;
	bool lists_successes; /* so that an item which it leaves out is not one */
	MemoryContext entry_context;
} Reader;

static const ItemResult unreadable = {OUTCOME_UNKNOWN, "unreadable_answer"};

static int
compare_ids(const void *a, const void *b)
{
	return strcmp(((const ItemNews *) a)->id, ((const ItemNews *) b)->id);
}

/* The same news of every item. */
Answer
answer_for(const List *item_ids, ItemResult news)
{
	Answer answer = {list_length(item_ids)};

	answer.items = palloc(sizeof(ItemNews) * answer.count);
	for (int i = 0; i < answer.count; i++)
		answer.items[i] = (ItemNews){list_nth(item_ids, i), i, news};
	qsort(answer.items, answer.count, sizeof(ItemNews), compare_ids);
	return answer;
}

static void
tell_all(Answer *answer, ItemResult news)
{
	for (int i = 0; i < answer->count; i++)
		answer->items[i].news = news;
}

char *
clip_reason(char *reason)
{
	if (reason && strlen(reason) > MAX_REASON_BYTES)
		return pnstrdup(reason, pg_mbcliplen(reason, MAX_REASON_BYTES + 1, MAX_REASON_BYTES));
	return reason;
}

/* The field's one value, or NULL.  Sets *unclear if something else is there. */
static char *
read_field(const ItemList *list, Field field, const JsonbValue *entry, bool *unclear)
{
	List *found = json_select(&list->fields[field], entry);
	char *text = list_length(found) == 1 ? json_scalar_text(linitial(found)) : NULL;

	if (text == NULL && found != NIL && unclear &&
		(list_length(found) > 1 || ((JsonbValue *) linitial(found))->type != jbvNull))
		*unclear = true;
	return text && *text ? text : NULL;
}

static ItemResult
read_news(Reader *reader, const ItemList *list, const JsonbValue *entry)
{
	bool unclear = false;
	char *status = read_field(list, FIELD_STATUS, entry, &unclear);
	char *reason = read_field(list, FIELD_REASON, entry, NULL);
	ItemResult news = {item_outcome(&reader->format, status, reason), clip_reason(reason),
					   read_field(list, FIELD_PARTNER_REFERENCE, entry, NULL)};

	reader->lists_successes |= news.outcome == OUTCOME_ACCEPTED || is_http_status(status);
	if (unclear || (news.partner_reference && strlen(news.partner_reference) > MAX_KEY_BYTES))
		return unreadable;
	if (news.outcome == OUTCOME_UNKNOWN && reason == NULL)
		news.reason = status ? clip_reason(status) : unreadable.reason;
	if (news.outcome < OUTCOME_FIX)
		news.names_delay = read_retry_after(read_field(list, FIELD_RETRY_AFTER, entry, NULL),
											reader->now, &news.retry_after);
	return news;
}

/* The item of the batch that the entry names, or NULL. */
static ItemNews *
named_item(const Answer *answer, const ItemList *list, const JsonbValue *entry)
{
	ItemNews wanted = {read_field(list, FIELD_ITEM_ID, entry, NULL)};

	if (wanted.id == NULL)
		return NULL;
	return bsearch(&wanted, answer->items, answer->count, sizeof(ItemNews), compare_ids);
}

static char *
copy_to(MemoryContext context, const char *string)
{
	return string ? MemoryContextStrdup(context, string) : NULL;
}

/* Reads an entry for the item at its place, or else for the one that it names. */
static void
read_entry(Reader *reader, const ItemList *list, const JsonbValue *entry, ItemNews *placed)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->entry_context);
	ItemNews *named = named_item(&reader->answer, list, entry);
	ItemNews *item = placed ? placed : named;
	ItemResult news = read_news(reader, list, entry);

	CHECK_FOR_INTERRUPTS();
	if (item == NULL || (named && named != item))
		reader->body = BODY_GARBLED;
	else if (item->news.outcome == OUTCOME_NONE)
	{
		item->news = news;
		item->news.reason = copy_to(caller, news.reason);
		item->news.partner_reference = copy_to(caller, news.partner_reference);
	}
	else if (item->news.outcome != news.outcome)
		item->news = (ItemResult){OUTCOME_UNKNOWN, "answers_disagree"};

	MemoryContextSwitchTo(caller);
	MemoryContextReset(reader->entry_context);
}

/* With one too few or too many, or one out of place, any of them may be another item's. */
static void
read_by_position(Reader *reader, const ItemList *list, const List *entries)
{
	Answer *answer = &reader->answer;

	if (list_length(entries) == answer->count)
		for (int i = 0; i < answer->count; i++)
			read_entry(reader, list, list_nth(entries, answer->items[i].position),
					   &answer->items[i]);
	else if (entries != NIL)
		tell_all(answer, (ItemResult){OUTCOME_UNKNOWN, "wrong_number_of_answers"});

	if (reader->body == BODY_GARBLED)
		tell_all(answer, (ItemResult){OUTCOME_NONE});
}

/* The path may name arrays, or their elements. */
static void
read_list(Reader *reader, const ItemList *list, const JsonbValue *root)
{
	List *found = json_select(&list->items, root);
	List *entries = NIL;
	ListCell *cell;

	foreach (cell, found)
		entries = json_unwrap(entries, lfirst(cell));

	if (reader->format.by_position)
		read_by_position(reader, list, list_length(found) == 1 ? entries : found);
	else
		foreach (cell, entries)
			read_entry(reader, list, lfirst(cell), NULL);
}

static void
read_json(Reader *reader, const char *bytes, int length, int encoding)
{
	JsonbValue *root = json_parse_body(bytes, length, encoding);
	List *types = json_select(&reader->format.problem_type, root);
	JsonbValue *type = list_length(types) == 1 ? linitial(types) : NULL;
	ListCell *cell;

	reader->body = root ? BODY_CLEAR : BODY_GARBLED;
	reader->problem_type = type && type->type == jbvString ? json_scalar_text(type) : NULL;
	reader->entry_context =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon entry", ALLOCSET_DEFAULT_SIZES);
	foreach (cell, reader->format.lists)
		read_list(reader, lfirst(cell), root);
	MemoryContextDelete(reader->entry_context);
}

/* Errors that the bytes caused, as opposed to a cancel or a lack of memory. */
static bool
is_fault_of_input(int sqlstate)
{
	return ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_DATA_EXCEPTION ||
		   ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
		   sqlstate == ERRCODE_FEATURE_NOT_SUPPORTED || sqlstate == ERRCODE_UNDEFINED_OBJECT ||
		   sqlstate == ERRCODE_INTERNAL_ERROR;
}

/* PostgreSQL's parsers report bad input only by raising, which takes a subtransaction to catch. */
static bool
try_read_json(Reader *reader, const char *bytes, int length, int encoding)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		read_json(reader, bytes, length, encoding);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;

	if (error && !is_fault_of_input(error->sqlerrcode))
		ReThrowError(error);
	return error == NULL;
}

static void
read_body(Reader *reader, const bytea *body, int encoding)
{
	const char *start = VARDATA_ANY(body);
	const char *end = start + VARSIZE_ANY_EXHDR(body);

	if (end - start >= 3 && memcmp(start, UTF8_BOM, 3) == 0)
		start += 3;
	while (start < end && isspace((unsigned char) *start))
		start++;
	if (start == end)
		return;

	if (*start != '{' && *start != '[')
		reader->body = BODY_FOREIGN;
	else if (VARSIZE_ANY_EXHDR(body) > MAX_BODY_BYTES ||
			 !try_read_json(reader, start, (int) (end - start), encoding))
	{
		reader->body = BODY_GARBLED;
		tell_all(&reader->answer, (ItemResult){OUTCOME_NONE});
	}
}

static Outcome
usual_outcome(int status, bool checkout)
{
	if (status == 202)
		return OUTCOME_SUBMITTED;
	if (status == 429 || status == 401 || status == 403)
		return OUTCOME_SKIPPED;
	if (status < 400 || status >= 500 || status == 408 || status == 409)
		return OUTCOME_UNKNOWN;
	return status == 402 && checkout ? OUTCOME_DECLINED : OUTCOME_FIX;
}

/* What the HTTP status says of the items that the body does not speak of. */
static ItemResult
news_from_status(const Reader *reader, SqlValue http_status, bool checkout)
{
	int status = DatumGetInt32(http_status.value);
	ItemResult news = {OUTCOME_NONE};

	if (http_status.isnull)
		return (ItemResult){OUTCOME_UNKNOWN, "no_answer"};
	if (reader->body == BODY_GARBLED)
		return unreadable;

	news.reason = psprintf("http_%d", status);
	if (status >= 400 && reader->problem_type && strcmp(reader->problem_type, "about:blank") != 0)
	{
		news.outcome = mapped_outcome(&reader->format, reader->problem_type);
		news.reason = clip_reason(reader->problem_type);

		/* Only a URI is a problem's own word; "SUCCESS" or "200" was mapped for another use. */
		if (news.outcome >= OUTCOME_ACCEPTED && strpbrk(reader->problem_type, ":/") == NULL)
			news.outcome = OUTCOME_NONE;
	}
	if (news.outcome == OUTCOME_NONE)
		news.outcome = mapped_outcome(&reader->format, psprintf("%d", status));
	if (news.outcome == OUTCOME_NONE)
		news.outcome = usual_outcome(status, checkout);

	/* The partner has seen this batch before, which says nothing of how its items fared. */
	if (news.outcome == OUTCOME_DUPLICATE)
		news.outcome = OUTCOME_SUBMITTED;
	if (outcome_is_success(news.outcome) && reader->lists_successes)
		news.outcome = OUTCOME_UNKNOWN;
	if (status / 100 == 2 && (news.outcome == OUTCOME_UNKNOWN || outcome_is_success(news.outcome)))
	{
		if (reader->body == BODY_FOREIGN)
			return unreadable;
		if (news.outcome == OUTCOME_UNKNOWN)
			news.reason = "not_in_answer";
	}
	return news;
}

/*
 * The status speaks only in a batch's first answer, so that a poll which fails
 * is never taken for a refusal.  The body's bytes are in the given encoding.
 */
Answer
read_answer(const Batch *batch, const Partner *partner, const Response *response, int encoding,
			bool is_first)
{
	Reader reader = {answer_for(batch->item_ids, (ItemResult){OUTCOME_NONE}),
					 response_format(partner->response_format, partner->outcomes), clock_now()};
	Answer *answer = &reader.answer;
	ItemResult of_the_rest = {OUTCOME_NONE};

	if (!response->body.isnull)
		read_body(&reader, DatumGetByteaPP(response->body.value), encoding);
	if (is_first)
		of_the_rest = news_from_status(&reader, response->http_status, batch->checkout);
	answer->names_delay = read_retry_after(retry_after_header(value_varlena(response->headers)),
										   reader.now, &answer->retry_after);

	for (int i = 0; i < answer->count; i++)
	{
		ItemResult *news = &answer->items[i].news;

		if (news->outcome == OUTCOME_NONE)
			*news = of_the_rest;
		if (!news->names_delay)
		{
			news->names_delay = answer->names_delay;
			news->retry_after = answer->retry_after;
		}
	}
	return *answer;
}
