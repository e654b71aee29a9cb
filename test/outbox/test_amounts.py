"""Amounts, returns and reversals give the same state in any order and any number, and the movements follow."""

import random

import pytest

pytestmark = pytest.mark.once

REQUESTED = 100
STATE = """
    SELECT status, paid_amount, returned_amount,
           (SELECT sum(amount) FROM open_movements WHERE item_id = idempotency_key),
           (SELECT sum(items) FILTER (WHERE kind = 'r') FROM open_movements WHERE item_id = idempotency_key) > 0
      FROM outbox WHERE idempotency_key = %s"""


def random_calls(rng):
    def amount():
        return rng.choice([None, 20, 50, REQUESTED])

    calls = [("accepted", None, amount()) for _ in range(rng.randint(0, 2))]
    calls += [("returned", None, None)] * rng.randint(0, 1)
    calls += [
        (rng.choice(["return", "return", "reversal"]), rng.choice("abc"), amount()) for _ in range(rng.randint(0, 4))
    ]
    return calls or [("accepted", None, None)]


def expected(calls):
    """The manual's rules, written out again."""
    paid = max((amount for kind, _, amount in calls if kind == "accepted" and amount), default=REQUESTED)
    named = {name for _, name, _ in calls if name}
    standing = named - {name for kind, name, _ in calls if kind == "reversal"}
    total = sum(max((amount for _, name, amount in calls if name == one and amount), default=paid) for one in standing)
    if not named and ("returned", None, None) in calls:
        total = paid
    returned = min(total, paid)
    return "returned" if returned == paid else "accepted", paid, returned, paid - returned, returned > 0


def test_any_order_gives_the_same_state(db):
    for seed in range(150):
        rng = random.Random(seed)
        calls = random_calls(rng)
        for turn in range(2):
            key = f"{seed}-{turn}"
            db.execute("SELECT request_payment(%s, 'acme', 1, %s, 'USD', claim => true)", [key, REQUESTED])
            repeated = calls + rng.choices(calls, k=turn * 3)
            for kind, name, amount in rng.sample(repeated, len(repeated)):
                if name:
                    db.execute("SELECT record_return(%s, %s, %s, %s)", [key, name, amount, kind == "reversal"])
                else:
                    db.execute("SELECT record_webhook(%s, %s, amount => %s)", [key, kind, amount])
            *state, counts_as_returned = db.execute(STATE, [key]).fetchone()
            assert (*state, bool(counts_as_returned)) == expected(calls), (seed, calls)
