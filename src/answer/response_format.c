/*
 * response_format.c
 *	  Where a partner's answer keeps its facts, and what its words mean.
 */
#include "postgres.h"

#include "answer/answer_json.h"
#include "answer/response_format.h"

/* As a status, or a value in "outcomes": the item was refused, and its reason says how. */
#define REJECTED "rejected"

static const char *const field_names[FIELDS] = {
	[FIELD_ITEM_ID] = "item_id",		 [FIELD_STATUS] = "status",
	[FIELD_REASON] = "reason",			 [FIELD_PARTNER_REFERENCE] = "partner_reference",
	[FIELD_RETRY_AFTER] = "retry_after",
};

/* No word for a timeout or a server's error is here: those do not say that nothing was paid. */
static const struct
{
	const char *reason;
	Outcome outcome;
} usual_reasons[] = {
	{"rate_limited", OUTCOME_RETRY},		{"rate_limit", OUTCOME_RETRY},
	{"rate_limit_exceeded", OUTCOME_RETRY}, {"too_many_requests", OUTCOME_RETRY},
	{"throttled", OUTCOME_RETRY},			{"temporary_hold", OUTCOME_RETRY},
	{"temporary_error", OUTCOME_RETRY},		{"temporary_failure", OUTCOME_RETRY},
	{"transient_error", OUTCOME_RETRY},		{"temporarily_unavailable", OUTCOME_RETRY},
	{"service_unavailable", OUTCOME_RETRY}, {"try_again", OUTCOME_RETRY},
	{"try_again_later", OUTCOME_RETRY},		{"retry_later", OUTCOME_RETRY},
	{"duplicate", OUTCOME_DUPLICATE},		{"already_processed", OUTCOME_DUPLICATE},
	{"card_declined", OUTCOME_DECLINED},
};

static void
refuse(const char *setting, const char *key, const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s key %s %s", setting, quoted(key), problem));
}

static char *
single_member(JsonPath *path)
{
	JsonPathItem root;
	JsonPathItem member;

	jspInit(&root, path);
	if (root.type != jpiRoot || !jspGetNext(&root, &member) || member.type != jpiKey ||
		jspHasNext(&member))
		return NULL;
	return jspGetString(&member, NULL);
}

/* Tries the path once, which shows up a variable, as in "$status" for "$.status". */
static Selector
parse_selector(const JsonbValue *value)
{
	Selector selector = {.path = DatumGetJsonPathP(DirectFunctionCall1(
							 jsonpath_in, CStringGetDatum(json_scalar_text(value))))};

	selector.member = single_member(selector.path);
	json_select(&selector, value);
	return selector;
}

static Selector
read_selector(const char *key, const JsonbValue *value)
{
	MemoryContext caller = CurrentMemoryContext;
	Selector selector = {0};

	if (value->type != jbvString)
		refuse("response_format", key, "must be a jsonpath, in a string");

	PG_TRY();
	{
		selector = parse_selector(value);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
			PG_RE_THROW();
		FlushErrorState();
		refuse("response_format", key, psprintf("is not a usable jsonpath: %s", error->message));
	}
	PG_END_TRY();
	return selector;
}

/* Sets the selector that the key names. */
static void
read_path(ItemList *list, const char *key, const JsonbValue *value)
{
	for (int field = 0; field < FIELDS; field++)
		if (strcmp(key, field_names[field]) == 0)
		{
			list->fields[field] = read_selector(key, value);
			return;
		}
	if (strcmp(key, "items") != 0)
		refuse("response_format", key,
			   "is not known; use items, item_id, status, reason, partner_reference, retry_after, "
			   "problem_type or by_position");
	list->items = read_selector(key, value);
}

/* An element of "items": a path, or an object with "items" and any paths of its own. */
static ItemList *
read_list(const ItemList *common, const JsonbValue *value)
{
	ItemList *list = palloc(sizeof(ItemList));
	JsonMembers members;

	*list = *common;
	if (!json_is_object(value))
		read_path(list, "items", value);
	else
		for (members = json_members(value); json_next_member(&members);)
			read_path(list, members.key, &members.value);
	return list;
}

