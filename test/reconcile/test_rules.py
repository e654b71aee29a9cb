"""reconcile() and reconcile_tables() against plain SQL statements of the same rules, on seeded books."""

import datetime as dt
import random
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from reconcile.books import FINDING, MONDAY

RULES = (Path(__file__).parent / "rules.sql").read_text()

# Alone; with workers for even the smallest table; and with the least memory.
SETTINGS = (
    "max_parallel_workers_per_gather = 0",
    "min_parallel_table_scan_size = 0; SET max_parallel_workers_per_gather = 3",
    "batchrecon.diff_memory = '32MB'",
)


def book_somehow(books, dice, partner, key, reference, kind, amount, currency, day, original=None):
    """Mostly once and rightly, under the id, the reference or both."""
    for _ in range(dice.choices([1, 0, 2, 3], [80, 8, 10, 2])[0]):
        names = [(key, None), (key, reference), (None, reference), (f"theirs-{key}", reference), (None, None)]
        item_id, their_reference = dice.choices(names, [40, 30, 20, 7, 3])[0]
        their_amount = dice.choices([amount, amount * Decimal("1.000"), amount * 2], [70, 22, 8])[0]
        their_currency = dice.choices([currency, "GBP"], [95, 5])[0]
        if original and dice.random() < 0.3:
            item_id, their_reference, their_amount, their_currency = original, None, amount, currency
        booked_on = day + dt.timedelta(days=dice.choice([-1, 0, 0, 1, 3]))
        books.book(item_id, their_amount, booked_on, their_currency, kind, their_reference, partner)


def make_books(books, dice):
    books.partner("seoul", timezone="Asia/Seoul", settlement_days=dice.randint(1, 4))
    for n in range(120):
        day = MONDAY + dt.timedelta(days=n // 10)
        books.at(day, dice.uniform(0, 24))
        partner, currency = dice.choice(["acme", "seoul"]), dice.choice(["USD", "KRW"])
        key, amount = f"p{n}", Decimal(dice.randint(1, 4) * 250).scaleb(-2)
        reference = dice.choice([f"ref{n}", f"ref{n}", None])
        outcome = dice.choices(["accepted", "declined", "fix", "unknown", "returned"], [75, 5, 5, 5, 10])[0]
        books.pay(key, amount, currency, outcome, reference, partner)

        if outcome in ("accepted", "returned") or dice.random() < 0.5:
            book_somehow(books, dice, partner, key, reference, "payment", amount, currency, day)
        if outcome == "returned" or dice.random() < 0.05:
            later = day + dt.timedelta(days=dice.randint(0, 5))
            book_somehow(books, dice, partner, key, reference, "return", -amount, currency, later)
            if dice.random() < 0.3:
                books.book(key, amount, day, currency, "return", partner=partner)
        if outcome == "accepted" and dice.random() < 0.2:
            books.refund(f"r{n}", key, 1, dice.choice(["accepted"] * 4 + ["unknown"]), f"back{n}")
            book_somehow(books, dice, partner, f"r{n}", f"back{n}", "refund", Decimal(-1), currency, day, key)
        if dice.random() < 0.1:
            books.book(
                key, amount, day, currency, dice.choice(["other", "payment"]), partner=dice.choice(["acme", "seoul"])
            )
    books.at(MONDAY + dt.timedelta(days=12))


@pytest.mark.parametrize("seed", range(12))
def test_reconcile_follows_the_rules(books, seed):
    dice = random.Random(seed)
    make_books(books, dice)
    books.db.execute(f"SET {SETTINGS[seed % len(SETTINGS)]}; SET jit = off")

    since = MONDAY + dt.timedelta(days=dice.randint(0, 10))
    for days in ((None, None), (since, None), (None, since), (since, since)):
        wanted = books.db.execute(RULES, dict(zip(("since", "until"), days, strict=True))).fetchall()
        assert wanted or days[0]
        assert Counter(books.rows(f"SELECT {FINDING} FROM reconcile(NULL, %s, %s)", *days)) == Counter(wanted)
        books.check_rows_add_up(", ".join(["NULL", *(f"'{day}'" if day else "NULL" for day in days)]))

    ledger = "SELECT partner, currency, sum(amount) FROM ledger_entries WHERE kind <> 'other' GROUP BY 1, 2"
    totals = books.rows("SELECT partner, currency, ledger_amount FROM reconcile_totals()")
    assert {row for row in totals if row[2]} == {row for row in books.rows(ledger) if row[2]}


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
