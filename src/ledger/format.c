/*
 * format.c
 *	  Reads and checks the description of a ledger file.
 */
#include "postgres.h"

#include "utils/jsonb.h"

#include "common/call.h"

SQL_FUNCTION(batchrecon_check_ledger_format)
{
	if (!JB_ROOT_IS_OBJECT(PG_GETARG_JSONB_P(0)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a ledger format must be a JSON object"));
	PG_RETURN_VOID();
}
