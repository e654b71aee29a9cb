/*
 * reading.c
 *	  Payments and ledger entries as rows for the diff engine.
 *
 * This runs in every process that scans.  What a worker learns besides the
 * rows, the totals and how far the ledger reaches, it sends as rows too.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "common/amount.h"
#include "common/owner.h"
#include "outbox/transition.h"
#include "reconcile/reading.h"

enum
{
	PARTNER,
	ID,
	REFERENCE,
	STATUS,
	KIND = STATUS,
	AMOUNT,
	CURRENCY,
	BOOKED_ON,
	ENTRY_COLUMNS,

	ACCEPTED_AT = BOOKED_ON,
	RETURNED_AT,
	REFUND_OF,
	REASON,
	CREATED_AT,
	PAYMENT_COLUMNS
};

static const char *const entry_columns[ENTRY_COLUMNS] = {
	"partner", "item_id", "partner_reference", "kind", "amount", "currency", "booked_on"};

static const char *const payment_columns[PAYMENT_COLUMNS] = {
	"partner",	   "idempotency_key", "partner_reference", "status", "amount",	  "currency",
	"accepted_at", "returned_at",	  "refund_of",		   "reason", "created_at"};

#define SPAN_IS(span, word) span_equal(span, (Span){word, sizeof(word) - 1})

static Filter *
filter_of(Reading *reading)
{
	return (Filter *) &reading->books[reading->nbooks];
}

Reading *
reading_create(const Scope *scope, const Filter *filter, Size *size)
{
	Reading *reading;

	*size = offsetof(Reading, books) + sizeof(Book) * scope->count + (filter ? sizeof(Filter) : 0);
	reading = palloc0(*size);
	reading->nbooks = scope->count;
	memcpy(reading->books, scope->books, sizeof(Book) * scope->count);
	if (filter)
		*filter_of(reading) = *filter;
	return reading;
}

static Source *
source_of(const char *table, Side side, const char *const *names, int count)
{
	Source *source = palloc(sizeof(Source));

	*source = (Source){extension_relid(table), side, count};
	LockRelationOid(source->relid, AccessShareLock);
	for (int i = 0; i < count; i++)
		if ((source->columns[i] = get_attnum(source->relid, names[i])) <= 0)
			elog(ERROR, "column \"%s\" of batchrecon.%s is missing", names[i], table);
	return source;
}

List *
reading_sources(const Reading *reading, bool with_ledger)
{
	List *sources = list_make1(source_of("payment_requests", OURS, payment_columns,
										 reading->counts ? PAYMENT_COLUMNS : CREATED_AT));

	return with_ledger
			   ? lappend(sources, source_of("ledger_entries", THEIRS, entry_columns, ENTRY_COLUMNS))
			   : sources;
}

/* The partner's place, or -1.  Rows mostly come in runs of one partner. */
static inline int
book_of(Reading *reading, SqlValue partner)
{
	Span name = span_of_value(partner);
	const Book *last = &reading->books[reading->last_book];
	int book;

	if (span_equal(name, (Span){last->partner, last->partner_length}))
		return reading->last_book;
	book = find_book(reading->books, reading->nbooks, name);
	reading->last_book = Max(book, 0);
	return book;
}

static Totals *
totals_of(Reading *reading)
{
	if (reading->totals == NULL)
		reading->totals = totals_create(CurTransactionContext);
	return reading->totals;
}

static inline Status
status_of(const SqlValue *payment)
{
	return SPAN_IS(span_of_value(payment[STATUS]), "accepted")
			   ? STATUS_ACCEPTED
			   : status_from_text(payment[STATUS].value);
}

/* What the ledger should hold of a payment: the payment itself, or its return. */
static pg_attribute_always_inline void
expect_row(Row *row, const SqlValue *payment, Status status, const Book *book, uint32 scope)
{
	bool is_return = (scope & 3) == ENTRY_RETURN;
	TimestampTz time = value_time(payment[is_return ? RETURNED_AT : ACCEPTED_AT]);

	row->flags = 0;
	row->scope = scope;
	row->key = span_of_value(payment[ID]);
	row->amount = span_of_value(payment[AMOUNT]);
	row->currency = span_of_value(payment[CURRENCY]);
	row->tag = (int32) Max(time / USECS_PER_MINUTE - (time % USECS_PER_MINUTE < 0), PG_INT32_MIN);
	row->note = span_of_value(payment[REFERENCE]);
	row->link = span_of_value(payment[REFUND_OF]);

	if (period_has_time(&book->wanted, time))
		row->flags |= ROW_WANTED;
	if (status == STATUS_RETURNED)
		row->flags |= ROW_RETURNED;
	if (SPAN_IS(span_of_value(payment[REASON]), REASON_PROVED_BY_LEDGER))
		row->flags |= ROW_PROVED;
	if (is_return)
		row->amount =
			span_of_value(pointer_value(amount_negated(DatumGetNumeric(payment[AMOUNT].value))));
}

