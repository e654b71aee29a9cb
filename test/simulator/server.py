"""What befalls the database server: time passes, its clock steps, it fails over, and a backup is restored."""

import copy

from simulator import network, people, senders
from simulator.promises import FINISHED
from simulator.world import DAY


def pass_time(world):
    world.now += world.pace * world.random.choice([1, 5, 5, 20, 20, 45, 70, 150])
    world.set_clock()


def step_the_clock(world):
    """It goes wrong by a day or a year, or is put right. Inquiries that were timed by it are made again."""
    if not world.clock_error and world.chance(0.7):
        return
    world.clock_error = 0 if world.clock_error else world.random.choice([DAY, 365 * DAY, -DAY])
    world.clock_stepped_at = world.now
    world.inquiries.clear()
    world.note(f"the clock is now {world.clock_error} s ahead")
    world.set_clock()


def hold(world):
    world.call("hold_after_recovery()")
    world.call("set_partner('acme', paused => false)")
    for key in world.payments:
        world.evidence[key].held = True
    world.is_restored = False


def lose_a_claim(world):
    """A failover that the server cannot detect takes back a claim whose batch has been sent."""
    if not world.is_restored:
        batches = set(world.batches)
        with world.db.transaction(force_rollback=True):
            senders.claim(world)
        world.batches = batches
        hold(world)


def back_up(world):
    if not world.is_restored:
        world.note("a backup is taken")
        world.db.execute("CALL pg_temp.back_up()")
        world.backup = copy.deepcopy((world.evidence, world.batches))
        world.sent_since_backup = {}


def restore(world):
    if not world.backup:
        return
    world.note("the backup is restored")
    world.db.execute("CALL pg_temp.restore()")
    world.evidence, world.batches = copy.deepcopy(world.backup)
    world.is_restored, world.restored_at = True, world.now
    world.set_clock()
    world.look()
    world.before = world.payments
    world.inquiries = [inquiry for inquiry in world.inquiries if inquiry.key in world.payments]

    world.lost |= world.sent_since_backup
    for key in world.sent_since_backup:
        if key not in world.payments or world.payments[key].status in FINISHED:
            world.unheld_keys.add(key)


def lose_a_second_try(world):
    """A payment that the backup has as given up goes out again before the restore."""
    if not world.is_restored and (payments := people.given_up(world)):
        back_up(world)
        people.pay_again(world, world.random.choice(payments))
        senders.claim(world)
        while world.requests:
            network.arrive(world)
        restore(world)


def recover(world):
    """An operator notices the restore, and takes the way out that is true."""
    if not world.is_restored:
        return
    [(reason,)] = world.read("SELECT recovery_hold FROM health")
    assert reason, "health does not show the restore"
    if world.sent_since_backup:
        hold(world)
    else:
        world.call("resume_sending('nothing was sent since the backup')")
        world.is_restored = False
