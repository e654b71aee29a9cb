"""close_period() beside payments, imports, voids, runs and other closes, and when it is cancelled."""

import contextlib
import datetime as dt
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from cluster.books import tables, wait_until

from reconcile.books import APRIL, END_OF_APRIL, END_OF_MARCH, MAY, MONDAY, PERIOD

MARCH_AGREES = [("USD", 0, 30, 30, 0)]


@pytest.fixture
def march(books):
    """Three payments of 10, and the file that books them."""
    for key in "abc":
        books.pay(key, 10, reference=f"ref-{key}")
    books.file = books.import_rows([(key, f"ref-{key}", "payment", 10, "USD", MONDAY) for key in "abc"])
    books.at(APRIL)
    books.db.execute("SET lock_timeout = '10s'")
    return books


def race(first, first_action, second, second_action):
    """The second action starts, and must wait, while the first is uncommitted. Returns what the second gave."""
    waiting = "SELECT cardinality(pg_blocking_pids(%s)) > 0"
    with ThreadPoolExecutor(1) as thread:
        with first.db.transaction():
            first_action(first)
            result = thread.submit(second_action, second)
            wait_until(lambda: result.done() or first.value(waiting, second.db.info.backend_pid), "the second to wait")
            assert not result.done(), result.result()
        return result.result()


def close_march(books):
    return books.close(END_OF_MARCH)


def close_april(books):
    books.at(MAY)
    return books.close(END_OF_APRIL)


def import_a_again(books):
    books.import_rows([(None, "ref-a", "payment", 10, "USD", MONDAY)])


def void_everything(books):
    books.rows("SELECT void_import(import_id) FROM ledger_imports")


def test_payments_senders_and_other_partners_do_not_wait_for_a_close(march, session):
    march.partner("other")
    closer = session()
    with closer.db.transaction():
        assert close_march(closer) == MARCH_AGREES
        march.pay("d", 5)
        march.refund("r", "a", 1)
        march.rows("SELECT record_return('b', 'dispute', 2)")
        march.book("c", 10, MONDAY)
        march.import_rows([("x", None, "payment", 1, "USD", MONDAY)], partner="other")
        assert march.close(END_OF_MARCH, "other") == [("USD", 0, 0, 1, 1)]
        during = march.findings()

    assert march.findings() == during
    assert [key for key, _ in during] == ["b", "c", "d", "r", "x"]
    assert close_april(march) == [("USD", 0, 2, 10, 8)]


def test_a_close_does_not_wait_for_uncommitted_rows_and_the_next_counts_them(march, session):
    late = session()
    late.at(MONDAY)
    with late.db.transaction():
        late.pay("d", 5)
        late.rows("SELECT record_return('a', 'dispute')")
        late.book("b", 10, MONDAY)
        assert close_march(march) == MARCH_AGREES

    assert march.findings() == [("a", "status_mismatch"), ("b", "duplicate_in_ledger"), ("d", "missing_in_ledger")]
    assert close_march(march) == MARCH_AGREES
    assert close_april(march) == [("USD", 0, -5, 10, 15)]


@pytest.mark.parametrize(
    "action, change, findings",
    [
        (import_a_again, 10, [("a", "duplicate_in_ledger")]),
        (void_everything, -30, [(key, "in_transit") for key in "abc"]),
    ],
    ids=["import", "void"],
)
class TestTheLedgerChanges:
    def test_before_a_close(self, march, session, action, change, findings):
        assert race(march, action, session(), close_march) == [("USD", 0, 30, 30 + change, change)]
        assert march.findings() == findings

    def test_during_a_close(self, march, session, action, change, findings):
        race(march, close_march, session(), action)
        assert march.findings() == findings
        assert close_march(march) == MARCH_AGREES
        assert close_april(march) == [("USD", 0, 0, change, change)]


@pytest.mark.parametrize("close_first", [True, False], ids=["close first", "delete first"])
def test_deleting_a_row_that_a_close_moves_never_hides_the_difference(march, session, close_first):
    """The DELETE may miss the row, or either side may fail. But what then stands must be judged and counted."""

    def delete(books):
        books.db.execute("DELETE FROM ledger_entries WHERE item_id = 'a'")

    first, second = (close_march, delete) if close_first else (delete, close_march)
    with contextlib.suppress(psycopg.errors.SerializationFailure):
        race(march, first, session(), second)

    gone = not march.rows("SELECT FROM ledger_entries WHERE item_id = 'a'")
    assert gone or close_first
    assert march.findings() == [("a", "missing_in_ledger")] * gone
    assert close_april(march)[0][-1] == -10 * gone


