/*
 * payment.c
 *	  The words for statuses and outcomes.
 */
#include "postgres.h"

#include "store/payment.h"

static const char *const status_names[] = {
	[STATUS_PENDING] = "pending",	  [STATUS_IN_FLIGHT] = "in_flight",
	[STATUS_SUBMITTED] = "submitted", [STATUS_UNKNOWN] = "unknown",
	[STATUS_NEEDS_FIX] = "needs_fix", [STATUS_ACCEPTED] = "accepted",
	[STATUS_DECLINED] = "declined",	  [STATUS_CANCELLED] = "cancelled",
	[STATUS_RETURNED] = "returned",
};

static const char *const outcome_names[] = {
	[OUTCOME_UNKNOWN] = "unknown",
	[OUTCOME_SUBMITTED] = "submitted",
	[OUTCOME_SKIPPED] = "skipped",
	[OUTCOME_RETRY] = "retry",
	[OUTCOME_FIX] = "fix",
	[OUTCOME_DECLINED] = "declined",
	[OUTCOME_DUPLICATE] = "duplicate",
	[OUTCOME_ACCEPTED] = "accepted",
	[OUTCOME_RETURNED] = "returned",
};

static int
find_name(const char *const *names, int count, const char *name, int length)
{
	for (int i = 0; i < count && length > 0; i++)
		if (names[i] && names[i][0] == name[0] && strncmp(names[i], name, length) == 0 &&
			names[i][length] == '\0')
			return i;
	return -1;
}

const char *
status_name(Status status)
{
	return status_names[status];
}

Status
status_from_text(Datum name)
{
	text *word = DatumGetTextPP(name);
	int found =
		find_name(status_names, lengthof(status_names), VARDATA_ANY(word), VARSIZE_ANY_EXHDR(word));

	if (found < 0)
		elog(ERROR, "unrecognized payment status \"%s\"", text_to_cstring(word));
	return (Status) found;
}

/* NULL for OUTCOME_NONE. */
const char *
outcome_name(Outcome outcome)
{
	return outcome_names[outcome];
}

/* OUTCOME_NONE for any other word. */
Outcome
outcome_from_name(const char *name, int length)
{
	return (Outcome) Max(find_name(outcome_names, lengthof(outcome_names), name, length), 0);
}

Outcome
outcome_argument(SqlValue name)
{
	char *word = value_string(required(name, "outcome"));
	Outcome outcome = outcome_from_name(word, (int) strlen(word));

	if (outcome == OUTCOME_NONE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s is not an outcome", quoted(word)),
				errhint("Use accepted, duplicate, submitted, retry, skipped, fix, declined, "
						"unknown or returned."));
	return outcome;
}

/* An empty reference is none. */
char *
reference_argument(SqlValue reference)
{
	char *string = value_string(reference);

	if (string && strlen(string) > MAX_KEY_BYTES)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("partner_reference must be at most %d bytes long", MAX_KEY_BYTES));
	return string && *string ? string : NULL;
}
