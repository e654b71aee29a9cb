from collections import Counter

from simulator import prepare, simulate


def test_promises_hold_in_any_order_of_events(db):
    prepare(db)
    worlds = [simulate(db, seed) for seed in range(16)]

    payments = [payment for world in worlds for payment in world.payments.values()]
    statuses = Counter(payment.status for payment in payments)
    assert len(statuses) == 9, f"the simulator no longer reaches every status: {statuses}"
    assert any(0 < payment.returned < payment.paid for payment in payments)
    assert any(payment.contradiction for payment in payments)
    assert any(world.all_clears for world in worlds)
