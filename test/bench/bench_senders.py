"""32 senders on one partner, while an old snapshot keeps every dead entry of the queue alive.

At full size the snapshot is held for five minutes.
"""

import time
from concurrent.futures import ThreadPoolExecutor

from bench.pgbench import latencies
from bench.timing import open_database

SENDERS = 32
SEND = r"""\set i random(1, 1000000000000000)
    SELECT status FROM batchrecon.request_payment('pay_' || :i::text, 'acme', :i::bigint, 10.50, 'USD');
    SELECT count(*) AS claimed, min(batch_id::text) AS batch FROM batchrecon.claim_batch('acme', 10) \gset
    \if :claimed > 0
        SELECT count(*) FROM batchrecon.record_result(:batch, NULL, 'accepted');
    \endif"""


def seconds_a_payment(cluster, db, seconds):
    """The senders must keep up with the requests, or there would be fewer payments than runs of the script."""
    runs = len(latencies(cluster, "senders", SEND, SENDERS, seconds))
    [(waiting,)] = db.execute("SELECT count(*) FROM batchrecon.outbox WHERE NOT settled")
    assert waiting <= 10 * SENDERS
    return seconds / runs


def delay_of_late_commit(db, late):
    late.commit()
    start = time.perf_counter()
    while db.execute("SELECT attempts FROM batchrecon.outbox WHERE idempotency_key = 'late'").fetchone() == (0,):
        assert time.perf_counter() - start < 60
        time.sleep(0.001)
    return time.perf_counter() - start


def run(cluster, scale):
    held, sample = max(2, int(300 * scale)), max(2, int(30 * scale))
    with open_database(cluster, "senders") as db:
        before = seconds_a_payment(cluster, db, sample)
        with cluster.connect("senders") as old, cluster.connect("senders", autocommit=False) as late:
            old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM batchrecon.partners")
            late.execute("SELECT batchrecon.request_payment('late', 'acme', 1, 10.50, 'USD')")
            yield (
                f"{SENDERS} senders under a snapshot for {held} s, beside none: a payment",
                (seconds_a_payment(cluster, db, held)),
                before,
            )
            yield f"  in the {sample} s after that", seconds_a_payment(cluster, db, sample), before

            with ThreadPoolExecutor(1) as pool:
                sending = pool.submit(latencies, cluster, "senders", SEND, SENDERS, 6)
                time.sleep(1)
                yield "  until a payment that was held open all that time is claimed", delay_of_late_commit(db, late)
                sending.result()
