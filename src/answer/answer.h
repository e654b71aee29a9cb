/*
 * answer.h
 *	  What a partner's HTTP response says of each item in a batch.
 */
#ifndef BATCHRECON_ANSWER_H
#define BATCHRECON_ANSWER_H

#include "outbox/transition.h"
#include "store/batches.h"

#define MAX_REASON_BYTES 1000

typedef struct ItemNews
{
	char *id;
	int position;	 /* in the batch */
	ItemResult news; /* OUTCOME_NONE for silence */
} ItemNews;

typedef struct Answer
{
	int count;
	ItemNews *items;  /* in the order of their ids, which is the order to lock them in */
	bool names_delay; /* for the whole partner */
	Duration retry_after;
} Answer;

extern Answer answer_for(const List *item_ids, ItemResult news);
extern Answer read_answer(const Batch *batch, const Partner *partner, const Response *response,
						  int encoding, bool is_first);
extern char *clip_reason(char *reason);

#endif
