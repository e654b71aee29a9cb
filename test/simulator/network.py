"""What the partner does, and how word of it gets back: late, twice, out of order, or never."""

import json

from simulator import reactions
from simulator.partner import OUTCOMES, REFUSALS, Return, Statement
from simulator.world import Report

# The partner


def arrive(world):
    world.requests = [request for request in world.requests if world.now < request.deadline]
    if not world.requests:
        return
    request = world.take(world.requests)
    answers = [world.partner.receive(*item, request.batch_id, world.now) for item in request.amounts.items()]
    world.arrivals[request.batch_id] = [transfer for transfer, _ in answers]
    statements = [statement for _, statement in answers]
    world.note(f"the partner: {[(statement.item_id, statement.word) for statement in statements]}")

    world.random.shuffle(statements)
    if not world.chance(world.loss):
        left_out = int(world.chance(0.15))
        world.reports.append(Report(request.batch_id, statements[left_out:]))
    world.reports += [Report(None, [statement]) for statement in statements if world.chance((1 - world.loss) / 3)]


def announce(world, transfer):
    """By webhook, and to a poll of each batch that brought it."""
    world.note(f"the partner: {transfer.item_id} is now {transfer.word}, for {transfer.captured}")
    for batch_id in (None, transfer.batch_id, *transfer.repeats):
        if not world.chance(world.loss):
            world.reports.append(Report(batch_id, [world.partner.describe(transfer)]))


def announce_return(world, transfer, returned):
    world.note(f"the partner: {transfer.item_id} has {returned}")
    for _ in range(2):
        if not world.chance(world.loss):
            world.reports.append(Report(None, [world.partner.describe_return(transfer, returned)]))


def excuse_order(world, transfer):
    world.excused_orders.add(world.payment_of(transfer).order_id)


def settle(world):
    arrived_by = world.now - world.holding_time
    if transfer := world.partner.some_transfer(lambda each: each.state == "held" and each.arrived_at <= arrived_by):
        transfer.state = world.random.choice(["paid", "paid", "paid", *REFUSALS])
        announce(world, transfer)


def capture_more(world):
    """Now and then more than was requested."""
    if world.partner.captures_in_parts and (transfer := world.partner.some_transfer(lambda each: each.word == "paid")):
        transfer.captured += world.random.choice([1, 2])
        if transfer.captured > transfer.requested:
            excuse_order(world, transfer)
        announce(world, transfer)


def take_back(world):
    if transfer := world.partner.some_transfer(lambda each: each.word == "paid"):
        left = transfer.captured - transfer.returned
        returned = Return(f"return_{len(transfer.returns) + 1}", world.random.choice([left, left, (left + 1) // 2]))
        transfer.returns.append(returned)
        if world.chance(0.8):
            announce_return(world, transfer, returned)
        if transfer.word == "returned" and world.chance(0.4):
            announce(world, transfer)


def reverse_a_return(world):
    if transfer := world.partner.some_transfer(lambda each: each.returned):
        returned = world.random.choice([each for each in transfer.returns if not each.reversed])
        returned.reversed = True
        excuse_order(world, transfer)
        announce_return(world, transfer, returned)


def refuse_after_all(world):
    """As a bank does that rejects a transfer which it had accepted."""
    if transfer := world.partner.some_transfer(lambda each: each.state == "paid" and not each.returns):
        transfer.state = world.random.choice(list(REFUSALS))
        announce(world, transfer)


def pay_after_all(world):
    if transfer := world.partner.some_transfer(lambda each: each.state in REFUSALS):
        transfer.state = "paid"
        world.excused_keys.add(transfer.item_id)
        excuse_order(world, transfer)
        announce(world, transfer)


# The way back


def record_statement(world, batch_id, statement):
    key, word, amount = statement.item_id, statement.word, statement.amount
    reason = word if word in REFUSALS else None
    if statement.return_id:
        world.call("record_return(%s, %s, %s, %s)", key, statement.return_id, amount, statement.reversed)
    elif batch_id:
        world.call("record_result(%s, %s, %s, %s, amount => %s)", batch_id, key, OUTCOMES[word], reason, amount)
    else:
        world.call("record_webhook(%s, %s, %s, amount => %s)", key, OUTCOMES[word], reason, amount)


def record_response(world, report):
    results = [
        {"item_id": each.item_id, "status": each.word} | ({"reason": each.word} if each.word in REFUSALS else {})
        for each in report.statements
    ]
    body = json.dumps({"results": results})
    world.call("record_response(%s, %s, %s::text)", report.batch_id, report.http_status, body)


def is_for_this_database(world, report):
    """A restore or a failover may have taken its batch or its payment."""
    if report.batch_id:
        return report.batch_id in world.batches
    return report.statements[0].item_id in world.payments


def deliver(world):
    world.reports = [report for report in world.reports if is_for_this_database(world, report)]
    if not world.reports:
        return
    report = world.take(world.reports, stays=0.2)
    has_amounts = any(statement.amount for statement in report.statements)
    if report.statements and (report.batch_id is None or has_amounts or world.chance(0.3)):
        for statement in report.statements:
            with reactions.checked(world, report.batch_id, [statement]):
                record_statement(world, report.batch_id, statement)
    else:
        with reactions.checked(world, report.batch_id, report.statements):
            record_response(world, report)


def report_on_a_whole_batch(world):
    """A group status, which is true of every item whose own result has not come."""
    if not (batches := [batch_id for batch_id in world.arrivals if batch_id in world.batches]):
        return
    batch_id = world.random.choice(batches)
    settled, others = [], []
    for transfer in world.arrivals[batch_id]:
        has_own_result = batch_id in world.evidence[transfer.item_id].batches_that_said("paid", *REFUSALS)
        (settled if has_own_result else others).append(transfer)

    word = others[0].word if others else world.random.choice(["paid", "invalid_account"])
    if word in ("paid", *REFUSALS) and all(transfer.word == word for transfer in others):
        with reactions.left_alone(world, [transfer.item_id for transfer in settled]):
            world.call("record_result(%s, NULL, %s)", batch_id, OUTCOMES[word])
        for transfer in others:
            world.evidence[transfer.item_id].statements.add(Statement(transfer.item_id, word))
