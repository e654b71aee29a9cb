/*
 * webhook.c
 */
#include "postgres.h"

#include "common/private.h"
#include "outbox/apply.h"

static Datum
record_webhook(FunctionCallInfo fcinfo)
{
	char *item_id = value_string(required(ARG(0), "item_id"));
	ItemResult news = {outcome_argument(ARG(1)), reason_argument(ARG(2)), reference_argument(ARG(3)), value_varlena(ARG(4))};
	Store *store = store_open("record_webhook()");
	Payment *payment = store_get_locked(store, item_id);
	Status before;

	read_as_of_now(store, payment);
	before = payment->status;
	apply(store, &payment, (Event){EVENT_WEBHOOK, clock_now(), news});
	store_close(store);
	return return_row(fcinfo, VALUES(string_value(status_name(payment->status)),
									 value_of(BoolGetDatum(payment->status != before))));
}

PRIVATE_SQL_FUNCTION(batchrecon_record_webhook, record_webhook);
