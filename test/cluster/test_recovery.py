"""Failovers and restores under load. test_guard.py has each way in which the server tells them apart."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from books import live_a_little, psql, value, wait_until
from copies import Copy, replicate_synchronously
from load import Load, order


@pytest.fixture
def standby(own_cluster):
    with Copy(own_cluster, "--write-recovery-conf") as standby:
        with own_cluster.connect() as db:
            db.execute("ALTER ROLE test_sender SET synchronous_commit = off")
        replicate_synchronously(own_cluster)
        yield standby


def test_promotion_of_a_synchronous_standby_under_load(own_cluster, standby):
    with Load(f"host={own_cluster.folder},{standby.folder} dbname=shop target_session_attrs=read-write") as load:
        with load.running():
            for _ in range(5):
                load.wait_for_progress()
            own_cluster.stop("immediate")
            standby.promote()
        load.settle()
        load.check(standby)


def test_a_standby_serves_readers(own_cluster, standby):
    live_a_little(own_cluster, "shop")
    standby.catch_up(own_cluster)
    psql(standby, "shop", "test/cluster/reading.sql")


def test_a_claim_waits_for_the_standby_whatever_synchronous_commit_says(own_cluster, standby):
    with own_cluster.connect("shop") as db, own_cluster.connect("shop", "test_sender") as sender:
        db.execute(
            "SELECT batchrecon.set_partner('acme', 'mina'), batchrecon.request_payment('k', 'acme', 1, 1, 'USD')"
        )
        standby.stop()
        with ThreadPoolExecutor() as pool:
            claim = pool.submit(value, sender, "SELECT item_id FROM batchrecon.claim_batch('acme')")
            waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
            wait_until(lambda: claim.done() or value(db, waiting), "the claim")
            waited = not claim.done()
            standby.start()
        assert (waited, claim.result()) == (True, "k")


def test_an_older_backup_pays_nothing_twice_once_it_is_held(own_cluster):
    with Load(own_cluster.dsn("shop")) as load:
        with load.running():
            pass
        with closing(load.connect("app")) as app:
            for _ in range(10):
                load.request_some(app)

        pending, last_in_backup = load.requested[-50:], next(load.numbers)

        def both_are_paid():
            """One that the backup has as pending, and one that it lacks."""
            paid = {int(booking.item_id.removeprefix("pay_")) for booking in load.partner.ledger[:]}
            return paid.intersection(pending) and max(paid) > last_in_backup

        with Copy(own_cluster) as backup:
            with load.running():
                wait_until(both_are_paid, "sends")
            own_cluster.stop("immediate")

            load.dsn = backup.dsn("shop")
            with closing(load.connect("operator")) as load.operator:
                recover(load)
                load.settle()
                load.check(backup)


def recover(load):
    """The steps of docs/operations.md."""
    db = load.operator
    known = dict(db.query("SELECT idempotency_key, status FROM batchrecon.outbox"))
    assert any(known.get(booking.item_id) == "pending" for booking in load.partner.ledger)
    db.query("SELECT batchrecon.hold_after_recovery()")
    with closing(load.connect("sender")) as sender:
        assert load.send(sender) == []

    [load.imported] = db.query("SELECT count(*) FROM batchrecon.ledger_entries")[0]
    load.keep_books(db)
    lost = db.query(
        """SELECT batchrecon.adopt_payments('acme', array_agg(item_id), array_agg(substr(item_id, 5)),
                                            array_agg(ledger_amount), array_agg(currency))
             FROM batchrecon.reconcile('acme') WHERE kind = 'missing_in_outbox'"""
    )
    assert lost

    # Clients repeat all that they ever asked for. What was adopted is a replay, and the rest is new.
    with closing(load.connect("app")) as app:
        load.request(app, load.requested)
        for number in load.checkouts:
            app.query("SELECT batchrecon.request_payment(%s, 'acme', %s, %s, %s, claim => true)", *order(number))
