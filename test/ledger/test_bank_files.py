"""What all bank formats share, and public files of each where ../shared is present."""

import csv
import gzip
import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pytest
from bank_files import bai2, bai2_account, balance, charges, detail, entry, instructed, mt940, statement, zipped
from harness import ROOT
from test_public_files import accept

FILES = {
    "csv": "item_id,amount,currency,booked_on\na,1,EUR,2026-03-02\n",
    "camt053": statement(entry("1", detail("a", more=instructed("2") + charges("1"))), head=balance("OPBD", "0", 1)),
    "mt940": mt940(":61:2603020302C1,NTRFNONREF\n/CHGS/EUR1,/", ":86:166?20EREF+a?21SVWZ+b", closing="C260302EUR1,"),
    "bai2": bai2(bai2_account("16,165,100,D,1,0,100,B1,a,text", "88,more", summaries="010,0,,,015,100,,")),
}


@pytest.mark.parametrize("real", FILES)
def test_a_file_in_another_format_names_its_preset(ledger, real):
    for described in FILES.keys() - {real}:
        assert f'{{"preset": "{real}"}}' in ledger.refusal(FILES[real], preset=described)


@pytest.mark.parametrize("preset", FILES)
def test_packed_files(ledger, preset):
    assert ledger.read(gzip.compress(FILES[preset].encode()), "item_id", preset=preset) == ["a"]
    assert ledger.read(
        zipped(FILES[preset], FILES[preset].replace("0302", "0303").replace("03-02", "03-03")), "item_id", preset=preset
    ) == ["a", "a"]


def test_a_description_that_the_database_cannot_hold(cluster, new_ledger):
    with cluster.connect() as connection:
        connection.execute("CREATE DATABASE bank_latin1 ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    with cluster.connect("bank_latin1") as connection:
        connection.execute("CREATE EXTENSION batchrecon")
    content = mt940(":61:260302C1,NTRFa", ":86:Für 김 " + "é" * 5000)
    assert new_ledger(database="bank_latin1").read(content, "description", preset="mt940") == ["Für ? " + "é" * 2043]


@pytest.mark.once
@pytest.mark.parametrize("preset", ["camt053", "mt940", "bai2"])
def test_damaged_files_are_read_or_refused(ledger, preset):
    rng = random.Random(preset)
    whole = FILES[preset]
    for _ in range(200):
        content = whole
        for _ in range(rng.randint(1, 3)):
            at, start = rng.randrange(len(content)), rng.randrange(len(whole))
            piece = rng.choice(["", "9", "é", "\n", "9" * 120, whole[start : start + rng.randrange(40)]])
            content = content[:at] + piece + content[at + rng.choice([0, 1, 1, 8]) :]
        try:
            ledger.read(content, preset=preset)
        except psycopg.Error as error:
            assert error.sqlstate.startswith("22"), content


SHARED = ROOT.parent / "shared"


def samples():
    if not SHARED.is_dir():
        return []
    with open(SHARED / "samples/expected.tsv") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [pytest.param(row, id=row["file"]) for row in rows if row["file"].startswith(("mt940", "bai2", "camt"))]


@pytest.mark.parametrize("sample", samples())
def test_public_sample(ledger, sample):
    encoding = "CP852" if "not UTF-8" in sample["how_established"] else None
    content = (SHARED / "samples" / sample["file"]).read_bytes()
    import_id, *_ = ledger.load(content, preset=sample["file"].split("/")[0], encoding=encoding)
    query = """SELECT currency, sum(amount),
                      (SELECT count(*) FROM batchrecon.ledger_bank_entries WHERE import_id = %(id)s)
               FROM batchrecon.ledger_entries WHERE import_id = %(id)s GROUP BY currency"""
    currency, total = sample["signed_sum"].split()
    assert ledger.db.execute(query, {"id": import_id}).fetchall() == [
        (currency, Decimal(total), int(sample["transactions"]))
    ]


@pytest.mark.parametrize("path", [pytest.param(p, id=p.stem) for p in sorted(SHARED.glob("cases/camt-*.json"))])
def test_case(ledger, path):
    case = json.loads(path.read_text())
    with ledger.db.transaction(force_rollback=True):
        ledger.db.execute(f"SET batchrecon.test_clock = {datetime(2026, 3, 16, 12, tzinfo=UTC).timestamp()}")
        for payment in case.get("payments", []):
            accept(ledger, payment)
        ledger.load(path.with_name(case["file"]).read_bytes(), **case["format"])
        if "rows" in case:
            assert [row.split() for row in ledger.rows("item_id, kind, amount, currency, booked_on")] == case["rows"]
        else:
            assert (
                ledger.db.execute("SELECT * FROM batchrecon.reconcile(%s)", [ledger.partner]).fetchall()
                == case["findings"]
            )
