"""Drives the extension through SQL against a model partner, and checks promises 2 and 3 after every step."""

from simulator.world import World

STEPS_PER_SEED = 250


def simulate(db, seed):
    """The same seed always takes the same steps. A failure carries the seed, and the steps up to it."""
    world = World(db, seed)
    try:
        for _ in range(STEPS_PER_SEED):
            world.step()
    except Exception as error:
        raise AssertionError("\n".join([*world.journal, f"seed {seed}: {error}"])) from error
    return world
