"""A fresh, an updated and a restored database are alike, shown on a made-up next release."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, Cluster, Installation

HERE = Path(__file__).parent
GRANT_AGAIN = "SELECT batchrecon.grant_access('pg_monitor', 'operator')"
UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


@pytest.fixture(scope="module")
def cluster(installation, tmp_path_factory):
    """Has this release and the next, which adds next_release.sql to the install script and as an update script."""
    tree = shutil.copytree(installation.build, tmp_path_factory.mktemp("next") / "tree")
    control = (tree / "batchrecon.control").read_text()
    current = re.search(r"default_version = '(.*)'", control)[1]
    following = re.sub(r"(\d+)\.\d+$", lambda minor: f"{int(minor[1]) + 1}.0", current)
    change = (HERE / "next_release.sql").read_text()

    def install(copy):
        copy.make(tree, "install")
        (tree / "batchrecon.control").write_text(control.replace(current, following))
        (tree / f"updates/batchrecon--{current}--{following}.sql").write_text(change)
        with open(tree / "src/access/views.sql", "a") as last_part:
            last_part.write(change)
        copy.make(tree, "install")

    with Installation(install=install) as both, Cluster(both) as cluster:
        for name, version in (("fresh", following), ("old", current)):
            cluster.create_database(name, extension=False)
            psql(cluster, name, f"CREATE EXTENSION batchrecon VERSION '{version}';" + (HERE / "work.sql").read_text())
        cluster.create_database("updated", "TEMPLATE old", extension=False)
        psql(cluster, "updated", f"ALTER EXTENSION batchrecon UPDATE; {GRANT_AGAIN}")
        for name in ("old", "updated"):
            cluster.create_database(f"restored_{name}", extension=False)
            psql(cluster, f"restored_{name}", dump(cluster, name))
        psql(cluster, "restored_old", GRANT_AGAIN)
        yield cluster


def psql(cluster, database, script):
    command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1"]
    return subprocess.check_output(command, input=script, text=True, cwd=ROOT, env=cluster.env(database))


def dump(cluster, database, *options):
    return subprocess.check_output(["pg_dump", *options], text=True, env=cluster.env(database))


def describe(cluster, database):
    """Its catalog and its rows, as lines. pg_dump shows both once a copy's objects are cut loose from the extension."""
    cluster.create_database("loose", f"TEMPLATE {database}", extension=False)
    extension = psql(
        cluster,
        "loose",
        """
        SELECT extversion, unnest(extconfig)::regclass::text, unnest(extcondition) FROM pg_extension ORDER BY 2;
        SELECT pg_describe_object(classid, objid, 0) FROM pg_depend WHERE deptype = 'e' ORDER BY 1;
        DELETE FROM pg_depend
        WHERE deptype = 'e' AND refobjid IN (SELECT oid FROM pg_extension WHERE extname <> 'plpgsql');
        DELETE FROM pg_init_privs WHERE privtype = 'e';
        UPDATE pg_extension SET extconfig = NULL, extcondition = NULL;
        """,
    )
    catalog = re.sub(r"(?m)^\\(un)?restrict .*", "", extension + dump(cluster, "loose", "--schema-only"))
    data = dump(cluster, "loose", "--data-only", "--column-inserts", "--no-unlogged-table-data")
    psql(cluster, "postgres", "DROP DATABASE loose")
    return catalog.splitlines(), sorted(re.findall(r"(?ms)^(?:INSERT INTO|SELECT pg_catalog.setval).*?\);$", data))


@pytest.mark.parametrize("database", ["updated", "restored_old", "restored_updated"])
def test_catalog_and_rows(cluster, database):
    catalog, rows = describe(cluster, database)
    assert catalog == describe(cluster, "fresh")[0]
    assert rows == describe(cluster, "updated")[1]


def test_the_same_work_gives_the_same_rows_before_and_after_the_update(cluster):
    fresh, updated = (
        sorted(re.sub(UUID, "", row) for row in describe(cluster, name)[1]) for name in ("fresh", "updated")
    )
    assert fresh == updated
    assert any("batchrecon.payment_requests" in row for row in fresh)


def test_the_comparison_sees_what_an_update_script_could_forget(cluster):
    forgotten = "\n".join(set(describe(cluster, "fresh")[0]) - set(describe(cluster, "old")[0]))
    for part in ("region text", "CREATE INDEX", "COMMENT ON", "GRANT SELECT", "|batchrecon.regions|", "upper(name)"):
        assert part in forgotten
