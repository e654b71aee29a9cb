"""A run finds what reconcile() finds, by whatever way and however late the rows arrived or went."""

import pytest
from cluster.books import sequences, tables, wait_until
from harness import Cluster

from reconcile.books import APRIL, END_OF_APRIL, END_OF_MARCH, MAY, MONDAY, Books

with_and_without_a_close = pytest.mark.parametrize("closed", [False, True], ids=["open", "closed"])


def agree_on_march(books, closed):
    books.fill(3, MONDAY)
    books.at(APRIL)
    assert books.run() == {"acme": (0, 0, 0, True)}
    if closed:
        assert books.close(END_OF_MARCH) == [("USD", 0, 30, 30, 0)]


def check_run_finds(books, *discrepancies):
    assert books.run()["acme"][3] == (not discrepancies)
    assert books.open_discrepancies() == list(discrepancies)
    books.check_run_equals_full()


def test_prepared_transactions_that_outlive_a_crash(installation):
    with Cluster(installation, max_prepared_transactions=2) as cluster:
        cluster.create_database("books")
        with cluster.connect("books") as db:
            books = Books(db)
            books.partner()
            agree_on_march(books, closed=False)
            db.execute("BEGIN")
            books.book("p1", 10, MONDAY)
            db.execute("PREPARE TRANSACTION 'booked'")
            books.at(MONDAY)
            db.execute("BEGIN")
            books.pay("late", 7)
            db.execute("PREPARE TRANSACTION 'accepted'")
        cluster.stop("immediate")
        cluster.start()

        with cluster.connect("books") as db:
            books = Books(db)
            books.at(APRIL)
            db.execute("SET lock_timeout = '10s'")
            check_run_finds(books)
            assert books.close(END_OF_MARCH) == [("USD", 0, 30, 30, 0)]

            db.execute("COMMIT PREPARED 'booked'")
            db.execute("COMMIT PREPARED 'accepted'")
            check_run_finds(books, ("late", "missing_in_ledger"), ("p1", "duplicate_in_ledger"))
            books.at(MAY)
            assert books.close(END_OF_APRIL) == [("USD", 0, 7, 10, 3)]


def replicate(server, source, target, work, copy):
    """Does the work on the source while the target follows, then switches over as the manual says."""
    slot = f"to_{target.db.info.dbname}"
    source.rows("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", slot)
    target.db.execute(f"""CREATE SUBSCRIPTION {slot} CONNECTION '{server.dsn(source.db.info.dbname)}'
                          PUBLICATION books WITH (create_slot = false, copy_data = {copy})""")
    copying = "SELECT FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r')"
    wait_until(lambda: not target.rows(copying), "the first copy")
    work()
    wait_until(lambda: tables(target.db) == tables(source.db), "the subscriber to catch up")
    target.db.execute(f"DROP SUBSCRIPTION {slot}")
    for name, (last, called) in sequences(source.db).items():
        target.rows("SELECT setval(%s, %s, %s)", name, last, called)


def test_switching_over_by_logical_replication_and_back(installation):
    settings = {"wal_level": "logical", "wal_retrieve_retry_interval": "10ms", "wal_writer_delay": "10ms"}
    with Cluster(installation, max_sync_workers_per_subscription=3, **settings) as server:
        for name in ("old", "new"):
            server.create_database(name)
        with server.connect("old") as old_db, server.connect("new") as new_db:
            old, new = Books(old_db), Books(new_db)
            for books in (old, new):
                books.db.execute("CREATE PUBLICATION books FOR ALL TABLES")

            def march():
                old.partner()
                agree_on_march(old, closed=True)
                old.fill(2, APRIL, "q")

            def april():
                new.at(MAY)
                new.close(END_OF_APRIL)
                new.book("p1", 10, END_OF_APRIL)
                new.db.execute("DELETE FROM ledger_entries WHERE item_id = 'q2'")

            replicate(server, old, new, march, copy=False)
            replicate(server, new, old, april, copy=False)

            for books in (old, new):
                books.at(MAY)
                check_run_finds(books, ("p1", "duplicate_in_ledger"), ("q2", "missing_in_ledger"))
                books.at(MAY.replace(day=3))
                assert books.close(MAY) == [("USD", 0, 0, 0, 0)]
            assert old.rows("TABLE ledger_entries ORDER BY entry_id") == new.rows(
                "TABLE ledger_entries ORDER BY entry_id"
            )


