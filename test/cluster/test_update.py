"""From the real 0.1.0 to this tree, by ALTER EXTENSION UPDATE and by restoring a dump."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import catalog
import manual
import psycopg
import pytest
from books import check_that_work_goes_on, column, grant_levels, grants, psql, resume_sending, run, value, wait_until
from harness import Cluster, Installation, first_release
from psycopg import errors

pytestmark = pytest.mark.skipif(not first_release.is_in_git(), reason="git does not have 0.1.0")

UPDATE = "ALTER EXTENSION batchrecon UPDATE"
DOCUMENTED = """outbox attempts work_items discrepancies reconciliation_runs health partners actions assignments
    ledger_entries ledger_imports retry_log sqlstate_actions reconcile() reconcile_totals()"""
USERS_OWN = "our_payments our_work our_ledger our_findings our_totals our_finding_count our_receipts"

# The advice in it is prose, which may be reworded.
NOT_COMPARED = "next_step"

# Ages and lapsed leases depend on the time, so every look is taken at this one.
NOW = f"SET batchrecon.test_clock = {int(time.time()) + 1800}"


def rows(cluster, database, like=None):
    """The rows of each documented relation, in the columns that it has in an earlier result of this function."""
    found = {}
    with cluster.connect(database) as db:
        db.execute(f"{NOW}; SET search_path = public, batchrecon")
        for name in f"{DOCUMENTED} {USERS_OWN}".split():
            cursor = db.execute(f"SELECT * FROM {name}")
            names = [described.name for described in cursor.description]
            columns = like[name][0] if like else names
            assert names[: len(columns)] == columns
            lines = (str({c: v for c, v in zip(columns, row, strict=False) if c != NOT_COMPARED}) for row in cursor)

            # A row that 0.1.0 took as a replica lacks the line 0 of other rows from no file. A restore fills it in.
            found[name] = columns, sorted(line.replace("'line': None", "'line': 0") for line in lines)
    return found


def next_run(db):
    db.execute(NOW)
    return sorted(db.execute("SELECT partner, opened, carried, closed FROM batchrecon.run_reconciliation()"))


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A server on which 0.1.0 filled the database "old", and which was then given this tree's files."""
    with Installation(install=first_release.install) as installation, Cluster(installation) as cluster:
        cluster.create_database("old")
        with cluster.connect("old") as db:
            grant_levels(db)
        psql(cluster, "old", "test/cluster/history.sql", first_release.tree(installation))
        psql(cluster, "old", "test/cluster/more_history_0_1_0.sql")
        dump = tmp_path_factory.mktemp("old") / "dump"
        run(cluster, "old", "pg_dump", "--format=custom", "-f", dump)
        before = rows(cluster, "old")
        with cluster.connect("old") as db, db.transaction(force_rollback=True):
            run_result = next_run(db)

        cluster.create_database("unused")
        installation.install_this_tree()
        cluster.create_database("fresh")
        with cluster.connect("fresh") as db:
            grant_levels(db)
        yield SimpleNamespace(cluster=cluster, dump=dump, rows=before, next_run=run_result)


@pytest.fixture
def copy(old):
    """The name of a database in which nothing is yet created."""
    yield "shop"
    run(old.cluster, "postgres", "dropdb", "--force", "shop")


@pytest.fixture
def outdated(old, copy):
    old.cluster.create_database(copy, "TEMPLATE old", extension=False)
    return copy


def restore(old, database, *options):
    old.cluster.create_database(database, extension=False)
    run(old.cluster, database, "pg_restore", "--exit-on-error", "-d", database, *options, old.dump)


@pytest.fixture(params=["update", "restore"])
def updated(request, old, copy):
    if request.param == "update":
        old.cluster.create_database(copy, "TEMPLATE old", extension=False)
        run(old.cluster, copy, "psql", "-c", UPDATE)
    else:
        restore(old, copy)
        resume_sending(old.cluster, copy)
    return copy


def test_the_old_database_has_every_status(old):
    statuses = set(re.findall(r"'status': '(\w+)'", "".join(old.rows["outbox"][1])))
    assert len(statuses) == 9
    assert all(found for _, found in old.rows.values())


def test_the_catalog_equals_a_fresh_one(old, updated):
    if found := catalog.differences(old.cluster, "fresh", updated):
        pytest.fail(found, pytrace=False)


def test_the_comparison_sees_what_a_script_could_forget(old):
    found = catalog.differences(old.cluster, "fresh", "old")
    for part in ("holidays date[]", "CREATE TABLE", "COMMENT ON", "GRANT ", "|batchrecon.data_version|", "member|"):
        assert re.search(f"^-.*{re.escape(part)}", found, re.MULTILINE)


