/*
 * time_zone.c
 *	  The one rule for a time zone: it is a name in pg_timezone_names.
 *
 * PostgreSQL also takes POSIX rules, and reads "+09" or "Asia/Seoul+9" as nine
 * hours west of Greenwich, which nobody means.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "common/call.h"
#include "common/time_zone.h"

/* Listing the zones loads each of them, which is slow, so a session does it once. */
static bool
is_listed(const char *name)
{
	static List *names;
	ListCell *cell;

	if (names == NIL)
	{
		pg_tzenum *zones = pg_tzenumerate_start();
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
		List *all = NIL;
		pg_tz *zone;

		while ((zone = pg_tzenumerate_next(zones)) != NULL)
			all = lappend(all, pstrdup(pg_get_timezone_name(zone)));
		MemoryContextSwitchTo(caller);
		pg_tzenumerate_end(zones);
		names = all;
	}
	foreach (cell, names)
		if (pg_strcasecmp(lfirst(cell), name) == 0)
			return true;
	return false;
}

/* The zone of this name, in any case; NULL if there is none. */
pg_tz *
time_zone_find(const char *name)
{
	/* A POSIX rule always has a digit.  So do a few names, such as Etc/GMT+9. */
	bool may_be_rule = strpbrk(name, "0123456789") != NULL;
	pg_tz *zone;

	if (name[0] == '\0' || (may_be_rule && !is_listed(name)))
		return NULL;
	zone = pg_tzset(name);
	return zone && pg_tz_acceptable(zone) ? zone : NULL;
}

/* The same, with an error if there is none. */
pg_tz *
time_zone_get(const char *name)
{
	pg_tz *zone = time_zone_find(name);

	if (zone == NULL)
	{
		char *start = pnstrdup(name, pg_mbcliplen(name, (int) strlen(name), NAMEDATALEN));

		for (char *c = start; *c; c++)
			if ((unsigned char) *c < ' ')
				*c = ' ';
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("timezone '%s' is not known", start),
				errhint("Use a name from pg_timezone_names, such as Asia/Seoul."));
	}
	return zone;
}

SQL_FUNCTION(batchrecon_checked_time_zone)
{
	pg_tz *zone = time_zone_get(text_to_cstring(PG_GETARG_TEXT_PP(0)));

	PG_RETURN_TEXT_P(cstring_to_text(pg_get_timezone_name(zone)));
}
