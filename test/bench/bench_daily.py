"""A daily run over a long history beside the same run over a short one, and people's work in bulk."""

import datetime as dt
import statistics

from bench.bench_diff import AMOUNT, CURRENCY, KEY
from bench.timing import open_database, timed

FIRST_DAY = dt.date(2026, 1, 1)
DAYS_TIMED = 5


def adopt(db, first, count, day):
    return timed(
        db,
        f"""SELECT count(*)
              FROM (SELECT array_agg({KEY}) k, array_agg(i::text) o, array_agg({AMOUNT}) a, array_agg({CURRENCY}) c,
                           array_agg('{day} 12:00Z'::timestamptz) t
                      FROM generate_series({first}, {first + count - 1}) i) columns,
                   batchrecon.adopt_payments('acme', k, o, a, c, t)""",
    )[0]


def live_a_day(db, number, size):
    """The ledger loses one payment in 10,000."""
    day = FIRST_DAY + dt.timedelta(days=number)
    adopt(db, number * size, size, day)
    db.execute(f"""
        SELECT batchrecon.import_ledger('acme', convert_to(E'item_id,amount,currency,booked_on\\n' || string_agg(
               concat_ws(',', {KEY}, {AMOUNT}, {CURRENCY}, '{day}'), E'\\n') || E'\\n', 'UTF8'))
          FROM generate_series({number * size}, {(number + 1) * size - 1}) i WHERE i % 10000 <> 0""")


def with_history(cluster, days, size):
    db = open_database(cluster, f"days_{days}")
    for number in range(100 - days, 100):
        live_a_day(db, number, size)
    db.execute("SELECT batchrecon.run_reconciliation()")
    db.execute("VACUUM ANALYZE")
    return db


def daily_runs(cluster, size):
    with with_history(cluster, 100, size) as long, with_history(cluster, 10, size) as short:
        times = {long: [], short: []}
        for number in range(100, 100 + DAYS_TIMED):
            for db, taken in times.items():
                live_a_day(db, number, size)
                seconds, [(opened,)] = timed(db, "SELECT opened FROM batchrecon.run_reconciliation()")
                assert opened == len(range(-(number * size) % 10_000, size, 10_000))
                taken.append(seconds)
        label = f"run_reconciliation(), a day of {size:,} over 100 days: beside 10 days"
        yield label, *map(statistics.median, times.values())


def in_bulk(cluster, count):
    with open_database(cluster, "bulk") as db:
        yield f"adopt_payments() of {count:,}, per item", adopt(db, count + 1, count, FIRST_DAY) / count
        db.execute(
            f"SELECT count(batchrecon.request_payment({KEY}, 'acme', i, 1, 'USD')) FROM generate_series(1, {count}) i"
        )
        yield (
            f"hold_after_recovery() of {count:,}, per item",
            timed(db, "SELECT batchrecon.hold_after_recovery()")[0] / count,
        )
        yield f"work_items with {count:,} unknown", timed(db, "SELECT count(*) FROM batchrecon.work_items")[0]
        resolve = "SELECT count(batchrecon.resolve_payment(item_id, 'accepted', 'asked')) FROM batchrecon.work_items"
        seconds, resolved = timed(db, resolve)
        assert resolved == [(count,)]
        yield f"resolve_payment() of {count:,} in one statement, per item", seconds / count


def run(cluster, scale):
    yield from daily_runs(cluster, int(100_000 * scale))
    yield from in_bulk(cluster, int(1_000_000 * scale))
