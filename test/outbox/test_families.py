"""Single calls on related payments, made at once and at random, never deadlock or break a rule that spans payments."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

# Not deadlock_detected, and not internal_error.
REFUSALS = {"RC001", "RC002", "RC003", "P0002", "23505", "40001"}
CALLS = [
    "request_payment('{order}-p{number}', 'acme', {order}, 10, 'USD')",
    "refund_payment({key} || 'r{number}', {key}, 5)",
    "replace_payment({key}, {key} || 'x')",
    "cancel_payment({key}, 'note')",
    "resolve_payment({key}, 'retry', 'note', confirmed_not_paid => true)",
    "record_webhook({key}, 'accepted')",
    "record_return({key}, 'dp_{number}', 7)",
    "record_return({key}, 'dp_{number}', reversed => true)",
]
BROKEN_RULES = """
    SELECT 'refund', original.idempotency_key
      FROM outbox original JOIN outbox refund ON refund.refund_of = original.idempotency_key
     WHERE refund.status IN ('pending', 'in_flight', 'accepted') AND original.contradiction IS NULL
     GROUP BY 2, original.paid_amount, original.returned_amount
    HAVING -sum(refund.amount - refund.returned_amount) > original.paid_amount - original.returned_amount
     UNION ALL
    SELECT 'rival', unsent.idempotency_key
      FROM outbox unsent JOIN outbox paid USING (order_id) JOIN partners ON name = paid.partner
     WHERE unsent.status = 'pending' AND paid.status = 'accepted'
       AND (one_per_order AND unsent.refund_of IS NULL AND paid.refund_of IS NULL
            OR unsent.idempotency_key IN (paid.replaces, paid.replaced_by))
     UNION ALL
    SELECT 'movements', idempotency_key
      FROM outbox LEFT JOIN (SELECT item_id, sum(amount) FROM open_movements WHERE kind <> 'f' GROUP BY 1) moved
        ON item_id = idempotency_key
     WHERE coalesce(sum, 0) <> coalesce(paid_amount - returned_amount, 0)"""


def work(db, rng, turn):
    """The keys of one turn are an order's payments, their refunds and their replacements."""
    if rng.random() < 0.2:
        outcome = rng.choice(["accepted", "declined", "fix"])
        for batch, item in db.execute("SELECT batch_id, item_id FROM claim_batch('acme', 1)").fetchall():
            db.execute("SELECT record_result(%s, %s, %s)", [batch, item, outcome])
    else:
        key = f"'{turn}-p{rng.randrange(2)}{rng.choice(['', '', '', 'x', 'r0', 'r1', 'r0x'])}'"
        call = rng.choice(CALLS).format(key=key, order=turn, number=rng.randrange(2))
        db.execute(f"SELECT {call}")


@pytest.mark.parametrize("one_per_order", [False, True])
@pytest.mark.parametrize("level", ["read committed", "repeatable read"])
def test_related_payments(connect, db, level, one_per_order):
    def session(seed):
        rng = random.Random(seed)
        with connect() as own:
            own.execute(f"SET default_transaction_isolation = '{level}'; SET batchrecon.log_replays = off")
            for step in range(600):
                try:
                    work(own, rng, step // 40)
                except psycopg.Error as error:
                    assert error.sqlstate in REFUSALS, error

    db.execute("SELECT set_partner('acme', one_per_order => %s)", [one_per_order])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(session, range(4)))
    assert db.execute(BROKEN_RULES).fetchall() == []
    assert db.execute("SELECT count(refund_of) > 0 AND count(replaces) > 0 FROM outbox").fetchone() == (True,)
