"""The same books in another place: dump and restore, pg_upgrade and logical replication."""

import os
from pathlib import Path

import pytest
from books import (
    check_that_work_goes_on,
    grant_levels,
    grants,
    live_a_little,
    psql,
    resume_sending,
    run,
    sequences,
    tables,
    value,
    wait_until,
)
from harness import Cluster, Installation
from psycopg import errors


def everything(cluster, database):
    with cluster.connect(database) as db:
        differences = sorted(db.execute("SELECT r::text FROM batchrecon.reconcile() r"))
        return tables(db), sequences(db), grants(db), differences


def test_the_history_leaves_no_table_empty(cluster, database, db):
    """Or the tests below would say nothing of it."""
    live_a_little(cluster, database)
    assert [name for name, (count, _) in tables(db).items() if count == 0] == []


@pytest.mark.parametrize(
    "dump, restore",
    [
        pytest.param([], None, id="plain"),
        pytest.param(["--inserts", "-U", "test_operator"], None, id="inserts, by an operator"),
        pytest.param(["-Fc"], ["--single-transaction"], id="custom"),
        pytest.param(["-Fd", "-j4"], ["-j4"], id="-j 4"),
    ],
)
def test_dump_and_restore(cluster, database, tmp_path, dump, restore):
    live_a_little(cluster, database)
    copy, file = f"{database}_restored", tmp_path / "dump"
    run(cluster, database, "pg_dump", "--no-sync", "-f", file, *dump)
    cluster.create_database(copy, extension=False)
    if restore:
        run(cluster, copy, "pg_restore", "--exit-on-error", "-d", copy, *restore, file)
    else:
        psql(cluster, copy, file)

    assert everything(cluster, copy) == everything(cluster, database)
    resume_sending(cluster, copy)
    check_that_work_goes_on(cluster, copy)


def test_a_users_foreign_key_restores_by_sections(cluster, database, db, tmp_path):
    """pg_restore --jobs does not know that such a key must wait for the payments, and loads larger tables first."""
    live_a_little(cluster, database)
    db.execute('CREATE TABLE receipts (payment text COLLATE "C" REFERENCES batchrecon.payment_requests)')
    db.execute("INSERT INTO receipts VALUES ('paid')")
    for number in range(25):
        db.execute(f"CREATE TABLE larger_{number} AS SELECT generate_series(1, 5000)")
    db.execute("ANALYZE")
    copy, file = f"{database}_restored", tmp_path / "dump"
    run(cluster, database, "pg_dump", "--no-sync", "--format=custom", "-f", file)
    cluster.create_database(copy, extension=False)
    for section in ("pre-data", "data", "post-data"):
        run(cluster, copy, "pg_restore", "--exit-on-error", "--jobs=4", f"--section={section}", "-d", copy, file)

    assert everything(cluster, copy) == everything(cluster, database)
    with cluster.connect(copy) as restored, pytest.raises(errors.ForeignKeyViolation):
        restored.execute("INSERT INTO receipts VALUES ('never requested')")


@pytest.mark.parametrize("form", ["plain", "custom"])
def test_a_restore_with_clean_replaces_what_is_there(cluster, database, db, tmp_path, form):
    live_a_little(cluster, database)
    before, file = everything(cluster, database), tmp_path / "dump"
    run(cluster, database, "pg_dump", "--no-sync", "--clean", "--format", form, "-f", file)
    db.execute("SELECT batchrecon.request_payment('later', 'acme', 2, 1, 'USD')")
    if form == "custom":
        run(cluster, database, "pg_restore", "--clean", "-d", database, file)
    else:
        psql(cluster, database, file)
    assert everything(cluster, database) == before


class Successor(Cluster):
    """pg_upgrade wants both clusters to agree on checksums, whose default differs between versions."""

    def __init__(self, installation, checksums):
        super().__init__(installation)
        self.checksums = checksums

    def initialise(self):
        super().initialise()
        self.as_server("pg_checksums", "-N", "--enable" if self.checksums else "--disable", self.data, check=False)


def versions_its_columns(installation):
    """Recent minor releases mark every column with an option that earlier ones, of any major version, refuse."""
    return b"pg_attver" in Path(installation.config("bindir"), "postgres").read_bytes()


@pytest.fixture
def newest(installation):
    newest = max(map(Installation, os.environ.get("PG_CONFIGS", "").split()), key=lambda i: i.major, default=None)
    if newest is None or newest.major <= installation.major:
        pytest.skip("PG_CONFIGS names no newer server")
    if versions_its_columns(installation) and not versions_its_columns(newest):
        pytest.skip(f"{newest.config('version')} is too old a minor release to take this server's tables")
    with newest:
        yield newest


def test_pg_upgrade(newest, own_cluster):
    live_a_little(own_cluster, "shop")
    before = everything(own_cluster, "shop")
    with own_cluster.connect() as db:
        checksums = value(db, "SHOW data_checksums") == "on"
    own_cluster.stop()

    with Successor(newest, checksums) as new:
        new.stop()
        options = ["-s", new.folder, "-b", own_cluster.installation.bindir, "-d", own_cluster.data]
        done = new.as_server("pg_upgrade", *options, "-B", newest.bindir, "-D", new.data, "--no-sync", check=False)
        logs = [line for log in new.folder.rglob("*.log") for line in log.read_text().splitlines() if "ERROR" in line]
        assert done.returncode == 0, "\n".join([done.stdout, *logs])
        new.start()
        assert everything(new, "shop") == before
        check_that_work_goes_on(new, "shop")

        # Tables that came through pg_upgrade must still be dumped.
        run(new, "shop", "pg_dump", "-f", new.folder / "dump")
        new.create_database("restored", extension=False)
        psql(new, "restored", new.folder / "dump")
        assert everything(new, "restored") == everything(new, "shop")


@pytest.mark.parametrize("first", ["subscribe", "work"])
def test_logical_replication(own_cluster, cluster, database, db, first):
    """Rows arrive as changes, or in the first copy."""
    with own_cluster.connect("shop") as source:
        source.execute("CREATE PUBLICATION books FOR ALL TABLES")
        if first == "work":
            live_a_little(own_cluster, "shop")
        db.execute(f"CREATE SUBSCRIPTION books CONNECTION '{own_cluster.dsn('shop')}' PUBLICATION books")
        try:
            copying = "SELECT count(*) FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r')"
            wait_until(lambda: value(db, copying) == 0, "the first copy")
            if first == "subscribe":
                live_a_little(own_cluster, "shop")
            source.execute("SELECT batchrecon.purge_history('0')")
            wait_until(lambda: tables(db) == tables(source), "the subscriber to catch up")
        finally:
            db.execute("DROP SUBSCRIPTION books")

        for name, (last, called) in sequences(source).items():
            db.execute("SELECT setval(%s, %s, %s)", [name, last, called])
    grant_levels(db)
    check_that_work_goes_on(cluster, database)
