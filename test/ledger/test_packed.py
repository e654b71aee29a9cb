"""gzip files and ZIP archives are opened, and each file in them is read."""

import gzip
import io
import random
import struct
import tarfile
import zipfile

import psycopg
import pytest
from workbooks import workbook, zipped

HEADER = "item_id,amount,currency,booked_on\n"
FIRST = (HEADER + "a,1,USD,2026-03-01\n").encode()
SECOND = b"booked_on;item_id;amount;currency\n2026-03-02;b;2,50;USD\n"
SHEET = workbook([HEADER.strip().split(","), ["c", 3, "USD", "2026-03-03"]])

PACKED = {
    "gzip": (gzip.compress(FIRST), "a"),
    "joined gzip": (gzip.compress(FIRST[:20]) + gzip.compress(FIRST[20:]) + gzip.compress(b""), "a"),
    "gzipped workbook": (gzip.compress(SHEET), "c"),
    "zip": (zipped({"1.csv": FIRST, "in/": "", "in/2.csv": SECOND, "3.xlsx": SHEET}), "abc"),
    "stored zip": (zipped({"1.csv": FIRST}, zipfile.ZIP_STORED), "a"),
    "zip from a Mac": (zipped({"1.csv": FIRST, "__MACOSX/._1.csv": b"\0\5", ".DS_Store": b"\0"}), "a"),
    "nested": (zipped({"1.csv.gz": gzip.compress(FIRST), "2.zip": zipped({"2.csv": SECOND})}), "ab"),
}


@pytest.mark.parametrize("case", PACKED)
@pytest.mark.parametrize("overlap", [None, "merge"])
def test_packed(ledger, case, overlap):
    content, ids = PACKED[case]
    assert sorted(ledger.read(content, "item_id", overlap=overlap)) == list(ids)


def test_a_packed_file_overlaps_with_its_plain_self(ledger):
    ledger.load(FIRST)
    assert ledger.load(zipped({"1.csv": FIRST, "2.csv": SECOND}), overlap="merge")[1:] == (2, 1, 1, 0)


@pytest.mark.parametrize("pack", [lambda data: gzip.compress(data, 1), lambda data: zipped({"big.csv": data})])
def test_a_large_object_beyond_what_is_kept_in_memory(ledger, pack):
    rng = random.Random(1)
    rows = "".join(f"id{n},{n},USD,01/02/2026,{rng.randbytes(50).hex() * 40}\n" for n in range(2500))
    content = pack(f"{HEADER.strip()},note\n{rows}last,0,USD,13/02/2026,\n".encode())
    (oid,) = ledger.db.execute("SELECT lo_from_bytea(0, %b)", [content]).fetchone()
    query = "SELECT rows_added FROM batchrecon.import_ledger_lo(%s, %s::oid)"
    assert ledger.db.execute(query, [ledger.partner, oid]).fetchone() == (2501,)
    assert ledger.rows("item_id, booked_on") == [*(f"id{n} 2026-02-01" for n in range(2500)), "last 2026-02-13"]


def with_stated_size(size):
    content = bytearray(zipped({"1.csv": FIRST}))
    struct.pack_into("<I", content, content.index(b"PK\1\2") + 24, size)
    return bytes(content)


def with_password():
    content = bytearray(zipped({"1.csv": FIRST}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


def tarred():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("1.csv"))
    return packed.getvalue()


REFUSED = {
    "cut gzip": (gzip.compress(FIRST)[:-1], "the gzip file is cut off"),
    "wrong gzip checksum": (gzip.compress(FIRST)[:-8] + bytes(8), "the gzip file is damaged"),
    "text after gzip": (gzip.compress(FIRST) + b"b,1,USD,2026-03-01\n", "the gzip file is damaged"),
    "empty gzip": (gzip.compress(b""), "the file is empty"),
    "cut zip": (zipped({"1.csv": FIRST, "2.csv": SECOND})[:-40], "damaged or cut off"),
    "wrong zip checksum": (zipped({"1.csv": FIRST}, zipfile.ZIP_STORED).replace(b"a,1", b"a,7"), "damaged"),
    "understated size": (with_stated_size(10), "damaged"),
    "overstated size": (with_stated_size(1000), "damaged"),
    "large zip": (with_stated_size(300 << 20), "too large when it is unpacked"),
    "empty zip": (zipped({}), "holds no file"),
    "password": (with_password(), "has a password"),
    "PDF beside it": (zipped({"1.csv": FIRST, "1.pdf": "%PDF-1.7"}), "PDF"),
    "deep": (gzip.compress(gzip.compress(gzip.compress(gzip.compress(FIRST)))), "at most 3 deep"),
    "tar": (tarred(), "a tar archive"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(ledger, case):
    content, cause = REFUSED[case]
    assert cause in ledger.refusal(content)


@pytest.mark.once
def test_a_gzip_bomb_is_refused_before_its_end(ledger):
    ledger.db.execute("SET temp_file_limit = '150MB'")
    assert "too large when it is unpacked" in ledger.refusal(gzip.compress(b"\n" * (1 << 20)) * 5000)


def test_an_error_names_the_file_in_the_archive(ledger):
    with pytest.raises(psycopg.DataError) as caught:
        ledger.load(zipped({"good.csv": FIRST, "bäd.csv": FIRST + b"b,x,USD,2026-03-01\n"}))
    assert 'file "bäd.csv" of the archive' in caught.value.diag.context
    assert ledger.rows() == []
