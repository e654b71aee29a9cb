"""Reconciliation on standbys, other servers and other collations, and when the input is large and lopsided."""

import re
import threading
import time
from pathlib import Path

import psycopg
import pytest
from harness import SANITIZED, Cluster

from reconcile.books import MONDAY, Books

KEYS = ["a-1", "a1", "A1", "a_1", "결제", "결제 ", "e\u0301", "\u00e9"]


def test_on_a_hot_standby(installation):
    with Cluster(installation) as cluster:
        cluster.create_database("books")
        with cluster.connect("books") as db:
            books = Books(db)
            books.at(MONDAY)
            books.partner()
            books.pay("a", 1, reference="ref")
            books.book(None, 2, MONDAY, reference="ref")
            books.run()
        cluster.stop()
        (cluster.data / "standby.signal").touch()
        (cluster.data / "standby.signal").chmod(0o666)
        cluster.start()

        with cluster.connect("books") as db:
            books = Books(db)
            db.execute("SET min_parallel_table_scan_size = 0")
            assert books.value("SELECT pg_is_in_recovery()")
            assert books.rows("SELECT item_id, kind FROM reconcile()") == [("a", "amount_mismatch")]
            assert books.rows("SELECT balanced FROM reconcile_totals()") == [(False,)]
            assert books.rows("SELECT work_items FROM health") == [(1,)]
            assert "1 difference is open" in books.value("SELECT reconciliation_report()")
            with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
                books.run()


def test_partitions_on_two_other_servers(installation, books):
    books.db.execute("""
        CREATE EXTENSION postgres_fdw;
        CREATE TABLE sent (item_id bigint, amount numeric) PARTITION BY LIST ((item_id % 2));
        CREATE TABLE booked AS SELECT i AS item_id, i + (i IN (10, 11))::int AS amount
                                 FROM generate_series(1, 1000) i""")
    with Cluster(installation) as even, Cluster(installation) as odd:
        for n, shard in enumerate((even, odd)):
            with shard.connect() as db:
                db.execute(
                    f"CREATE TABLE sent AS SELECT i item_id, i::numeric amount FROM generate_series({n}, 1000, 2) i"
                )
            books.db.execute(f"""
                CREATE SERVER s{n} FOREIGN DATA WRAPPER postgres_fdw
                    OPTIONS (host '{shard.folder}', port '{shard.port}', dbname 'postgres', async_capable 'true');
                CREATE USER MAPPING FOR postgres SERVER s{n};
                CREATE FOREIGN TABLE sent_{n} PARTITION OF sent FOR VALUES IN ({n})
                    SERVER s{n} OPTIONS (table_name 'sent')""")

        found = books.rows("SELECT item_id, kind FROM reconcile_tables('sent', 'booked')")
        assert found == [("0", "missing_in_ledger"), ("10", "amount_mismatch"), ("11", "amount_mismatch")]


@pytest.mark.parametrize("locale", ["C", "ICU"])
def test_keys_are_compared_byte_for_byte(cluster, locale):
    server = cluster.installation
    if locale == "ICU" and (server.major < 15 or "--without-icu" in server.config("configure")):
        pytest.skip("this server's databases cannot use ICU")
    cluster.create_database(
        name := f"keys_{locale.lower()}", "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'ko'" * (locale == "ICU")
    )
    with cluster.connect(name) as db:
        books = Books(db)
        books.at(MONDAY)
        books.partner()
        books.run()
        for amount, key in enumerate(KEYS, 1):
            books.pay(key, amount)
            books.book(key, amount + (key == "A1"), MONDAY)
        db.execute('CREATE TABLE sent AS SELECT idempotency_key COLLATE "default" AS item_id, amount FROM outbox')

        books.run()
        assert books.open_discrepancies() == [("A1", "amount_mismatch")]
        assert books.rows("SELECT item_id FROM reconcile()") == [("A1",)]
        assert books.rows("SELECT item_id FROM reconcile_tables('sent', 'ledger_entries')") == [("A1",)]


