/*
 * response.h
 *	  What a partner's HTTP response says of each item in a batch.
 */
#ifndef BATCHRECON_RESPONSE_H
#define BATCHRECON_RESPONSE_H

#include "answer/answer.h"
#include "answer/response_format.h"

#define MAX_BODY_BYTES (64 * 1024 * 1024)

typedef struct Response
{
	SqlValue http_status; /* NULL if no response came */
	bytea *body;		  /* or NULL */
	bool is_text;		  /* in the database's encoding; otherwise the bytes are as they came */
	Jsonb *headers;		  /* or NULL */

	/* It is the batch's first report, and came within the lease.  Only then its status counts. */
	bool is_first;
} Response;

extern Answer *response_read(const Response *response, const Batch *batch,
							 const ResponseFormat *format, bool page_will_do);

#endif
