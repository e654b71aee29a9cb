"""import_ledger() beside COPY, or xmltable, into a table with one index on (partner, item_id)."""

import random
from collections import namedtuple
from datetime import date, timedelta

from bench.timing import timed
from psycopg.types.json import Jsonb

COLUMNS = "partner, item_id, partner_reference, kind, amount, currency, booked_on, fee, net, net_currency, description"
DATABASE = "bench_import"
OUR_TABLES = ", ".join(
    f"batchrecon.ledger_{name}" for name in ("entries", "imports", "fingerprints", "bank_entries", "statements")
)

# The peer's table. Like ours it compares ids byte by byte, which is also its fastest way.
PEER = """
CREATE TABLE peer (partner text COLLATE "C" NOT NULL, item_id text COLLATE "C", partner_reference text,
                   kind text NOT NULL, amount numeric NOT NULL, currency text NOT NULL, booked_on date NOT NULL,
                   fee numeric, net numeric, net_currency text, description text);
CREATE INDEX ON peer (partner, item_id)"""

COPY = "COPY peer FROM '{path}' (FORMAT csv, HEADER)"

XMLTABLE = """
INSERT INTO peer
SELECT 'acme', item_id, reference, CASE direction WHEN 'CRDT' THEN 'payment' ELSE 'other' END,
       amount, currency, booked_on, NULL, amount, currency, description
  FROM xmltable(XMLNAMESPACES ('urn:iso:std:iso:20022:tech:xsd:camt.053.001.02' AS c),
                '/c:Document/c:BkToCstmrStmt/c:Stmt/c:Ntry' PASSING xmlparse(DOCUMENT pg_read_file('{path}'))
                COLUMNS item_id text PATH 'c:NtryDtls/c:TxDtls/c:Refs/c:EndToEndId',
                        reference text PATH 'c:AcctSvcrRef', direction text PATH 'c:CdtDbtInd',
                        amount numeric PATH 'c:Amt', currency text PATH 'c:Amt/@Ccy',
                        booked_on date PATH 'c:BookgDt/c:Dt',
                        description text PATH 'c:NtryDtls/c:TxDtls/c:RmtInf/c:Ustrd')"""

CAMT_ENTRY = """<Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts>BOOK</Sts>
<BookgDt><Dt>{row.day}</Dt></BookgDt><ValDt><Dt>{row.day}</Dt></ValDt><AcctSvcrRef>{row.reference}</AcctSvcrRef>
<BkTxCd><Domn><Cd>PMNT</Cd><Fmly><Cd>RCDT</Cd><SubFmlyCd>ESCT</SubFmlyCd></Fmly></Domn></BkTxCd>
<NtryDtls><TxDtls><Refs><EndToEndId>{row.key}</EndToEndId></Refs><RmtInf><Ustrd>{row.text}</Ustrd></RmtInf></TxDtls>
</NtryDtls></Ntry>
"""

Payment = namedtuple("Payment", "key reference cents fee day text")
DAY = date(2026, 3, 2)


