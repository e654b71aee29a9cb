/*
 * time_zone.h
 *	  The one rule for a time zone: it is a name in pg_timezone_names.
 */
#ifndef BATCHRECON_TIME_ZONE_H
#define BATCHRECON_TIME_ZONE_H

#include "pgtime.h"

extern pg_tz *time_zone_find(const char *name);
extern pg_tz *time_zone_get(const char *name);

#endif
