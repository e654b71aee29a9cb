"""Applications and senders. They keep their two duties and nothing else, and know of no restore."""

from simulator import promises
from simulator.world import MAX_ATTEMPTS, MAX_BACKOFF, Report, Request


def send(world, batch_id, attempts):
    assert not world.is_restored, "a batch was claimed from a restored backup"
    world.look()
    world.batches.add(batch_id)
    for key, attempt in attempts.items():
        assert attempt <= world.evidence[key].attempts_granted + MAX_ATTEMPTS, f"{key} was sent too often"
        promises.check_send(world, world.payments[key])
        world.evidence[key].sends += 1
        world.sent_since_backup[key] = world.payments[key]

    fate = world.random.random()
    if fate < 0.1:
        world.reports.append(Report(batch_id, [], world.random.choice([429, 400, 402])))
    elif fate < 0.9:
        world.requests.append(Request(batch_id, {key: world.payments[key].amount for key in attempts}, world.now))
    if 0.7 < fate < 0.95:
        world.reports.append(Report(batch_id, [], world.random.choice([None, 500])))  # it gave up waiting


def submit(world, function, *args):
    """A checkout is sent by whoever gets its batch_id."""
    columns = "batch_id::text, idempotency_key, attempts, order_id, replayed"
    for batch_id, key, attempt, order_id, replayed in (
        world.call(function, *args, columns=columns, refusable=True) or []
    ):
        # A new request or refund is taken on trust. Only adopting the lost work could show that it repeats some.
        if not replayed and any(payment.order_id == order_id for payment in world.lost.values()):
            world.excused_orders.add(order_id)
        if batch_id:
            send(world, batch_id, {key: attempt})


def request_payment(world, key, order_id, amount, claim):
    submit(world, "request_payment(%s, 'acme', %s::text, %s, 'USD', claim => %s)", key, order_id, amount, claim)


def request(world):
    if sum(payment.status in promises.ON_ITS_WAY for payment in world.payments.values()) >= world.most_under_way:
        return
    key, order_id = world.new_key(), f"order-{world.keys_used}"
    if world.one_per_order and world.payments and world.chance(0.5):
        order_id = world.some_payment("returned", "declined").order_id
    request_payment(world, key, order_id, 10, world.chance(0.25))


def replay(world):
    if not (payment := world.some_payment("pending", "unknown")):
        return
    if payment.refund_of:
        submit(world, "refund_payment(%s, %s, %s, claim => true)", payment.key, payment.refund_of, payment.amount)
    else:
        request_payment(world, payment.key, payment.order_id, payment.amount, True)


def refund(world):
    if payment := world.some_payment("accepted"):
        amount = world.random.choice([None, 2, 4, 6, 10])
        with promises.no_new_excess(world):
            function = "refund_payment(%s, %s, %s, claim => %s)"
            submit(world, function, world.new_key(), payment.key, amount, world.chance(0.25))


def claim(world):
    size = world.random.randint(1, 4)
    [(paused_until,)] = world.call("paused_until('acme') until", columns="date_part('epoch', until)")
    assert (paused_until or 0) <= world.clock + MAX_BACKOFF, "the partner is paused for longer than any backoff"

    columns = "batch_id::text, item_id, attempt"
    rows = world.call("claim_batch('acme', %s)", size, columns=columns, refusable=world.is_restored)
    if rows:
        send(world, rows[0][0], {key: attempt for _, key, attempt in rows})
    world.look()
    if world.is_restored:
        assert rows is None, "claim_batch() did not tell of the restore"
    elif len(rows) < size and not paused_until:
        promises.nothing_is_left_in_the_queue(world)


def extend(world):
    if batches := [request.batch_id for request in world.requests if request.batch_id in world.batches]:
        world.call("extend_lease(%s, '90 s')", world.random.choice(batches), refusable=True)
