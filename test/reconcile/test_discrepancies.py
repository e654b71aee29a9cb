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


def refusal(books, query, *parameters):
    with pytest.raises(psycopg.DatabaseError) as raised:
        books.rows(query, *parameters)
    assert raised.value.sqlstate != "RC002" or raised.value.diag.message_hint
    return raised.value


def test_signing_off_a_cent_leaves_the_chargeback_open(books):
    books.pay("a", 100)
    books.book("a", "100.01", MONDAY)
    books.book("a", -100, MONDAY, kind="return")
    books.run()
    (cent,), (chargeback,) = books.rows("SELECT discrepancy_id FROM discrepancies ORDER BY entry_kind")

    error = refusal(books, "SELECT sign_off('acme', 'a', 'rounding')")
    assert error.sqlstate == "RC002"
    assert f"{cent} (amount_mismatch of the payment), {chargeback} (status_mismatch of the return)" in str(error)
    assert refusal(books, "SELECT sign_off('acme', 'b', 'rounding', %s)", cent).sqlstate == "RC002"
    assert books.value("SELECT sign_off('acme', 'a', 'rounding', %s)", cent) == cent
    assert books.run() == {"acme": (0, 1, 1, False)}
    assert books.value("SELECT sign_off('acme', 'a', 'lost')") == chargeback


@pytest.mark.parametrize("runs_between", [0, 2])
def test_reopening_undoes_a_sign_off(books, runs_between):
    books.book("stranger", 1, MONDAY)
    books.run()
    before = books.rows("SELECT * FROM discrepancies")
    number = books.value("SELECT sign_off('acme', 'stranger', 'known')")
    for _ in range(runs_between):
        assert books.run()["acme"][-1]

    books.rows("SELECT reopen(%s, 'not known after all')", number)
    assert books.rows("SELECT * FROM discrepancies") == before
    assert books.run() == {"acme": (0, 1, 0, False)}
    assert books.rows("SELECT action, item_id, discrepancy_id FROM actions") == [
        (action, "stranger", number) for action in ("sign_off", "reopen")
    ]

    assert "already open" in str(refusal(books, "SELECT reopen(%s, 'twice')", number))
    assert refusal(books, "SELECT reopen(99, 'which?')").sqlstate == "P0002"
    books.db.execute("SELECT sign_off('acme', 'stranger', 'known'); DELETE FROM ledger_entries")
    books.run()
    assert "has ended" in str(refusal(books, "SELECT reopen(%s, 'too late')", number))


def test_an_items_age_outlives_a_change_of_kind(books):
    def on_day(day, change):
        books.at(MONDAY + dt.timedelta(days=day))
        books.db.execute(change)
        books.run()
        return [(kind, age.days) for kind, age in books.rows("SELECT kind, age FROM work_items")]

    books.pay("a", 10)
    books.book(None, -1, MONDAY, kind="other")
    row = f"INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, 'payment', 11, 'USD', '{MONDAY}')"
    assert on_day(1, "") == [("missing_in_ledger", 0)]
    assert on_day(4, row) == [("amount_mismatch", 3)]
    assert on_day(6, row) == [("duplicate_in_ledger", 5)]
    assert on_day(7, "UPDATE ledger_entries SET amount = 5 WHERE item_id = 'a'") == []
    assert on_day(9, row) == [("duplicate_in_ledger", 0)]


def test_discrepancies_keep_the_identities_that_were_stored(books):
    """As release 0.1.0 wrote them. Any other text would end every sign-off at an update."""
    books.pay("a", 10)
    books.book("a", 11, MONDAY)
    for _ in range(2):
        books.book(None, "5.50", MONDAY, reference="ref")
    books.at(MONDAY + dt.timedelta(days=1))
    books.pay("b", 10)
    books.at(MONDAY + dt.timedelta(days=7))
    books.run()

    assert books.rows("SELECT identity FROM differences ORDER BY 1") == [
        ('["amount_mismatch", "payment", "USD", "a"]1',),
        ('["ledger_overdue", null, null, null]1',),
        ('["missing_in_outbox", "payment", "USD", "ref", 5.5, "2026-03-02"]1',),
        ('["missing_in_outbox", "payment", "USD", "ref", 5.5, "2026-03-02"]2',),
    ]


@pytest.mark.parametrize(
    "call",
    ["assign('acme', 'a', 'joon')", "sign_off('acme', 'a', 'x')", "reopen(2, 'x')", "erase_payments('{a}', 'x')"],
)
def test_what_people_do_waits_for_the_disk(books, call):
    books.pay("a", 1)
    books.book("b", 1, MONDAY)
    books.run()
    books.db.execute("SELECT sign_off('acme', 'b', 'x'); SET synchronous_commit = off")
    with books.db.transaction():
        books.rows(f"SELECT {call}")
        written = books.value("SELECT pg_current_wal_insert_lsn()")
    assert books.value("SELECT pg_current_wal_flush_lsn() > %s::pg_lsn", written)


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


def test_signing_off_a_cent_leaves_the_payments_contradiction(books):
    books.rows("SELECT request_payment('a', 'acme', 'a', 10, 'USD')")
    books.rows("SELECT record_result(batch_id, item_id, 'accepted') FROM claim_batch('acme')")
    books.rows("SELECT record_webhook('a', 'declined')")
    books.book("a", "10.01", MONDAY)
    books.run()

    assert books.value("SELECT sign_off('acme', 'a', 'a cent')") == 1
    assert books.value("SELECT ok FROM run_reconciliation()") is False
    assert books.value("SELECT sign_off('acme', 'a', 'the bank says that it was paid')") is None
    assert books.value("SELECT ok FROM run_reconciliation()") is True


@pytest.mark.parametrize(
    "call", ["sign_off('acme', 'a', 'x')", "assign('acme', 'a', 'x')", "reopen(1, 'x')", "erase_payments('{a}', 'x')"]
)
def test_peoples_actions_refuse_a_read_only_transaction(books, call):
    books.db.execute("SET default_transaction_read_only = on")
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        books.rows(f"SELECT {call}")
