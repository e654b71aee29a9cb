"""reconcile() beside the fastest correct SQL, on payments that went through the whole cycle. Then the views on them."""

import statistics

from bench.bench_diff import AMOUNT, CURRENCY, KEY, PEERS, beside_sql, booked_rows
from bench.bench_pay import cycle
from bench.timing import best_of, open_database, timed

CHUNK = 10_000
OURS = "SELECT coalesce(item_id, partner_reference) AS item_id FROM batchrecon.reconcile()"
PAID = "(SELECT {} AS item_id, amount, currency FROM batchrecon.payment_requests WHERE status = 'accepted') paid"
BOOKED = "(SELECT {} AS item_id, amount, currency FROM batchrecon.ledger_entries WHERE kind <> 'other') booked"
BY_ID = {"sent": PAID.format("idempotency_key"), "booked": BOOKED.format("item_id")}


def pay(db, first, last, partner="acme", reference="NULL", currency=CURRENCY):
    """Requests, claims and accepts the payments with these numbers."""
    for start in range(first, last + 1, CHUNK):
        db.execute(f"""
            SELECT count(*)
              FROM (SELECT array_agg({KEY}) k, array_agg(i::text) o, array_agg({AMOUNT}) a, array_agg({currency}) c
                      FROM generate_series({start}, {min(start + CHUNK - 1, last)}) i) columns,
                   batchrecon.request_payments('{partner}', k, o, a, c)""")
        [answer] = db.execute(f"""
            SELECT batch_id, json_build_object('results', json_agg(json_build_object(
                   'item_id', item_id, 'status', 'accepted', 'partner_reference', {reference})))::text
              FROM batchrecon.claim_batch('{partner}', {CHUNK}) GROUP BY 1""").fetchall()
        db.execute("SELECT count(*) FROM batchrecon.record_response(%s, 200, %s::text)", answer)


def book(db, rows, item_id="item_id", reference="NULL", partner="'acme'", currency="currency"):
    db.execute("TRUNCATE batchrecon.ledger_entries; SET work_mem = '2GB'")
    db.execute(f"""INSERT INTO batchrecon.ledger_entries
                   SELECT {partner}, {item_id}, {reference}, 'payment', amount, {currency}, current_date
                     FROM ({booked_rows(rows)}) booked""")
    db.execute("RESET work_mem")
    db.execute("VACUUM ANALYZE")


def with_references(cluster, rows):
    reference = "'txn' || substr(item_id, 4)"
    with open_database(cluster, "refs") as db:
        pay(db, 1, rows, reference=reference)
        book(db, rows, reference=reference)
        yield f"reconcile(), {rows:,} a side, with references too", *beside_sql(db, OURS, BY_ID, memories=["2GB"])

        book(db, rows, item_id="NULL", reference=reference)
        tables = {"sent": PAID.format("partner_reference"), "booked": BOOKED.format("partner_reference")}
        ours = "SELECT partner_reference AS item_id FROM batchrecon.reconcile()"
        yield "  by reference alone", *beside_sql(db, ours, tables, memories=["2GB"])


def many_partners(cluster, rows, partners=200):
    currency = "'C' || chr(65 + i % 26) || chr(65 + i % 5)"
    each = rows // partners
    with open_database(cluster, "partners") as db:
        for n in range(partners):
            db.execute(f"SELECT batchrecon.set_partner('partner-{n}', 'mina')")
            pay(db, n * each + 1, (n + 1) * each, f"partner-{n}", currency=currency)
        book(db, each * partners, partner=f"'partner-' || (i - 1) / {each}", currency=currency)
        yield f"  over {partners} partners and 130 currencies", *beside_sql(db, OURS, BY_ID, memories=["2GB"])


def small(cluster, rows):
    with open_database(cluster, f"small_{rows}") as db:
        pay(db, 1, rows)
        book(db, rows)
        yield f"reconcile(), {rows:,} a side", *beside_sql(db, OURS, BY_ID, repeats=9)
        for label, query in (("reconcile()", OURS), ("the SQL", PEERS[1].format(**BY_ID))):
            with cluster.connect(db.info.dbname) as fresh:
                yield f"  {label} as the first call in a new connection", timed(fresh, query)[0]


def under_an_old_snapshot(cluster, rows):
    with open_database(cluster, "held") as db, open_database(cluster, "empty") as empty, cluster.connect("held") as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        pay(db, 1, rows)
        times = [[cycle(each, "ours", n)[1] for each in (db, empty)] for n in range(400)]
        label = f"claim_batch() after {rows:,} under an old snapshot: beside an empty table"
        yield label, *map(statistics.fmean, zip(*times, strict=True))


def over_history(db, rows):
    key = db.execute(f"SELECT {KEY} FROM (VALUES (77)) one (i)").fetchone()
    yield f"reconcile_totals() over {rows:,} payments", best_of(2, db, "SELECT * FROM batchrecon.reconcile_totals()")[0]
    yield "  the first run_reconciliation()", timed(db, "SELECT * FROM batchrecon.run_reconciliation()")[0]
    for view in ("outbox", "attempts"):
        yield f"  {view} by key", best_of(9, db, f"SELECT * FROM batchrecon.{view} WHERE idempotency_key = %s", key)[0]
    for name in ("work_items", "health", "reconciliation_report()", "leftovers_csv()"):
        yield f"  {name}", best_of(3, db, f"SELECT * FROM batchrecon.{name}")[0]


def run(cluster, scale):
    rows = int(5_000_000 * scale)
    yield from under_an_old_snapshot(cluster, rows)
    with open_database(cluster, "cycled") as db:
        pay(db, 1, rows)
        book(db, rows)
        yield f"reconcile(), {rows:,} a side, 0.1% differing: beside SQL", *beside_sql(db, OURS, BY_ID)
        yield from over_history(db, rows)

    yield from with_references(cluster, rows // 5)
    yield from many_partners(cluster, rows // 5)
    yield from small(cluster, 100)
    yield from small(cluster, 10_000)
