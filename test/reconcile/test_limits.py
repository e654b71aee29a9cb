"""What is stored can always be reconciled."""

import hashlib
from decimal import Decimal

import psycopg
import pytest

from reconcile.books import MONDAY


def incompressible(seed):
    return hashlib.shake_128(seed).hexdigest(512)


@pytest.mark.parametrize("cell", [{"item_id": "x" * 1025}, {"reference": "x" * 1025}, {"amount": Decimal("1e1000")}])
def test_the_ledger_refuses_a_row_that_is_too_large(books, cell):
    with pytest.raises(psycopg.errors.CheckViolation, match="must be at most"):
        books.book(**{"item_id": "a", "amount": 1, "day": MONDAY} | cell)


def test_the_ledger_refuses_a_currency_that_is_too_long(books):
    with pytest.raises(psycopg.errors.CheckViolation, match="currency must be at most"):
        books.book("a", 1, MONDAY, "X" * 17)


def test_a_request_refuses_an_amount_that_is_too_long(books):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="at most 1000"):
        books.pay("a", Decimal("1e1000"))


def test_the_largest_rows_reconcile(books):
    books.pay("a", Decimal("9" * 1000))
    books.book(incompressible(b"id"), Decimal("1e-998"), MONDAY, "X" * 5, reference=incompressible(b"reference"))
    assert books.run() == {"acme": (2, 0, 0, False)}
    books.check_run_equals_full()


def test_a_sum_of_the_widest_amounts_is_exact(db):
    db.execute("""CREATE TABLE sent (item_id text, amount numeric);
                  CREATE TABLE booked AS SELECT 'k' AS item_id, unnest('{1e131000, 1e-16000, 1}'::numeric[]) amount""")
    exact = "SELECT ledger_amount = (SELECT sum(amount) FROM booked) FROM batchrecon.reconcile_tables('sent', 'booked')"
    assert db.execute(exact).fetchall() == [(True,)]


@pytest.mark.parametrize("seed", range(3))
def test_sums_equal_those_of_sql_in_value_and_in_decimals(db, seed):
    db.execute(f"""
        SELECT setseed({seed} / 10.0);
        CREATE TABLE sent (item_id int, amount numeric);
        CREATE TABLE booked AS
        SELECT i % 50 AS item_id,
               round(((random() - 0.3) * 10 ^ (random() * (i % 50) / 2))::numeric, (random() * (i % 13))::int) AS amount
          FROM generate_series(1, 5000) i
         UNION ALL SELECT 50, 9999999999999999.99999999 FROM generate_series(1, 2000)""")
    ours = "SELECT item_id::int, ledger_amount::text FROM batchrecon.reconcile_tables('sent', 'booked') ORDER BY 1"
    theirs = "SELECT item_id, sum(amount)::text FROM booked GROUP BY 1 ORDER BY 1"
    assert db.execute(ours).fetchall() == db.execute(theirs).fetchall()


def test_many_calls_in_one_statement_keep_no_memory(books):
    books.pay("a", 1)
    used = """SELECT (SELECT count(*) FROM reconcile(since => date '2000-01-01' + i)),
                     CASE WHEN i IN (100, 600) THEN (SELECT sum(used_bytes) + i * 0 FROM pg_backend_memory_contexts) END
                FROM generate_series(1, 600) i"""
    early, late = (memory for _, memory in books.rows(used) if memory)
    assert late - early < 500 * 200


def test_a_movements_day_follows_summer_time_in_a_zone_that_is_also_an_abbreviation(db):
    db.execute("""SELECT batchrecon.set_partner('acme', owner => 'mina', timezone => 'CET');
                  SELECT batchrecon.adopt_payments('acme', '{a}', '{a}', '{1}', '{EUR}', '{2025-07-01 22:30Z}')""")
    assert db.execute("SELECT day::text FROM batchrecon.movements").fetchall() == [("2025-07-02",)]


def test_findings_that_overflow_the_lists_and_sorts_are_each_right(books):
    """No row agrees, and each is found by its reference, so all of them pass through every step."""
    books.fill(60_000, MONDAY)
    books.db.execute("UPDATE ledger_entries SET amount = amount + substr(item_id, 2)::int / 100.0, item_id = NULL")
    found = """SELECT count(*), count(DISTINCT item_id) FILTER (
                   WHERE kind = 'amount_mismatch' AND ledger_amount - outbox_amount = substr(item_id, 2)::int / 100.0)
                 FROM reconcile()"""
    assert books.rows(found) == [(60_000, 60_000)]


@pytest.mark.parametrize("prefix", ["a-", "p1-", "z-"], ids=["before our keys", "among them", "after them"])
def test_our_key_among_the_partners_own_ids_still_beats_the_reference(books, prefix):
    books.fill(3000, MONDAY)
    books.rows("SELECT FROM request_payment(%s, 'acme', 1, 10, 'USD')", f"{prefix}p2900")
    books.db.execute("UPDATE ledger_entries SET item_id = %s || item_id", [prefix])
    assert sorted(books.findings()) == sorted([(f"{prefix}p2900", "status_mismatch"), ("p2900", "missing_in_ledger")])
