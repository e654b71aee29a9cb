/*
 * batch_items.c
 *	  Finds the payments of a batch.
 *
 * A sender mostly reports on the connection that it claimed on.  So a session
 * remembers where the payments of its last batch lie, which saves a descent of
 * the index for each.  An address is only a hint, and is checked against the key.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "store/batches.h"
#include "store/send_rows.h"

#define FIRST_CAPACITY 128

static struct
{
	pg_uuid_t batch_id;
	ItemPointerData *addresses;
	int count;
	int capacity;
} last_claim;

/* Call it for each item of a new batch, in order. */
void
batch_remember_address(const Batch *batch, int position, ItemPointerData address)
{
	if (position == 0)
	{
		last_claim.batch_id = *batch->id;
		last_claim.count = 0;
	}
	if (last_claim.addresses == NULL)
	{
		last_claim.addresses =
			MemoryContextAlloc(TopMemoryContext, sizeof(ItemPointerData) * FIRST_CAPACITY);
		last_claim.capacity = FIRST_CAPACITY;
	}
	if (last_claim.count == last_claim.capacity)
	{
		last_claim.addresses =
			repalloc(last_claim.addresses, sizeof(ItemPointerData) * last_claim.capacity * 2);
		last_claim.capacity *= 2;
	}
	last_claim.addresses[last_claim.count++] = address;
}

/*
 * The payment, with its send in this batch among its sends, or NULL if it has
 * none.  "position" is its place in the batch, or -1 if that is not known.
 */
Payment *
batch_find_item(Store *store, const Batch *batch, const char *key, int position)
{
	bool has_hint =
		position >= 0 && position < last_claim.count && same_batch(batch->id, &last_claim.batch_id);
	Payment *payment = has_hint ? store_find_at(store, key, last_claim.addresses[position])
								: store_find(store, key);

	if (payment && payment->closed_sends > 0 && !find_send(payment, batch->id))
		earlier_sends_read(payment, store->snapshot, true);
	return payment && find_send(payment, batch->id) ? payment : NULL;
}
