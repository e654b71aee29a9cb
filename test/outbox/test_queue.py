"""The queue under load. Its cost is counted in pages, never in time."""

from concurrent.futures import ThreadPoolExecutor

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
    """The lesser of two, since now and then a claim starts over from the head of the queue."""
    return min(pages_read(db, "SELECT * FROM claim_batch('acme', 10)") for _ in range(2))


def test_claims_stay_cheap_behind_an_old_snapshot(connect, db):
    with connect() as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM outbox")
        db.execute(REQUEST_MANY, ["k", 200_100])
        at_first = claim_cost(db)
        for _ in range(20):
            assert db.execute(SEND, [10_000]).rowcount == 10_000
        assert claim_cost(db) <= at_first + 300

        # So does polling an empty queue, long after the last batch.
        db.execute(SEND, [10_000])
        db.execute("SELECT set_config('batchrecon.test_clock', extract(epoch FROM now() + '2 min')::text, false)")
        assert claim_cost(db) <= at_first
        db.execute(REQUEST_MANY, ["late", 3])
        assert db.execute(SEND, [10]).rowcount == 3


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
