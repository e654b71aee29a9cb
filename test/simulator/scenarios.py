"""Kinds of world. Each makes one family of faults likely, which an even mix of all steps would seldom reach."""

from dataclasses import dataclass, field

from simulator import audit, network, people, senders, server

# How often each step is taken.
EVERYDAY = {
    server.pass_time: 10,
    senders.request: 4,
    senders.replay: 3,
    senders.refund: 3,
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
NO_PEOPLE = {people.inquire: 0, people.guess: 0, people.cancel: 0, people.replace: 0, senders.refund: 0}
RETURNS = {network.capture_more: 3, network.take_back: 4, network.reverse_a_return: 2}
CHANGES_OF_MIND = {network.refuse_after_all: 3, network.pay_after_all: 3}
WRONG_CLOCKS = {server.step_the_clock: 4}
RESTORES = {
    server.back_up: 1.5,
    server.restore: 0.8,
    server.recover: 6,
    server.lose_a_claim: 0.3,
    server.lose_a_second_try: 0.6,
    people.repeat_lost_work: 4,
}


@dataclass
class Scenario:
    """A world takes one value from each tuple."""

    steps: dict = field(default_factory=dict)  # in addition to the everyday ones, or in their place
    windows: tuple = (None, None, 90, 150, 2000)  # for how long the partner drops repeats
    losses: tuple = (0.05, 0.3, 0.8)  # the share of what the partner says that never arrives
    readiness: tuple = (0, 0, 0.7)  # the share of items that it pays without more ado
    most_under_way: tuple = (2, 4, 20)  # with few, more befalls each


SCENARIOS = [
    Scenario(),
    Scenario(NO_PEOPLE, windows=(90, 150, 2000), losses=(0.5, 0.9), most_under_way=(20,)),
    Scenario(
        RETURNS | {senders.refund: 8, people.replace: 6}, losses=(0.05,), readiness=(0.5, 0.9), most_under_way=(2, 4)
    ),
    Scenario(CHANGES_OF_MIND, losses=(0.05, 0.4)),
    Scenario(CHANGES_OF_MIND | {people.inquire: 12, people.sign_off: 4}, windows=(None, 2000), losses=(0.5,)),
    Scenario(WRONG_CLOCKS, losses=(0.3, 0.9), most_under_way=(20,)),
    Scenario(RESTORES, most_under_way=(4, 20)),
    Scenario(RETURNS | CHANGES_OF_MIND | WRONG_CLOCKS | RESTORES),
]
