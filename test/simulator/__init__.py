"""Drives the extension through SQL against a model partner, and checks promises 2, 3 and 6 after every step."""

from pathlib import Path

from simulator import audit, network, people, promises, senders, server
from simulator.world import World

STEPS_PER_SEED = 250

# How often each step is taken. Every world skews these, so that some have a slow network, and some busy people.
EVERYDAY = {
    server.pass_time: 10,
    senders.request: 4,
    senders.replay: 3,
    senders.refund: 4,
    senders.claim: 14,
    senders.extend: 1,
    network.arrive: 16,
    network.settle: 4,
    network.deliver: 26,
    network.report_on_a_whole_batch: 1,
    people.inquire: 5,
    people.conclude: 5,
    people.guess: 4,
    people.cancel: 1,
    people.replace: 3,
    people.sign_off: 1,
    audit.reconcile: 0.7,
}

# Each world has only some of these groups, since much that they cause is excused, and would hide other faults.
TROUBLES = [
    {network.capture_more: 2},
    {network.take_back: 3},
    {network.take_back: 4, network.reverse_a_return: 2},
    {network.refuse_after_all: 2},
    {network.pay_after_all: 2},
    {server.lose_a_claim: 0.4},
    {server.step_the_clock: 3},
    {server.back_up: 1.5, server.restore: 0.7, server.recover: 8},
]


def prepare(db):
    """Once for each connection."""
    db.execute((Path(__file__).parent / "world.sql").read_text())


def simulate(db, seed):
    """The same seed always takes the same steps. A failure carries the seed, and the steps up to it."""
    world = World(db, seed)
    steps = dict(EVERYDAY)
    for trouble in TROUBLES:
        if world.chance(0.4):
            steps |= trouble
    weights = [weight * world.random.choice([0.25, 1, 1, 2]) for weight in steps.values()]

    try:
        for _ in range(STEPS_PER_SEED):
            world.begin_step()
            world.random.choices(list(steps), weights)[0](world)
            world.look()
            promises.check_state(world)
    except Exception as error:
        raise AssertionError("\n".join([*world.journal, f"seed {seed}: {' '.join(str(error).split())}"])) from error
    return world
