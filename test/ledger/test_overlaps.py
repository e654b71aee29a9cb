"""Files that come again, overlap, or are voided."""

import random
from collections import Counter

import psycopg
import pytest
from bank_files import zipped

HEADER = "item_id,amount,currency,booked_on,note\n"


def days(first, last):
    return HEADER + "".join(f"pay_{day},{day},USD,2026-03-{day:02},\n" for day in range(first, last + 1))


def items(first, last):
    return [f"pay_{day}" for day in range(first, last + 1)]


def test_the_same_bytes_add_nothing(ledger):
    content = days(1, 1) + days(1, 1).removeprefix(HEADER)
    import_id, *counts = ledger.load(content)
    assert counts == [2, 2, 0, 0]
    assert ledger.load(content, overlap="keep") == (import_id, 2, 0, 2, 0)
    assert ledger.warnings == []
    assert ledger.load(content, negate=True) == (import_id, 2, 0, 2, 0)
    assert ledger.warnings == ["this file was already imported, with another format"]
    assert ledger.rows("amount") == ["1", "1"]

    ledger.void(import_id)
    assert ledger.load(content)[1:] == (2, 2, 0, 0)


def test_through_moves_on_with_the_same_bytes(ledger):
    def reaches():
        query = "SELECT max(through)::text FROM batchrecon.ledger_imports WHERE partner = %s AND voided_at IS NULL"
        return ledger.db.execute(query, [ledger.partner]).fetchone()[0]

    for through in ("2026-03-02", "2026-03-03", "2026-03-01"):
        ledger.load(days(1, 1), through)
    assert reaches() == "2026-03-03"

    monday, tuesday, again = (ledger.load(HEADER, day) for day in ("2026-03-09", "2026-03-10", "2026-03-10"))
    assert monday[1:] == (0, 0, 0, 0) and monday != tuesday == again
    assert reaches() == "2026-03-10"
    ledger.void(tuesday[0])
    assert reaches() == "2026-03-09"


def test_an_overlap_needs_a_decision(ledger):
    ledger.load(days(1, 10))
    refusal = ledger.refusal(days(8, 15).replace(",", ";").replace("\n", "\r\n"))
    assert all(part in refusal for part in ("3 rows equal", "line 2", '"merge"', '"keep"'))
    assert ledger.load(days(8, 15), overlap="keep")[1:] == (8, 8, 0, 0)


def test_an_overlap_is_a_unique_violation(ledger):
    ledger.load(days(1, 2))
    with pytest.raises(psycopg.errors.UniqueViolation):
        ledger.load(days(2, 3))


def test_files_of_one_archive_overlap_as_others_do(ledger):
    twice = days(3, 3) + days(3, 3).removeprefix(HEADER)
    archive = zipped(days(1, 3), days(2, 4), twice)
    assert "3 rows equal" in ledger.refusal(archive)
    assert len(ledger.read(archive, overlap="keep")) == 8

    first, *_ = ledger.load(days(2, 2))
    assert ledger.load(archive, overlap="merge")[1:] == (8, 4, 4, 0)
    assert ledger.void(first) == (1, 1)
    assert sorted(ledger.rows("item_id")) == sorted([*items(1, 4), "pay_3"])


def test_a_row_that_comes_back_has_all_its_columns(ledger):
    content = "item_id,amount,currency,booked_on,fee,net,net_currency,payout_id,description\n"
    content += "a,10,USD,2026-03-01,1,8,EUR,po_1,Tea\n"
    columns = "item_id, fee, net, net_currency, payout_id, description, inserted_by"
    names = {name: name for name in ("fee", "net", "net_currency", "payout_id", "description")}
    first, *_ = ledger.load(content, **names)
    ledger.load(content + "\n", overlap="merge", **names)
    assert ledger.void(first) == (1, 1)
    assert ledger.rows(columns) == ["a 1 8 EUR po_1 Tea -"]


def test_known_rows_of_version_0_1_0_get_an_entry_id_when_they_come_back(ledger):
    first, *_ = ledger.load(days(1, 2))
    ledger.load(days(1, 3), overlap="merge")
    ledger.db.execute("UPDATE batchrecon.ledger_overlaps SET entry_id = NULL WHERE partner = %s", [ledger.partner])
    assert ledger.void(first) == (2, 2)
    assert ledger.rows("item_id") == items(1, 3) and len(set(ledger.rows("entry_id"))) == 3


def test_a_void_reads_each_later_file_once(new_ledger, database):
    def blocks_to_void_the_first_of(count):
        ledger = new_ledger(database=database)
        query = """SELECT min(import_id) FROM generate_series(1, %s) n, batchrecon.import_ledger(
                       %s, convert_to(%s || 'own_' || n || ',1,USD,2026-03-01,', 'UTF8'),
                       format => '{"overlap": "merge"}')"""
        (first,) = ledger.db.execute(query, [count, ledger.partner, days(1, 1)]).fetchone()
        query = "EXPLAIN (ANALYZE, BUFFERS, FORMAT json) SELECT batchrecon.void_import(%s)"
        plan = ledger.db.execute(query % first).fetchone()[0][0]["Plan"]
        assert len(ledger.rows()) == count
        return plan["Shared Hit Blocks"]

    assert blocks_to_void_the_first_of(300) < 2 * blocks_to_void_the_first_of(30)


def test_only_rows_equal_in_every_cell_overlap(ledger, new_ledger):
    ledger.load(days(1, 2))
    assert ledger.load(days(1, 2).replace(",\n", ",late\n"))[1:] == (2, 2, 0, 0)
    assert new_ledger().load(days(1, 2))[1:] == (2, 2, 0, 0)


def test_merge_then_void(ledger):
    first, *_ = ledger.load(days(1, 10))
    assert ledger.load(days(8, 15), overlap="merge")[1:] == (8, 5, 3, 0)
    assert ledger.rows("item_id") == items(1, 15)
    assert ledger.void(first) == (10, 3)
    assert ledger.rows("item_id") == items(8, 15)
    assert ledger.void(first) == (0, 0)
    assert ledger.load(days(1, 1))[1:] == (1, 1, 0, 0)


def replayed(files):
    """The ledger that only these files give, as imports and lines, and how often each row is in it."""
    lines, held = [], Counter()
    for import_id, (rows, overlap) in files.items():
        earlier = held.copy() if overlap == "merge" else Counter()
        for line, row in enumerate(rows, 2):
            earlier[row] -= 1
            if earlier[row] < 0:
                lines.append(f"{import_id} {line}")
                held[row] += 1
    return lines, held


@pytest.mark.parametrize(("seed", "size", "steps"), [(1, 6, 60), (2, 6, 60), (3, 40, 40), (4, 5000, 12)])
def test_a_void_is_as_if_the_file_had_never_come(ledger, seed, size, steps):
    rng = random.Random(seed)
    files = {}
    for step in range(steps):
        if files and rng.random() < 0.35:
            import_id = rng.choice(list(files))
            del files[import_id]
            ledger.void(import_id)
        else:
            numbers = [rng.choice([0, rng.randrange(size)]) for _ in range(rng.choice([1, size, size]))]
            rows = [f"pay_{n},1,USD,2026-03-0{n % 2 + 1},\n" for n in numbers]
            content = HEADER + "".join(rows) + "\n" * step
            overlap = rng.choice(["merge", "merge", "keep", None])
            if overlap is None and not replayed(files)[1].keys().isdisjoint(rows):
                assert "overlap" in ledger.refusal(content)
            else:
                files[ledger.load(content, overlap=overlap)[0]] = rows, overlap
        assert ledger.rows("import_id, line") == replayed(files)[0]
