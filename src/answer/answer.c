/*
 * answer.c
 *	  The item results of one answer, collected as its body is read.
 *
 * Memory here follows the batch's items, however many entries the body has.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"

#include "answer/answer.h"
#include "common/amount.h"
#include "common/span.h"

#define FIRST_PAGE_ROOM 8

static int
compare_ids(const void *a, const void *b)
{
	return strcmp((*(AnswerItem *const *) a)->id, (*(AnswerItem *const *) b)->id);
}

/* Entries for one item keep the order that they had in the body. */
static int
compare_for_sort(const void *a, const void *b)
{
	int order = compare_ids(a, b);

	CHECK_FOR_INTERRUPTS();
	return order != 0 ? order : (int) (*(AnswerItem *const *) a - *(AnswerItem *const *) b);
}

static void
sort_by_id(Answer *answer)
{
	answer->by_id = palloc(sizeof(AnswerItem *) * answer->count);
	for (int i = 0; i < answer->count; i++)
		answer->by_id[i] = &answer->items[i];
	qsort(answer->by_id, answer->count, sizeof(AnswerItem *), compare_for_sort);
}

static Answer *
answer_with_room(const Batch *batch, int room)
{
	Answer *answer = palloc0(sizeof(Answer));

	answer->batch = batch;
	answer->context = CurrentMemoryContext;
	answer->items = palloc0(sizeof(AnswerItem) * room);
	answer->room = room;
	return answer;
}

/* Every item of the locked batch, with no result yet. */
Answer *
answer_for_batch(const Batch *batch)
{
	Answer *answer = answer_with_room(batch, batch->size);
	ArrayType *ids = DatumGetArrayTypePCopy(batch->stored_item_ids);
	ArrayIterator iterator = array_create_iterator(ids, 0, NULL);
	char *strings = palloc(VARSIZE(ids)); /* each id there has a header, where ours has a NUL */
	SqlValue id;

	while (array_iterate(iterator, &id.value, &id.isnull))
	{
		Span text = span_of_value(value_of(id.value));

		Assert(!id.isnull);
		answer->items[answer->count++].id = memcpy(strings, text.data, text.length);
		strings[text.length] = '\0';
		strings += text.length + 1;
	}
	Assert(answer->count == batch->size);
	array_free_iterator(iterator);
	pfree(ids);

	sort_by_id(answer);
	return answer;
}

/* No items yet.  Call answer_end_page() after the last answer_add(). */
Answer *
answer_for_page(const Batch *batch)
{
	Answer *answer = answer_with_room(batch, FIRST_PAGE_ROOM);

	answer->is_page = true;
	return answer;
}

/* A page of one item, with a result that is not copied. */
Answer *
answer_for_item(const Batch *batch, char *item_id, ItemResult result)
{
	Answer *answer = answer_for_page(batch);

	answer->items[answer->count++] = (AnswerItem){item_id, result, .is_listed = true};
	sort_by_id(answer);
	return answer;
}

/* NULL if the id, which may be NULL, names no item of the batch. */
AnswerItem *
answer_find(Answer *answer, const char *item_id)
{
	AnswerItem *item = &answer->items[answer->next_expected];
	AnswerItem *wanted = &(AnswerItem){(char *) item_id};
	AnswerItem **found;

	Assert(!answer->is_page);
	if (item_id == NULL)
		return NULL;
	if (strcmp(item->id, item_id) != 0)
	{
		found = bsearch(&wanted, answer->by_id, answer->count, sizeof(AnswerItem *), compare_ids);
		if (found == NULL)
			return NULL;
		item = *found;
	}
	answer->next_expected = (int) (item - answer->items + 1) % answer->count;
	return item;
}

/* A copy that lasts as long as the answer, cut to MAX_REASON_BYTES. */
char *
answer_keep_reason(Answer *answer, const char *reason)
{
	int length;

	if (reason == NULL)
		return NULL;
	if (answer->last_reason == NULL || strcmp(answer->last_reason, reason) != 0)
	{
		length = pg_mbcliplen(reason, (int) strlen(reason), MAX_REASON_BYTES);
		answer->last_reason = MemoryContextAlloc(answer->context, length + 1);
		strlcpy(answer->last_reason, reason, length + 1);
	}
	return answer->last_reason;
}

static bool
results_disagree(const ItemResult *a, const ItemResult *b)
{
	return a->outcome != b->outcome ||
		   (a->amount && b->amount && amount_compare(a->amount, b->amount) != 0);
}

/* Gives the item what an entry says of it.  The result is copied. */
void
answer_set(Answer *answer, AnswerItem *item, ItemResult result)
{
	MemoryContext caller;

	if (result.partner_reference && strlen(result.partner_reference) > MAX_KEY_BYTES)
		result = UNREADABLE_RESULT;
	if (item->is_listed)
	{
		if (results_disagree(&item->result, &result))
			item->result = DISAGREEING_RESULT;
		return;
	}

	caller = MemoryContextSwitchTo(answer->context);
	result.reason = answer_keep_reason(answer, result.reason);
	if (result.partner_reference)
		result.partner_reference = pstrdup(result.partner_reference);
	if (result.amount)
		result.amount = DatumGetNumericCopy(NumericGetDatum(result.amount));
	MemoryContextSwitchTo(caller);
	item->result = result;
	item->is_listed = true;
}

/* A page with more entries than the batch has items is not worth reading as a page. */
static AnswerItem *
append_to_page(Answer *answer, const char *item_id)
{
	if (answer->count > answer->batch->size || item_id == NULL || strlen(item_id) > MAX_KEY_BYTES)
		return NULL;
	if (answer->count == answer->room)
	{
		answer->room *= 2;
		answer->items = repalloc(answer->items, sizeof(AnswerItem) * answer->room);
	}
	answer->items[answer->count] = (AnswerItem){MemoryContextStrdup(answer->context, item_id)};
	return &answer->items[answer->count++];
}

/* Takes an entry of the body, which may name any id or none. */
void
answer_add(Answer *answer, const char *item_id, ItemResult result)
{
	AnswerItem *item =
		answer->is_page ? append_to_page(answer, item_id) : answer_find(answer, item_id);

	if (item)
		answer_set(answer, item, result);
	else
		answer->has_strangers = true;
}

/* Forgets what the body has said, and gives every item this result instead. */
void
answer_reset(Answer *answer, ItemResult result)
{
	if (answer->is_page)
		answer->count = 0;
	for (int i = 0; i < answer->count; i++)
		answer->items[i] = (AnswerItem){answer->items[i].id, result};
	answer->group_result = (ItemResult){OUTCOME_NONE};
}

/* Merges the entries that name one item into the first of them, and sorts the page. */
void
answer_end_page(Answer *answer)
{
	AnswerItem *first = NULL;
	int kept = 0;

	Assert(answer->is_page);
	sort_by_id(answer);
	for (int i = 0; i < answer->count; i++)
	{
		AnswerItem *item = answer->by_id[i];

		if (first && strcmp(first->id, item->id) == 0)
		{
			answer_set(answer, first, item->result);
			item->id = NULL;
		}
		else
			first = item;
	}

	for (int i = 0; i < answer->count; i++)
		if (answer->items[i].id)
			answer->items[kept++] = answer->items[i];
	if (kept < answer->count)
	{
		answer->count = kept;
		sort_by_id(answer);
	}
}
