"""The queue under load. Its cost is counted in pages, never in time."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

REQUEST_MANY = """
    SELECT count(*)
      FROM (SELECT array_agg(%s::text || i), count(*)::int FROM generate_series(1, %s) i) k (keys, n),
           request_payments('acme', keys, keys, array_fill(1, ARRAY[n]), array_fill(text 'USD', ARRAY[n]))"""
SEND = """
    SELECT item_id
      FROM (SELECT batch_id FROM claim_batch('acme', %s) LIMIT 1) batch, record_result(batch_id, NULL, 'accepted')"""


def pages_read(db, query, *args):
    [([explained],)] = db.execute(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}", args)
    return explained["Plan"]["Shared Hit Blocks"] + explained["Plan"]["Shared Read Blocks"]


def claim_cost(db):
    """The least of a few, since a claim reads the last moment's entries again, and now and then all of them."""
    time.sleep(0.05)
    return min(pages_read(db, "SELECT * FROM claim_batch('acme', 10)") for _ in range(3))


def test_claims_stay_cheap_behind_an_old_snapshot(connect, db):
    with connect() as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM outbox")
        db.execute(REQUEST_MANY, ["k", 50_100])
        at_first = claim_cost(db)
        for _ in range(5):
            assert db.execute(SEND, [10_000]).rowcount == 10_000
        assert claim_cost(db) <= at_first + 100

        # So does polling an empty queue, long after the last batch.
        db.execute(SEND, [10_000])
        db.execute("SELECT set_config('batchrecon.test_clock', extract(epoch FROM now() + '2 min')::text, false)")
        assert claim_cost(db) <= at_first
        db.execute(REQUEST_MANY, ["late", 3])
        assert db.execute(SEND, [10]).rowcount == 3


def test_claims_stay_cheap_behind_open_transactions(connect, db):
    """One has requested a payment and another has claimed one. Both are sent as soon as they are free."""
    with connect() as requester, connect() as claimer:
        db.execute(REQUEST_MANY, ["claimed", 1])
        claimer.execute("BEGIN; SELECT claim_batch('acme')")
        requester.execute("BEGIN")
        requester.execute(REQUEST_MANY, ["late", 1])
        db.execute(REQUEST_MANY, ["k", 50_060])
        at_first = claim_cost(db)
        for _ in range(5):
            assert db.execute(SEND, [10_000]).rowcount == 10_000
        assert claim_cost(db) <= at_first + 100

        requester.execute("COMMIT")
        assert db.execute(SEND, [10]).fetchall() == [("late1",)]
        claimer.execute("ROLLBACK")
        assert db.execute(SEND, [10]).fetchall() == [("claimed1",)]


@pytest.mark.once
def test_no_late_commit_is_passed_over(connect, db):
    """More transactions are open than a bookmark has gaps. A claim gets what is free, oldest first."""
    rng = random.Random(1)
    with ExitStack() as stack:
        apps = [stack.enter_context(connect()) for _ in range(14)]
        held, free = {}, set()
        for step in range(1000):
            stop_clock = f"SET batchrecon.test_clock = {2_000_000_000 + step * 0.015}"
            app = rng.choice([*apps, db, db, db, db])
            if app is db:
                db.execute(stop_clock)
                size = rng.randint(0, 3)
                sent = [item for (item,) in db.execute(SEND, [size])]
                assert sent == sorted(free)[:size], step
                free -= set(sent)
            elif app not in held:
                held[app] = f"{step:04}"
                app.execute(f"{stop_clock}; BEGIN; SELECT request_payment('{held[app]}', 'acme', 1, 1, 'USD')")
            elif rng.random() < 0.3:
                app.execute("COMMIT")
                free.add(held.pop(app))


def test_a_request_that_waited_while_it_was_written_is_not_passed_over(connect, db):
    """A user's index makes it wait before its entry in the queue's index, which is newer, is made."""
    db.execute("CREATE UNIQUE INDEX one_order ON payment_requests (order_id)")
    db.execute("REINDEX INDEX CONCURRENTLY payment_requests_queue")
    request = "SELECT request_payment(%s, 'acme', 'order', 1, 'USD')"
    with connect() as first, connect() as second, ThreadPoolExecutor(1) as pool:
        first.execute("BEGIN")
        first.execute(request, ["undone"])
        time.sleep(0.01)
        waiting = pool.submit(second.execute, request, ["waited"])
        while not db.execute("SELECT pg_blocking_pids(%s)", [second.info.backend_pid]).fetchone()[0]:
            time.sleep(0.01)
        time.sleep(0.2)
        assert db.execute(SEND, [10]).fetchall() == []
        first.execute("ROLLBACK")
        waiting.result()
    assert db.execute(SEND, [10]).fetchall() == [("waited",)]


def test_one_result_costs_no_more_in_a_large_batch(db):
    costs = []
    for size in (10, 50_000):
        db.execute(REQUEST_MANY, [f"{size}-", size])
        [(batch,)] = db.execute("SELECT batch_id FROM claim_batch('acme', %s) LIMIT 1", [size])
        db.execute("SELECT record_result(%s, %s, 'accepted')", [batch, f"{size}-1"])
        costs.append(pages_read(db, "SELECT * FROM record_result(%s, %s, 'accepted')", batch, f"{size}-2"))
    assert costs[1] <= costs[0] + 30


def test_every_payment_is_sent_once_while_all_work_at_once(connect, db):
    def request(name):
        with connect() as app:
            for turn in range(100):
                with app.transaction():
                    app.execute(REQUEST_MANY, [f"{name}{turn}-", 10])
                    app.execute("SELECT pg_sleep(random() / 500)")

    def send(requests):
        sent = []
        with connect() as sender:
            while not all(request.done() for request in requests):
                with sender.transaction(force_rollback=True):
                    sender.execute("SELECT claim_batch('acme', 3)")
                sent += sender.execute(SEND, [7]).fetchall()
        return sent

    with ThreadPoolExecutor(5) as pool:
        requests = [pool.submit(request, name) for name in "ab"]
        senders = [pool.submit(send, requests) for _ in range(3)]
        while not all(request.done() for request in requests):
            db.execute("REINDEX TABLE CONCURRENTLY payment_requests")
        sent = [item for sender in senders for item in sender.result()]
    sent += db.execute(SEND, [2000]).fetchall()

    assert [request.result() for request in requests] == [None, None]
    assert len(sent) == len(set(sent)) == 2000
    db.execute("CREATE EXTENSION amcheck SCHEMA public")
    for index in ("payment_requests_pkey", "payment_requests_queue"):
        db.execute("SELECT bt_index_parent_check(%s::regclass, heapallindexed => true)", [index])
