"""What must hold after every step. It is judged by the partner's facts, and by the views that users read."""

from collections import Counter
from contextlib import contextmanager

from simulator.partner import REFUSALS
from simulator.world import LEASE, MAX_BACKOFF, STALE_AFTER

FINISHED = ("accepted", "declined", "cancelled", "returned")
SURELY_UNPAID = ("pending", "needs_fix", "declined", "cancelled")
ON_ITS_WAY = ("pending", "in_flight", "submitted", "unknown")


def check_state(world):
    never_paid_twice(world)
    if not world.is_restored:
        unpaid_means_unpaid(world)
    for payment in world.payments.values():
        never_lost(world, payment)
        paid_stays_paid(world, payment)
        amounts_follow_the_evidence(world, payment)
        refunds_fit(world, payment)
        rivals_are_stopped(world, payment)


# Promise 2


def never_paid_twice(world):
    times_paid, orders_paid, refunded = Counter(), Counter(), Counter()
    for transfer in world.partner.transfers:
        if transfer.state == "paid" and transfer.item_id not in world.excused_keys:
            payment = world.payment_of(transfer)
            times_paid[payment.key] += 1
            if transfer.is_live and payment.order_id not in world.excused_orders:
                if payment.refund_of:
                    refunded[payment.refund_of] += transfer.captured
                else:
                    orders_paid[payment.order_id] += 1

    for name, count in (times_paid + orders_paid).items():
        assert count <= 1, f"{name} was paid twice"
    for original, total in refunded.items():
        assert total <= (world.lost | world.payments)[original].amount, f"the refunds of {original} exceed it"


def unpaid_means_unpaid(world):
    at_large = {transfer.item_id for transfer in world.partner.transfers if transfer.is_live}
    at_large.update(key for request in world.requests if world.now < request.deadline for key in request.amounts)
    for key in sorted(at_large - world.excused_keys - world.unheld_keys):
        status = world.payments[key].status
        assert status not in SURELY_UNPAID, f"{key} is {status}, but may have been paid"


def check_send(world, payment):
    """Wherever in its lease it arrives, it must not be able to pay a second time."""
    for transfer in world.partner.transfers:
        if transfer.item_id in world.excused_keys:
            continue
        earlier = world.payment_of(transfer)
        if earlier.key == payment.key and transfer.state not in REFUSALS:
            remembered_until = transfer.arrived_at + (world.partner.window or 0)
            assert world.now + LEASE <= remembered_until, f"{payment.key} was sent to be paid twice"
        elif earlier.order_id == payment.order_id not in world.excused_orders and transfer.is_live:
            assert earlier.refund_of or payment.refund_of, f"{payment.key} was sent, but {earlier.key} pays its order"


def paid_stays_paid(world, payment):
    old = world.before.get(payment.key)
    if old and old.is_paid and payment.key != world.disproved_key:
        assert payment.is_paid, f"{payment.key} went from {old.status} to {payment.status}"


def rivals(world, payment):
    """Those that would pay for the same thing: its line of replacements, and its order under one_per_order."""
    if world.one_per_order and not payment.refund_of:
        same_order = (other for other in world.payments.values() if other.order_id == payment.order_id)
        return [other for other in same_order if not other.refund_of and other.key != payment.key]
    line = []
    for link in ("replaces", "replaced_by"):
        other = payment
        while other := world.payments.get(getattr(other, link)):
            line.append(other)
    return line


def rivals_are_stopped(world, payment):
    if payment.status != "accepted":
        return
    others = rivals(world, payment)
    for rival in others:
        assert rival.status != "pending", f"{rival.key} is still to be sent, though {payment.key} is paid"

    old = world.before.get(payment.key)
    if old and old.status in ("returned", "cancelled"):
        for rival in others:
            if world.before[rival.key].status in ("accepted", *ON_ITS_WAY):
                assert payment.contradiction or rival.contradiction, f"{payment.key} revived beside {rival.key}, unseen"


# Promise 3


def never_lost(world, payment):
    if payment.contradiction:
        assert payment.listed, f"the contradiction of {payment.key} is on no list"
    if payment.status not in FINISHED and not payment.listed:
        awaited = payment.status in ("pending", "in_flight", "submitted")
        assert awaited or (payment.due_at and not payment.checkout), f"{payment.key} waits for nobody"
        if not world.clock_error:
            assert world.now <= world.requested_at[payment.key] + STALE_AFTER, f"{payment.key} is stale, and on no list"


def nothing_is_left_in_the_queue(world):
    """After a claim that had room for more. The queue may take a minute to notice a clock step or a restore."""
    if world.now <= max(world.clock_stepped_at, world.restored_at) + 60:
        return
    for payment in world.payments.values():
        if not payment.checkout:
            assert not payment.due_at or payment.due_at > world.clock, f"{payment.key} is due, and was not claimed"
            waited = world.now - max(world.changed_at[payment.key], world.clock_stepped_at)
            assert payment.status != "pending" or waited <= MAX_BACKOFF, f"{payment.key} waits for a wrong time"


# Amounts


def amounts_follow_the_evidence(world, payment):
    amounts = (payment.paid, payment.returned)
    moved = (payment.moved_paid, payment.moved_returned)
    assert moved == amounts, f"the movements of {payment.key} add up to {moved}, not {amounts}"
    if not payment.is_paid:
        assert amounts == (0, 0), f"{payment.key} is {payment.status}, with the amounts {amounts}"
        return

    assert 0 <= payment.returned <= payment.paid, f"{payment.key} has the amounts {amounts}"
    assert (payment.status == "returned") == (payment.returned == payment.paid), f"{payment}, which does not fit"
    evidence = world.evidence[payment.key]
    if not evidence.disproved:
        paid = evidence.paid_amount(payment.amount)
        wanted = (paid, evidence.returned_amount(paid))
        assert amounts == wanted, f"{payment.key} has the amounts {amounts}, where its evidence gives {wanted}"


def refunds_of(payments, original):
    return [payment for payment in payments.values() if payment.refund_of == original.key]


def live_refunds(payments, original):
    """What has gone back to the payer, or will unless it is stopped."""
    refunds = refunds_of(payments, original)
    return sum(refund.amount if refund.status in ON_ITS_WAY else refund.paid - refund.returned for refund in refunds)


def excess(payments, key):
    original = payments.get(key)
    return max(live_refunds(payments, original) - (original.paid - original.returned), 0) if original else 0


def refunds_fit(world, original):
    if excess(world.payments, original.key):
        refunds = refunds_of(world.payments, original)
        for refund in refunds:
            assert refund.status != "pending", f"{refund.key} is still to be sent, though it exceeds {original.key}"
        if not excess(world.before, original.key):
            family = [original, *refunds]
            assert any(each.contradiction for each in family), f"the refunds of {original.key} exceed it, unseen"


@contextmanager
def no_new_excess(world):
    """Only what the partner did can make refunds exceed their original. Nobody can ask for it."""
    before = world.payments
    yield
    world.look()
    for key in before:
        assert excess(world.payments, key) <= excess(before, key), f"more of {key} is refunded than is left"
