"""import_ledger() beside COPY into a table with one index on (partner, item_id)."""

import random
import time
from datetime import date, timedelta

from psycopg.types.json import Jsonb

COLUMNS = "partner, item_id, partner_reference, kind, amount, currency, booked_on"
DATABASE = "bench_import"

# The peer's table. Like ours it compares ids byte by byte, which is also its fastest way.
PEER = """
CREATE TABLE peer (partner text COLLATE "C" NOT NULL, item_id text COLLATE "C", partner_reference text,
                   kind text NOT NULL, amount numeric NOT NULL, currency text NOT NULL, booked_on date NOT NULL);
CREATE INDEX ON peer (partner, item_id)"""

ENTRY = """<Ntry><Amt Ccy="{4}">{3}</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts>BOOK</Sts><BookgDt><Dt>{5}</Dt></BookgDt>
<ValDt><Dt>{5}</Dt></ValDt><AcctSvcrRef>{1}</AcctSvcrRef>
<BkTxCd><Domn><Cd>PMNT</Cd><Fmly><Cd>RCDT</Cd><SubFmlyCd>ESCT</SubFmlyCd></Fmly></Domn></BkTxCd>
<NtryDtls><TxDtls><Refs><EndToEndId>{0}</EndToEndId></Refs><RmtInf><Ustrd>Order</Ustrd></RmtInf></TxDtls></NtryDtls>
</Ntry>
"""


def payments(count):
    rng = random.Random(count)
    days = [str(date(2026, 3, 1) + timedelta(n)) for n in range(7)]
    for _ in range(count):
        ids = f"{rng.getrandbits(128):032x}", f"psp_{rng.getrandbits(64):016x}"
        cents = rng.randrange(1, 100_000)
        yield *ids, "payment", f"{cents // 100}.{cents % 100:02}", rng.choice(("USD", "EUR")), rng.choice(days)


def write_csv(path, count):
    with open(path, "w") as file:
        file.write(COLUMNS.replace(" ", "") + "\n")
        file.writelines(f"acme,{','.join(row)}\n" for row in payments(count))


def write_camt(path, count):
    with open(path, "w") as file:
        file.write('<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><BkToCstmrStmt><Stmt>\n')
        file.writelines(ENTRY.format(*row) for row in payments(count))
        file.write("</Stmt></BkToCstmrStmt></Document>\n")


def best_time(db, table, statement, arguments, repeats):
    """Each run starts from an empty table and a checkpoint, and includes its commit."""
    times = []
    for _ in range(repeats):
        db.execute(f"TRUNCATE {table}")
        db.execute("CHECKPOINT")
        start = time.perf_counter()
        db.execute(statement, arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def contents(db, table):
    return db.execute(f"SELECT count(*), sum(hashtextextended(({COLUMNS})::text, 0)) FROM {table}").fetchone()


def measure(cluster, db, count, description, write_ours):
    """Both read a file that is already on the server: ours as a large object, the peer from its disk."""
    path = cluster.folder / "ledger"
    repeats = 20 if count <= 10_000 else 1
    write_ours(path, count)
    (file,) = db.execute("SELECT lo_import(%s)", [str(path)]).fetchone()
    ours = best_time(
        db,
        ", ".join(f"batchrecon.ledger_{name}" for name in ("entries", "imports", "fingerprints")),
        "SELECT batchrecon.import_ledger_lo('acme', %s, format => %s)",
        [file, Jsonb(description)],
        repeats,
    )
    db.execute("SELECT lo_unlink(%s)", [file])

    if write_ours is not write_csv:
        write_csv(path, count)
    peer = best_time(db, "peer", f"COPY peer FROM '{path}' (FORMAT csv, HEADER)", None, repeats)
    path.unlink()

    found = contents(db, "batchrecon.ledger_entries")
    assert found == contents(db, "peer") and found[0] == count, "the import and COPY gave different rows"
    return ours, peer


def run(cluster, scale):
    """Yields (label, our seconds, the peer's seconds). COPY cannot read XML, so it gets those rows as CSV."""
    cases = [
        ("import {:,} rows", 1_000_000 * scale, {}, write_csv),
        ("import {:,} rows", 5_000_000 * scale, {}, write_csv),
        ("import {:,} rows, overlap merge", 1_000_000 * scale, {"overlap": "merge"}, write_csv),
        ("import {:,} rows", 10_000, {}, write_csv),
        ("import {:,} rows", 100, {}, write_csv),
        ("import {:,} camt.053 entries (peer: as CSV)", 200_000 * scale, {"preset": "camt053"}, write_camt),
    ]
    cluster.create_database(DATABASE)
    with cluster.connect(DATABASE) as db:
        db.execute("SELECT batchrecon.set_partner('acme', owner => 'mina')")
        db.execute(PEER)
        for label, size, description, write_ours in cases:
            count = max(1, round(size))
            yield label.format(count), *measure(cluster, db, count, description, write_ours)
    with cluster.connect() as db:
        db.execute(f"DROP DATABASE {DATABASE} WITH (FORCE)")
