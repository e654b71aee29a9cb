"""People never lie about an inquiry, but try anything."""

from contextlib import nullcontext
from typing import NamedTuple

from simulator import promises
from simulator.partner import OUTCOMES

NOT_PAID = ("retry", "skipped", "fix", "declined")


class Inquiry(NamedTuple):
    key: str
    outcome: str
    checked_at: float
    confirmed_not_paid: bool = False
    amount: int | None = None


def keys_to_ask_about(world, payment):
    """After a restore, the partner is also asked about whatever the lost work may have paid in its place."""
    purpose = (payment.order_id, payment.refund_of)
    return {key for key, lost in world.lost.items() if (lost.order_id, lost.refund_of) == purpose}


def must_wait(world, keys):
    """A lease says nothing of a request that was sent before the clock stepped, so people wait for those themselves."""
    return any(keys & each.amounts.keys() and each.sent_at <= world.clock_stepped_at for each in world.requests)


def lost_work_paid_nothing(world, payment):
    keys = keys_to_ask_about(world, payment)
    return not must_wait(world, keys) and not any(t.is_live and t.item_id in keys for t in world.partner.transfers)


def inquire(world):
    likely = ("accepted", "in_flight") if world.chance(0.2) else ("unknown", "submitted", "contradiction")
    if not (payment := world.some_payment(*likely)):
        return
    if must_wait(world, {payment.key}):
        return
    if found := world.partner.transfers_of(payment.key, "held", "paid"):
        statement = world.partner.describe(found[0])
        world.inquiries.append(Inquiry(payment.key, OUTCOMES[statement.word], world.clock, amount=statement.amount))
    elif lost_work_paid_nothing(world, payment):
        outcome = world.random.choice(["retry", "retry", "fix", "declined"])
        world.inquiries.append(Inquiry(payment.key, outcome, world.clock, confirmed_not_paid=True))


def resolve(world, inquiry):
    before, evidence = world.payments, world.evidence[inquiry.key]
    old = before[inquiry.key]
    with promises.no_new_excess(world) if inquiry.outcome == "retry" else nullcontext():
        function = (
            "resolve_payment(%s, %s, 'asked', checked_at => to_timestamp(%s), confirmed_not_paid => %s, amount => %s)"
        )
        rows = world.call(function, *inquiry, columns="attempts", refusable=True)
    if not rows:
        return

    evidence.touched_by_a_person = True
    evidence.persons_amount = inquiry.amount or evidence.persons_amount
    evidence.unnamed_return |= inquiry.outcome == "returned"
    if inquiry.outcome == "retry":
        assert not world.is_restored, f"{old.key} was retried in a restored backup"
        evidence.attempts_granted = rows[0][0]
    if old.is_paid and inquiry.outcome in NOT_PAID:
        assert inquiry.confirmed_not_paid, f"{old.key} was called not paid without an inquiry"
        assert old.contradiction, f"{old.key} was called not paid, though nothing contradicted its success"
        assert not promises.live_refunds(before, old), f"{old.key} was called not paid, though it has a live refund"
        evidence.disproved = True
        world.disproved_key = old.key


def conclude(world):
    if world.inquiries:
        resolve(world, world.take(world.inquiries))


def guess(world):
    if payment := world.some_payment("needs_fix", "declined", "unknown", "contradiction"):
        resolve(world, Inquiry(payment.key, world.random.choice(["retry", "retry", "skipped", "fix"]), world.clock))


def cancel(world):
    payment = world.some_payment("needs_fix", "unknown")
    if payment and world.call("cancel_payment(%s, 'not wanted')", payment.key, refusable=True):
        assert not world.is_restored, f"{payment.key} was cancelled in a restored backup"
        world.evidence[payment.key].touched_by_a_person = True


def replace(world):
    if old := world.some_payment("needs_fix", "declined", "cancelled", "unknown", "returned"):
        replace_payment(world, old)


def replace_payment(world, old):
    before, key = world.payments, world.new_key()
    amount = world.random.choice([None, 10]) if old.refund_of else None
    confirmed = world.evidence[old.key].held and world.chance(0.5) and lost_work_paid_nothing(world, old)
    with promises.no_new_excess(world):
        function = "replace_payment(%s, %s, %s, confirmed_not_paid => %s)"
        if not world.call(function, old.key, key, amount, confirmed, refusable=True):
            return

    assert not world.is_restored, f"{old.key} was replaced in a restored backup"
    assert old.status != "accepted" and not old.replaced_by, f"{old.key} is to be paid again"
    world.evidence[old.key].touched_by_a_person = True
    if old.status == "returned":
        assert not old.checkout, f"the returned checkout {old.key} was replaced"
        assert world.payments[old.key].status == "returned", f"{old.key} did not stay returned"
        owed = old.paid - promises.live_refunds(before, old)
        assert amount or world.payments[key].amount <= owed, f"{key} pays more than the {owed} that {old.key} left"


def given_up(world):
    unpaid = ("declined", "cancelled", "returned")
    return [each for each in world.payments.values() if each.status in unpaid and not each.replaced_by]


def pay_again(world, payment):
    if payment.status == "declined" and world.chance(0.5):
        resolve(world, Inquiry(payment.key, "retry", world.clock))
    else:
        replace_payment(world, payment)


def repeat_lost_work(world):
    """Whoever retried or replaced a payment finds that undone after a restore, and does it again."""
    lost = {key for each in world.lost.values() for key in (each.key, each.replaces)}
    if undone := [each for each in given_up(world) if each.key in lost]:
        pay_again(world, world.random.choice(undone))


def sign_off(world):
    payment = world.some_payment("contradiction")
    if payment and payment.contradiction:
        world.call("sign_off('acme', %s, 'looked into it')", payment.key, refusable=True)
