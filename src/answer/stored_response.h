/*
 * stored_response.h
 *	  Keeps each distinct response to a batch, as it came.
 */
#ifndef BATCHRECON_STORED_RESPONSE_H
#define BATCHRECON_STORED_RESPONSE_H

#include "answer/response.h"

typedef enum ResponseNovelty
{
	RESPONSE_NEW,
	RESPONSE_REPEATED,
	RESPONSE_TO_REREAD /* repeated, but the partner's settings have changed since */
} ResponseNovelty;

extern ResponseNovelty response_store(Response *response, const Batch *batch,
									  const Partner *partner, TimestampTz now);

#endif
