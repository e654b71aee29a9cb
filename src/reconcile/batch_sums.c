/*
 * batch_sums.c
 *	  Adds up a batch's movements while they are scanned.
 *
 * One answer writes them, so they mostly lie side by side.  Such a run goes to the diff as one
 * row for each currency, with the movements as its parts.  The diff would add them up too, but
 * only after writing each to a file and reading it back.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/uuid.h"

#include "common/currency.h"
#include "diff/sum.h"
#include "reconcile/batch_sums.h"

/* The first rows of a run go as they are, since a sum of few costs more than it saves. */
#define UNSUMMED_ROWS 8

#define MAX_SUMS 8
#define MAX_PARTS 256

typedef struct BatchSum
{
	char currency[MAX_CURRENCY_LETTERS];
	int currency_length;
	Sum amount;
	int nparts;
	RowPart parts[MAX_PARTS];
} BatchSum;

struct BatchSums
{
	/* What the rows of the run have in common. */
	pg_uuid_t batch_id;
	uint32 scope;
	uint8 flags;

	int64 rows;
	int nsums;
	BatchSum sums[MAX_SUMS];
};

static void
empty_sum(const BatchSums *run, BatchSum *sum, Diff *diff)
{
	if (sum->nparts > 0)
		diff_add(diff, &(DiffRow){run->flags,
								  {(const char *) &run->batch_id, UUID_LEN},
								  numeric_span(sum_numeric(&sum->amount)),
								  {sum->currency, sum->currency_length},
								  sum->parts,
								  sum->nparts,
								  run->scope});
	sum->amount = (Sum){0};
	sum->nparts = 0;
}

static void
end_run(BatchSums *run, Diff *diff)
{
	for (int i = 0; i < run->nsums; i++)
		empty_sum(run, &run->sums[i], diff);
	run->nsums = 0;
	run->rows = 0;
}

/* NULL if there is no room for it. */
static BatchSum *
sum_of_currency(BatchSums *run, Span currency)
{
	BatchSum *sum = run->sums;

	for (; sum < run->sums + run->nsums; sum++)
		if (short_spans_equal(currency, (Span){sum->currency, sum->currency_length}))
			return sum;
	if (run->nsums == MAX_SUMS || currency.length > MAX_CURRENCY_LETTERS)
		return NULL;

	run->nsums++;
	pack_span(sum->currency, currency);
	sum->currency_length = currency.length;
	return sum;
}

/* As diff_add(), for a row of one part whose key is a batch's id. */
void
add_to_batch_sums(BatchSums **kept, Diff *diff, const DiffRow *row)
{
	BatchSums *run;
	BatchSum *sum;

	if (*kept == NULL)
		*kept = MemoryContextAllocZero(CurTransactionContext, sizeof(BatchSums));
	run = *kept;
	if (memcmp(&run->batch_id, row->key.data, UUID_LEN) != 0 || run->scope != row->scope ||
		run->flags != row->flags)
	{
		end_run(run, diff);
		memcpy(&run->batch_id, row->key.data, UUID_LEN);
		run->scope = row->scope;
		run->flags = row->flags;
	}

	sum = ++run->rows > UNSUMMED_ROWS ? sum_of_currency(run, row->currency) : NULL;
	if (sum == NULL || !sum_add_small(&sum->amount, row->amount, 1))
	{
		diff_add(diff, row);
		return;
	}
	sum->parts[sum->nparts++] = row->parts[0];
	if (sum->nparts == MAX_PARTS)
		empty_sum(run, sum, diff);
}

/* Gives the diff what is still held. */
void
end_batch_sums(BatchSums **kept, Diff *diff)
{
	if (*kept == NULL)
		return;
	end_run(*kept, diff);
	pfree(*kept);
	*kept = NULL;
}
