"""The extension is the same, and works the same, on a server that is set up in an unusual way."""

import re

import catalog
from books import check_that_work_goes_on, column, live_a_little, value
from harness import Cluster, Installation

UNUSUAL = {"standard_conforming_strings": "off", "DateStyle": "SQL, DMY", "IntervalStyle": "sql_standard"}


def test_installed_and_used_under_unusual_settings(cluster, database):
    unusual = f"{database}_unusual"
    cluster.create_database(unusual, extension=False)
    with cluster.connect() as db:
        for name, setting in UNUSUAL.items():
            db.execute(f"ALTER DATABASE {unusual} SET {name} = '{setting}'")
    with cluster.connect(unusual) as db:
        db.execute("CREATE EXTENSION batchrecon")
    assert catalog.differences(cluster, database, unusual) == ""

    live_a_little(cluster, unusual)
    check_that_work_goes_on(cluster, unusual)


def test_no_function_has_a_backslash_whose_meaning_depends_on_the_caller(db):
    """A body is parsed when it is called, under the caller's standard_conforming_strings."""
    bodies = "SELECT prosrc FROM pg_proc WHERE pronamespace = 'batchrecon'::regnamespace"
    pieces = re.compile(r"--.*|(\$\w*\$)(?s:.*?)\1|\bE'(?:\\.|[^'\\])*'|(?P<plain>'[^']*')")
    plain = [piece["plain"] for body in column(db, bodies) for piece in pieces.finditer(body) if piece["plain"]]
    assert plain
    assert [string for string in plain if "\\" in string] == []


def test_parallel_workers_load_a_library_that_is_not_on_the_path():
    def install_elsewhere(installation):
        installation.install_this_tree()
        (library,) = installation.staged("pkglibdir").glob("batchrecon-*")
        (control,) = installation.staged("sharedir").glob("extension/batchrecon--*.control")
        control.write_text(f"module_pathname = '{library.rename(installation.folder / library.name)}'\n")

    with (
        Installation(install=install_elsewhere) as installation,
        Cluster(installation, log_min_messages="debug1") as cluster,
    ):
        cluster.create_database("shop")
        with cluster.connect("shop") as db:
            db.execute("CREATE TABLE ours AS SELECT n::text AS item_id, n AS amount FROM generate_series(1, 20000) n")
            db.execute("CREATE TABLE theirs AS SELECT * FROM ours WHERE amount > 1")
            db.execute("SET min_parallel_table_scan_size = 0")
            assert value(db, "SELECT item_id FROM batchrecon.reconcile_tables('ours', 'theirs')") == "1"
        assert "parallel worker" in cluster.log.read_text()