def payments(count, file=0):
    """Each file has a day of its own."""
    rng = random.Random(file)
    day = DAY + timedelta(file)
    for _ in range(count):
        key, reference = f"{rng.getrandbits(128):032x}", f"{rng.getrandbits(64):016x}"
        cents = rng.randrange(100, 100_000)
        yield Payment(key, reference, cents, cents // 50, day, f"Order {rng.randrange(10**7)} at the example shop")


def decimal(cents, mark="."):
    return f"{cents // 100}{mark}{cents % 100:02}"


def csv_lines(rows, with_fees=True, text="{row.text}"):
    yield COLUMNS.replace(" ", "") + "\n"
    for row in rows:
        fee = row.fee if with_fees else 0
        money = f"{decimal(row.cents)},EUR,{row.day},{decimal(fee) if with_fees else ''},{decimal(row.cents - fee)},EUR"
        yield f"acme,{row.key},{row.reference},payment,{money},{text.format(row=row)}\n"


def camt_lines(rows):
    yield '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><BkToCstmrStmt><Stmt>\n'
    yield from (CAMT_ENTRY.format(row=row, amount=decimal(row.cents)) for row in rows)
    yield "</Stmt></BkToCstmrStmt></Document>\n"


MT940_TEXT = "/EREF/{row.key}/REMI/{row.text}"


def mt940_lines(rows):
    total = 0
    yield ":20:S1\n:25:NL01\n:28C:1\n:60F:C260301EUR0,\n"
    for row in rows:
        total += row.cents
        text = MT940_TEXT.format(row=row)
        yield f":61:{row.day:%y%m%d%m%d}C{decimal(row.cents, ',')}NTRFEREF//{row.reference}\n"
        yield f":86:{text[:65]}\n{text[65:]}\n"
    yield f":62F:C260302EUR{decimal(total, ',')}\n-\n"


def bai2_lines(rows):
    total = count = 0
    yield f"01,BANK,US,260303,0600,1,,,2/\n02,US,BANK,1,{DAY:%y%m%d},,EUR,2/\n03,1,EUR/\n"
    for row in rows:
        total, count = total + row.cents, count + 2
        yield f"16,165,{row.cents},0,{row.reference},{row.key}/\n88,{row.text}\n"
    yield f"49,{total},{count + 2}/\n98,{total},1,{count + 4}/\n99,{total},1,{count + 6}/\n"


def without_fees(text="{row.text}"):
    return lambda rows: csv_lines(rows, with_fees=False, text=text)


CSV = {name: name for name in ("fee", "net", "net_currency", "description")}

# The label, whether the size scales, the size, the format, our file, the peer's file and statement.
CASES = [
    ("CSV rows with fees and descriptions", True, 1_000_000, CSV, csv_lines, csv_lines, COPY),
    ("CSV rows, overlap merge", True, 500_000, CSV | {"overlap": "merge"}, csv_lines, csv_lines, COPY),
    ("CSV rows", False, 10_000, CSV, csv_lines, csv_lines, COPY),
    ("CSV rows", False, 100, CSV, csv_lines, csv_lines, COPY),
    ("camt.053 entries (peer: xmltable)", True, 100_000, {"preset": "camt053"}, camt_lines, camt_lines, XMLTABLE),
    ("MT940 entries (peer: as CSV)", True, 300_000, {"preset": "mt940"}, mt940_lines, without_fees(MT940_TEXT), COPY),
    ("BAI2 transactions (peer: as CSV)", True, 300_000, {"preset": "bai2"}, bai2_lines, without_fees(), COPY),
]


def contents(db, table):
    return db.execute(f"SELECT count(*), sum(hashtextextended(({COLUMNS})::text, 0)) FROM {table}").fetchone()


def measure(cluster, db, count, description, our_lines, peers_lines, peers_statement):
    """Both read a file that is already on the server: ours as a large object, the peer from its disk.

    They start from empty tables, and each time includes the commit. Of 30 small files, the best counts.
    """
    path = cluster.folder / "ledger"
    files = 30 if our_lines is csv_lines and count <= 10_000 else 1
    ours, peer = [], []

    def write(lines, file):
        with open(path, "w") as text:
            text.writelines(lines(payments(count, file)))

    def seconds(statement, arguments=None):
        if files == 1:
            db.execute("CHECKPOINT")
        return timed(db, statement, arguments)[0]

    db.execute(f"TRUNCATE peer, {OUR_TABLES}")
    for file in range(files):
        write(our_lines, file)
        (content,) = db.execute("SELECT lo_import(%s)", [str(path)]).fetchone()
        ours.append(
            seconds("SELECT batchrecon.import_ledger_lo('acme', %s, format => %s)", [content, Jsonb(description)])
        )
        db.execute("SELECT lo_unlink(%s)", [content])
        if peers_lines is not our_lines:
            write(peers_lines, file)
        peer.append(seconds(peers_statement.format(path=path)))
    path.unlink()

    found = contents(db, "batchrecon.ledger_entries")
    assert found == contents(db, "peer") and found[0] == count * files, "the import and its peer gave different rows"
    return min(ours), min(peer)


def run(cluster, scale):
    """Yields (label, our seconds, the peer's seconds)."""
    cluster.create_database(DATABASE)
    with cluster.connect(DATABASE) as db:
        db.execute("SELECT batchrecon.set_partner('acme', owner => 'mina')")
        db.execute(PEER)
        for label, scales, size, *case in CASES:
            count = max(1, round(size * scale)) if scales else size
            yield f"import {count:,} {label}", *measure(cluster, db, count, *case)
    with cluster.connect() as db:
        db.execute(f"DROP DATABASE {DATABASE} WITH (FORCE)")
