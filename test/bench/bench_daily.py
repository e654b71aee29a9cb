"""The daily run after many closes and late in a month, a close, and what else grows with the books."""

import datetime as dt
import statistics
import subprocess
import tempfile
from pathlib import Path

from bench.bench_diff import AMOUNT, CURRENCY, KEY
from bench.timing import best_of, open_database, timed
from harness import ROOT, Cluster, Installation

FIRST_DAY = dt.date(2024, 1, 1)
MONTH = 30
DAYS_TIMED = 5
RELEASED = "5f3ca1f"
REFERENCE = f"'txn' || substr({KEY}, 4)"


def day(number):
    return FIRST_DAY + dt.timedelta(days=number)


def live(db, first_day, days, size):
    """Each day's payments are booked that day, but for one in 10,000, which the ledger loses."""
    numbers = f"generate_series({first_day * size}, {(first_day + days) * size - 1}) i"
    its_day = f"date '{FIRST_DAY}' + i / {size}"
    db.execute(f"""
        SELECT count(*)
          FROM (SELECT array_agg({KEY}) k, array_agg(i::text) o, array_agg({AMOUNT}) a, array_agg({CURRENCY}) c,
                       array_agg(({its_day})::timestamptz + '12 hours') t, array_agg({REFERENCE}) r
                  FROM {numbers}) columns,
               batchrecon.adopt_payments('acme', k, o, a, c, t, r);
        SELECT batchrecon.import_ledger('acme', convert_to(
               E'item_id,partner_reference,amount,currency,booked_on\\n' ||
               string_agg(concat_ws(',', {KEY}, {REFERENCE}, {AMOUNT}, {CURRENCY}, {its_day}) || E'\\n', ''), 'UTF8'))
          FROM {numbers} WHERE i % 10000 <> 0""")


def close(db, last_day):
    return timed(db, "SELECT count(*) FROM batchrecon.close_period('acme', %s)", [day(last_day)])[0]


def daily_runs(databases, first_day, size):
    """The median of a few days' runs in each database, taking turns."""
    times = {db: [] for db in databases}
    for db in databases:
        db.execute("SELECT batchrecon.run_reconciliation()")
        db.execute("VACUUM ANALYZE")
    for number in range(first_day, first_day + DAYS_TIMED):
        for db, taken in times.items():
            live(db, number, 1, size)
            seconds, [(opened,)] = timed(db, "SELECT opened FROM batchrecon.run_reconciliation()")
            assert opened == len(range(-(number * size) % 10_000, size, 10_000))
            taken.append(seconds)
    return map(statistics.median, times.values())


