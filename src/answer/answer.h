/*
 * answer.h
 *	  The item results of one answer, collected as its body is read.
 */
#ifndef BATCHRECON_ANSWER_H
#define BATCHRECON_ANSWER_H

#include "outbox/transition.h"
#include "store/batches.h"

#define UNREADABLE_RESULT ((ItemResult){OUTCOME_UNKNOWN, "unreadable_answer"})
#define DISAGREEING_RESULT ((ItemResult){OUTCOME_UNKNOWN, "answers_disagree"})

typedef struct AnswerItem
{
	char *id;
	ItemResult result; /* OUTCOME_NONE if the answer says nothing of the item */
	bool is_listed;	   /* the body has an entry for it */

	/* Where the result left the payment, once it is recorded. */
	bool is_recorded;
	Status status;
	TimestampTz next_attempt_at;
} AnswerItem;

/*
 * An answer holds either all items of its batch, in their order there, or only a
 * page: the items that the body lists.  Whether those are in the batch is found
 * out when they are recorded.
 */
typedef struct Answer
{
	const Batch *batch;
	MemoryContext context;
	bool is_page;
	AnswerItem *items;
	int count;
	int room;
	AnswerItem **by_id; /* sorted, which is the order to lock them in; NULL in a growing page */
	int next_expected;	/* entries mostly come in the batch's order */
	char *last_reason;	/* shared by the items that have it too */

	/* What the body says, besides the results of single items. */
	bool has_strangers;		 /* entries that name no item of the batch */
	bool lists_successes;	 /* so an item that it leaves out is not one */
	ItemResult group_result; /* for the items that it leaves out */
	char *problem_type;
} Answer;

/* A partner that has seen a batch before has not said how its items fared. */
static inline ItemResult
result_for_whole_batch(ItemResult result)
{
	if (result.outcome == OUTCOME_DUPLICATE)
		result.outcome = OUTCOME_SUBMITTED;
	result.for_whole_batch = true;
	return result;
}

extern Answer *answer_for_batch(const Batch *batch);
extern Answer *answer_for_page(const Batch *batch);
extern Answer *answer_for_item(const Batch *batch, char *item_id, ItemResult result);
extern AnswerItem *answer_find(Answer *answer, const char *item_id);
extern void answer_set(Answer *answer, AnswerItem *item, ItemResult result);
extern void answer_add(Answer *answer, const char *item_id, ItemResult result);
extern void answer_reset(Answer *answer, ItemResult result);
extern void answer_end_page(Answer *answer);
extern char *answer_keep_reason(Answer *answer, const char *reason);

#endif
