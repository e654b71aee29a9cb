"""What must hold after every step. It is judged by the partner's facts, and by the views that users read."""

from collections import Counter

from simulator.partner import REFUSALS

FINISHED = ("accepted", "declined", "cancelled", "returned")
SURELY_UNPAID = ("pending", "needs_fix", "declined", "cancelled")


def never_paid_twice(world):
    """A partner that pays what it had refused can make anyone pay twice, so such orders are left out."""
    taken, standing = Counter(), Counter()
    for transfer in world.partner.transfers:
        payment = world.payments[transfer.item_id]
        if payment.order_id not in world.betrayed_orders:
            taken[payment.key] += transfer.state in ("paid", "returned")
            if transfer.state == "paid":
                standing[payment.refund_of, payment.order_id] += -payment.amount if payment.refund_of else 1

    for key, count in taken.items():
        assert count <= 1, f"{key} was paid twice"
    for (original, order_id), total in standing.items():
        if original:
            assert total <= world.payments[original].amount, f"the refunds of {original} exceed it"
        else:
            assert total <= 1, f"{order_id} was paid twice"


def unpaid_means_unpaid(world):
    at_large = {transfer.item_id for transfer in world.partner.transfers if transfer.is_live}
    at_large.update(key for request in world.requests if world.now < request.deadline for key in request.keys)
    for key in at_large:
        payment = world.payments[key]
        if payment.order_id not in world.betrayed_orders:
            assert payment.status not in SURELY_UNPAID, f"{key} is {payment.status}, but may have been paid"


def never_lost(world):
    for payment in world.payments.values():
        if payment.status not in FINISHED and not payment.listed:
            awaited = payment.status in ("pending", "in_flight", "submitted")
            assert awaited or (payment.due_at and not payment.checkout), f"{payment.key} waits for nobody"
            assert world.now <= payment.created_at + world.stale_after, f"{payment.key} is stale, and on no list"


def paid_stays_paid(world, before):
    for key, old in before.items():
        allowed = {"accepted": ("accepted", "returned"), "returned": ("returned",)}.get(old.status)
        status = world.payments[key].status
        assert not allowed or status in allowed, f"{key} went from {old.status} to {status}"


def check_state(world, before):
    never_paid_twice(world)
    unpaid_means_unpaid(world)
    never_lost(world)
    paid_stays_paid(world, before)


def check_send(world, payment, deadline):
    """Wherever in its lease it arrives, it must not be able to pay a second time."""
    if payment.order_id in world.betrayed_orders:
        return
    for transfer in world.partner.transfers:
        earlier = world.payments[transfer.item_id]
        if earlier.key == payment.key and transfer.state not in REFUSALS:
            remembered_until = transfer.arrived_at + (world.partner.window or 0)
            assert deadline <= remembered_until, f"{payment.key} was sent to be paid twice"
        elif earlier.order_id == payment.order_id and transfer.is_live:
            assert earlier.refund_of or payment.refund_of, (
                f"{payment.key} was sent, though {earlier.key} pays its order"
            )


def check_success(world, old, new, before):
    assert new.status in ("accepted", "returned"), f"the success of {new.key} was not kept"
    if old.status in ("cancelled", "declined"):
        assert new.listed, f"{new.key} was paid though {old.status}, and is on no list"
    if old.status == "cancelled" and old.replaced_by and before[old.replaced_by].status == "pending":
        assert world.payments[old.replaced_by].status != "pending", f"{old.replaced_by} is still to be sent"


def check_refusal(world, old, new, batch_id, is_news):
    if old.status == "in_flight" and batch_id and batch_id != old.batch_id and world.now < old.lease_until:
        assert new.status == "in_flight", f"a late refusal disturbed the newer send of {new.key}"
    if is_news and old.status == "accepted" and not world.partner.transfers_of(new.key, "paid", "returned"):
        assert new.listed, f"{new.key} was refused after a duplicate, and is on no list"
