"""reconcile() beside the fastest correct SQL on narrow tables, on payments that went through the whole cycle."""

from bench.bench_diff import AMOUNT, CURRENCY, KEY, PEERS, TABLES, beside_sql, booked_rows
from bench.timing import best_of, open_database, timed

BATCH = 500
REFERENCE = "'txn' || substr(item_id, 4)"
BY_ID = "SELECT item_id FROM batchrecon.reconcile()"
BY_REFERENCE = "SELECT partner_reference AS item_id FROM batchrecon.reconcile()"


def pay(db, first, last, partner="acme", currency=CURRENCY):
    """Requests, claims and accepts the payments with these numbers, in batches."""
    for start in range(first, last + 1, BATCH):
        db.execute(f"""
            SELECT count(*)
              FROM (SELECT array_agg({KEY}) k, array_agg(i::text) o, array_agg({AMOUNT}) a, array_agg({currency}) c
                      FROM generate_series({start}, {min(start + BATCH - 1, last)}) i) columns,
                   batchrecon.request_payments('{partner}', k, o, a, c);
            SELECT count(*)
              FROM (SELECT batch_id, json_build_object('results', json_agg(json_build_object(
                           'item_id', item_id, 'status', 'accepted', 'partner_reference', {REFERENCE})))::text AS body
                      FROM batchrecon.claim_batch('{partner}', {BATCH}) GROUP BY 1) answer,
                   batchrecon.record_response(batch_id, 200, body)""")


def book(db, rows, item_id="item_id", reference=REFERENCE, partner="'acme'", currency="currency"):
    """Replaces the ledger with a query's rows."""
    db.execute(f"""
        TRUNCATE batchrecon.ledger_entries;
        SET work_mem = '2GB';
        INSERT INTO batchrecon.ledger_entries (partner, item_id, partner_reference, amount, currency, booked_on)
        SELECT {partner}, {item_id}, {reference}, amount, {currency}, current_date FROM ({rows}) booked;
        RESET work_mem""")


def narrow_tables(db, our_key, their_key):
    """The peer gets only the three columns that it compares."""
    db.execute(f"""
        DROP TABLE IF EXISTS sent, booked;
        CREATE UNLOGGED TABLE sent AS
        SELECT {our_key} AS item_id, amount, currency FROM batchrecon.open_movements;
        CREATE UNLOGGED TABLE booked AS
        SELECT {their_key} AS item_id, amount, currency FROM batchrecon.ledger_entries""")
    db.execute("VACUUM ANALYZE sent, booked, batchrecon.open_movements, batchrecon.ledger_entries")


def by_id(db, rows, repeats=3, **ledger):
    book(db, booked_rows(rows), **ledger)
    narrow_tables(db, "item_id", "item_id")
    return beside_sql(db, BY_ID, TABLES, repeats=repeats, memories=["2GB"])


def by_reference(db, rows, item_id="NULL"):
    book(db, booked_rows(rows), item_id=item_id)
    narrow_tables(db, "partner_reference", "partner_reference")
    return beside_sql(db, BY_REFERENCE, TABLES, memories=["2GB"])


def half_and_half(db, rows):
    """The peer is spared the question of which name a row has."""
    has_id = "hashtext(item_id) % 2 = 0"
    book(db, booked_rows(rows), item_id=f"CASE WHEN {has_id} THEN item_id END")
    narrow_tables(db, "partner_reference", "partner_reference")
    return beside_sql(db, BY_REFERENCE, TABLES, memories=["2GB"])


def partly_booked(db, rows, share):
    """The ledger has only the first payments so far. The others are each a row of the result."""
    book(db, booked_rows(int(rows * share)))
    narrow_tables(db, "item_id", "item_id")
    return beside_sql(db, BY_ID, TABLES, repeats=2, memories=["2GB"])


def by_batch(db, wrong_one_in=1000):
    """One entry for each batch and currency. The entries of some batches are a cent too high."""
    entries = f"""SELECT batch_id::text AS item_id, currency,
                         sum(amount) + (hashtext(batch_id::text) % {wrong_one_in} = 0)::int * 0.01 AS amount
                    FROM batchrecon.open_movements GROUP BY batch_id, currency"""
    peer = """SELECT item_id
                FROM (SELECT item_id, currency, sum(amount) AS amount FROM {sent} GROUP BY 1, 2) o
                FULL JOIN (SELECT item_id, currency, sum(amount) AS amount FROM {booked} GROUP BY 1, 2) l
                     USING (item_id, currency)
               WHERE o.amount IS DISTINCT FROM l.amount"""
    book(db, entries, reference="NULL")
    narrow_tables(db, "batch_id", "item_id::uuid")
    return beside_sql(db, BY_REFERENCE, TABLES, peers=[peer], memories=["2GB"])


def shapes(cluster, rows):
    with open_database(cluster, f"cycled_{rows}") as db:
        db.execute("SET synchronous_commit = off")
        pay(db, 1, rows)
        yield f"reconcile(), {rows:,} payments with ids and references", *by_id(db, rows)
        yield "  reconcile_totals()", best_of(2, db, "SELECT * FROM batchrecon.reconcile_totals()")[0]
        yield "  run_reconciliation()", timed(db, "SELECT * FROM batchrecon.run_reconciliation()")[0]
        yield "  by reference alone", *by_reference(db, rows)
        if rows <= 1_000_000:
            yield "  by reference, with the partner's own ids", *by_reference(db, rows, "'bt_' || md5(item_id)")
            yield "  half by id and half by reference", *half_and_half(db, rows)
            yield "  the last 5% not yet booked", *partly_booked(db, rows, 0.95)
            yield "  none of them booked", *partly_booked(db, rows, 0)
        yield f"  as batch entries of {BATCH}", *by_batch(db)
        if rows <= 1_000_000:
            yield "    with one batch in 20 wrong", *by_batch(db, 20)


def many_partners(cluster, rows, partners=200):
    currency = "'C' || chr(65 + i % 26) || chr(65 + i % 5)"
    each = rows // partners
    with open_database(cluster, "partners") as db:
        for n in range(partners):
            db.execute(f"SELECT batchrecon.set_partner('partner-{n}', 'mina')")
            pay(db, n * each + 1, (n + 1) * each, f"partner-{n}", currency=currency)
        times = by_id(db, each * partners, partner=f"'partner-' || (i - 1) / {each}", currency=currency)
        yield f"reconcile(), {rows:,} over {partners} partners and 130 currencies", *times


def small(cluster, rows):
    with open_database(cluster, f"small_{rows}") as db:
        pay(db, 1, rows)
        yield f"reconcile(), {rows:,} payments", *by_id(db, rows, repeats=25)
        times = []
        for query in (BY_ID, PEERS[1].format(**TABLES)):
            with cluster.connect(db.info.dbname) as fresh:
                times.append(timed(fresh, query)[0])
        yield "  as the first call in a new connection", *times


def run(cluster, scale):
    yield from small(cluster, 100)
    yield from small(cluster, 10_000)
    yield from many_partners(cluster, int(400_000 * scale))
    yield from shapes(cluster, int(1_000_000 * scale))
    yield from shapes(cluster, int(5_000_000 * scale))
