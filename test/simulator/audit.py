"""Promise 6, no false all-clear: a run against the partner's true ledger, which is then rolled back."""

import json
from collections import Counter

from simulator.world import DAY

# Long after any day that a wrong clock has seen, so that nothing is still in transit.
DELAY = 800 * DAY

LOAD_LEDGER = """
    INSERT INTO ledger_entries (partner, item_id, kind, amount, currency, booked_on)
    SELECT 'acme', item_id, kind, amount, 'USD', to_timestamp(at)::date
      FROM json_to_recordset(%s) AS rows (item_id text, kind text, amount numeric, at bigint)"""
OUR_SIDE = """
    SELECT key, (paid - returned) * CASE WHEN refund_of IS NULL THEN 1 ELSE -1 END, contradiction FROM payments"""


def true_ledger(world):
    for transfer in world.partner.transfers:
        if transfer.state == "paid" and (payment := world.payments.get(transfer.item_id)):
            sign, kind, return_kind = (-1, "refund", "refund_return") if payment.refund_of else (1, "payment", "return")
            yield payment.key, kind, sign * transfer.captured
            for returned in transfer.returns:
                yield payment.key, return_kind, -sign * returned.amount
                if returned.reversed:
                    yield payment.key, return_kind, sign * returned.amount


def reconcile(world):
    ledger = list(true_ledger(world))
    rows = [{"item_id": key, "kind": kind, "amount": amount, "at": int(world.now)} for key, kind, amount in ledger]
    rows.append({"kind": "other", "amount": 1, "at": int(world.now) + DELAY - DAY})
    world.note(f"a run against {ledger}")

    with world.db.transaction(force_rollback=True):
        world.db.execute(f"SET LOCAL batchrecon.test_clock = {world.now + DELAY}")
        world.db.execute(LOAD_LEDGER, [json.dumps(rows)])
        [(ok,)] = world.read("SELECT ok FROM run_reconciliation('acme')")
        discrepancies = {key for (key,) in world.read("SELECT item_id FROM discrepancies WHERE closed_at IS NULL")}
        ours = world.read(OUR_SIDE)

    theirs = Counter()
    for key, _, amount in ledger:
        theirs[key] += amount
    for key, amount, contradiction in ours:
        assert amount == theirs[key] or key in discrepancies, f"{key} is {amount} here, {theirs[key]} there, and agrees"
        assert not (ok and contradiction), f"the run is ok, though {key} has a contradiction"
    assert not (ok and discrepancies), "the run is ok, though it has open discrepancies"
    world.all_clears += ok and bool(ledger)