def peak_private_memory(books):
    """In MB. What the backend has touched of shared memory counts in its high-water mark, so take that off."""
    status = Path(f"/proc/{books.db.info.backend_pid}/status").read_text()
    peak, shared = (int(re.search(rf"{field}:\s*(\d+)", status)[1]) for field in ("VmHWM", "RssShmem"))
    return (peak - shared) / 1024


def test_a_million_rows_under_one_reference(cluster, database, books):
    books.pay("a", 1, reference="batch")
    rows = "SELECT 'acme', NULL, 'batch', 'payment', 1, 'USD', '2026-03-02' FROM generate_series(1, 1000000)"
    books.db.execute(f"INSERT INTO ledger_entries {rows}")

    with cluster.connect(database) as db:
        fresh = Books(db)
        db.execute("SET work_mem = '64kB'; SET batchrecon.diff_memory = '32MB'")
        assert fresh.rows("SELECT item_id, kind, ledger_count FROM reconcile()") == [
            ("a", "duplicate_in_ledger", 10**6)
        ]
        found = fresh.rows("SELECT * FROM reconcile_tables('ledger_entries', 'ledger_entries', 'partner_reference')")
        assert found == [("batch", "duplicate_in_ledger", None, *[10**6] * 4)]
        assert SANITIZED or peak_private_memory(fresh) < 64

        # It shows its progress, and a cancel leaves no file behind.
        def cancel_when_under_way():
            progress = "SELECT FROM pg_stat_progress_copy WHERE pid = %s AND bytes_processed > 0"
            while not books.rows(progress, db.info.backend_pid):
                time.sleep(0.001)
            db.cancel()

        watcher = threading.Thread(target=cancel_when_under_way)
        watcher.start()
        with pytest.raises(psycopg.errors.QueryCanceled):
            db.execute("SELECT count(*) FROM generate_series(1, 100) i, reconcile(since => date '2000-01-01' + i)")
        watcher.join()
        db.execute("SELECT 1")
        assert not list((cluster.data / "base/pgsql_tmp").iterdir())


def test_rows_under_one_key_are_read_back_a_fixed_number_of_times(books):
    def bytes_read():
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{books.db.info.backend_pid}/io").read_text())[1])

    rows, width = 100_000, 600
    books.db.execute(f"""
        SET batchrecon.diff_memory = '32MB'; SET max_parallel_workers_per_gather = 0;
        CREATE TABLE sent AS SELECT i::text AS item_id, 1 AS amount FROM generate_series(1, 1000) i;
        CREATE VIEW booked AS TABLE sent UNION ALL SELECT repeat('x', {width}), 1 FROM generate_series(1, {rows})""")
    before = bytes_read()
    assert books.rows("SELECT ledger_count FROM reconcile_tables('sent', 'booked')") == [(rows,)]
    assert bytes_read() - before < 5 * rows * width


@pytest.mark.once
def test_a_run_stays_within_its_memory_when_nothing_agrees(cluster, database, books):
    """Half of the payments are in transit, and the others share a reference whose one entry does not add up."""
    books.db.execute("""
        SELECT count(*)
          FROM (SELECT array_agg('pay_' || md5(i::text)) k, array_agg(i::numeric) a, array_agg('USD'::text) c,
                       array_agg(CASE WHEN i % 2 = 0 THEN 'shared' ELSE md5(i::text) END) r
                  FROM generate_series(1, 400000) i) columns,
               adopt_payments('acme', k, k, a, c, NULL, r)""")
    books.book(None, "0.5", MONDAY.replace(day=1), reference="shared")

    with cluster.connect(database) as db:
        fresh = Books(db)
        fresh.at(MONDAY)
        db.execute("SET batchrecon.diff_memory = '32MB'; SET max_parallel_workers_per_gather = 0")
        before = peak_private_memory(fresh)
        assert fresh.rows("SELECT opened FROM run_reconciliation()") == [(1,)]
        assert SANITIZED or peak_private_memory(fresh) - before < 32 + 8
    assert books.rows("SELECT kind, outbox_count FROM discrepancies") == [("batch_mismatch", 200_000)]
