/*
 * library.c
 *	  This shared library, in a process that may hold an earlier release's too.
 *
 * PostgreSQL never unloads a library.  A session that called batchrecon before
 * ALTER EXTENSION UPDATE therefore loads this release's beside the old one.
 */
#include "postgres.h"

#include <dlfcn.h>

#include "utils/guc_tables.h"

#include "common/library.h"
#include "compat.h"

static bool beside_an_earlier_release;

/* NULL also for a placeholder, which holds a value that was set before any library defined it. */
static struct config_generic *
find_defined_setting(const char *name)
{
	int count;
	struct config_generic **settings = get_guc_variables(&count);

	for (int i = 0; i < count; i++)
		if (pg_strcasecmp(settings[i]->name, name) == 0 &&
			!(settings[i]->flags & GUC_CUSTOM_PLACEHOLDER))
			return settings[i];
	return NULL;
}

/*
 * A setting cannot be defined twice.  If an earlier release's library has
 * defined this one, points it at our variable instead, and returns true.
 */
bool
setting_taken_over(const char *name, void *variable)
{
	struct config_generic *setting = find_defined_setting(name);

	if (setting == NULL)
		return false;

	switch (setting->vartype)
	{
		case PGC_BOOL:
			*(bool *) variable = *((struct config_bool *) setting)->variable;
			((struct config_bool *) setting)->variable = variable;
			break;
		case PGC_INT:
			*(int *) variable = *((struct config_int *) setting)->variable;
			((struct config_int *) setting)->variable = variable;
			break;
		case PGC_REAL:
			*(double *) variable = *((struct config_real *) setting)->variable;
			((struct config_real *) setting)->variable = variable;
			break;
		default:
			elog(ERROR, "setting \"%s\" has an unexpected type", name);
	}
	beside_an_earlier_release = true;
	return true;
}

/*
 * The file that this library was loaded from, for CreateParallelContext().
 *
 * NULL if no workers can be used.  They would load this library first and the
 * earlier release's second, and that one fails on finding its settings defined.
 */
const char *
library_for_workers(void)
{
	Dl_info library;

	if (beside_an_earlier_release || dladdr(&beside_an_earlier_release, &library) == 0)
		return NULL;
	return library.dli_fname;
}
