"""Which calls wait for each other, and which can deadlock."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest


def start_and_see_it_wait(pool, observer, connection, query, parameters=None):
    process = connection.info.backend_pid
    call = pool.submit(connection.execute, query, parameters)
    while not observer.execute("SELECT pg_blocking_pids(%s) <> '{}'", [process]).fetchone()[0]:
        assert not call.done()
        time.sleep(0.01)
    return call


def test_a_return_locks_refunds_in_the_order_that_their_answer_does(connect, db):
    db.execute("SELECT adopt_payments('acme', '{p}', '{order}', '{100}', '{USD}')")
    for key in ("r3", "r2", "r1"):
        db.execute("SELECT refund_payment(%s, 'p', 10)", [key])
    [batch] = db.execute("SELECT batch_id FROM claim_batch('acme')").fetchone()

    with connect() as sender, connect() as webhook, ThreadPoolExecutor() as pool:
        with db.transaction():
            db.execute("SELECT FROM payment_requests WHERE idempotency_key = 'r2' FOR UPDATE")
            calls = [
                start_and_see_it_wait(pool, db, sender, "SELECT record_result(%s, NULL, 'accepted')", [batch]),
                start_and_see_it_wait(pool, db, webhook, "SELECT record_return('p', 'chargeback')"),
            ]
        assert [call.exception() for call in calls] == [None, None]
    statuses = db.execute("SELECT status FROM outbox ORDER BY idempotency_key").fetchall()
    assert statuses == [("returned",), ("accepted",), ("accepted",), ("accepted",)]


def test_transactions_that_deadlock_over_keys_can_be_repeated(connect, db):
    request = "SELECT replayed FROM request_payment(%s, 'acme', 'order', 10, 'USD')"
    with connect() as winner, connect() as loser, ThreadPoolExecutor() as pool:
        winner.execute("SET deadlock_timeout = '1min'; BEGIN")
        loser.execute("SET deadlock_timeout = '10ms'; BEGIN")
        winner.execute(request, ["a"])
        loser.execute(request, ["b"])
        waiting = start_and_see_it_wait(pool, db, winner, request, ["b"])
        with pytest.raises(psycopg.errors.DeadlockDetected):
            loser.execute(request, ["a"])
        assert waiting.result().fetchone() == (False,)
        winner.execute("COMMIT")

        loser.execute("ROLLBACK")
        assert [loser.execute(request, [key]).fetchone() for key in "ba"] == [(True,), (True,)]
