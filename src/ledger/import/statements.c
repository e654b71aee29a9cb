/*
 * statements.c
 *	  Keeps the balances of bank statements, and finds the gaps between them.
 *
 * Only an import or a void can open or close a gap, so they look for gaps and
 * mark them, under the partner's ledger lock.  The daily run reads the marks.
 * Files may come in any order, twice, or with periods that overlap.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "common/owner.h"
#include "ledger/import/statements.h"

/* How far to look either way: a quarter's statement may lie across the daily ones. */
#define NEIGHBOURS 100

typedef struct StoredStatement
{
	SqlValue address;
	DateADT starts_on;
	DateADT ends_on;
	int64 sequence;
	Numeric opening; /* each may be NULL */
	Numeric closing;
	Numeric previous_closing;
} StoredStatement;

static const Column columns[] = {
	{"import_id", INT8OID},
	{"position", INT4OID},
	{"line", INT4OID},
	{"partner", TEXTOID},
	{"account", TEXTOID},
	{"currency", TEXTOID},
	{"starts_on", DATEOID},
	{"ends_on", DATEOID},
	{"sequence", INT8OID},
	{"opening_balance", NUMERICOID},
	{"closing_balance", NUMERICOID},
};

Table ledger_statements = {"ledger_statements", columns, lengthof(columns)};

/* "position" counts the statements of the import. */
void
statement_store(TableWriter *writer, const char *partner, int64 import_id, int position,
				const Statement *statement)
{
	SqlValue values[lengthof(columns)] = {
		value_of(Int64GetDatum(import_id)),
		value_of(Int32GetDatum(position)),
		value_of(Int32GetDatum(statement->line)),
		string_value(partner),
		string_value(in_server_encoding_or_marks(span_of_string(statement->account))),
		string_value(statement->currency),
		day_value(statement->opening.day),
		day_value(statement->closing.day),
		value_of(Int64GetDatum(statement->sequence)),
		pointer_value(statement->opening.amount),
		pointer_value(statement->closing.amount),
	};

	table_writer_append(writer, values);
}

static bool
are_equal(Numeric a, Numeric b)
{
	return a && b && amount_compare(a, b) == 0;
}

/* Do both start from the same balance on the same day, as a month and its first day do? */
static bool
start_together(const StoredStatement *a, const StoredStatement *b)
{
	return a->starts_on == b->starts_on && are_equal(a->opening, b->opening);
}

/* The last day before this statement on which another closed; DATEVAL_NOBEGIN if there is none. */
static DateADT
previous_closing_day(const StoredStatement *statement, const StoredStatement *first)
{
	for (const StoredStatement *other = statement; other-- > first;)
		if (other->ends_on <= statement->starts_on && other->ends_on < statement->ends_on)
			return other->ends_on;
	return DATEVAL_NOBEGIN;
}

/* Does the other statement show that nothing is missing just before this one? */
static bool
accounts_for_opening(const StoredStatement *other, const StoredStatement *statement,
					 DateADT previous_day)
{
	/* Of two that start together, only the first is checked for a gap. */
	if (start_together(other, statement))
		return other < statement;

	/* This statement starts inside the other's period, where there is no balance to compare. */
	if (other->starts_on < statement->starts_on && statement->starts_on < other->ends_on)
		return true;

	return other->ends_on >= previous_day && other->ends_on <= statement->ends_on &&
		   are_equal(other->closing, statement->opening);
}

/*
 * An account's first day may have several statements that came out of order, with
 * no numbers to sort them by.  One of them opens the account: the first to come of
 * those that follow no other.
 */
static bool
opens_account(const StoredStatement *statement, const StoredStatement *first,
			  const StoredStatement *last)
{
	for (const StoredStatement *earlier = first; earlier < statement; earlier++)
	{
		bool follows_another = false;

		if (earlier->ends_on != statement->ends_on || earlier->sequence != statement->sequence)
			return false;
		for (const StoredStatement *other = first; other <= last; other++)
			follows_another |= other != earlier && other->ends_on == earlier->ends_on &&
							   are_equal(other->closing, earlier->opening);
		if (!follows_another)
			return false;
	}
	return true;
}

