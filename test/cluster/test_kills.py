"""KILLS and SEED in the environment make a longer run, or another one."""

import os
import random
import signal
import time
from contextlib import closing, suppress

from books import value
from load import Load
from sender import Database

KILLS = int(os.environ.get("KILLS", 20))
SEED = int(os.environ.get("SEED", 1))

BACKENDS = "SELECT pid FROM pg_stat_activity WHERE usename LIKE 'test%%' ORDER BY state = 'active' DESC, random()"


def terminate_the_backends(cluster, db):
    db.query(f"SELECT pg_terminate_backend(pid) FROM ({BACKENDS}) backends")


def kill(db, processes):
    """The postmaster then ends the others, and recovers."""
    victim = db.query(processes)[0].pid
    with suppress(ProcessLookupError):
        os.kill(victim, signal.SIGKILL)


def kill_a_backend(cluster, db):
    kill(db, BACKENDS)


def kill_the_wal_writer(cluster, db):
    kill(db, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")


def stop_the_server_dead(cluster, db):
    cluster.stop("immediate")
    cluster.start()


WAYS = [terminate_the_backends, kill_a_backend, kill_the_wal_writer, stop_the_server_dead]


def test_kills_lose_nothing_and_pay_nothing_twice(own_cluster):
    chance = random.Random(SEED)
    with own_cluster.connect() as db:
        # A crash then really takes back a sender's last commits, and must spare its claims.
        db.execute("ALTER ROLE test_sender SET synchronous_commit = off")

    with Load(own_cluster.dsn("shop")) as load, closing(Database(own_cluster.dsn())) as db:
        with load.running():
            for number in range(KILLS):
                time.sleep(chance.uniform(0, 0.1))
                WAYS[number % len(WAYS)](own_cluster, db)
                load.wait_for_progress()
        load.settle()
        load.check(own_cluster)
        print(f"{KILLS} kills, {len(load.requested) + len(load.checkouts)} payments, {load.partner.batches} batches")

    assert own_cluster.log.read_text().count("automatic recovery in progress") >= KILLS // 2
    assert "Segmentation fault" not in own_cluster.log.read_text()


def test_a_claim_outlives_a_crash_whatever_synchronous_commit_says(own_cluster):
    with own_cluster.connect("shop") as db:
        db.execute(
            "SELECT batchrecon.set_partner('acme', 'mina'), batchrecon.request_payment('k', 'acme', 1, 1, 'USD')"
        )
        writer = value(db, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
        os.kill(writer, signal.SIGSTOP)
        try:
            db.execute("SET synchronous_commit = off")
            db.execute("SELECT batchrecon.claim_batch('acme')")
        finally:
            os.kill(writer, signal.SIGKILL)
        own_cluster.stop("immediate")
    own_cluster.start()
    with own_cluster.connect("shop") as db:
        assert value(db, "SELECT status FROM batchrecon.outbox") == "in_flight"
