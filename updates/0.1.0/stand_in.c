/*
 * stand_in.c
 *	  Takes the place of 0.1.0's library, where a package has removed that.
 *
 * Until a database is updated, its functions still name that library.  Without
 * this one, they would fail with "could not access file".
 */
#include "postgres.h"

#include "fmgr.h"

#include "errors.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

/* So that LOAD 'batchrecon' defines the settings, as it did. */
void
_PG_init(void)
{
	load_file("$libdir/" CURRENT_LIBRARY, false);
}

static Datum
refuse(void)
{
	ereport(
		ERROR, errcode(ERRCODE_WRONG_STATE),
		errmsg("this database has batchrecon 0.1.0, and needs ALTER EXTENSION batchrecon UPDATE"),
		errdetail("The server has only the files of a later version."),
		errhint("Run ALTER EXTENSION batchrecon UPDATE in this database, as a superuser."));
}

#define STAND_IN(name) \
	extern PGDLLEXPORT Datum batchrecon_##name(PG_FUNCTION_ARGS); \
	Datum batchrecon_##name(PG_FUNCTION_ARGS) \
	{ \
		return refuse(); \
	} \
	PG_FUNCTION_INFO_V1(batchrecon_##name)

STAND_IN(adopt_payments);
STAND_IN(assign);
STAND_IN(begin_request);
STAND_IN(cancel_payment);
STAND_IN(check_ledger_entry);
STAND_IN(check_ledger_format);
STAND_IN(check_response_format);
STAND_IN(claim_batch);
STAND_IN(classify_sqlstate);
STAND_IN(classify_sqlstates);
STAND_IN(clock);
STAND_IN(extend_lease);
STAND_IN(finish_request);
STAND_IN(guard_drop);
STAND_IN(hold_after_recovery);
STAND_IN(import_ledger);
STAND_IN(import_ledger_lo);
STAND_IN(is_retryable);
STAND_IN(leftovers_csv);
STAND_IN(log_retry);
STAND_IN(paused_until);
STAND_IN(payload_digest);
STAND_IN(reconcile);
STAND_IN(reconcile_tables);
STAND_IN(reconcile_totals);
STAND_IN(reconciliation_report);
STAND_IN(record_binary_response);
STAND_IN(record_inquiry);
STAND_IN(record_result);
STAND_IN(record_text_response);
STAND_IN(record_webhook);
STAND_IN(refund_payment);
STAND_IN(replace_payment);
STAND_IN(request_payment);
STAND_IN(request_payment_for_number);
STAND_IN(request_payments);
STAND_IN(resend_at);
STAND_IN(resolve_payment);
STAND_IN(retry_delay);
STAND_IN(retry_transaction);
STAND_IN(run_reconciliation);
STAND_IN(sign_off);
STAND_IN(void_import);