static inline EntryKind
own_kind(const SqlValue *payment)
{
	return payment[REFUND_OF].isnull ? ENTRY_PAYMENT : ENTRY_REFUND;
}

static Countable
countable(const SqlValue *payment, Status status)
{
	return (Countable){status,
					   span_of_value(payment[AMOUNT]),
					   span_of_value(payment[CURRENCY]),
					   value_time(payment[CREATED_AT]),
					   value_time(payment[ACCEPTED_AT]),
					   value_time(payment[RETURNED_AT])};
}

static void
read_ours(Diff *diff, Reading *reading, int book, const SqlValue *payment)
{
	Status status = status_of(payment);
	Row row;

	if (reading->counts && (reading->counts_final || !status_is_finished(status)))
	{
		Countable facts = countable(payment, status);

		totals_count_payment(totals_of(reading), book, &reading->books[book].wanted, &facts, 1);
	}

	if (status == STATUS_ACCEPTED || status == STATUS_RETURNED)
	{
		expect_row(&row, payment, status, &reading->books[book], scope_of(book, own_kind(payment)));
		diff_add(diff, &row);
	}
	if (status == STATUS_RETURNED)
	{
		expect_row(&row, payment, status, &reading->books[book], scope_of(book, ENTRY_RETURN));
		diff_add(diff, &row);
	}
}

static inline EntryKind
kind_of(const SqlValue *entry)
{
	Span kind = span_of_value(entry[KIND]);

	return SPAN_IS(kind, "payment")	 ? ENTRY_PAYMENT
		   : SPAN_IS(kind, "refund") ? ENTRY_REFUND
		   : SPAN_IS(kind, "return") ? ENTRY_RETURN
									 : ENTRY_OTHER;
}

static void
read_theirs(Diff *diff, Reading *reading, int book, const SqlValue *entry)
{
	DateADT day = DatumGetDateADT(entry[BOOKED_ON].value);
	bool wanted = period_has_day(&reading->books[book].wanted, day);
	Row row;

	row.flags = wanted ? ROW_THEIRS | ROW_WANTED : ROW_THEIRS;
	row.scope = scope_of(book, kind_of(entry));
	row.key = span_of_value(entry[ID]);
	row.amount = span_of_value(entry[AMOUNT]);
	row.currency = span_of_value(entry[CURRENCY]);
	row.tag = day;
	row.note = span_of_value(entry[REFERENCE]);
	row.link = (Span){NULL};

	if (unlikely(day > reading->books[book].reach))
		book_reaches(&reading->books[book], day);
	if (row_kind(&row) != ENTRY_OTHER)
		diff_add(diff, &row);
	else if (wanted && reading->counts && reading->counts_final)
		totals_add(totals_of(reading), book, row.currency, BUCKET_OTHER, 1,
				   DatumGetNumeric(entry[AMOUNT].value));
}

static void
read_books(Diff *diff, void *state, Side side, const SqlValue *values)
{
	int book = book_of(state, values[PARTNER]);

	if (book >= 0 && side == OURS)
		read_ours(diff, state, book, values);
	else if (book >= 0)
		read_theirs(diff, state, book, values);
}

/* A message with an amount is one bucket of a total.  One without is a day that the ledger has. */
static void
send_messages(Diff *diff, void *state)
{
	Reading *reading = state;
	List *totals = reading->totals ? totals_list(reading->totals) : NIL;
	ListCell *cell;

	for (int book = 0; book < reading->nbooks; book++)
		diff_add(diff, &(Row){.scope = scope_of(book, MESSAGE), .tag = reading->books[book].reach});

	foreach (cell, totals)
	{
		const Total *total = lfirst(cell);

		for (int bucket = 0; bucket < BUCKETS; bucket++)
			if (total->amount[bucket])
				diff_add(diff,
						 &(Row){.scope = scope_of(total->book, MESSAGE),
								.amount = span_of_value(pointer_value(total->amount[bucket])),
								.currency = total->currency,
								.tag = bucket,
								.note = {(const char *) &total->count[bucket], sizeof(int64)}});
	}
	if (reading->totals)
		totals_free(reading->totals);
}