def with_closed_months(cluster, months, size):
    """They end on the same day whatever their number, and people have dealt with what the ledger lost."""
    db = open_database(cluster, f"months_{months}")
    for month in range(24 - months, 24):
        live(db, month * MONTH, MONTH, size)
        db.execute("""INSERT INTO batchrecon.ledger_entries (partner, item_id, amount, currency, booked_on)
                      SELECT partner, item_id, outbox_amount, currency, due_on FROM batchrecon.reconcile()""")
        close(db, (month + 1) * MONTH - 1)
        db.execute("VACUUM batchrecon.open_movements, batchrecon.ledger_entries")
    live(db, 24 * MONTH, MONTH // 2, size)
    return db


def after_closes(cluster, size):
    with with_closed_months(cluster, 24, size) as long, with_closed_months(cluster, 2, size) as short:
        times = daily_runs([long, short], 24 * MONTH + MONTH // 2, size)
        yield f"daily run, {size:,} a day, after 24 closed months: beside 2", *times

        late = "SELECT count(*) FROM batchrecon.reconcile() WHERE kind = 'duplicate_in_ledger'"
        for db in (long, short):
            db.execute("""
                INSERT INTO batchrecon.ledger_entries (partner, partner_reference, amount, currency, booked_on)
                SELECT partner, partner_reference, amount, currency, booked_on
                  FROM batchrecon.cleared_entries WHERE import_id IS NOT NULL LIMIT 1""")
            assert db.execute(late).fetchall() == [(1,)]
        for label, query in (
            ("reconcile() with a late row for a closed month", late),
            ("periods", "TABLE batchrecon.periods"),
        ):
            yield f"  {label}", *(best_of(5, db, query)[0] for db in (long, short))


def install_released(installation):
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASED], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        installation.make(Path(folder), "install")


def move_by_sql(db):
    """Into the same tables, in key order, without asking which rows agree. It is rolled back."""
    with db.transaction(force_rollback=True):
        db.execute("SET LOCAL work_mem = '2GB'")
        return timed(
            db,
            """WITH moved AS (DELETE FROM batchrecon.open_movements RETURNING *)
               INSERT INTO batchrecon.cleared_movements SELECT *, current_date FROM moved ORDER BY item_id;
               WITH moved AS (DELETE FROM ONLY batchrecon.ledger_entries RETURNING *)
               INSERT INTO batchrecon.cleared_entries SELECT *, current_date FROM moved ORDER BY item_id""",
        )[0]


def late_in_a_month(cluster, size):
    days = MONTH - DAYS_TIMED
    with (
        Installation(install=install_released) as released,
        Cluster(released, **cluster.settings) as old_cluster,
        open_database(old_cluster, "month") as old,
        open_database(cluster, "month") as db,
    ):
        for each in (db, old):
            for first in range(0, days, 5):
                live(each, first, 5, size)
        yield f"daily run, {size:,} a day, late in an open month: beside 0.1.0", *daily_runs([db, old], days, size)

    cluster.create_database("month_by_sql", "TEMPLATE month", extension=False)
    with cluster.connect("month") as db, cluster.connect("month_by_sql") as twin:
        times = []
        for work in (lambda: close(db, MONTH - 1), lambda: move_by_sql(twin)):
            db.execute("CHECKPOINT")
            times.append(work())
        yield f"close_period() of {size * MONTH:,} payments: beside moving the rows by SQL", *times


def suggestions(cluster, rows):
    """Every row's id has two characters swapped."""
    with open_database(cluster, f"suggest_{rows}") as db:
        live(db, 0, 1, rows)
        db.execute("""UPDATE batchrecon.ledger_entries SET partner_reference = NULL,
                      item_id = overlay(item_id PLACING reverse(substr(item_id, 4, 2)) FROM 4)""")
        seconds, [(found,)] = timed(db, "SELECT count(DISTINCT entry_id) FROM batchrecon.suggest_matches('acme')")
        assert found == rows - len(range(0, rows, 10_000))
        return seconds


def one_group(cluster, rows):
    """All payments share a reference, and the one entry for them is wrong."""
    with open_database(cluster, f"group_{rows}") as db:
        db.execute(f"""
            SELECT count(*)
              FROM (SELECT array_agg({KEY}) k, array_agg(i::text) o, array_agg({AMOUNT}) a, array_agg('USD'::text) c,
                           array_agg('shared'::text) r FROM generate_series(1, {rows}) i) columns,
                   batchrecon.adopt_payments('acme', k, o, a, c, NULL, r);
            INSERT INTO batchrecon.ledger_entries (partner, partner_reference, amount, currency, booked_on)
            VALUES ('acme', 'shared', 0.001, 'USD', current_date)""")
        seconds, found = timed(db, "SELECT kind, outbox_count FROM batchrecon.reconcile()")
        assert found == [("batch_mismatch", rows)]
        return seconds


def payouts(cluster, count):
    with open_database(cluster, f"payouts_{count}") as db:
        db.execute(f"""
            SELECT batchrecon.set_partner('bank', 'mina'), batchrecon.set_partner('acme', pays_into => 'bank');
            INSERT INTO batchrecon.ledger_entries (partner, kind, payout_id, description, amount, currency, booked_on)
            SELECT partner, kind, payout_id, description, sign * {AMOUNT}, 'USD', date '{FIRST_DAY}' + i % 700
              FROM generate_series(1, {count}) i,
                   LATERAL (VALUES ('acme', 'payout', 'po_' || i, NULL, -1),
                                   ('bank', 'payment', NULL, 'Transfer po_' || i || ' from Acme', 1))
                           sides (partner, kind, payout_id, description, sign)""")
        seconds, found = best_of(3, db, "SELECT status, count(*) FROM batchrecon.payouts GROUP BY 1")
        assert found == [("arrived", count)]
        return seconds


def idle_partners(cluster, count):
    with open_database(cluster, f"partners_{count}") as db:
        db.execute(f"""
            SELECT count(batchrecon.set_partner('partner-' || i, 'mina')) FROM generate_series(1, {count}) i;
            SELECT count(*) FROM generate_series(1, {count}) i,
                   batchrecon.adopt_payments('partner-' || i, ARRAY[{KEY}], '{{1}}', '{{1}}', '{{USD}}');
            INSERT INTO batchrecon.ledger_entries (partner, item_id, amount, currency, booked_on)
            SELECT 'partner-' || i, {KEY}, 1, 'USD', current_date FROM generate_series(1, {count}) i""")
        return best_of(3, db, "SELECT count(*) FROM batchrecon.run_reconciliation()")[0]


def run(cluster, scale):
    for label, work, size in (
        ("suggest_matches() over {:,} unmatched rows", suggestions, 100_000),
        ("a group of {:,} items that does not add up", one_group, 1_000_000),
        ("payouts, {:,} of them", payouts, 20_000),
        ("run_reconciliation() of {:,} partners", idle_partners, 10_000),
    ):
        size = int(size * scale)
        yield label.format(size) + ": beside a tenth", work(cluster, size), work(cluster, size // 10)
    yield from late_in_a_month(cluster, int(100_000 * scale))
    yield from after_closes(cluster, int(10_000 * scale))
