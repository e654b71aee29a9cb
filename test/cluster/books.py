"""What a database holds, and the roles that work in it."""

import subprocess
import time

import pytest
from harness import ROOT
from psycopg import errors

LEVELS = ("app", "sender", "operator", "reader")


def role(level):
    return f"test_{level}"


def create_roles(db):
    for name in map(role, LEVELS):
        if value(db, "SELECT to_regrole(%s)", name) is None:
            db.execute(f"CREATE ROLE {name} LOGIN")


def grant_levels(db):
    create_roles(db)
    for level in LEVELS:
        db.execute("SELECT batchrecon.grant_access(%s, %s)", [role(level), level])


def value(db, query, *args):
    return db.execute(query, args or None).fetchone()[0]


def column(db, query, *args):
    return [row[0] for row in db.execute(query, args or None)]


def run(cluster, database, *command, tree=ROOT):
    """Runs a client program, and returns its output."""
    done = subprocess.run(command, cwd=tree, env=cluster.env(database), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def psql(cluster, database, script, tree=ROOT):
    return run(cluster, database, "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", script, tree=tree)


def live_a_little(cluster, database):
    """Leaves rows in every table."""
    with cluster.connect(database) as db:
        grant_levels(db)
    psql(cluster, database, "test/cluster/history.sql")


def dumped(db, kind):
    query = """SELECT c.oid::regclass::text FROM pg_class c, pg_extension
                WHERE extname = 'batchrecon' AND c.oid = ANY (extconfig) AND relkind = %s"""
    return column(db, query, kind)


def tables(db):
    """The count and a digest of the rows in each table that a dump carries."""
    digest = 'SELECT count(*), md5(string_agg(t::text, chr(10) ORDER BY t::text COLLATE "C")) FROM {} t'
    return {name: db.execute(digest.format(name)).fetchone() for name in dumped(db, "r")}


def sequences(db):
    return {name: db.execute(f"SELECT last_value, is_called FROM {name}").fetchone() for name in dumped(db, "S")}


def grants(db):
    """Of everyone but the owner."""
    query = """
        SELECT name, grantee::regrole::text, privilege_type
          FROM (SELECT oid::regprocedure::text, pronamespace, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
                UNION ALL SELECT oid::regclass::text, relnamespace, relacl FROM pg_class
                UNION ALL SELECT relname || '.' || attname, relnamespace, attacl
                            FROM pg_attribute JOIN pg_class ON oid = attrelid
                UNION ALL SELECT nspname, oid, nspacl FROM pg_namespace) lists (name, schema, list), aclexplode(list)
         WHERE schema = 'batchrecon'::regnamespace AND grantee <> grantor"""
    return set(db.execute(query))


def amcheck(db):
    db.execute("CREATE EXTENSION IF NOT EXISTS amcheck")
    ours = "pg_class c WHERE relnamespace = 'batchrecon'::regnamespace"
    heaps = f"SELECT v.* FROM (SELECT oid FROM {ours} AND relkind = 'r' OFFSET 0) c, verify_heapam(oid, false, true) v"
    assert db.execute(heaps).fetchall() == []
    btrees = f"{ours} AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')"
    assert column(db, f"SELECT bt_index_parent_check(oid, true, true) FROM {btrees}")


def wait_until(condition, what):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.02)


def resume_sending(cluster, database):
    with cluster.connect(database, role("operator")) as operator:
        operator.execute("SELECT batchrecon.resume_sending('nothing was sent after the dump')")


def check_that_work_goes_on(cluster, database):
    """Each level does its part, on what history.sql left."""
    request = """SELECT status, replayed FROM batchrecon.request_payment(
                     %s, 'acme', %s, 10.5, 'usd', '{"name": "민아", "iban": "DE02"}')"""
    with cluster.connect(database, "test_app") as app:
        assert app.execute(request, ["paid", "order-paid"]).fetchone() == ("accepted", True)
        assert app.execute(request, ["new", "order-new"]).fetchone() == ("pending", False)
        with pytest.raises(errors.UniqueViolation):
            app.execute(request, ["again", "order-paid"])
        assert value(app, "SELECT amount FROM batchrecon.refund_payment('rest', 'paid')") == -10
        assert value(app, """SELECT result FROM batchrecon.begin_request('points', '{"user": 1}')""") == {"granted": 5}

    with cluster.connect(database, "test_sender") as sender:
        batch = dict(sender.execute("SELECT item_id, batch_id FROM batchrecon.claim_batch('acme')").fetchall())
        assert set(batch) == {"waiting", "new", "rest"}
        assert value(sender, "SELECT status FROM batchrecon.record_result(%s, 'new', 'accepted')", batch["new"]) == (
            "accepted"
        )

    with cluster.connect(database, "test_operator") as operator:
        sends = "SELECT outcome FROM batchrecon.attempts WHERE idempotency_key = 'held' ORDER BY claimed_at"
        assert column(operator, sends) == ["retry", None]
        operator.execute("SELECT batchrecon.resolve_payment('held', 'accepted', 'the partner says so')")

        added = "SELECT rows_added FROM batchrecon.import_ledger('acme', %s)"
        header = b"item_id,amount,currency,booked_on\n"
        assert value(operator, added, header + b"paid,10.50,USD,2024-01-04\n") == 0
        assert value(operator, added, header + b"new,10.51,USD,2024-01-05\n") == 1
        operator.execute("SELECT batchrecon.run_reconciliation()")
        still_open = "SELECT kind FROM batchrecon.discrepancies WHERE item_id = %s AND closed_at IS NULL"
        assert column(operator, still_open, "new") == ["amount_mismatch"]
        assert column(operator, still_open, "stray") == []

    with cluster.connect(database) as db:
        amcheck(db)
        with pytest.raises(errors.DependentObjectsStillExist):
            db.execute("DROP EXTENSION batchrecon")
