"""What the database must make of each thing that the partner says."""

from contextlib import contextmanager

from simulator import promises
from simulator.partner import REFUSALS


def history(world, key):
    return world.read("SELECT event, detail::text FROM history(%s)", key)


@contextmanager
def checked(world, batch_id, statements):
    """Around the call that records these statements."""
    before = world.payments
    news = [each for each in statements if world.evidence[each.item_id].is_news(each, before[each.item_id].amount)]
    histories = {each.item_id: history(world, each.item_id) for each in news}
    yield
    world.look()

    for statement in statements:
        key = statement.item_id
        old, new, evidence = before[key], world.payments[key], world.evidence[key]
        if statement in news and new == old:
            assert history(world, key) != histories[key], f"{statement} changed nothing, and is not in the history"
        if statement.word in REFUSALS:
            check_refusal(world, old, new, batch_id, statement)
        elif statement.word == "paid" and not evidence.disproved:
            check_success(world, old, new, batch_id, statement)
        elif statement.word in ("return", "returned") and not evidence.disproved:
            assert new.is_paid, f"{key} is {new.status}, though it has a return"
        evidence.add(statement, batch_id)


def check_success(world, old, new, batch_id, statement):
    key, evidence = new.key, world.evidence[new.key]
    assert new.is_paid, f"the success of {key} was not kept"

    is_excessive = (statement.amount or 0) > new.amount
    if is_excessive and new.paid > old.paid:
        assert new.contradiction, f"more of {key} was paid than requested, unseen"
    if new.status == "returned":
        return

    paying_batches = evidence.batches_that_said("paid") - {None}
    if old.status == "cancelled" or old.status == "declined" and not old.checkout:
        assert new.contradiction, f"{key} was paid though {old.status}, unseen"
    if batch_id and batch_id not in paying_batches and not old.checkout:
        if batch_id in evidence.refusing_batches and not old.is_paid:
            assert new.contradiction, f"a refused send of {key} succeeded, unseen"
        if paying_batches and not world.partner.window:
            assert new.contradiction, f"two sends of {key} were paid, unseen"

    is_plain = evidence.sends == 1 and not (evidence.held or evidence.touched_by_a_person or is_excessive)
    if old.checkout and is_plain and not old.is_paid and not old.refund_of and not promises.rivals(world, new):
        assert not new.contradiction, f"the checkout {key} passed in the end, and that is a contradiction"


def check_refusal(world, old, new, batch_id, statement):
    key, evidence = new.key, world.evidence[new.key]
    if old.status == "in_flight" and batch_id and batch_id != old.batch_id and world.clock < old.lease_until:
        assert new.status == "in_flight", f"a late refusal disturbed the newer send of {key}"

    is_first_refusal = not any(each.word in REFUSALS for each in evidence.statements)
    if old.status == "accepted" and is_first_refusal and not evidence.disproved:
        refuses_a_success = batch_id and batch_id in evidence.batches_that_said("paid")
        refuses_the_only_send = evidence.sends == 1 and not evidence.held and not old.checkout
        if refuses_a_success or refuses_the_only_send:
            assert statement.word in (new.contradiction or ""), f"{key} was refused after its success, unseen"

    only_a_duplicate = {each.word for each in evidence.statements} & {"paid", "duplicate", "return", "returned"} == {
        "duplicate"
    }
    if old.status == "accepted" and only_a_duplicate and not evidence.touched_by_a_person:
        is_news = statement not in evidence.statements and not world.partner.transfers_of(key, "paid", "held")
        assert new.contradiction or not is_news, f"{key} was refused after a duplicate, unseen"


@contextmanager
def left_alone(world, keys):
    """A result for a whole batch does not speak for an item that has one of its own."""
    before = world.payments
    yield
    world.look()
    for key in keys:
        old, new = before[key], world.payments[key]
        has_relatives = sum(other.order_id == old.order_id for other in before.values()) > 1
        assert new.is_paid == old.is_paid and (has_relatives or new == old), f"the batch's result overruled {key}'s own"
