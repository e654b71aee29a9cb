"""An import among the rest of the server: rights, users' additions, progress, memory, dumps."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from bank_files import CAMT, bai2, bai2_account, entry, mt940, statement
from psycopg.types.json import Jsonb

HEADER = "item_id,amount,currency,booked_on\n"


def payments(numbers):
    return HEADER + "".join(f"pay_{n},1.50,USD,2026-03-01\n" for n in numbers)


@pytest.fixture
def ledger(new_ledger, database):
    """In a database of its own, since these tests change the tables."""
    return new_ledger(database=database)


def one(connection, query, *arguments):
    return connection.execute(query, arguments or None).fetchone()[0]


def peak_kilobytes(db):
    return int(re.search(r"VmPeak:\s+(\d+)", one(db, "SELECT pg_read_file('/proc/self/status')"))[1])


def test_a_large_object_needs_only_the_right_to_read_it(ledger):
    db = ledger.db
    theirs = one(db, "SELECT lo_from_bytea(0, %s)", payments([1]).encode())
    db.execute("CREATE ROLE ledger_clerk")
    db.execute("GRANT EXECUTE ON FUNCTION batchrecon.import_ledger_lo, batchrecon.void_import TO ledger_clerk")
    db.execute("SET ROLE ledger_clerk")
    query = "SELECT rows_added FROM batchrecon.import_ledger_lo(%s, %s)"
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="large object"):
        one(db, query, ledger.partner, theirs)

    for count, numbers in [(20_000, range(20_000)), (1, [-1])]:
        own = one(db, "SELECT lo_from_bytea(0, %s)", payments(numbers).encode())
        assert one(db, query, ledger.partner, own) == count
    assert ledger.void(2) == (1, 0)
    db.execute("RESET ROLE")
    assert (
        one(db, "SELECT imported_by || voided_by FROM batchrecon.ledger_imports WHERE import_id = 2")
        == 2 * "ledger_clerk"
    )
    assert ledger.warnings == []


def test_users_indexes_and_constraints_are_kept(ledger):
    ledger.db.execute("CREATE UNIQUE INDEX ON batchrecon.ledger_entries (lower(item_id))")
    ledger.db.execute("ALTER TABLE batchrecon.ledger_entries ADD CONSTRAINT small CHECK (amount < 100)")
    assert "duplicate key" in ledger.refusal(payments([*range(1200), 1100]))
    assert '"small"' in ledger.refusal(payments([1]).replace("1.50", "100"))
    assert ledger.load(payments(range(1200)))[2] == 1200


def test_users_row_triggers_fire_and_statement_triggers_do_not(ledger):
    ledger.db.execute("""
        CREATE TABLE fired (what text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO fired VALUES (TG_NAME); RETURN NEW; END';
        CREATE TRIGGER a BEFORE INSERT ON batchrecon.ledger_entries FOR EACH ROW EXECUTE FUNCTION note();
        CREATE TRIGGER b AFTER INSERT ON batchrecon.ledger_entries FOR EACH ROW EXECUTE FUNCTION note();
        CREATE TRIGGER c AFTER INSERT ON batchrecon.ledger_entries EXECUTE FUNCTION note()""")
    ledger.load(payments(range(1200)))
    assert ledger.db.execute("SELECT what, count(*) FROM fired GROUP BY 1 ORDER BY 1").fetchall() == [
        ("a", 1200),
        ("b", 1200),
    ]
    assert ledger.rows("item_id") == [f"pay_{n}" for n in range(1200)]


def test_a_row_trigger_with_a_transition_table(ledger):
    ledger.db.execute("""
        CREATE TABLE seen (count bigint);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO seen SELECT count(*) FROM added; RETURN NULL; END';
        CREATE TRIGGER note AFTER INSERT ON batchrecon.ledger_entries REFERENCING NEW TABLE AS added
            FOR EACH ROW EXECUTE FUNCTION note()""")
    ledger.load(payments(range(3)))
    assert one(ledger.db, "SELECT array_agg(count) FROM seen") == [3, 3, 3]


def test_entry_ids_rise_in_the_order_in_which_rows_come(ledger, new_ledger, database):
    other = new_ledger(ledger.partner, database)
    for session, number in zip([ledger, other, ledger], range(3), strict=True):
        session.load(payments([2 * number, 2 * number + 1]))
    assert ledger.rows("entry_id") == [str(n) for n in range(1, 7)]


def test_an_insert_costs_the_same_for_each_partner(ledger):
    def blocks_for(count):
        query = f"""EXPLAIN (ANALYZE, BUFFERS, FORMAT json)
                    INSERT INTO batchrecon.ledger_entries (partner, amount, currency, booked_on)
                    SELECT 'p' || n, 1, 'USD', '2026-03-01' FROM generate_series(1, {count}) n"""
        return one(ledger.db, query)[0]["Plan"]["Shared Hit Blocks"]

    ledger.db.execute("SELECT count(batchrecon.set_partner('p' || n, 'mina')) FROM generate_series(1, 2000) n")
    assert blocks_for(200) * 12 > blocks_for(2000)


def test_names_in_errors_are_escaped_and_cut(ledger):
    name = "a\x1b[2J\r" + "x" * 100_000
    for query in (
        "INSERT INTO batchrecon.ledger_entries VALUES (%s, NULL, NULL, %s, 1, 'USD', '2026-03-01')",
        "SELECT batchrecon.import_ledger(%s, 'no header', %s)",
    ):
        with pytest.raises(psycopg.Error) as caught:
            ledger.db.execute(query, [ledger.partner, name])
        assert "[2J" in str(caught.value) and "\x1b" not in str(caught.value) and len(str(caught.value)) < 1000


def test_a_read_only_transaction_imports_nothing(ledger):
    ledger.db.execute("SET default_transaction_read_only = on")
    assert "read-only" in ledger.refusal(payments([1]))


def assert_found_cheaply(ledger, import_id, size):
    ledger.db.execute("SET enable_seqscan = off")
    query = f"EXPLAIN (ANALYZE, FORMAT json) SELECT FROM ONLY batchrecon.ledger_entries WHERE import_id = {import_id}"
    scan = one(ledger.db, query)[0]["Plan"]
    assert scan["Actual Rows"] == size and scan["Rows Removed by Index Recheck"] < 13_000


def test_one_imports_rows_are_found_without_reading_the_rest(ledger):
    sizes = [30_000, 10, 30_000, 10, 700, 30_000]
    for import_id, size in enumerate(sizes, 1):
        ledger.load(payments(range(import_id * 100_000, import_id * 100_000 + size)))
    for import_id, size in enumerate(sizes, 1):
        assert_found_cheaply(ledger, import_id, size)


def test_an_import_reads_only_the_history_that_it_may_overlap(ledger):
    def fingerprint_blocks_read(content):
        query = """SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) FROM pg_class
                   WHERE oid = 'batchrecon.ledger_fingerprints'::regclass"""
        with ledger.db.transaction():
            before = one(ledger.db, query)
            ledger.load(content, overlap="merge")
            return one(ledger.db, query) - before

    ledger.load(payments(range(50_000)))
    assert fingerprint_blocks_read(payments([7]).replace("03-01", "03-02")) == 0
    assert 0 < fingerprint_blocks_read(payments([7])) < 20


def test_an_import_shows_progress_and_can_be_cancelled(ledger, db):
    """A row trigger holds the import at its 3000th row."""
    db.execute("""
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NEW; END';
        CREATE TRIGGER hold BEFORE INSERT ON batchrecon.ledger_entries
            FOR EACH ROW WHEN (NEW.line = 3001) EXECUTE FUNCTION hold()""")
    content = payments(range(10_000))
    query = """SELECT pid, relid::regclass::text, bytes_total, bytes_processed BETWEEN 1 AND bytes_total - 1
               FROM pg_stat_progress_copy WHERE datname = current_database() AND tuples_processed > 2900"""
    with ThreadPoolExecutor() as pool:
        refusal = pool.submit(ledger.refusal, content)
        while not (progress := db.execute(query).fetchone()) and not refusal.done():
            pass
        db.execute("SELECT pg_cancel_backend(%s)", [progress[0]])
        assert progress[1:] == ("batchrecon.ledger_entries", len(content), True)
        assert "canceling statement" in refusal.result()
    assert db.execute(query).fetchone() is None


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs /proc")
def test_memory_does_not_grow_with_the_file(ledger, new_ledger, database):
    file = one(ledger.db, "SELECT lo_from_bytea(0, %b)", payments(range(1_000_000)).encode())
    db = new_ledger(database=database).db

    before = peak_kilobytes(db)
    assert one(db, "SELECT rows_added FROM batchrecon.import_ledger_lo(%s, %s)", ledger.partner, file) == 1_000_000
    assert peak_kilobytes(db) - before < 50_000


@pytest.mark.once
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs /proc")
@pytest.mark.parametrize("preset", ["camt053", "mt940", "bai2"])
def test_memory_does_not_grow_with_a_banks_file(ledger, new_ledger, database, preset):
    """The entries are skipped, so that only the reader's memory counts."""
    text = "x" * 300
    content = {
        "camt053": lambda: statement(*[entry("1", after=f"<AddtlNtryInf>{text}</AddtlNtryInf>")] * 50_000),
        "mt940": lambda: mt940(":61:260302C0,NTRFa", f":86:{text}") * 50_000,
        "bai2": lambda: bai2(*[bai2_account(f"16,165,100,,,,{text}")] * 50_000),
    }[preset]()
    file = one(ledger.db, "SELECT lo_from_bytea(0, %b)", content.encode())
    db = new_ledger(database=database).db
    description = Jsonb({"preset": preset, "only": {"column": "account", "equals": "another"}})

    before = peak_kilobytes(db)
    query = "SELECT rows_skipped FROM batchrecon.import_ledger_lo(%s, %s, format => %s)"
    assert one(db, query, ledger.partner, file, description) == 50_000
    assert peak_kilobytes(db) - before < 8000


