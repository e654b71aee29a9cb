"""record_response(): its memory, how soon it cancels, and what a page of a poll costs."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait

from bench.bench_memory import private_bytes
from bench.timing import open_database, timed
from psycopg.errors import QueryCanceled

RECORD = "SELECT count(*) FILTER (WHERE status = 'accepted') FROM batchrecon.record_response(%s, 200, %b, NULL, %s)"
IS_RECORDING = "SELECT backend_xid IS NOT NULL FROM pg_stat_activity WHERE pid = %s"
ITEM = '{"item_id":"%s","status":"accepted"}'


def claim(db, prefix, items):
    db.execute(
        """SELECT count(*) FROM (SELECT array_agg(%s || n) AS keys FROM generate_series(1, %s) n) ids,
                  batchrecon.request_payments('acme', keys, keys, array_fill(1.0, ARRAY[%s]),
                                              array_fill('USD'::text, ARRAY[%s]))""",
        [prefix, items, items, items],
    )
    return db.execute("SELECT batch_id FROM batchrecon.claim_batch('acme', %s) LIMIT 1", [items]).fetchone()[0]


def results(entries):
    return ('{"results":[' + ",".join(entries) + "]}").encode()


def measure(cluster, batch, body):
    """In a new session, and undone: seconds, items accepted, and the most private memory that it added, in MB."""
    with cluster.connect("answers") as db, db.transaction(force_rollback=True), ThreadPoolExecutor() as pool:
        pid = db.info.backend_pid
        before = peak = private_bytes(pid)
        call = pool.submit(timed, db, RECORD, [batch, body, False])
        while not wait([call], timeout=0.01).done:
            peak = max(peak, private_bytes(pid))
        seconds, [(accepted,)] = call.result()
        return seconds, accepted, (peak - before) / 2**20


def time_to_cancel(cluster, batch, body, after):
    with cluster.connect("answers") as db, db.transaction(force_rollback=True), ThreadPoolExecutor() as pool:
        pid, call = db.info.backend_pid, pool.submit(db.execute, RECORD, [batch, body, False])
        # A cancel that comes while the body is still on its way is ignored.
        with cluster.connect() as watcher:
            while not wait([call], timeout=0.01).done and not watcher.execute(IS_RECORDING, [pid]).fetchone()[0]:
                pass
        wait([call], timeout=after)
        start = time.perf_counter()
        db.cancel()
        assert isinstance(call.exception(), QueryCanceled | None)
        return time.perf_counter() - start


def page_time(db, prefix, items):
    batch = claim(db, prefix, items)
    db.execute("SELECT count(*) FROM batchrecon.record_response(%s, 202)", [batch])
    times = []
    for first in range(1, min(items, 5000), 100):
        page = results(ITEM % f"{prefix}{n}" for n in range(first, first + 100))
        seconds, [(accepted,)] = timed(db, RECORD, [batch, page, True])
        assert accepted == 100
        times.append(seconds)
    return statistics.median(times)


def awkward_bodies(scale):
    """The items' path, and a body that is costly under it."""
    nest = '{"":' * 60 + "1" + "}" * 60
    yield "$.results", "tiny objects", results(['{"a":1}'] * int(4_900_000 * scale))
    yield "$.results", "arrays nested 60 deep", results(["[" * 60 + "]" * 60] * int(500_000 * scale))
    padding = json.dumps("x" * int(61_000_000 * scale))
    yield "$.*", "objects nested 60 deep and text, held whole", results([nest] * int(12_200 * scale) + [padding])


def run(cluster, scale):
    with open_database(cluster, "answers") as db:
        items = int(1_000_000 * scale)
        batch = claim(db, "", items)
        body = results(f'{{"item_id":"{n}","status":"accepted","reference":"r{n}"}}' for n in range(1, items + 1))
        db.execute(
            """SELECT batchrecon.set_partner('acme', response_format => '{"partner_reference": "$.reference"}')"""
        )
        seconds, accepted, megabytes = measure(cluster, batch, body)
        assert accepted == items
        yield f"record_response, {items:,} items in {len(body) / 2**20:.0f} MB, per item", seconds / items
        yield "  private memory", megabytes, None, "MB"
        waits = [time_to_cancel(cluster, batch, body, seconds * part) for part in (0.02, 0.1, 0.3)]

        pages = max(int(100_000 * scale), 1000)
        small = page_time(db, "s", 1000)
        yield f"a page of 100 from a batch of {pages:,}: beside a batch of 1,000", page_time(db, "l", pages), small

        batch = claim(db, "one", 1)
        for path, label, body in awkward_bodies(scale):
            db.execute("SELECT batchrecon.set_partner('acme', response_format => %s)", [json.dumps({"items": path})])
            seconds, _, megabytes = measure(cluster, batch, body)
            yield f"{len(body) / 2**20:.0f} MB of {label}", seconds
            yield "  private memory", megabytes, None, "MB"
            waits.append(time_to_cancel(cluster, batch, body, seconds / 2))
        yield "the longest wait for a cancel", max(waits)