def test_a_purge_between_a_runs_snapshot_and_its_lock(books, session):
    books.fill(3, MONDAY)
    runner = session()
    runner.db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    books.pay("unbooked", 5)
    books.book("stray", 6, MONDAY)
    books.rows("SELECT purge_history('0')")
    assert runner.run() == {"acme": (0, 0, 0, True)}
    runner.db.execute("COMMIT")

    check_run_finds(runner, ("stray", "missing_in_outbox"), ("unbooked", "missing_in_ledger"))


def test_users_indexes_on_the_journals_are_maintained(books):
    journals = ["open_movements", "cleared_movements", "ledger_entries", "cleared_entries"]
    books.db.execute("CREATE EXTENSION amcheck")
    for table in journals:
        books.db.execute(f"CREATE INDEX mine_{table} ON {table} (lower(item_id), amount) WHERE amount > 0")
    agree_on_march(books, closed=True)
    books.pay("a", 1)
    books.import_rows([("a", None, "payment", 2, "USD", APRIL)])
    books.rows("SELECT record_return('p1', 'dispute', 4)")

    check_run_finds(books, ("a", "amount_mismatch"), ("p1", "status_mismatch"))
    books.db.execute("SET enable_seqscan = off")
    for table, key in zip(journals, ["a", "p2", "a", "p2"], strict=True):
        books.rows("SELECT bt_index_check(%s::regclass, heapallindexed => true)", f"mine_{table}")
        assert books.value(f"SELECT count(*) FROM ONLY {table} WHERE lower(item_id) = %s AND amount > 0", key) == 1


@with_and_without_a_close
def test_a_run_inside_the_statement_that_inserts_ledger_rows(books, closed):
    if closed:
        agree_on_march(books, closed)
    books.pay("a", 10)
    books.rows("""WITH booked AS (INSERT INTO ledger_entries (partner, item_id, amount, currency, booked_on)
                                  VALUES ('acme', 'a', 10, 'USD', clock()::date) RETURNING partner)
                  SELECT ok FROM booked, run_reconciliation(booked.partner)""")
    check_run_finds(books)


@with_and_without_a_close
def test_truncating_the_ledger_twice_in_one_transaction(books, closed):
    agree_on_march(books, closed)
    with books.db.transaction():
        books.db.execute("TRUNCATE ledger_entries")
        books.book("stray", 1, MONDAY)
        missing = [(key, "missing_in_ledger") for key in ("p1", "p2", "p3")]
        check_run_finds(books, *missing, ("stray", "missing_in_outbox"))
        books.db.execute("TRUNCATE ledger_entries")
        for key in ("p1", "p2"):
            books.book(key, 10, MONDAY)
    check_run_finds(books, ("p3", "missing_in_ledger"))

    books.book("p3", 10, MONDAY)
    check_run_finds(books)
    books.at(MAY)
    assert books.close(END_OF_APRIL)[0][-1] == 0
    check_run_finds(books)


def test_a_run_after_a_close_does_not_read_cleared_history(books):
    def pages_of_a_run():
        """With a new payment, a stray row, and a return of a cleared payment, which each look into history."""
        books.db.execute("VACUUM ANALYZE")
        books.run()
        [[[explained]]] = books.rows("EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM run_reconciliation()")
        assert books.open_discrepancies() == [("p1", "status_mismatch"), ("stray", "missing_in_outbox")]
        return explained["Plan"]["Shared Hit Blocks"] + explained["Plan"]["Shared Read Blocks"]

    books.fill(100, MONDAY)
    books.at(APRIL)
    books.close(END_OF_MARCH)
    books.book("stray", 1, APRIL, reference="nobody's")
    books.book(None, -10, APRIL, kind="return", reference="p1")
    with_little_history = pages_of_a_run()

    books.fill(40_000, APRIL, "q")
    while_it_is_open = pages_of_a_run()
    books.at(MAY)
    books.close(END_OF_APRIL)
    with_much_history = pages_of_a_run()

    assert while_it_is_open > with_little_history + 800
    assert with_much_history < with_little_history + 100


def test_a_close_clears_a_banks_other_debits_and_keeps_what_may_be_a_payout(books):
    books.partner("bank")
    books.partner("acme", pays_into="bank")
    for amount in (-30, 70):
        books.book(None, amount, MONDAY, kind="other", partner="bank")
    books.at(APRIL)
    totals = books.rows("SELECT * FROM reconcile_totals()")
    books.close(END_OF_MARCH, "bank")
    assert books.rows("SELECT amount FROM cleared_entries") == [(-30,)]
    assert books.rows("SELECT * FROM reconcile_totals()") == totals

    books.book(None, -70, MONDAY, kind="payout", reference="po_1")
    assert books.rows("SELECT status FROM payouts") == [("arrived",)]