def test_every_row_and_finding_is_the_same_and_work_goes_on(old, updated):
    for name, (columns, found) in rows(old.cluster, updated, old.rows).items():
        assert [row for row in found if "'resume_sending'" not in row] == old.rows[name][1], (name, columns)

    with old.cluster.connect(updated) as db:
        assert next_run(db) == old.next_run
        db.execute("REFRESH MATERIALIZED VIEW our_kept_findings")
        assert value(db, "SELECT count(*) FROM our_kept_findings") == len(old.rows["reconcile()"][1])
        assert value(db, "SELECT our_webhook('resent')") == "accepted"
        ours = "SELECT sum(amount) FROM batchrecon.movements WHERE partner = 'bank'"
        assert value(db, ours) == value(db, "SELECT outbox_amount FROM our_totals")
        assert value(db, "SELECT amount FROM batchrecon.refund_payment('last', 'refunded')") == -15
    check_that_work_goes_on(old.cluster, updated)


def test_the_next_dump_still_carries_the_grants(old, updated, tmp_path):
    """What an extension's script grants, PostgreSQL leaves out of dumps."""
    run(old.cluster, updated, "pg_dump", "-f", tmp_path / "dump")
    old.cluster.create_database("again", extension=False)
    psql(old.cluster, "again", tmp_path / "dump")
    with old.cluster.connect("again") as again, old.cluster.connect("fresh") as fresh:
        assert grants(again) == grants(fresh)
    run(old.cluster, "postgres", "dropdb", "again")


def test_a_restored_dump_is_refused_until_it_is_converted(old, copy):
    restore(old, copy, "--single-transaction")
    with old.cluster.connect(copy) as db:
        for statement in (
            "SELECT batchrecon.request_payment('new', 'bank', 1, 1, 'EUR')",
            "SELECT batchrecon.claim_batch('bank')",
            "SELECT batchrecon.record_webhook('silent', 'accepted')",
            "SELECT batchrecon.set_partner('new', 'jo')",
            "SELECT batchrecon.import_ledger('bank', 'item_id,amount,currency,booked_on')",
            "INSERT INTO batchrecon.ledger_entries VALUES ('bank', 'x', NULL, NULL, 1, 'EUR', current_date)",
            "SELECT batchrecon.sign_off('bank', 'twice', 'why')",
            "SELECT batchrecon.purge_history('0')",
            "SELECT batchrecon.reconcile()",
            "SELECT batchrecon.reconcile_totals()",
            "SELECT batchrecon.run_reconciliation()",
            "SELECT batchrecon.close_period('bank', '2024-01-31')",
        ):
            with pytest.raises(psycopg.Error, match="(?s)0.1.0.*hold_after_recovery.*resume_sending") as raised:
                db.execute(statement)
            assert raised.value.sqlstate == "RC002"
        with old.cluster.connect(copy, "test_reader") as reader:
            assert "0.1.0" in value(reader, "SELECT recovery_hold, * FROM batchrecon.health")

        assert value(db, "SELECT batchrecon.hold_after_recovery()") > 0
        assert value(db, "SELECT status FROM batchrecon.outbox WHERE idempotency_key = 'waiting'") == "unknown"
        movements = value(db, "SELECT count(*) FROM batchrecon.movements")
        db.execute("SELECT batchrecon.resume_sending('a second way out converts nothing again')")
        assert value(db, "SELECT count(*) FROM batchrecon.movements") == movements > 0


def test_a_daily_run_in_the_middle_of_a_restore_does_not_hide_it(old, copy):
    restore(old, copy, "--section=pre-data")
    with old.cluster.connect(copy) as db:
        db.execute("SELECT batchrecon.run_reconciliation()")
        run(old.cluster, copy, "pg_restore", "--exit-on-error", "--section=data", "-d", copy, old.dump)
        assert "0.1.0" in value(db, "SELECT batchrecon.recovery_hold()")


def test_a_database_that_was_never_used_updates_too(old):
    with old.cluster.connect("unused") as db:
        grant_levels(db)
        db.execute(UPDATE)
    assert catalog.differences(old.cluster, "fresh", "unused") == ""


def test_users_indexes_triggers_and_narrower_grants_survive(old, outdated):
    with old.cluster.connect(outdated) as db:
        db.execute("""
            CREATE TABLE heard (name text);
            CREATE FUNCTION hear() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN INSERT INTO public.heard VALUES (TG_TABLE_NAME); RETURN NULL; END';
            CREATE TRIGGER ours AFTER INSERT OR UPDATE ON batchrecon.payment_requests
                FOR EACH ROW EXECUTE FUNCTION hear();
            CREATE TRIGGER ours AFTER INSERT ON batchrecon.ledger_entries FOR EACH ROW EXECUTE FUNCTION hear();
            CREATE INDEX our_orders ON batchrecon.payment_requests (order_id);
            CREATE INDEX our_items ON batchrecon.ledger_entries (item_id);
            GRANT EXECUTE ON FUNCTION batchrecon.record_webhook, batchrecon.sign_off TO pg_monitor;
            ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO pg_monitor;
            ALTER DEFAULT PRIVILEGES GRANT ALL ON ROUTINES TO pg_monitor""")
        db.execute(UPDATE)

        held = {name.partition("(")[0] for name, grantee, _ in grants(db) if grantee == "pg_monitor"}
        assert held == {"batchrecon.record_webhook", "batchrecon.sign_off"}
        db.execute("SELECT batchrecon.request_payment('new', 'bank', 'order-new', 1, 'EUR')")
        db.execute("SELECT batchrecon.import_ledger('bank', 'item_id,amount,currency,booked_on\nnew,1,EUR,2024-01-01')")
        assert column(db, "TABLE heard") == ["payment_requests", "ledger_entries"]
        db.execute("CREATE EXTENSION amcheck")
        db.execute("SELECT bt_index_check('batchrecon.our_orders', true), bt_index_check('batchrecon.our_items', true)")


