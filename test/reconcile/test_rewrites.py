"""A table that was reloaded after the snapshot would look empty, so reconciling it raises 40001."""

import psycopg
import pytest

SETUP = """
    CREATE TABLE sent AS SELECT 'a' AS item_id, 1 AS amount;
    CREATE TABLE booked (item_id text, amount int) PARTITION BY LIST (item_id);
    CREATE TABLE booked_a PARTITION OF booked FOR VALUES IN ('a');
    INSERT INTO booked VALUES ('a', 2);
    CREATE VIEW sent_view AS TABLE sent;
    CREATE VIEW booked_view AS SELECT * FROM (TABLE booked) nested"""
CHANGES = {
    "truncated": "TRUNCATE sent, booked; INSERT INTO sent VALUES ('a', 1); INSERT INTO booked VALUES ('a', 2)",
    "made anew": """DROP TABLE booked_a; CREATE TABLE booked_a PARTITION OF booked FOR VALUES IN ('a');
                    INSERT INTO booked VALUES ('a', 2)""",
    "dropped": "DROP TABLE booked_a",
}


@pytest.mark.parametrize("suffix", ["", "_view"])
@pytest.mark.parametrize("change", CHANGES)
def test_reconcile_tables(cluster, database, db, suffix, change):
    query = f"SELECT kind FROM batchrecon.reconcile_tables('sent{suffix}', 'booked{suffix}')"
    db.execute(SETUP)
    assert db.execute(query).fetchall() == [("amount_mismatch",)]

    with cluster.connect(database) as early:
        early.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute(CHANGES[change])
        with pytest.raises(psycopg.errors.SerializationFailure):
            early.execute(query)


def test_reconcile(cluster, database, db):
    db.execute("SELECT batchrecon.set_partner('acme', owner => 'mina')")
    with cluster.connect(database) as early:
        early.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute("TRUNCATE batchrecon.ledger_entries")
        with pytest.raises(psycopg.errors.SerializationFailure):
            early.execute("SELECT * FROM batchrecon.reconcile()")


def test_a_rewrite_that_began_before_the_snapshot_counts_by_its_commit(cluster, database, db):
    db.execute("SELECT batchrecon.set_partner('acme', owner => 'mina')")
    begin = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"
    with cluster.connect(database) as oldest, cluster.connect(database) as early, cluster.connect(database) as late:
        oldest.execute("BEGIN; SELECT pg_current_xact_id()")
        db.execute("BEGIN; TRUNCATE batchrecon.ledger_entries")
        late.execute("SELECT pg_current_xact_id()")
        early.execute(begin)
        db.execute("COMMIT")
        late.execute(begin)

        assert late.execute("SELECT * FROM batchrecon.reconcile()").fetchall() == []
        with pytest.raises(psycopg.errors.SerializationFailure):
            early.execute("SELECT * FROM batchrecon.reconcile()")


@pytest.mark.parametrize(
    "change",
    ["void_import(1)", "set_partner('acme', reconcile_from => '2026-01-02')", "close_period('acme', '2026-02-28')"],
)
def test_rows_that_a_close_moved_since_the_snapshot_are_not_moved_again(cluster, database, db, change):
    db.execute("""
        SELECT batchrecon.set_partner('acme', owner => 'mina');
        SELECT batchrecon.adopt_payments('acme', '{a}', '{a}', '{1}', '{USD}', '{2026-01-05}');
        SELECT batchrecon.import_ledger('acme', E'item_id,amount,currency,booked_on\\na,1,USD,2026-01-05\\n')""")
    with cluster.connect(database) as early:
        early.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute("SELECT batchrecon.close_period('acme', '2026-01-31')")
        with pytest.raises(psycopg.errors.SerializationFailure):
            early.execute(f"SELECT batchrecon.{change}")
