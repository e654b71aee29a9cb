"""A small driver for reconciliation tests: payments through the real outbox, and ledger rows."""

import datetime as dt
from collections import Counter

FINDING = "partner, item_id, kind, currency, outbox_count, outbox_amount, ledger_count, ledger_amount"
TOTAL = """partner, currency, outbox_count, outbox_amount, ledger_count, ledger_amount, balanced, differences,
    in_transit_count, in_transit_amount, failed_count, failed_amount, waiting_count, waiting_amount,
    other_count, other_amount"""
MONDAY = dt.date(2026, 3, 2)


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

    def import_rows(self, rows, through=None, partner="acme"):
        """Each row is (item_id, reference, kind, amount, currency, day)."""
        lines = ["item_id,partner_reference,kind,amount,currency,booked_on"]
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

    def open_discrepancies(self):
        return self.rows("SELECT item_id, kind FROM discrepancies WHERE closed_at IS NULL ORDER BY 1, 2")

    def check_rows_add_up(self, arguments=""):
        rows = f"""SELECT partner, currency, sum(ledger_count - outbox_count), sum(ledger_amount - outbox_amount), false
                   FROM reconcile({arguments}) GROUP BY 1, 2"""
        totals = f"""SELECT partner, currency, ledger_count - outbox_count, ledger_amount - outbox_amount, balanced
                     FROM reconcile_totals({arguments})"""
        assert set(self.rows(rows)) == {row for row in self.rows(totals) if row[2:] != (0, 0, True)}

    def check_run_equals_full(self):
        """After a run of every partner."""
        full = self.rows(f"SELECT {FINDING} FROM reconcile() WHERE kind <> 'in_transit'")
        kept = self.rows(f"SELECT {FINDING} FROM discrepancies WHERE standing AND kind <> 'ledger_overdue'")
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
