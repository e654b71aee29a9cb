/*
 * outcome_map.c
 *	  What a partner's status words, reasons and HTTP statuses mean.
 */
#include "postgres.h"

#include "answer/outcome_map.h"

/* As a status, or as a value in "outcomes": the item was refused, and its reason says how. */
#define REJECTED "rejected"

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

static Outcome
outcome_named(const char *name)
{
	return name ? outcome_from_name(name, (int) strlen(name)) : OUTCOME_NONE;
}

/* Raises for a word that is mapped to no outcome. */
void
outcome_map_check(Jsonb *outcomes)
{
	if (!JB_ROOT_IS_OBJECT(outcomes))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("outcomes must be a JSON object"));

	for (JsonMembers members = json_members(json_root(outcomes)); json_next_member(&members);)
	{
		const char *name = members.value.type == jbvString ? json_scalar_text(&members.value) : "";

		if (strcmp(name, REJECTED) != 0 && outcome_named(name) == OUTCOME_NONE)
			description_refuse(&(OutcomeMap){"outcomes"}, members.key,
							   "accepted, duplicate, submitted, retry, skipped, fix, declined, "
							   "unknown, returned or rejected");
	}
}

/* The name of the outcome that the word is mapped to, or REJECTED, or NULL. */
static const char *
mapped_name(const OutcomeMap *map, const char *word)
{
	return word ? json_scalar_text(description_get(map, word)) : NULL;
}

/* OUTCOME_NONE for a word that is not mapped to an outcome. */
Outcome
mapped_outcome(const OutcomeMap *map, const char *word)
{
	return outcome_named(mapped_name(map, word));
}

bool
is_http_status(const char *word)
{
	return word && strspn(word, "0123456789") == 3 && word[3] == '\0';
}

static bool
means_paid(Outcome outcome)
{
	return outcome == OUTCOME_ACCEPTED || outcome == OUTCOME_RETURNED;
}

/* With {"200": "accepted"} meant for HTTP, an error code of 200 must not count as paid. */
static Outcome
reason_outcome(const OutcomeMap *map, const char *reason)
{
	Outcome outcome = mapped_outcome(map, reason);

	return means_paid(outcome) && is_http_status(reason) ? OUTCOME_NONE : outcome;
}

static Outcome
rejection_outcome(const OutcomeMap *map, const char *reason)
{
	Outcome outcome = reason_outcome(map, reason);

	for (int i = 0; reason && outcome == OUTCOME_NONE && i < lengthof(usual_reasons); i++)
		if (pg_strcasecmp(reason, usual_reasons[i].reason) == 0)
			outcome = usual_reasons[i].outcome;
	return outcome == OUTCOME_NONE ? OUTCOME_FIX : outcome;
}

/*
 * The status word decides.  A reason counts only if the status is a refusal, or
 * if there is no status.  Either may be NULL.
 */
Outcome
item_outcome(const OutcomeMap *map, const char *status, const char *reason)
{
	const char *name = mapped_name(map, status);
	Outcome outcome;

	if (name == NULL && status)
	{
		/* A test such as exists($.id) has two results, and often only one is mapped. */
		if (strcmp(status, "true") == 0 || strcmp(status, "false") == 0)
			status = NULL;
		else if (strcmp(status, "accepted") == 0 || strcmp(status, REJECTED) == 0)
			name = status;
	}
	if (name && strcmp(name, REJECTED) == 0)
		return rejection_outcome(map, reason);

	outcome = outcome_named(name);
	if ((status == NULL || outcome_is_refusal(outcome)) &&
		reason_outcome(map, reason) != OUTCOME_NONE)
		outcome = reason_outcome(map, reason);
	return outcome == OUTCOME_NONE ? OUTCOME_UNKNOWN : outcome;
}

static Outcome
usual_http_outcome(int status, bool is_checkout)
{
	if (status == 202)
		return OUTCOME_SUBMITTED;
	if (status == 429 || status == 401 || status == 403)
		return OUTCOME_SKIPPED;
	if (status < 400 || status >= 500 || status == 408 || status == 409)
		return OUTCOME_UNKNOWN;
	return status == 402 && is_checkout ? OUTCOME_DECLINED : OUTCOME_FIX;
}

/* The problem type, which may be NULL, comes before the status. */
Outcome
http_outcome(const OutcomeMap *map, int status, const char *problem_type, bool is_checkout)
{
	Outcome outcome = mapped_outcome(map, problem_type);

	/* An error counts as paid only by a URI: a plain "SUCCESS" was mapped for items. */
	if (means_paid(outcome) && strpbrk(problem_type, ":/") == NULL)
		outcome = OUTCOME_NONE;
	if (outcome == OUTCOME_NONE)
		outcome = mapped_outcome(map, psprintf("%d", status));
	return outcome == OUTCOME_NONE ? usual_http_outcome(status, is_checkout) : outcome;
}
