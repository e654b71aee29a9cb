"""Errors do not cancel, and reconcile_tables() equals a plain SQL statement of its rules, on seeded tables."""

from collections import Counter

import pytest

from reconcile.books import MONDAY, SETTINGS


def test_one_lost_and_one_doubled_do_not_cancel(books):
    for key in "abc":
        books.pay(key, 10)
    for key in "aac":
        books.book(key, 10, MONDAY)

    totals = "SELECT outbox_count, outbox_amount, ledger_count, ledger_amount, balanced FROM reconcile_totals()"
    assert books.rows(totals) == [(3, 30, 3, 30, False)]
    assert books.rows("SELECT item_id, kind FROM reconcile()") == [
        ("a", "duplicate_in_ledger"),
        ("b", "missing_in_ledger"),
    ]


TABLE_RULES = """
    WITH sums AS (
        SELECT key, alone, currency, count(*) FILTER (WHERE ours) AS n, count(*) FILTER (WHERE NOT ours) AS m,
               sum(amount) FILTER (WHERE ours) AS a, sum(amount) FILTER (WHERE NOT ours) AS b
          FROM (SELECT *, CASE WHEN key IS NULL THEN row_number() OVER () END AS alone
                  FROM (SELECT key::text, amount::numeric, currency, true AS ours FROM sent
                        UNION ALL SELECT key::text, amount::numeric, currency, false FROM booked) both_sides) numbered
         GROUP BY 1, 2, 3)
    SELECT * FROM (
        SELECT key, CASE WHEN sum(m) OVER item > 1 THEN 'duplicate_in_ledger'
                         WHEN sum(n) OVER item > 1 THEN 'duplicate_in_outbox'
                         WHEN sum(m) OVER item = 0 THEN 'missing_in_ledger'
                         WHEN sum(n) OVER item = 0 THEN 'missing_in_outbox'
                         WHEN count(*) OVER item > 1 THEN 'currency_mismatch'
                         WHEN (a = b) IS NOT TRUE THEN 'amount_mismatch' END AS kind,
               currency, n, CASE n WHEN 0 THEN 0 ELSE a END, m, CASE m WHEN 0 THEN 0 ELSE b END
          FROM sums WINDOW item AS (PARTITION BY key, alone)) judged
     WHERE kind IS NOT NULL"""

KEYS = [
    ("i::text", "i::text"),
    ("i::int", "i::bigint"),
    ("i::varchar(9)", "i::int"),
    ("md5(i::text)::uuid", "md5(i::text)::uuid"),
    ("md5(i::text)::uuid", "md5(i::text)::uuid::text"),
    ("repeat('long', 700) || i", "repeat('long', 700) || i"),
]


@pytest.mark.parametrize("seed", range(len(KEYS)))
def test_reconcile_tables_follows_the_rules(books, seed):
    rows = 6_000 if "long" in KEYS[seed][0] else 70_000
    changed = 0.5 if seed % 2 else 0.01  # with many differences, they are not sorted
    books.rows("SELECT setseed(%s)", seed / 100)
    for table, key, amount in zip(("sent", "booked"), KEYS[seed], ("numeric(12, 3)", "bigint"), strict=True):
        books.db.execute(f"""
            CREATE TABLE {table} AS
            SELECT CASE WHEN random() > 0.001 THEN {key} END AS key,
                   CASE WHEN random() > 0.001 THEN i % 50000 - 100 + (random() < {changed})::int END::{amount}
                       AS amount,
                   CASE WHEN random() > 0.002 THEN 'USD' WHEN random() > 0.5 THEN 'EUR' END AS currency
              FROM generate_series(1, {rows}) i, generate_series(1, 2) copy
             WHERE random() + 0 * i < CASE copy WHEN 1 THEN 0.99 ELSE 0.01 END ORDER BY random()""")

    wanted = Counter(books.rows(TABLE_RULES))
    assert len({row[1] for row in wanted}) == 6
    for settings in SETTINGS:
        books.db.execute(f"SET {settings}")
        assert (
            Counter(books.rows("SELECT * FROM reconcile_tables('sent', 'booked', 'key', 'amount', 'currency')"))
            == wanted
        )
