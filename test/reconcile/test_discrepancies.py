"""What runs keep, and what people do with it."""

import datetime as dt
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from reconcile.books import MONDAY, Books

INDEX_ENTRIES_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) + pg_stat_get_xact_tuples_returned(indrelid)
      FROM pg_index WHERE indrelid = 'differences'::regclass GROUP BY indrelid"""


@pytest.mark.parametrize("analyzed", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        "sign_off(partner, coalesce(item_id, partner_reference), 'fine')",
        "sign_off(partner, item_id, 'fine', discrepancy_id)",
        "assign(partner, coalesce(item_id, partner_reference), 'joon')",
        "assign(partner, NULL, 'joon', discrepancy_id => discrepancy_id)",
    ],
)
def test_settling_many_in_one_statement_reads_each_a_few_times(books, call, analyzed):
    count = 1000
    books.db.execute(f"""INSERT INTO ledger_entries
        SELECT 'acme', CASE WHEN i % 2 = 0 THEN 'id' || i END, 'ref' || i, NULL, 1, 'USD', '{MONDAY}'
          FROM generate_series(1, {count}) i""")
    books.run()
    if analyzed:
        books.db.execute("ANALYZE differences")

    with books.db.transaction():
        before = books.value(INDEX_ENTRIES_READ)
        books.rows(f"SELECT {call} FROM discrepancies")
        assert books.value(INDEX_ENTRIES_READ) - before < 20 * count
    assert books.rows("SELECT FROM work_items WHERE owner = 'mina'") == []


def test_a_ledger_that_stays_overdue_names_the_day_now_awaited(books):
    tuesday = MONDAY + dt.timedelta(days=1)
    books.pay("monday", 1)
    books.at(tuesday)
    books.pay("tuesday", 1)
    books.at(MONDAY + dt.timedelta(days=7))
    books.run()
    books.book("monday", 1, MONDAY)

    assert books.run() == {"acme": (0, 1, 0, False)}
    assert books.rows("SELECT kind, due_on FROM discrepancies") == [("ledger_overdue", tuesday)]


def start_until_blocked(pool, books, other, query):
    pid = other.db.info.backend_pid
    future = pool.submit(other.rows, query)
    while not future.done() and not books.value("SELECT pg_blocking_pids(%s)", pid):
        time.sleep(0.005)
    return future


def test_a_run_that_waits_for_a_reload_sees_the_new_rows(cluster, database, books):
    books.pay("a", 1)
    books.book("a", 1, MONDAY)
    with cluster.connect(database) as db, ThreadPoolExecutor() as pool:
        with books.db.transaction():
            books.db.execute("TRUNCATE ledger_entries")
            books.book("a", 1, MONDAY)
            run = start_until_blocked(pool, books, Books(db), "SELECT opened FROM run_reconciliation()")
        assert run.result() == [(0,)]
    assert books.rows("SELECT balanced FROM reconciliation_runs") == [(True,)]


@pytest.mark.parametrize("call", ["reconcile()", "reconcile_totals()", "reconcile_tables('sent', 'ledger_entries')"])
def test_a_table_reloaded_since_the_snapshot_is_not_taken_for_empty(cluster, database, books, call):
    books.db.execute("CREATE TABLE sent (item_id text, amount numeric)")
    books.book("stranger", 1, MONDAY)
    with cluster.connect(database) as db, ThreadPoolExecutor() as pool:
        other = Books(db)
        with books.db.transaction():
            books.db.execute("TRUNCATE ledger_entries")
            books.book("stranger", 1, MONDAY)
            assert books.rows(f"SELECT FROM {call}") == [()]
            waiting = start_until_blocked(pool, books, other, f"SELECT FROM {call}")
        with pytest.raises(psycopg.errors.SerializationFailure):
            waiting.result()
        assert other.rows(f"SELECT FROM {call}") == [()]


def test_a_purge_does_not_deadlock_with_sign_offs(cluster, database, books):
    books.rows("""SELECT FROM request_payment('a', 'acme', 'o', 1, 'USD', '{}', true) p,
                              record_result(p.batch_id, NULL, 'accepted')""")
    books.book("a", 2, MONDAY)
    books.book("stranger", 1, MONDAY)
    books.run()
    with cluster.connect(database) as db, ThreadPoolExecutor() as pool:
        with books.db.transaction():
            books.rows("SELECT sign_off('acme', 'stranger', 'fine')")
            purge = start_until_blocked(pool, books, Books(db), "SELECT payloads FROM purge_history('0')")
            books.rows("SELECT sign_off('acme', 'a', 'fine')")
        assert purge.result() == [(1,)]
