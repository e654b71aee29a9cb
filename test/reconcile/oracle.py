"""Holds batchrecon's results against those of oracle.sql, and against the sums that must always add up."""

from collections import Counter
from pathlib import Path

from reconcile.books import FINDING

FOUND = f"""
    SELECT {FINDING}, CASE WHEN item_id IS NULL OR item_id NOT IN (SELECT unnest(item_ids) FROM oracle.hand_matches)
                           THEN replace(entry_kind, 'refund_return', 'return') END,
           CASE WHEN kind = 'batch_mismatch' THEN coalesce(oracle.as_batch_id(partner_reference)::text, partner_reference)
           END,
           ARRAY(SELECT unnest(entry_ids) ORDER BY 1)::text
      FROM reconcile()"""
EXPECTED = f"""
    SELECT {FINDING}, replace(entry_kind, 'refund_return', 'return'), group_name, coalesce(entry_ids, '{{}}')::text
      FROM oracle.findings"""
COMPARED_ROWS = "oracle.entries WHERE taken_by IS DISTINCT FROM 'payout'"


def lines(rows):
    return "".join(f"    {' | '.join('' if cell is None else str(cell) for cell in row)}\n" for row in rows)


class Oracle:
    def __init__(self, books):
        self.books = books
        books.db.execute(Path(__file__).with_suffix(".sql").read_text())
        books.db.execute("SET search_path = public, batchrecon, oracle; SET jit = off")

    def same(self, what, found, expected):
        found, expected = (Counter(self.books.rows(query)) for query in (found, expected))
        if found != expected:
            extra, lacking = list((found - expected).elements()), list((expected - found).elements())
            raise AssertionError(
                f"{what}\n  only batchrecon has\n{lines(extra[:20])}  only the oracle has\n{lines(lacking[:20])}"
                + self.surroundings({cell for row in (extra + lacking)[:20] for cell in row if isinstance(cell, str)})
            )

    def surroundings(self, names):
        """The items and ledger rows that have one of these names, or share a name with one that does."""
        ours = """SELECT item_id, kind, amount, currency, status, held, reference, refund_of, day, hand_match,
                         (SELECT string_agg(right(batch_id::text, 6) || CASE WHEN refused THEN ' refused' ELSE '' END, ', ' ORDER BY claimed_at)
                            FROM sends s WHERE s.item_id = h.item_id AND NOT is_return)
                    FROM holdings h LEFT JOIN pools USING (pool)
                   WHERE (held OR NOT is_return) AND ARRAY[item_id, reference, refund_of, group_name] && %s ORDER BY id"""
        theirs = """SELECT entry_id, item_id, reference, kind, amount, currency, day, taken_by, item, group_name
                      FROM entries LEFT JOIN pools USING (pool)
                     WHERE ARRAY[item_id, reference, item, group_name] && %s ORDER BY 1"""
        for _ in range(2):
            items, rows = (self.books.rows(query, list(names)) for query in (ours, theirs))
            names |= {name for item in items for name in (item[0], item[6], item[7]) if name}
            names |= {name for row in rows for name in (row[1], row[2], row[8], row[9]) if name}
        others = """SELECT partner, entry_id, kind, amount, currency, net, booked_on, payout_id, description
                      FROM ledger_entries WHERE (payout_id = ANY (%s) OR %s AND partner = 'bank') ORDER BY 2"""
        rows += self.books.rows(others, list(names), any(name.startswith("po_") for name in names))
        return f"  items\n{lines(items[:60])}  ledger rows\n{lines(rows[-40:])}"

    def check(self):
        self.books.db.execute("CALL oracle.compute()")
        self.same("findings", FOUND, EXPECTED)
        self.same(
            "payouts",
            "SELECT partner, payout_id, currency, amount, due_on, arrived_on, status FROM batchrecon.payouts",
            "SELECT partner, payout_id, currency, amount, due, arrived_on, status FROM oracle.payouts",
        )
        ours = "SELECT partner, currency, sum(amount) FROM {} GROUP BY 1, 2 HAVING sum(amount) <> 0"
        totals = "(SELECT partner, currency, {}_amount AS amount FROM reconcile_totals()) totals"
        self.same("movements", ours.format("movements"), ours.format("holdings WHERE held"))
        self.same("our total", ours.format(totals.format("outbox")), ours.format("holdings WHERE held"))
        self.same("the ledger's total", ours.format(totals.format("ledger")), ours.format(COMPARED_ROWS))
        self.books.check_rows_add_up()

    def check_run(self):
        """It accepts just what the ledger proves, and then remembers just what reconcile() finds."""
        books = self.books
        books.db.execute("CALL oracle.compute()")
        books.db.execute("CREATE TEMP TABLE proved AS SELECT DISTINCT item_id FROM proofs")
        books.run()
        accepted = """SELECT item_id FROM holdings JOIN outbox o ON idempotency_key = item_id
                       WHERE in_doubt AND o.status = 'accepted'"""
        self.same("proofs", accepted, "TABLE proved")
        books.db.execute("DROP TABLE proved")
        books.check_run_equals_full()
        books.db.execute("CALL oracle.compute()")
        self.same(
            "discrepancies about payouts",
            "SELECT partner, partner_reference, kind FROM discrepancies WHERE standing AND kind ~ '^payout'",
            "SELECT partner, payout_id, 'payout_' || status FROM oracle.payouts WHERE status IN ('missing', 'mismatch')",
        )

    def results(self, days):
        queries = [
            "SELECT r::text FROM reconcile() r",
            "SELECT t.* FROM reconcile_totals() t",
            f"SELECT r::text FROM reconcile(NULL, '{days[0]}', '{days[1]}') r",
            f"SELECT t.* FROM reconcile_totals(NULL, '{days[0]}', '{days[1]}') t",
            "TABLE movements",
            "TABLE ledger_entries",
            "TABLE batchrecon.payouts",
        ]
        return {query: Counter(self.books.rows(query)) for query in queries}

    def closed_periods(self):
        return {(view, *row) for view in ("periods", "period_items") for row in self.books.rows(f"TABLE {view}")}

    def check_close(self, partner, through, some_days):
        """It changes no result, and all periods together count each row up to that day once."""
        books = self.books
        before = self.results(some_days)
        period = books.close(through, partner)
        for query, rows in self.results(some_days).items():
            assert rows == before[query], (
                f"the close changed {query}\n  from\n{lines(before[query] - rows)}  to\n{lines(rows - before[query])}"
            )
        assert books.close(through, partner) == period

        books.db.execute("CALL oracle.compute()")
        counted = "SELECT currency, sum({0}) FROM {1} AND partner = '{2}' GROUP BY 1 HAVING sum({0}) <> 0"
        for what, found, expected in [
            ("our side", ("outbox_amount", "periods WHERE true"), ("amount", f"movements WHERE day <= '{through}'")),
            ("ledger", ("ledger_amount", "periods WHERE true"), ("amount", f"{COMPARED_ROWS} AND day <= '{through}'")),
            (
                "period_items",
                ("gap", f"period_items WHERE through = '{through}'"),
                ("closing_gap", f"periods WHERE through = '{through}'"),
            ),
        ]:
            self.same(f"periods: {what}", counted.format(*found, partner), counted.format(*expected, partner))
        assert not books.rows("""
            SELECT * FROM (SELECT *, lag(closing_gap, 1, 0.0) OVER (PARTITION BY partner, currency ORDER BY through)
                             FROM periods) chained
             WHERE opening_gap <> lag OR closing_gap <> opening_gap + ledger_amount - outbox_amount""")
