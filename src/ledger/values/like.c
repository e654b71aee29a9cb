/*
 * like.c
 *	  Matches UTF-8 text against a pattern as for ILIKE.
 *
 * Only ASCII letters match in either case.  The operator itself would need the
 * text in the database's encoding, and copies it for each pattern.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "ledger/values/like.h"

bool
is_like(Span text, const char *pattern)
{
	const char *after_wildcard = NULL;
	Span retry = NO_TEXT; /* where the last wildcard's match ends */

	while (text.length > 0)
	{
		int escape = pattern[0] == '\\' && pattern[1] ? 1 : 0;

		if (*pattern == '%')
		{
			after_wildcard = ++pattern;
			if (*pattern == '\0')
				return true;
			retry = text;
		}
		else if (*pattern == '_')
		{
			take_character(&text);
			pattern++;
		}
		else if (*pattern && ascii_lower(pattern[escape]) == ascii_lower(peek(text)))
		{
			take_bytes(&text, 1);
			pattern += escape + 1;
		}
		else if (after_wildcard)
		{
			CHECK_FOR_INTERRUPTS();
			take_character(&retry);
			text = retry;
			pattern = after_wildcard;
		}
		else
			return false;
	}
	while (*pattern == '%')
		pattern++;
	return *pattern == '\0';
}