def test_two_closes_of_one_month_are_one(march, session):
    assert race(march, close_march, session(), close_march) == MARCH_AGREES
    assert march.rows(f"SELECT {PERIOD} FROM periods") == MARCH_AGREES
    assert march.value("SELECT count(*) FROM ledger_entries") == march.value("SELECT count(*) FROM movements") == 3


def test_a_close_that_waited_for_a_later_one_is_refused(march, session):
    with pytest.raises(psycopg.Error) as refused:
        race(march, close_april, session(), close_march)
    assert refused.value.sqlstate == "RC002"
    assert march.rows("SELECT through FROM periods") == [(END_OF_APRIL,)]


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_a_close_under_a_snapshot_from_before_the_last_close_counts_nothing_twice(march, session, level):
    march.book("stray", 1, MONDAY)
    stale = session()
    stale.db.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
    close_march(march)
    try:
        close_april(stale)
    except psycopg.Error as error:
        assert error.sqlstate in ("40001", "RC002", "25000", "25001")
    stale.db.execute("COMMIT")

    assert close_april(march) == [("USD", 1, 0, 0, 1)]
    assert march.findings() == [("stray", "missing_in_outbox")]


def test_a_snapshot_from_before_a_close_reconciles_as_before(march, session):
    march.book("a", 10, APRIL)
    reader = session()
    reader.db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    before = reader.rows("SELECT * FROM reconcile_totals()"), reader.findings()
    close_march(march)
    march.db.execute("VACUUM")
    assert (reader.rows("SELECT * FROM reconcile_totals()"), reader.findings()) == before
    assert before[1] == [("a", "duplicate_in_ledger")]


def test_runs_and_payments_beside_a_close_of_each_day(books, session):
    """Every snapshot has the one stray row as its only finding, whichever close it falls into."""
    days = [MONDAY + dt.timedelta(days=n) for n in range(12)]
    books.book("stray", 1, MONDAY)
    books.at(APRIL)
    for day in days:
        books.fill(300, day, f"{day}-")
    finished = threading.Event()

    def keep_running(runner):
        while not finished.is_set():
            runner.run()
            assert runner.findings() == runner.open_discrepancies() == [("stray", "missing_in_outbox")]

    def keep_paying(payer):
        for n in itertools.count():
            with payer.db.transaction():
                payer.fill(5, MONDAY, f"late{n}-")
            if finished.wait(0.005):
                return 5 * (n + 1)

    with ThreadPoolExecutor(2) as threads:
        running, paying = threads.submit(keep_running, session()), threads.submit(keep_paying, session())
        try:
            closing_gaps = [books.close(day)[0][-1] for day in days]
        finally:
            finished.set()
        running.result()
        paid = 10 * (300 * len(days) + paying.result())

    assert closing_gaps == [1] * len(days)
    close_march(books)
    assert books.rows("SELECT sum(outbox_amount), sum(ledger_amount) FROM periods") == [(paid, paid + 1)]
    assert books.value("SELECT count(*) FROM discrepancies") == 1


def test_a_close_shows_progress_and_a_cancel_undoes_all_of_it(books, session):
    """A lock on a row that it must move, then ever later timeouts, stop it at different stages."""
    books.fill(5000, MONDAY)
    books.book("stray", 1, MONDAY)
    before = tables(books.db)
    closer = session()
    pid = closer.db.info.backend_pid

    with ThreadPoolExecutor(1) as thread, books.db.transaction():
        books.db.execute("SELECT FROM ledger_entries WHERE item_id = 'p4000' FOR UPDATE")
        closing = thread.submit(close_march, closer)
        wait_until(lambda: closing.done() or books.value("SELECT pg_blocking_pids(%s)", pid), "the close to wait")
        shown = books.rows("SELECT tuples_processed > 0 FROM pg_stat_progress_copy WHERE pid = %s", pid)
        closer.db.cancel()
        assert isinstance(closing.exception(), psycopg.errors.QueryCanceled)
    assert shown == [(True,)]
    assert tables(books.db) == before

    for milliseconds in (2**n for n in itertools.count()):
        try:
            closer.db.execute(f"""BEGIN; SET LOCAL statement_timeout = {milliseconds};
                                  SELECT close_period('acme', '{END_OF_MARCH}');
                                  SET LOCAL statement_timeout = 0; COMMIT""")
            break
        except psycopg.errors.QueryCanceled:
            closer.db.execute("ROLLBACK")
            assert books.rows("TABLE periods") == []
            assert books.value("SELECT count(*) FROM ONLY ledger_entries") == 5001
            assert books.findings() == [("stray", "missing_in_outbox")]
    assert books.rows(f"SELECT {PERIOD} FROM periods") == [("USD", 0, 50000, 50001, 1)]
    assert books.rows("SELECT item_id FROM ONLY ledger_entries") == [("stray",)]