/* The closing balance that the statement should have opened with; NULL if there is no gap. */
static Numeric
gap_before(const StoredStatement *all, int64 count, int64 index)
{
	const StoredStatement *statement = &all[index];
	const StoredStatement *first = &all[Max(index - NEIGHBOURS, 0)];
	const StoredStatement *last = &all[Min(index + NEIGHBOURS, count - 1)];
	DateADT previous_day;

	if (index == 0 || statement->opening == NULL || all[index - 1].closing == NULL ||
		are_equal(all[index - 1].closing, statement->opening))
		return NULL;

	previous_day = previous_closing_day(statement, first);
	for (const StoredStatement *other = first; other <= last; other++)
		if (other != statement && accounts_for_opening(other, statement, previous_day))
			return NULL;
	return first == all && opens_account(statement, first, last) ? NULL : all[index - 1].closing;
}

/* In order: those that end on or after the day, and their neighbours before it. */
static StoredStatement *
load_statements(SqlValue partner, const SqlValue *change, int64 *count)
{
	static OwnerQuery query = {
		"WITH account AS NOT MATERIALIZED ("
		"  SELECT ctid AS address, * FROM batchrecon.ledger_statements"
		"  WHERE partner = $1 AND account = $2 AND currency = $3) "
		"SELECT address, starts_on, ends_on, sequence, opening_balance, closing_balance,"
		"  previous_closing "
		"FROM ((SELECT * FROM account WHERE ends_on < $4"
		"       ORDER BY ends_on DESC, sequence DESC, import_id DESC, position DESC LIMIT $5)"
		"      UNION ALL SELECT * FROM account WHERE ends_on >= $4) near "
		"ORDER BY ends_on, sequence, import_id, position",
		{TEXTOID, TEXTOID, TEXTOID, DATEOID, INT8OID},
		.latest = true,
		.by_index = true};
	Rows rows = owner_query(&query, VALUES(partner, change[0], change[1], change[2],
										   value_of(Int64GetDatum(NEIGHBOURS))));
	StoredStatement *all = palloc(sizeof(StoredStatement) * rows.count);

	for (uint64 i = 0; i < rows.count; i++)
	{
		const SqlValue *row = row_at(rows, i);

		all[i] = (StoredStatement){row[0],
								   DatumGetDateADT(row[1].value),
								   DatumGetDateADT(row[2].value),
								   DatumGetInt64(row[3].value),
								   value_varlena(row[4]),
								   value_varlena(row[5]),
								   value_varlena(row[6])};
	}
	*count = (int64) rows.count;
	return all;
}

/* "change" is an account, its currency, and the first day from which its statements changed. */
static void
mark_gaps(SqlValue partner, const SqlValue *change)
{
	static OwnerQuery query = {
		"UPDATE batchrecon.ledger_statements SET previous_closing = $2 WHERE ctid = $1",
		{TIDOID, NUMERICOID},
		.latest = true,
		.by_index = true};
	int64 count;
	StoredStatement *all = load_statements(partner, change, &count);

	for (int64 i = 0; i < count; i++)
	{
		Numeric expected;

		CHECK_FOR_INTERRUPTS();
		if (all[i].ends_on < DatumGetDateADT(change[2].value))
			continue;
		expected = gap_before(all, count, i);
		if ((expected || all[i].previous_closing) && !are_equal(expected, all[i].previous_closing))
			owner_query(&query, VALUES(all[i].address, pointer_value(expected)));
	}
}

static void
mark_gaps_in_accounts(SqlValue partner, Rows changes)
{
	MemoryContext account_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bank account", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(account_memory);

	for (uint64 i = 0; i < changes.count; i++)
	{
		mark_gaps(partner, row_at(changes, i));
		MemoryContextReset(account_memory);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(account_memory);
}

/* After an import has stored its statements. */
void
statements_find_gaps(SqlValue partner, SqlValue import_id)
{
	static OwnerQuery query = {"SELECT account, currency, min(starts_on)"
							   " FROM batchrecon.ledger_statements WHERE import_id = $1"
							   " GROUP BY account, currency",
							   {INT8OID},
							   .latest = true,
							   .by_index = true};

	mark_gaps_in_accounts(partner, owner_query(&query, VALUES(import_id)));
}

void
statements_remove(SqlValue partner, SqlValue import_id)
{
	static OwnerQuery query = {
		"WITH gone AS (DELETE FROM batchrecon.ledger_statements WHERE import_id = $1 RETURNING *) "
		"SELECT account, currency, min(starts_on) FROM gone GROUP BY account, currency",
		{INT8OID},
		.latest = true,
		.by_index = true};

	mark_gaps_in_accounts(partner, owner_query(&query, VALUES(import_id)));
}
