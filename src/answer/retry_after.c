/*
 * retry_after.c
 *	  How long a partner asks us to wait (RFC 9110, section 10.2.3).
 */
#include "postgres.h"

#include <math.h>
#include <time.h>

#include "utils/timestamp.h"

#include "answer/retry_after.h"
#include "common/json_value.h"

/* From an object of names and values, or of names and lists of values. */
char *
retry_after_header(Jsonb *headers)
{
	JsonMembers members = json_members(json_root(headers));

	while (json_next_member(&members))
		if (pg_strcasecmp(members.key, "retry-after") == 0)
		{
			List *values = json_elements(&members.value);

			return values ? json_scalar_text(linitial(values)) : NULL;
		}
	return NULL;
}

/* "Sun, 06 Nov 1994 08:49:37 GMT", or one of its two obsolete forms. */
static bool
read_http_date(const char *value, TimestampTz *time)
{
	static const char *const forms[] = {"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT",
										"%a %b %d %H:%M:%S %Y"};

	for (int i = 0; i < lengthof(forms); i++)
	{
		struct tm fields = {0};
		const char *end = strptime(value, forms[i], &fields);

		if (end && *end == '\0')
		{
			*time = time_t_to_timestamptz(timegm(&fields));
			return true;
		}
	}
	return false;
}

/* Seconds or a date, up to a day away.  False for none, for junk and for the past. */
bool
read_retry_after(const char *value, TimestampTz now, Duration *delay)
{
	TimestampTz time;
	double microseconds;
	char *end;

	if (value == NULL)
		return false;
	value += strspn(value, " \t");

	if (isdigit((unsigned char) *value))
	{
		microseconds = strtod(value, &end) * USECS_PER_SEC;
		if (end[strspn(end, " \t")] != '\0' || strpbrk(value, "xX"))
			return false;
	}
	else if (read_http_date(value, &time) && time >= now)
		microseconds = (double) (time - now);
	else
		return false;

	*delay = (Duration) rint(fmin(microseconds, MAX_RETRY_AFTER));
	return true;
}