def test_sessions_that_loaded_the_old_library_go_on(old, outdated):
    request = "SELECT replayed FROM batchrecon.request_payment(%s, 'bank', 1, 1, 'EUR')"
    with old.cluster.connect(outdated) as db, old.cluster.connect(outdated, "test_app") as app:
        assert not value(app, request, "before")
        db.execute("SELECT batchrecon.clock()")
        db.execute(UPDATE)
        assert (value(app, request, "before"), value(app, request, "after")) == (True, False)

        db.execute("SET batchrecon.test_clock = 2000000000; SET min_parallel_table_scan_size = 0")
        assert value(db, "SELECT extract(epoch FROM batchrecon.clock())") == 2000000000
        assert value(db, "SELECT count(*) FROM batchrecon.reconcile()") > 0


@pytest.mark.parametrize(
    "call",
    [
        "record_webhook('silent', 'accepted')",
        "import_ledger('bank', 'item_id,amount,currency,booked_on\nnew,1,EUR,2024-01-01')",
        "run_reconciliation()",
    ],
)
def test_old_code_that_waited_for_the_update_does_not_write_to_the_new_tables(old, outdated, call):
    with old.cluster.connect(outdated) as db, old.cluster.connect(outdated) as late, ThreadPoolExecutor() as pool:
        with db.transaction():
            db.execute(UPDATE)
            waiting = pool.submit(late.execute, f"SELECT batchrecon.{call}")
            wait_until(lambda: value(db, "SELECT pg_blocking_pids(%s)", late.info.backend_pid), "the call to wait")
        assert isinstance(waiting.exception(), errors.DatabaseError)
        late.execute(f"SELECT batchrecon.{call}")


def test_a_monitor_that_polls_meanwhile_causes_no_deadlock(old, outdated):
    sessions = [old.cluster.connect(outdated) for _ in range(3)]
    with sessions[0] as slow, sessions[1] as db, sessions[2] as monitor, ThreadPoolExecutor() as pool:
        with slow.transaction():
            slow.execute("TABLE batchrecon.differences")
            calls = []
            for session, statement in ((db, UPDATE), (monitor, "TABLE batchrecon.health")):
                pid = session.info.backend_pid
                calls.append(pool.submit(session.execute, statement))
                wait_until(lambda pid=pid: value(slow, "SELECT pg_blocking_pids(%s)", pid), statement)
        assert [call.exception() for call in calls] == [None, None]


def test_where_the_old_library_is_gone_a_call_names_the_step(old, outdated):
    installation = old.cluster.installation
    library = installation.staged("pkglibdir") / "batchrecon.so"
    aside = library.rename(library.with_suffix(".aside"))
    try:
        installation.install_this_tree()
        with old.cluster.connect(outdated) as db:
            for symbol in column(db, "SELECT prosrc FROM pg_proc WHERE probin = '$libdir/batchrecon'"):
                db.execute(f"CREATE FUNCTION pg_temp.{symbol}() RETURNS void LANGUAGE c AS '$libdir/batchrecon'")
            for query in ("SELECT batchrecon.claim_batch('bank')", "TABLE batchrecon.health"):
                with pytest.raises(psycopg.Error, match=UPDATE):
                    db.execute(query)
            db.execute(UPDATE)
            assert column(db, "SELECT item_id FROM batchrecon.claim_batch('acme')") == ["waiting"]
    finally:
        aside.replace(library)


@pytest.mark.once
def test_the_sql_of_the_old_manual_still_runs(cluster, installation):
    tree = first_release.tree(installation)
    for page in [tree / "README.md", *sorted(tree.glob("docs/*.md"))]:
        script = "\n".join(block.sql for block in manual.blocks_of(page.read_text()))
        cluster.create_database("old_manual", extension="CREATE EXTENSION batchrecon" not in script)
        command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1"]
        env = cluster.env("old_manual")
        done = subprocess.run(command, input=script, cwd=tree, env=env, capture_output=True, text=True)
        run(cluster, "postgres", "dropdb", "old_manual")
        assert done.returncode == 0, f"{page.name}: {done.stderr}"