void
take_message(const Row *row, Scope *scope, Totals *totals)
{
	int64 count;

	if (row->amount.data == NULL)
	{
		book_reaches(&scope->books[row_book(row)], row->tag);
		return;
	}
	memcpy(&count, row->note.data, sizeof(count));
	totals_add(totals, row_book(row), row->currency, (Bucket) row->tag, count,
			   value_varlena(span_value(row->amount)));
}

static uint32
filter_bit(Span name)
{
	return hash_bytes((const unsigned char *) name.data, name.length) % FILTER_BITS;
}

/* Lets through every payment that this ledger row could belong to. */
void
filter_add(Filter *filter, const Row *loose)
{
	filter->all_refunds |= row_kind(loose) == ENTRY_REFUND;
	filter->returns |= row_kind(loose) == ENTRY_RETURN;
	if (loose->note.data)
		filter->bits[filter_bit(loose->note) / 8] |= 1 << filter_bit(loose->note) % 8;
}

static inline bool
filter_may_have(const Filter *filter, Span reference, bool is_refund)
{
	uint32 bit = reference.data ? filter_bit(reference) : 0;

	return (is_refund && filter->all_refunds) ||
		   (reference.data && (filter->bits[bit / 8] & 1 << bit % 8));
}

bool
filter_passes(const Filter *filter, const Row *candidate)
{
	return filter_may_have(filter, candidate->note, row_kind(candidate) == ENTRY_REFUND);
}

static Rank
rank_of(Status status)
{
	if (status == STATUS_ACCEPTED || status == STATUS_RETURNED)
		return RANK_PAID;
	if (status == STATUS_UNKNOWN || status == STATUS_SUBMITTED || status == STATUS_IN_FLIGHT)
		return RANK_IN_DOUBT;
	return RANK_UNPAID;
}

/* Payments in any status that pass the filter, each as itself and as its return. */
static void
read_candidate(Diff *diff, void *state, Side side, const SqlValue *payment)
{
	Reading *reading = state;
	const Filter *filter = filter_of(reading);
	Status status;
	int book;

	if (!filter_may_have(filter, span_of_value(payment[REFERENCE]), !payment[REFUND_OF].isnull) ||
		(book = book_of(reading, payment[PARTNER])) < 0)
		return;

	status = status_of(payment);
	for (int i = 0; i <= filter->returns; i++)
	{
		Row row;

		expect_row(&row, payment, status, &reading->books[book],
				   scope_of(book, i == 0 ? own_kind(payment) : ENTRY_RETURN));
		row.tag = rank_of(status);
		diff_add(diff, &row);
	}
}

const Reader books_reader = {"batchrecon_books_worker", read_books, send_messages};
const Reader candidates_reader = {"batchrecon_candidates_worker", read_candidate};

DIFF_WORKER(batchrecon_books_worker, &books_reader);
DIFF_WORKER(batchrecon_candidates_worker, &candidates_reader);

/* As a scan would have found it. */
static SqlValue *
columns_of(const Payment *payment)
{
	SqlValue *columns = palloc(sizeof(SqlValue) * PAYMENT_COLUMNS);

	columns[PARTNER] = string_value(payment->partner);
	columns[ID] = string_value(payment->key);
	columns[REFERENCE] = string_value(payment->partner_reference);
	columns[STATUS] = string_value(status_name(payment->status));
	columns[AMOUNT] = value_of(payment->amount);
	columns[CURRENCY] = value_of(payment->currency);
	columns[ACCEPTED_AT] = time_value(payment->accepted_at);
	columns[RETURNED_AT] = time_value(payment->returned_at);
	columns[REFUND_OF] = string_value(payment->refund_of);
	columns[REASON] = string_value(payment->reason);
	columns[CREATED_AT] = time_value(payment->created_at);
	return columns;
}

void
read_payment(const Reader *reader, Diff *diff, Reading *reading, const Payment *payment)
{
	reader->read(diff, reading, OURS, columns_of(payment));
}

Row
row_of_payment(const Payment *payment, const Book *book, uint32 scope)
{
	Row row;

	expect_row(&row, columns_of(payment), payment->status, book, scope);
	return row;
}

Countable
countable_payment(const Payment *payment)
{
	return countable(columns_of(payment), payment->status);
}
