"""import_ledger() of a workbook and of packed CSV, at two sizes, beside the same rows as plain CSV."""

import gzip
import random
import time

from ledger.workbooks import Number, workbook, zipped

DATABASE = "bench_sheets"
HEADER = ["item_id", "amount", "currency", "booked_on", "fee", "description"]
MARCH_14 = Number(46095, 14)


def files(count):
    """The same rows in each container, plain CSV first."""
    rng = random.Random(count)
    rows = [(f"{rng.getrandbits(128):032x}", rng.randrange(100, 100_000), f"Order {n}") for n in range(count)]
    lines = (f"{key},{cents / 100:.2f},USD,2026-03-14,{cents // 40 / 100:.2f},{text}\n" for key, cents, text in rows)
    plain = (",".join(HEADER) + "\n" + "".join(lines)).encode()
    cells = (
        [key, Number(f"{cents / 100:.17g}"), "USD", MARCH_14, Number(f"{cents // 40 / 100:.17g}"), text]
        for key, cents, text in rows
    )
    return {
        "CSV": plain,
        "gzip": gzip.compress(plain, 1),
        "ZIP": zipped({"ledger.csv": plain}),
        "XLSX": workbook([HEADER, *cells]),
    }


def timed_import(db, partner, content):
    db.execute("SELECT batchrecon.set_partner(%s, owner => 'mina')", [partner])
    (file,) = db.execute("SELECT lo_from_bytea(0, %b)", [content]).fetchone()
    db.execute("CHECKPOINT")
    start = time.perf_counter()
    db.execute("SELECT batchrecon.import_ledger_lo(%s, %s::oid)", [partner, file])
    seconds = time.perf_counter() - start
    query = "SELECT count(*), sum(amount), sum(fee), max(booked_on) FROM batchrecon.ledger_entries WHERE partner = %s"
    return seconds, db.execute(query, [partner]).fetchone()


def run(cluster, scale):
    """Yields (label, our seconds, the seconds for plain CSV)."""
    cluster.create_database(DATABASE)
    with cluster.connect(DATABASE) as db:
        for count in (max(1, round(size * scale)) for size in (50_000, 500_000)):
            results = {name: timed_import(db, f"{name}_{count}".lower(), data) for name, data in files(count).items()}
            plain_seconds, plain_rows = results.pop("CSV")
            for name, (seconds, rows) in results.items():
                assert rows == plain_rows and rows[0] == count, f"{name} and CSV gave different rows"
                yield f"import {count:,} rows as {name} (peer: our import of plain CSV)", seconds, plain_seconds