def test_rows_and_overlaps_survive_dump_and_restore(cluster, ledger, new_ledger, database, tmp_path):
    unchecked, bank = new_ledger(database=database), new_ledger(database=database)
    first, *_ = ledger.load(payments(range(3000)))
    ledger.load(payments(range(2000, 4000)), overlap="merge")
    insert = "INSERT INTO batchrecon.ledger_entries VALUES (%s, 'typed', NULL, NULL, 1, 'USD', '2026-03-01')"
    ledger.db.execute(insert, [ledger.partner])
    ledger.db.execute("SET session_replication_role = replica")
    ledger.db.execute(insert.replace("typed", "loaded"), [ledger.partner])
    ledger.db.execute("RESET session_replication_role")
    ledger.db.execute("ALTER TABLE batchrecon.ledger_entries DISABLE TRIGGER ALL")
    ledger.db.execute(insert.replace("NULL, 1", "'payment', 1"), [unchecked.partner])
    bank.load(statement(entry("1", more="<Sts>PDNG</Sts>"), message=52), **CAMT)
    cluster.create_database("ledgers_restored", extension=False)
    dump = tmp_path / "dump"
    subprocess.run(["pg_dump", "-Fc", "-f", dump], env=cluster.env(database), check=True)
    subprocess.run(["pg_restore", "-j4", "-d", "ledgers_restored", dump], env=cluster.env(), check=True)

    restored = new_ledger(ledger.partner, "ledgers_restored")
    columns = "item_id, amount, entry_id, inserted_at, inserted_by"
    assert restored.rows(columns) == ledger.rows(columns)
    assert len(new_ledger(unchecked.partner, "ledgers_restored").rows()) == 1
    restored_bank = new_ledger(bank.partner, "ledgers_restored")
    assert restored.load(payments(range(3000))) == (first, 3000, 0, 3000, 0)
    assert restored.load(payments([0, 3999, 4000]), overlap="merge") == (4, 3, 1, 2, 0)
    assert restored.void(first) == (3000, 1001)
    restored_bank.load(statement(entry("1")), **CAMT)
    assert restored_bank.rows("kind") == ["payment"]


def test_plain_rows_do_not_slow_the_search_for_an_import(ledger):
    insert = """INSERT INTO batchrecon.ledger_entries (partner, amount, currency, booked_on)
                SELECT %s, n, 'USD', '2026-03-01' FROM generate_series(1, 50000) n"""
    for import_id in (1, 2):
        ledger.load(payments([import_id]))
        ledger.db.execute(insert, [ledger.partner])
    ledger.load(payments([3]))
    assert_found_cheaply(ledger, 3, 1)
