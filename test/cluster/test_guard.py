"""A sender that knows nothing of a restore or a failover pays nothing twice, and is stopped only when it must be."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from books import column, grant_levels, psql, run, value, wait_until
from copies import Copy, replicate_synchronously

REQUEST = "SELECT batchrecon.request_payment(%s, 'acme', %s, 10, 'USD')"
HOLD = "SELECT recovery_hold FROM batchrecon.health"


def request(cluster, *keys, database="shop"):
    with cluster.connect(database) as db:
        db.execute("SELECT batchrecon.set_partner('acme', 'mina')")
        for key in keys:
            db.execute(REQUEST, [key, key])


def send(cluster, database="shop"):
    """Returns what reached the partner."""
    with cluster.connect(database) as db:
        claimed = db.execute("SELECT batch_id, item_id FROM batchrecon.claim_batch('acme')").fetchall()
        for batch, item in claimed:
            db.execute("SELECT batchrecon.record_result(%s, %s, 'accepted')", [batch, item])
    return sorted(item for _, item in claimed)


@contextmanager
def refused(reason=""):
    with pytest.raises(psycopg.Error, match=f"(?s){reason}.*hold_after_recovery.*resume_sending") as raised:
        yield
    assert raised.value.sqlstate == "RC002"


def check_is_held(cluster, reason, database="shop"):
    """The payment "sent" looks pending here, though the partner has it."""
    with refused(reason):
        send(cluster, database)
    with cluster.connect(database, "test_reader") as reader:
        assert reason in value(reader, HOLD)

    with cluster.connect(database, "test_operator") as operator:
        assert value(operator, "SELECT batchrecon.hold_after_recovery()") == 1
        assert value(operator, HOLD) is None
        operator.execute("SELECT batchrecon.set_partner('acme', paused => false)")
    request(cluster, "later", database=database)
    assert send(cluster, database) == ["later"]


@pytest.fixture
def restored(cluster, database, tmp_path):
    """A dump from just before "sent" was sent, restored."""
    with cluster.connect(database) as db:
        grant_levels(db)
    request(cluster, "sent", database=database)
    run(cluster, database, "pg_dump", "-f", tmp_path / "dump")
    assert send(cluster, database) == ["sent"]
    cluster.create_database(f"{database}_restored", extension=False)
    psql(cluster, f"{database}_restored", tmp_path / "dump")
    return f"{database}_restored"


def test_a_restored_dump(cluster, restored):
    check_is_held(cluster, "a dump was restored", restored)


@pytest.mark.parametrize("again", ["resolve_payment('a', 'retry', 'why'{})", "replace_payment('a', 'b'{})"])
def test_a_declined_payment_that_lost_work_paid_is_not_paid_again_unasked(cluster, database, tmp_path, again):
    again, copy = f"SELECT batchrecon.{again}", f"{database}_restored"
    request(cluster, "a", database=database)
    with cluster.connect(database) as db:
        grant_levels(db)
        db.execute("SELECT batchrecon.set_partner('acme', lease => '1 hour')")
        db.execute("SELECT batchrecon.record_result(batch_id, item_id, 'declined') FROM batchrecon.claim_batch('acme')")
        run(cluster, database, "pg_dump", "-f", tmp_path / "dump")
        db.execute(again.format(""))
    assert len(send(cluster, database)) == 1

    cluster.create_database(copy, extension=False)
    psql(cluster, copy, tmp_path / "dump")
    with cluster.connect(copy, "test_operator") as operator:
        operator.execute("SELECT batchrecon.hold_after_recovery(), batchrecon.set_partner('acme', paused => false)")
        for arguments in ("", ", confirmed_not_paid => true"):
            with pytest.raises(psycopg.Error, match="(?s)work that a recovery lost.*could arrive until") as raised:
                operator.execute(again.format(arguments))
            assert raised.value.sqlstate == "RC002"
    request(cluster, "later", database=copy)
    assert send(cluster, copy) == ["later"]


def test_only_what_trusts_an_unpaid_status_is_refused(cluster, restored):
    with cluster.connect(restored) as db:
        for call in (
            "request_payment('checkout', 'acme', 2, 1, 'USD', claim => true)",
            "cancel_payment('sent', 'why')",
            "replace_payment('sent', 'instead')",
            "resolve_payment('sent', 'retry', 'why', confirmed_not_paid => true)",
        ):
            with refused():
                db.execute(f"SELECT batchrecon.{call}")
        db.execute(REQUEST, ["new", "new"])
        db.execute("SELECT batchrecon.record_webhook('sent', 'accepted'), batchrecon.run_reconciliation()")
        assert value(db, HOLD)


def test_resume_sending_counts_once_it_commits(cluster, restored):
    claim = "SELECT item_id FROM batchrecon.claim_batch('acme')"
    with cluster.connect(restored) as db, cluster.connect(restored) as sender:
        with pytest.raises(psycopg.errors.NullValueNotAllowed):
            db.execute("SELECT batchrecon.resume_sending(NULL)")
        sender.execute(REQUEST, ["sent", "sent"])
        with db.transaction(force_rollback=True):
            db.execute("SELECT batchrecon.resume_sending('a mistake')")
            assert column(db, claim) == ["sent"]
            with refused():
                sender.execute(claim)
        for session in (db, sender):
            with refused():
                session.execute(claim)

        db.execute("SELECT batchrecon.resume_sending('the senders were stopped')")
        assert column(sender, claim) == ["sent"]
        assert db.execute("SELECT action, note FROM batchrecon.actions").fetchall() == [
            ("resume_sending", "the senders were stopped")
        ]


def test_a_write_beside_a_way_out_does_not_bring_the_hold_back(own_cluster):
    request(own_cluster, "first")
    with Copy(own_cluster) as backup, backup.connect("shop") as db, backup.connect("shop") as app:
        with ThreadPoolExecutor() as pool, db.transaction():
            db.execute("SELECT batchrecon.resume_sending('nothing was lost')")
            writing = pool.submit(app.execute, REQUEST, ["new", "new"])
            wait_until(lambda: value(db, "SELECT pg_blocking_pids(%s)", app.info.backend_pid), "the request to wait")
        writing.result()
        assert send(backup) == ["first", "new"]


@pytest.mark.parametrize("dump", [[], ["--schema-only"]])
def test_a_dump_that_holds_no_work_needs_no_step(cluster, database, tmp_path, dump):
    if dump:
        request(cluster, "left out", database=database)
    run(cluster, database, "pg_dump", "-f", tmp_path / "dump", *dump)
    cluster.create_database(f"{database}_restored", extension=False)
    psql(cluster, f"{database}_restored", tmp_path / "dump")
    request(cluster, "first", database=f"{database}_restored")
    assert send(cluster, f"{database}_restored") == ["first"]


@pytest.mark.parametrize("early", ["run_reconciliation()", "set_partner('other', 'jo')"])
def test_a_write_before_the_data_is_loaded_hides_no_restore(cluster, database, tmp_path, early):
    request(cluster, "sent", database=database)
    run(cluster, database, "pg_dump", "--data-only", "-f", tmp_path / "dump")
    cluster.create_database(f"{database}_restored")
    with cluster.connect(f"{database}_restored") as db:
        for _ in range(2):
            db.execute(f"SELECT batchrecon.{early}")
        psql(cluster, f"{database}_restored", tmp_path / "dump")
        with refused("a dump was restored"):
            db.execute("SELECT batchrecon.claim_batch('acme')")


def test_a_copy_from_a_template_is_held_only_if_the_template_was(cluster, database, restored):
    request(cluster, "seeded", database=database)
    cluster.create_database(f"{database}_copy", f"TEMPLATE {database}", extension=False)
    assert send(cluster, f"{database}_copy") == ["seeded"]
    cluster.create_database(f"{restored}_copy", f"TEMPLATE {restored}", extension=False)
    with refused():
        send(cluster, f"{restored}_copy")


def test_a_crash_needs_no_step(own_cluster):
    request(own_cluster, "first")
    own_cluster.stop("immediate")
    own_cluster.start()
    assert send(own_cluster) == ["first"]


def test_a_base_backup_that_is_simply_started(own_cluster):
    request(own_cluster, "sent")
    with Copy(own_cluster) as backup:
        assert send(own_cluster) == ["sent"]
        check_is_held(backup, "started from a base backup")
        backup.stop()
        backup.start()
        assert send(backup) == []


@pytest.mark.parametrize("target, reason", [("before", "to a point in time"), ("", "from an archive")])
def test_an_archive_recovery_even_where_claims_were_synchronous(own_cluster, target, reason):
    def go_on():
        with own_cluster.connect() as db:
            db.execute("SELECT pg_create_restore_point('before')")
        assert send(own_cluster) == ["sent"]

    # Without a target, the archive ends with the backup.
    settings = {
        "restore_command": f"cp {own_cluster.data}/pg_wal/%f %p" if target else "false",
        "recovery_target_name": target,
        "recovery_target_action": "promote",
    }
    with own_cluster.connect() as db:
        db.execute(f"ALTER SYSTEM SET primary_conninfo = 'host={own_cluster.folder}/its-former-primary'")
    with Copy(own_cluster, "--write-recovery-conf"):
        replicate_synchronously(own_cluster)
        request(own_cluster, "sent")
        with Copy(own_cluster, signal="recovery", before_start=go_on, **settings) as recovered:
            recovered.finish_recovery()
            stop_waiting_for_standbys(recovered)
            check_is_held(recovered, reason)


def stop_waiting_for_standbys(cluster):
    with cluster.connect() as db:
        db.execute("ALTER SYSTEM RESET synchronous_standby_names")
        db.execute("SELECT pg_reload_conf()")
        wait_until(lambda: value(db, "SHOW synchronous_standby_names") == "", "the reload")


def lose_a_claim_and_promote(primary, standby):
    request(primary, "sent")
    standby.catch_up(primary)
    standby.stop()
    assert send(primary) == ["sent"]
    primary.stop("immediate")
    standby.start()
    standby.promote()


def test_an_asynchronous_standby(own_cluster):
    with Copy(own_cluster, "--write-recovery-conf") as standby:
        lose_a_claim_and_promote(own_cluster, standby)
        check_is_held(standby, "not replicated synchronously")


def test_of_two_standbys_only_the_synchronous_one_needs_no_step(own_cluster):
    with (
        Copy(own_cluster, "--write-recovery-conf", cluster_name="near") as near,
        Copy(own_cluster, "--write-recovery-conf", cluster_name="far") as far,
    ):
        replicate_synchronously(own_cluster, "near")
        lose_a_claim_and_promote(own_cluster, far)
        check_is_held(far, "did not name")

        near.promote()
        request(near, "later")
        assert send(near) == ["later"]
