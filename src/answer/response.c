/*
 * response.c
 *	  What a partner's HTTP response says of each item in a batch.
 *
 * An item's own entry in the body counts first, then a status that the body gives
 * to the whole batch, and last the HTTP status.  Whatever cannot be read for
 * certain is "unknown": nothing that a partner sends raises an error.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "answer/json_answer.h"
#include "answer/pain002.h"
#include "answer/response.h"

#define UTF8_BOM "\xEF\xBB\xBF"

typedef enum BodyState
{
	BODY_READ,		   /* all of it, or there was none */
	BODY_OTHER_SYNTAX, /* such as a proxy's error page */
	BODY_UNREADABLE	   /* it may speak of the items in a way that we could not follow */
} BodyState;

/* The body from its first byte that is neither a byte order mark nor white space. */
static Span
body_content(const Response *response)
{
	Span body = span_of_value(pointer_value(response->body));
	int start = 0;

	if (body.length >= strlen(UTF8_BOM) && memcmp(body.data, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		start = strlen(UTF8_BOM);
	while (start < body.length && isspace((unsigned char) body.data[start]))
		start++;
	return start < body.length ? (Span){body.data + start, body.length - start} : (Span){NULL};
}

static bool
is_http_error(const Response *response)
{
	return !response->http_status.isnull && DatumGetInt32(response->http_status.value) >= 400;
}

static void
parse_body(Answer *answer, const ResponseFormat *format, const Response *response, Span body)
{
	if (VARSIZE_ANY_EXHDR(response->body) > MAX_BODY_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the body has more than %d bytes", MAX_BODY_BYTES));
	if (format->syntax == ANSWER_PAIN002)
		pain002_read(answer, &format->outcomes, body, response->is_text);
	else
		json_answer_read(answer, format, body, response->is_text ? GetDatabaseEncoding() : PG_UTF8,
						 response->is_first && is_http_error(response));
}

/*
 * Errors that the body can cause, unlike a cancel, a lack of memory or a bug.  The
 * last two are an escape that the database's encoding lacks, and a jsonpath variable.
 */
static bool
is_fault_of_body(int sqlstate)
{
	return ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_DATA_EXCEPTION ||
		   ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
		   sqlstate == ERRCODE_FEATURE_NOT_SUPPORTED || sqlstate == ERRCODE_UNDEFINED_OBJECT;
}

/*
 * Returns the error that the body caused, or NULL.  Encoding conversion and jsonpaths
 * report bad input only by raising, which takes a subtransaction to catch.
 */
static ErrorData *
try_parse_body(Answer *answer, const ResponseFormat *format, const Response *response, Span body)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext parsing =
		AllocSetContextCreate(caller, "batchrecon answer body", ALLOCSET_DEFAULT_SIZES);
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(parsing);
	PG_TRY();
	{
		parse_body(answer, format, response, body);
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
	MemoryContextDelete(parsing);
	CurrentResourceOwner = owner;

	if (error && !is_fault_of_body(error->sqlerrcode))
		ReThrowError(error);
	return error;
}

static BodyState
read_body(Answer *answer, const ResponseFormat *format, const Response *response)
{
	Span body = body_content(response);
	ErrorData *error;

	if (body.length == 0)
		return BODY_READ;
	if (format->syntax == ANSWER_PAIN002 ? !looks_like_pain002(body) : !looks_like_json(body))
		return BODY_OTHER_SYNTAX;

	error = try_parse_body(answer, format, response, body);
	if (error == NULL)
		return BODY_READ;

	ereport(LOG, errcode(error->sqlerrcode),
			errmsg("could not read an answer to batch %s: %s",
				   DatumGetCString(DirectFunctionCall1(uuid_out, UUIDPGetDatum(answer->batch->id))),
				   error->message));
	answer_reset(answer, (ItemResult){OUTCOME_NONE});
	return BODY_UNREADABLE;
}

static ItemResult
http_status_result(const Answer *answer, const ResponseFormat *format, const Response *response,
				   BodyState body)
{
	int status = DatumGetInt32(response->http_status.value);
	ItemResult result = {OUTCOME_NONE};

	if (response->http_status.isnull)
		return (ItemResult){OUTCOME_UNKNOWN, "no_answer"};
	if (body == BODY_UNREADABLE || answer->has_strangers)
		return UNREADABLE_RESULT;

	result.outcome =
		http_outcome(&format->outcomes, status, answer->problem_type, answer->batch->checkout);
	result.reason = answer->problem_type ? answer->problem_type : psprintf("http_%d", status);
	result = result_for_whole_batch(result);

	/* A partner that lists successes would have listed this one. */
	if (outcome_is_success(result.outcome) && answer->lists_successes)
		result.outcome = OUTCOME_UNKNOWN;
	if (status / 100 != 2)
		return result;

	/* A login page comes with a 200, too. */
	if (body == BODY_OTHER_SYNTAX &&
		(result.outcome == OUTCOME_UNKNOWN || outcome_is_success(result.outcome)))
		return UNREADABLE_RESULT;
	if (result.outcome == OUTCOME_UNKNOWN)
		result.reason = "not_in_answer";
	return result;
}

/*
 * The result of the items that the body does not list.  The HTTP status counts only
 * in a batch's first answer, so that a poll which fails is never taken for a refusal.
 */
static ItemResult
unlisted_result(const Answer *answer, const ResponseFormat *format, const Response *response,
				BodyState body)
{
	ItemResult result = answer->group_result;

	/* An entry that we could not place may be any of these items', and say otherwise. */
	if (answer->has_strangers && result.outcome > OUTCOME_SUBMITTED)
		result = UNREADABLE_RESULT;
	if (result.outcome == OUTCOME_NONE && response->is_first)
		result = http_status_result(answer, format, response, body);
	return result_for_whole_batch(result);
}

/* Reads only the items that the body lists.  NULL if the body speaks of others too. */
static Answer *
read_page(const Response *response, const Batch *batch, const ResponseFormat *format)
{
	Answer *page = answer_for_page(batch);

	read_body(page, format, response);
	if (page->count > batch->size || page->group_result.outcome != OUTCOME_NONE)
		return NULL;
	answer_end_page(page);
	return page;
}

/* With page_will_do, the answer may leave out the items that get no result. */
Answer *
response_read(const Response *response, const Batch *batch, const ResponseFormat *format,
			  bool page_will_do)
{
	Answer *answer = NULL;
	ItemResult unlisted;

	if (page_will_do && !response->is_first && format->matching == MATCH_BY_ID)
		answer = read_page(response, batch, format);
	if (answer)
		return answer;

	answer = answer_for_batch(batch);
	unlisted = unlisted_result(answer, format, response, read_body(answer, format, response));
	for (int i = 0; i < answer->count; i++)
		if (answer->items[i].result.outcome == OUTCOME_NONE)
			answer->items[i].result = unlisted;
	return answer;
}
