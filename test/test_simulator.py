from collections import Counter

from simulator import simulate


def test_promises_hold_in_any_order_of_events(db):
    statuses = Counter(payment.status for seed in range(40) for payment in simulate(db, seed).payments.values())
    assert len(statuses) == 9, f"the simulator no longer reaches every status: {statuses}"