/* Raises for a bad description, naming the key.  NULL is the built-in format. */
ResponseFormat
response_format(Jsonb *description, Jsonb *outcomes)
{
	ResponseFormat format = {.problem_type = {"type"}, .outcomes = outcomes};
	ItemList common = {.items = {"results"}};
	JsonbValue *root = description ? json_root(description) : NULL;
	List *places = NIL;
	ListCell *cell;

	for (int field = 0; field < FIELDS; field++)
		common.fields[field] = (Selector){field_names[field]};
	if (root && !json_is_object(root))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("response_format must be a JSON object"));

	for (JsonMembers members = json_members(root); json_next_member(&members);)
	{
		if (strcmp(members.key, "by_position") == 0)
		{
			if (members.value.type != jbvBool)
				refuse("response_format", members.key, "must be true or false");
			format.by_position = members.value.val.boolean;
		}
		else if (strcmp(members.key, "problem_type") == 0)
			format.problem_type = read_selector(members.key, &members.value);
		else if (strcmp(members.key, "items") == 0 && members.value.type == jbvBinary)
		{
			places = json_unwrap(NIL, &members.value);
			if (places == NIL)
				refuse("response_format", members.key, "must hold at least one jsonpath");
		}
		else
			read_path(&common, members.key, &members.value);
	}

	foreach (cell, places)
		format.lists = lappend(format.lists, read_list(&common, lfirst(cell)));
	if (places == NIL)
		format.lists = list_make1(memcpy(palloc(sizeof(ItemList)), &common, sizeof(ItemList)));
	if (format.by_position && list_length(format.lists) > 1)
		refuse("response_format", "by_position", "needs all items in one list");
	return format;
}

static const char *
meaning(const ResponseFormat *format, const char *word)
{
	if (word == NULL || JB_ROOT_COUNT(format->outcomes) == 0)
		return NULL;
	return json_scalar_text(json_member(json_root(format->outcomes), word));
}

/* What the partner's "outcomes" says of the word, or OUTCOME_NONE. */
Outcome
mapped_outcome(const ResponseFormat *format, const char *word)
{
	const char *name = meaning(format, word);

	return name ? outcome_from_name(name, (int) strlen(name)) : OUTCOME_NONE;
}

bool
is_http_status(const char *word)
{
	return word && strspn(word, "0123456789") == 3 && word[3] == '\0';
}

/* A reason of "200" does not borrow the success that HTTP 200 was mapped to. */
static Outcome
mapped_reason(const ResponseFormat *format, const char *reason)
{
	Outcome outcome = mapped_outcome(format, reason);

	if (outcome >= OUTCOME_ACCEPTED && is_http_status(reason))
		return OUTCOME_NONE;
	return outcome;
}

static Outcome
rejection_outcome(const ResponseFormat *format, const char *reason)
{
	Outcome outcome = mapped_reason(format, reason);

	for (int i = 0; reason && outcome == OUTCOME_NONE && i < lengthof(usual_reasons); i++)
		if (pg_strcasecmp(reason, usual_reasons[i].reason) == 0)
			outcome = usual_reasons[i].outcome;
	return outcome == OUTCOME_NONE ? OUTCOME_FIX : outcome;
}

/* The status word decides.  A reason only tells one refusal from another, or stands alone. */
Outcome
item_outcome(const ResponseFormat *format, const char *status, const char *reason)
{
	const char *name = meaning(format, status);
	Outcome outcome = OUTCOME_NONE;

	if (name == NULL && status &&
		(strcmp(status, "accepted") == 0 || strcmp(status, REJECTED) == 0))
		name = status;
	if (name && strcmp(name, REJECTED) == 0)
		return rejection_outcome(format, reason);

	if (name)
		outcome = outcome_from_name(name, (int) strlen(name));
	else if (status && (strcmp(status, "true") == 0 || strcmp(status, "false") == 0))
		status = NULL; /* the other half of a test, which is no unknown word */
	if ((status == NULL || outcome_is_refusal(outcome)) &&
		mapped_reason(format, reason) != OUTCOME_NONE)
		outcome = mapped_reason(format, reason);
	return Max(outcome, OUTCOME_UNKNOWN);
}

static void
check_outcomes(Jsonb *outcomes)
{
	if (!JB_ROOT_IS_OBJECT(outcomes))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("outcomes must be a JSON object"));

	for (JsonMembers members = json_members(json_root(outcomes)); json_next_member(&members);)
	{
		const char *name = members.value.type == jbvString ? json_scalar_text(&members.value) : "";

		if (strcmp(name, REJECTED) != 0 &&
			outcome_from_name(name, (int) strlen(name)) == OUTCOME_NONE)
			refuse("outcomes", members.key,
				   "must be accepted, duplicate, submitted, retry, skipped, fix, declined, "
				   "unknown, returned or rejected");
	}
}

SQL_FUNCTION(batchrecon_check_response_format)
{
	response_format(value_varlena(ARG(0)), NULL);
	if (!PG_ARGISNULL(1))
		check_outcomes(PG_GETARG_JSONB_P(1));
	PG_RETURN_VOID();
}
