"""A small driver for reconciliation tests: payments through the real outbox, and ledger rows."""

import datetime as dt
from collections import Counter

FINDING = "partner, item_id, kind, currency, outbox_count, outbox_amount, ledger_count, ledger_amount"
TOTAL = """partner, currency, outbox_count, outbox_amount, ledger_count, ledger_amount, balanced, differences,
    in_transit_count, in_transit_amount, failed_count, failed_amount, waiting_count, waiting_amount,
    other_count, other_amount"""
RUN_ONLY = ("ledger_overdue", "payout_mismatch", "payout_missing", "statement_gap", "statement_mismatch")
PERIOD = "currency, opening_gap, outbox_amount, ledger_amount, closing_gap"
HEADER = ("item_id", "partner_reference", "kind", "amount", "currency", "booked_on")

# Alone; with workers for even the smallest table; and with workers and the least memory.
WORKERS = "min_parallel_table_scan_size = 0; SET max_parallel_workers_per_gather = 2"
SETTINGS = ("max_parallel_workers_per_gather = 0", WORKERS, f"{WORKERS}; SET batchrecon.diff_memory = '32MB'")

MONDAY = dt.date(2026, 3, 2)
END_OF_MARCH = dt.date(2026, 3, 31)
APRIL = dt.date(2026, 4, 1)
END_OF_APRIL = dt.date(2026, 4, 30)
MAY = dt.date(2026, 5, 1)


class Books:
    def __init__(self, connection):
        self.use(connection)

    def use(self, connection):
        self.db = connection
        self.db.execute("SET search_path = public, batchrecon")

    def rows(self, query, *parameters):
        return self.db.execute(query, parameters or None).fetchall()

    def value(self, query, *parameters):
        return self.rows(query, *parameters)[0][0]

    def at(self, day, hour=12, zone=dt.UTC):
        moment = dt.datetime.combine(day, dt.time(), zone) + dt.timedelta(hours=hour)
        self.db.execute(f"SET batchrecon.test_clock = {moment.timestamp()}")

    def partner(self, name="acme", **settings):
        named = "".join(f", {setting} => %s" for setting in settings)
        self.rows(f"SELECT set_partner(%s, 'mina'{named})", name, *settings.values())

    def _answer(self, batch, key, outcome, reference):
        if outcome:
            self.rows("SELECT FROM record_result(%s, %s, %s, partner_reference => %s)", batch, key, outcome, reference)

    def pay(self, key, amount, currency="USD", outcome="accepted", reference=None, partner="acme"):
        query = "SELECT batch_id FROM request_payment(%s, %s, %s::text, %s, %s, claim => true)"
        self._answer(self.value(query, key, partner, key, amount, currency), key, outcome, reference)

    def refund(self, key, original, amount, outcome="accepted", reference=None):
        query = "SELECT batch_id FROM refund_payment(%s, %s, %s, claim => true)"
        self._answer(self.value(query, key, original, amount), key, outcome, reference)

    def book(self, item_id, amount, day, currency="USD", kind=None, reference=None, partner="acme"):
        self.db.execute(
            "INSERT INTO ledger_entries VALUES (%s, %s, %s, %s, %s, %s, %s)",
            (partner, item_id, reference, kind, amount, currency, day),
        )

    def import_rows(self, rows, through=None, partner="acme", header=HEADER):
        lines = [",".join(header)]
        lines += [",".join("" if cell is None else str(cell) for cell in row) for row in rows]
        query = """SELECT import_id FROM import_ledger(%s, %s, through => %s,
                                                       format => '{"overlap": "keep", "decimal_mark": "."}')"""
        return self.value(query, partner, "\n".join(lines).encode() + b"\n", through)

    def run(self, partner=None):
        """(opened, carried, closed, ok) by partner."""
        return {
            row[0]: row[1:]
            for row in self.rows("SELECT partner, opened, carried, closed, ok FROM run_reconciliation(%s)", partner)
        }

    def close(self, through, partner="acme"):
        """(currency, opening_gap, outbox_amount, ledger_amount, closing_gap) for each currency."""
        return self.rows(f"SELECT {PERIOD} FROM close_period(%s, %s) ORDER BY 1", partner, through)

    def fill(self, count, day, prefix="p", partner="acme"):
        """Adopts and books so many payments of 10, each with a reference of its own."""
        self.rows(
            """SELECT count(*) FROM (SELECT array_agg(%s || i) AS keys, count(*)::int AS n
                                       FROM generate_series(1, %s) i) made,
                      adopt_payments(%s, keys, keys, array_fill(10.0, ARRAY[n]), array_fill('USD'::text, ARRAY[n]),
                                     array_fill(%s::timestamptz + '12h', ARRAY[n]), partner_reference => keys)""",
            *(prefix, count, partner, day),
        )
        self.db.execute(
            """INSERT INTO ledger_entries (partner, item_id, partner_reference, amount, currency, booked_on)
               SELECT %s, %s || i, %s || i, 10, 'USD', %s FROM generate_series(1, %s) i""",
            (partner, prefix, prefix, day, count),
        )

    def findings(self):
        return self.rows("SELECT item_id, kind FROM reconcile() ORDER BY 1, 2")

    def open_discrepancies(self):
        return self.rows("SELECT item_id, kind FROM discrepancies WHERE closed_at IS NULL ORDER BY 1, 2")

    def check_rows_add_up(self, arguments="", findings="reconcile({})", totals="reconcile_totals({})"):
        """The findings make up the difference between the totals."""
        assert not self.rows(f"""
            SELECT * FROM (SELECT partner, currency, sum(ledger_count - outbox_count) AS surplus,
                                  sum(ledger_amount - outbox_amount) AS gap
                             FROM {findings.format(arguments)} GROUP BY 1, 2) found
              FULL JOIN {totals.format(arguments)} USING (partner, currency)
             WHERE (coalesce(surplus, 0), coalesce(gap, 0), gap IS NULL)
                   IS DISTINCT FROM (ledger_count - outbox_count, ledger_amount - outbox_amount, balanced)""")

    def check_run_equals_full(self):
        """After a run of every partner."""
        full = self.rows(f"SELECT {FINDING} FROM reconcile() WHERE kind <> 'in_transit'")
        kept = self.rows(f"SELECT {FINDING} FROM discrepancies WHERE standing AND kind NOT IN {RUN_ONLY}")
        assert Counter(kept) == Counter(full)
        assert not self.rows(
            "SELECT FROM discrepancies WHERE standing AND (closed_at IS NULL) = (signed_off_by IS NOT NULL)"
        )

        last = f"""SELECT {TOTAL} FROM reconciliation_runs WHERE run_id = (SELECT max(run_id) FROM runs)
                   AND currency IS NOT NULL"""
        assert set(self.rows(last)) == set(self.rows(f"SELECT {TOTAL} FROM reconcile_totals()"))
        counted = "SELECT sum(opened + carried) FROM runs WHERE run_id = (SELECT max(run_id) FROM runs)"
        assert self.value(counted) == len(self.open_discrepancies())
        self.check_rows_add_up()
