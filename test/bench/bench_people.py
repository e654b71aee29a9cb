"""What people call, on books of one size and of ten times it. Each figure stands beside that of the smaller books."""

from bench.timing import best_of, open_database, timed

CALLS = 200

# One payment in 1,000 is booked for too much. The rest agree, and the close clears them.
FILL = """
    SELECT FROM generate_series(1, {size}) i,
                batchrecon.request_payment('pay_' || i, 'acme', 'order_' || i, i % 500 + 1, 'USD', '{{"to": "Kim"}}');
    DO $$ BEGIN LOOP
        PERFORM FROM (SELECT DISTINCT batch_id FROM batchrecon.claim_batch('acme', 500)) b,
                     batchrecon.record_result(b.batch_id, NULL, 'accepted');
        EXIT WHEN NOT FOUND;
    END LOOP; END $$;
    INSERT INTO batchrecon.ledger_entries (partner, item_id, amount, currency, booked_on, fee, description)
    SELECT 'acme', 'pay_' || i, i % 500 + 1 + (i % 1000 = 0)::int, 'USD', '2026-03-02', 0.3, 'Invoice ' || i
      FROM generate_series(1, {size}) i"""
STRANGERS = """INSERT INTO batchrecon.ledger_entries (partner, item_id, amount, currency, booked_on, fee)
               SELECT 'acme', 'stranger_' || i, i, 'USD', '2026-03-03', 0.3 FROM generate_series(1, {size}) i"""
MARCH_2 = 1772452800


def measure(cluster, size):
    """Seconds by label."""
    some = f"generate_series(1, {min(CALLS, size)}) i"
    times = {}
    with open_database(cluster, f"people_{size}") as db:
        db.execute(f"SET batchrecon.test_clock = {MARCH_2}")
        db.execute(FILL.format(size=size))
        db.execute(f"SET batchrecon.test_clock = {MARCH_2 + 2 * 86400}")
        db.execute("SELECT FROM batchrecon.close_period('acme', '2026-03-02')")
        db.execute("VACUUM ANALYZE")

        seconds, [(events,)] = best_of(3, db, f"SELECT count(*) FROM {some}, batchrecon.history('pay_' || i)")
        assert events >= 4 * min(CALLS, size)
        times["history of one payment, {:,} closed"] = seconds / min(CALLS, size)
        times["erase_payments of one payment, {:,} closed"] = min(
            timed(db, f"SELECT batchrecon.erase_payments('{{pay_{n}}}', 'asked')")[0] for n in range(1, 6)
        )
        seconds, [(erased,)] = timed(
            db, "SELECT batchrecon.erase_payments(array_agg(idempotency_key), 'asked') FROM batchrecon.outbox"
        )
        assert erased == size
        times["erase_payments of all {:,}, per payment"] = seconds / size

        db.execute(STRANGERS.format(size=size))
        seconds, [(opened,)] = timed(db, "SELECT opened FROM batchrecon.run_reconciliation()")
        assert opened == size + size // 1000
        times["a run that opens {:,} discrepancies, per discrepancy"] = seconds / opened
        db.execute("VACUUM ANALYZE")
        seconds, _ = timed(db, f"SELECT batchrecon.sign_off('acme', 'stranger_' || i, 'known') FROM {some}")
        times["sign_off of one among {:,}"] = seconds / min(CALLS, size)

        seconds, [(page,)] = best_of(2, db, "SELECT batchrecon.reconciliation_report()")
        assert "differences are open" in page
        times["the report on {:,} discrepancies, per discrepancy"] = seconds / opened
        seconds, [(text,)] = best_of(2, db, "SELECT batchrecon.leftovers_csv()")
        assert text.count("\n") == opened
        times["leftovers_csv of {:,}, per row"] = seconds / opened
    return times


def run(cluster, scale):
    size = max(int(30_000 * scale), 2 * CALLS)
    small, large = measure(cluster, size), measure(cluster, size * 10)
    for label, seconds in large.items():
        yield f"{label.format(size * 10)}: beside {size:,}", seconds, small[label]
