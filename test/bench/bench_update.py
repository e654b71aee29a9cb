"""ALTER EXTENSION UPDATE from the real 0.1.0, at a size and at ten times it."""

from bench.timing import timed
from harness import Cluster, Installation, first_release

PAYMENTS = 5_000_000
CHUNK = 100_000
TOTALS = "SELECT outbox_count, outbox_amount, ledger_count, ledger_amount FROM batchrecon.reconcile_totals()"


def fill(db, size):
    """Accepted payments with references, and a ledger row for each."""
    db.execute("SELECT batchrecon.set_partner('acme', owner => 'mina')")
    for first in range(0, size, CHUNK):
        series = f"generate_series({first}, {min(first + CHUNK, size) - 1}) i"
        db.execute(f"""
            SELECT count(*)
              FROM (SELECT array_agg('pay_' || i) k, array_agg(i::text) o, array_agg(1.25 + i % 900) a,
                           array_agg('USD'::text) c, array_agg(timestamptz '2026-01-05') t, array_agg('ref_' || i) r
                      FROM {series}) columns,
                   batchrecon.adopt_payments('acme', k, o, a, c, t, r)""")
        db.execute(f"""
            SELECT batchrecon.import_ledger('acme', convert_to(E'item_id,amount,currency,booked_on\\n' ||
                   string_agg(concat_ws(',', 'pay_' || i, 1.25 + i % 900, 'USD', '2026-01-05'), E'\\n'), 'UTF8'))
              FROM {series}""")
    db.execute("VACUUM ANALYZE")
    return db.execute(TOTALS).fetchall()


def run(cluster, scale):
    if not first_release.is_in_git():
        return
    sizes = [int(PAYMENTS * scale) // 10, int(PAYMENTS * scale)]
    with Installation(install=first_release.install) as installation, Cluster(installation, **cluster.settings) as old:
        totals = {}
        for size in sizes:
            old.create_database(f"payments_{size}")
            with old.connect(f"payments_{size}") as db:
                totals[size] = fill(db, size)

        installation.install_this_tree()
        for size in sizes:
            with old.connect(f"payments_{size}") as db:
                db.execute("CHECKPOINT")
                seconds, _ = timed(db, "ALTER EXTENSION batchrecon UPDATE")
                assert db.execute(TOTALS).fetchall() == totals[size]
            yield f"The update from 0.1.0, with {size:,} payments and as many ledger rows", seconds
