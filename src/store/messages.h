/*
 * messages.h
 *	  What partners have said of payments.
 */
#ifndef BATCHRECON_MESSAGES_H
#define BATCHRECON_MESSAGES_H

#include "store/store.h"

typedef enum MessageSource
{
	SOURCE_ANSWER,
	SOURCE_WEBHOOK,
	SOURCE_RETURN,
	SOURCE_REVERSAL
} MessageSource;

/* A row of the table messages. */
typedef struct Message
{
	TimestampTz received_at;
	MessageSource source;
	pg_uuid_t *batch_id;
	char *return_id;
	Outcome outcome;
	char *reason;
	char *partner_reference;
	Numeric amount;
	Jsonb *result;
} Message;

extern List *messages_of(const Payment *payment);
extern bool message_is_among(const Message *message, const List *messages);
extern void message_keep(Store *store, const Payment *payment, const Message *message);

#endif
