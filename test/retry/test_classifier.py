"""The classifier against the server's own list of codes, after a restore, and on a standby."""

import re
import subprocess

from harness import Cluster

ASK = "SELECT batchrecon.is_retryable('AB123'), (batchrecon.classify_sqlstate('23505', 'orders_key')).action"
TEACH = (
    "SELECT batchrecon.override_sqlstate('AB123', 'retry'), batchrecon.register_idempotency_constraint('orders_key')"
)


def test_the_view_has_every_code_and_agrees_with_the_function(installation, db):
    errcodes = (installation.staged("sharedir") / "errcodes.txt").read_text()
    codes = set(re.findall(r"^(\w{5}) +[EWS] ", errcodes, re.MULTILINE))
    rows = db.execute("""
        SELECT a.sqlstate, (a.action, a.may_have_committed) = (c.action, c.may_have_committed)
        FROM batchrecon.sqlstate_actions a, batchrecon.classify_sqlstate(lower(a.sqlstate)) c
        WHERE a.constraint_name IS NULL
    """).fetchall()
    assert len(codes) > 250 and len(rows) == len(codes) + 1
    assert dict(rows) == dict.fromkeys([*codes, None], True)


def test_changes_and_log_survive_a_dump(cluster, database, db):
    db.execute(TEACH + ", batchrecon.log_retry('key', 1, NULL)")
    dump = subprocess.check_output(["pg_dump"], env=cluster.env(database))
    db.execute("DROP SCHEMA batchrecon CASCADE")
    subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1"], input=dump, env=cluster.env(database), check=True)
    assert db.execute(ASK).fetchone() == (True, "reread")
    assert db.execute("SELECT cause FROM batchrecon.retry_log").fetchall() == [("connection_lost",)]


def test_anyone_can_ask_on_a_standby(installation):
    with Cluster(installation) as cluster:
        with cluster.connect() as db:
            db.execute(f"CREATE EXTENSION batchrecon; CREATE ROLE anyone LOGIN; {TEACH}")
        cluster.stop()
        (cluster.data / "standby.signal").touch()
        (cluster.data / "standby.signal").chmod(0o666)
        cluster.start()
        with cluster.connect(user="anyone") as db:
            assert db.execute("SELECT pg_is_in_recovery()").fetchone() == (True,)
            assert db.execute(ASK).fetchone() == (True, "reread")
            assert ("AB123",) in db.execute("SELECT sqlstate FROM batchrecon.sqlstate_actions").fetchall()
