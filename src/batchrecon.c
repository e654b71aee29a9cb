/*
 * batchrecon.c
 *	  Loads the module and defines its settings.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "common/clock.h"
#include "compat.h"
#include "diff/diff.h"
#include "request/request.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	clock_define_settings();
	diff_define_settings();
	replay_define_settings();

	MarkGUCPrefixReserved("batchrecon");
}
