"""reconcile_tables() on ten times the rows: its time per row, its memory, and how soon it cancels."""

import contextlib
import re
import threading
import time
from pathlib import Path

import psycopg
from bench.bench_diff import AMOUNT, CURRENCY, KEY, OURS, TABLES, digest
from bench.timing import open_database, timed

QUERY = digest(OURS.format(**TABLES))


def make_tables(db, rows):
    """Multiplying by a prime puts the ledger in another order without a sort. One row in 1,000 is changed."""
    db.execute("DROP TABLE IF EXISTS sent, booked")
    for table, number, change in (("sent", "n", "0"), ("booked", f"n * 982451653 % {rows}", "(i % 1000 = 0)::int")):
        db.execute(f"""CREATE UNLOGGED TABLE {table} AS
                       SELECT {KEY} AS item_id, {AMOUNT} + {change} AS amount, {CURRENCY} AS currency
                         FROM (SELECT generate_series(0::bigint, {rows - 1}) n) numbers,
                              LATERAL (SELECT {number}) mixed (i)""")
    db.execute("VACUUM sent, booked")


def private_bytes(pid):
    with contextlib.suppress(OSError, TypeError):
        return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return 0


def watched(cluster, db):
    """The query's seconds and answer, and the most private memory that its processes held together."""
    result, peak = [], 0
    query = threading.Thread(target=lambda: result.extend(timed(db, QUERY)))
    query.start()
    with cluster.connect() as watcher:
        while query.is_alive():
            pids = watcher.execute(
                "SELECT pid FROM pg_stat_activity WHERE %s IN (pid, leader_pid)", [db.info.backend_pid]
            )
            peak = max(peak, sum(private_bytes(pid) for (pid,) in pids))
            time.sleep(0.05)
    return *result, peak


def time_to_cancel(db, after):
    db.execute(f"SET statement_timeout = {round(after * 1000)}")
    start = time.perf_counter()
    with contextlib.suppress(psycopg.errors.QueryCanceled):
        db.execute(QUERY)
    return time.perf_counter() - start - after


def run(cluster, scale):
    rows, per_row = int(5_000_000 * scale), {}
    with open_database(cluster, "memory") as db:
        for size in (rows, rows * 10):
            make_tables(db, size)
            seconds, [(differing, _)], peak = min(watched(cluster, db) for _ in range(2))
            assert differing == len(range(0, size, 1000))
            per_row[size] = seconds / size
        yield (
            f"reconcile_tables, {rows * 10:,} rows a side, per row: beside {rows:,}",
            per_row[rows * 10],
            per_row[rows],
        )
        yield "  private memory, workers included", peak / 2**20, None, "MB"
        yield "  the longest wait for a cancel", max(time_to_cancel(db, seconds * part) for part in (0.1, 0.4, 0.8))
