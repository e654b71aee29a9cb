from concurrent.futures import ThreadPoolExecutor

import pytest
from books import create_roles, value, wait_until
from psycopg import errors

REQUEST = "SELECT batchrecon.set_partner('acme', 'mina'), batchrecon.request_payment('k', 'acme', 1, 1, 'USD')"


def installed(db):
    return value(db, "SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'batchrecon')")


@pytest.mark.parametrize(
    "statement",
    [
        "DROP EXTENSION batchrecon",
        'DROP EXTENSION IF EXISTS other, "batchrecon" RESTRICT -- CASCADE',
        "DO $$BEGIN EXECUTE 'DROP EXTENSION ' || 'batch' || 'recon'; END$$",
        "SELECT set_config('search_path', '', false); DROP EXTENSION batchrecon",
        "SET session_replication_role = replica; DROP EXTENSION batchrecon",
    ],
)
def test_a_plain_drop_is_refused(db, statement):
    db.execute(REQUEST)
    with pytest.raises(errors.DependentObjectsStillExist, match="(?s)holds payments.*pg_dump.*CASCADE"):
        db.execute(statement)


def test_so_is_dropping_what_its_owner_owns(db):
    with db.transaction(force_rollback=True):
        db.execute("DROP SCHEMA batchrecon CASCADE; CREATE ROLE installer SUPERUSER; SET ROLE installer")
        db.execute(f"CREATE EXTENSION batchrecon; RESET ROLE; {REQUEST}")
        with pytest.raises(errors.DependentObjectsStillExist, match="holds payments"):
            db.execute("DROP OWNED BY installer")


@pytest.mark.parametrize("statement", ["DROP EXTENSION batchrecon CASCADE", "DROP SCHEMA batchrecon CASCADE"])
def test_cascade_proceeds_and_leaves_nothing(db, statement):
    db.execute(REQUEST)
    db.execute(statement)
    assert not installed(db)
    assert value(db, "SELECT count(*) FROM pg_event_trigger") == 0
    db.execute("CREATE EXTENSION batchrecon")


def test_it_can_be_dropped_before_the_first_payment(db):
    db.execute("SELECT batchrecon.set_partner('acme', 'mina')")
    db.execute("DROP EXTENSION batchrecon")
    assert not installed(db)


def test_other_drops_are_left_alone(db):
    create_roles(db)
    db.execute(REQUEST)
    db.execute("CREATE EXTENSION amcheck; DROP EXTENSION amcheck; DROP OWNED BY test_app")
    assert installed(db)


def test_another_extensions_drop_runs_none_of_our_sql(db):
    """Our SQL runs as the owner of partners, so it would fail here."""
    db.execute("ALTER TABLE batchrecon.partners RENAME TO aside; CREATE EXTENSION amcheck")
    db.execute("DROP EXTENSION amcheck")
    assert installed(db)


def test_a_first_payment_that_commits_meanwhile_is_seen(cluster, database, db):
    with cluster.connect(database, autocommit=False) as app, ThreadPoolExecutor() as pool:
        app.execute(REQUEST)
        drop = pool.submit(db.execute, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; DROP EXTENSION batchrecon")
        wait_until(lambda: value(app, "SELECT pg_blocking_pids(%s)", db.info.backend_pid), "the drop to wait")
        app.commit()
        assert isinstance(drop.exception(), errors.DependentObjectsStillExist)


def test_someone_who_may_not_drop_it_holds_up_no_payment(cluster, database, db):
    create_roles(db)
    with db.transaction(), cluster.connect(database, "test_reader") as reader:
        db.execute(REQUEST)
        with pytest.raises(errors.InsufficientPrivilege):
            reader.execute("SET lock_timeout = '10s'; DROP EXTENSION batchrecon")
