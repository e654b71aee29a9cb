"""Drives the extension through SQL against a model partner, and checks promises 2, 3 and 6 after every step."""

from pathlib import Path

from simulator import promises
from simulator.scenarios import EVERYDAY, SCENARIOS
from simulator.world import World

STEPS_PER_SEED = 250


def prepare(db):
    """Once for each connection."""
    db.execute((Path(__file__).parent / "world.sql").read_text())


def simulate(db, seed):
    """The same seed always takes the same steps. A failure carries the seed, and the steps up to it."""
    scenario = SCENARIOS[seed % len(SCENARIOS)]
    world = World(db, seed, scenario)
    steps = EVERYDAY | scenario.steps
    weights = [weight * world.random.choice([0.5, 1, 1, 2]) for weight in steps.values()]

    try:
        while world.steps < STEPS_PER_SEED:
            world.begin_step()
            world.random.choices(list(steps), weights)[0](world)
            world.look()
            if len(world.journal) > world.noted:
                world.steps += 1
                promises.check_state(world)
    except Exception as error:
        raise AssertionError("\n".join([*world.journal, f"seed {seed}: {' '.join(str(error).split())}"])) from error
    return world
