"""Holds batchrecon's results against those of oracle.sql, and against the sums that must always add up."""

import re
from collections import Counter
from pathlib import Path

from reconcile.books import FINDING

COMPARED_FINDINGS = f"""
    SELECT {FINDING},
           CASE WHEN item_id IS NULL OR item_id NOT IN (SELECT unnest(item_ids) FROM oracle.hand_matches)
                THEN replace(entry_kind, 'refund_return', 'return') END,
           CASE WHEN kind = 'batch_mismatch' THEN coalesce(as_batch_id(partner_reference)::text, partner_reference) END,
           ARRAY(SELECT unnest(entry_ids) ORDER BY 1)::text
      FROM """
SINGLE_ITEM = """item_id IS NOT NULL AND item_id NOT IN (
    SELECT item_id FROM holdings WHERE pool IS NOT NULL OR hand_match IS NOT NULL)"""
COMPARED_ROWS = "oracle.entries WHERE taken_by IS DISTINCT FROM 'payout'"

# What a failure shows. The first three columns are names.
NAMED_ITEMS = """
    SELECT item_id, reference, coalesce(group_name, refund_of), kind, amount, currency, status, day, hand_match,
           (SELECT string_agg(batch_id || CASE WHEN refused THEN ' refused' ELSE '' END, ', ' ORDER BY claimed_at)
              FROM sends s WHERE s.item_id = h.item_id AND NOT is_return)
      FROM holdings h LEFT JOIN pools USING (pool)
     WHERE (held OR NOT is_return) AND ARRAY[item_id, reference, refund_of, group_name] && %s ORDER BY id"""
NAMED_ROWS = """
    SELECT item_id, reference, coalesce(item, group_name), entry_id, kind, amount, currency, day, taken_by
      FROM entries LEFT JOIN pools USING (pool)
     WHERE ARRAY[item_id, reference, item, group_name, entry_id::text] && %s ORDER BY entry_id"""
NAMED_PAYOUTS = """
    SELECT partner, entry_id, kind, amount, currency, net, booked_on, payout_id, description
      FROM ledger_entries WHERE payout_id = ANY (%s) OR %s AND partner = 'bank' AND item_id IS NULL ORDER BY 2"""


def lines(rows):
    return "".join(f"    {' | '.join('' if cell is None else str(cell) for cell in row)}\n" for row in rows)


class Oracle:
    def __init__(self, books):
        self.books = books
        books.db.execute(Path(__file__).with_suffix(".sql").read_text())
        books.db.execute("SET search_path = public, batchrecon, oracle; SET jit = off")
        books.db.execute("""CREATE TEMP TABLE found AS SELECT * FROM reconcile() WITH NO DATA;
                            CREATE TEMP TABLE totals AS SELECT * FROM reconcile_totals() WITH NO DATA;
                            CREATE TEMP VIEW days_of_items AS
                            SELECT partner, item_id, kind, day FROM movements UNION ALL
                            SELECT e.partner, coalesce(item, e.item_id), coalesce(h.kind, e.kind), e.day
                              FROM entries e LEFT JOIN holdings h ON h.item_id = item AND fits(h, e.kind)
                             WHERE e.pool IS NULL AND e.hand_match IS NULL""")

    def same(self, what, found, expected):
        found, expected = (Counter(self.books.rows(query)) for query in (found, expected))
        self.no_difference(f"{what}: batchrecon's against the oracle's", found, expected)

    def no_difference(self, what, first, second):
        if first != second:
            extra, lacking = list(first - second)[:20], list(second - first)[:20]
            names = set(
                re.findall(
                    r"[\w-]+", " ".join(cell for row in extra + lacking for cell in row if isinstance(cell, str))
                )
            )
            raise AssertionError(f"{what}\n{lines(extra)}  against\n{lines(lacking)}{self.surroundings(names)}")

    def surroundings(self, names):
        """The items and ledger rows that have one of these names, or share a name with one that does."""
        for _ in range(3):
            items, rows = (self.books.rows(query, list(names)) for query in (NAMED_ITEMS, NAMED_ROWS))
            names |= {name for row in items + rows for name in row[:3] if name}
        payouts = self.books.rows(NAMED_PAYOUTS, list(names), any(name.startswith("po_") for name in names))
        return f"  items\n{lines(items[:50])}  ledger rows\n{lines(rows[:50])}{lines(payouts[:50])}"

    def check(self):
        """After any change. The other checks start from what this one leaves in the oracle's tables."""
        self.books.db.execute("""CALL oracle.compute(); DELETE FROM found; DELETE FROM totals;
                                 INSERT INTO found SELECT * FROM reconcile();
                                 INSERT INTO totals SELECT * FROM reconcile_totals()""")
        self.same("findings", COMPARED_FINDINGS + "found", COMPARED_FINDINGS + "oracle.findings")
        self.same(
            "payouts",
            "SELECT partner, payout_id, currency, amount, due_on, arrived_on, status FROM batchrecon.payouts",
            "SELECT partner, payout_id, currency, amount, due, arrived_on, status FROM oracle.payouts",
        )
        ours = "SELECT partner, currency, sum(amount) FROM {} GROUP BY 1, 2 HAVING sum(amount) <> 0"
        totals = "(SELECT partner, currency, {}_amount AS amount FROM totals) one_side"
        self.same("movements", ours.format("movements"), ours.format("holdings WHERE held"))
        self.same("our total", ours.format(totals.format("outbox")), ours.format("holdings WHERE held"))
        self.same("the ledger's total", ours.format(totals.format("ledger")), ours.format(COMPARED_ROWS))
        self.books.check_rows_add_up(findings="found", totals="totals")

    def check_run(self, others_hold_payments=False):
        """It accepts just what the ledger proves, and then remembers just what reconcile() finds."""
        books = self.books
        books.run()
        accepted = """SELECT item_id FROM holdings JOIN outbox o ON idempotency_key = item_id
                       WHERE in_doubt AND o.status = 'accepted'"""
        provable = "SELECT DISTINCT item_id FROM proofs"
        self.same("proofs", accepted, f"{provable} INTERSECT {accepted}" if others_hold_payments else provable)
        books.db.execute(f"INSERT INTO proved {accepted}")
        books.check_run_equals_full()
        self.check()
        self.same(
            "discrepancies about payouts",
            "SELECT partner, partner_reference, kind FROM discrepancies WHERE standing AND kind ~ '^payout'",
            "SELECT partner, payout_id, 'payout_' || status FROM oracle.payouts WHERE status ~ 'missing|mismatch'",
        )

    def check_days(self, since, until):
        """since, until and reconcile_from only choose among the findings. The oracle knows which, for single items."""
        books = self.books

        def check_choice(arguments, same_kind, last_day):
            chosen = Counter(books.rows(f"{COMPARED_FINDINGS} reconcile({arguments})"))
            everything = Counter(books.rows(f"{COMPARED_FINDINGS} oracle.findings"))
            self.no_difference("findings that only a choice of days has", chosen - everything, Counter())
            self.same(
                f"findings from {since} to {last_day}",
                f"{COMPARED_FINDINGS} reconcile({arguments}) WHERE {SINGLE_ITEM}",
                f"""{COMPARED_FINDINGS} oracle.findings f WHERE {SINGLE_ITEM} AND partner = 'cards' AND EXISTS (
                        SELECT FROM days_of_items d WHERE (d.partner, d.item_id) = (f.partner, f.item_id)
                           AND day BETWEEN '{since}' AND '{last_day}'
                           AND (NOT {same_kind} OR d.kind = f.entry_kind))""",
            )
            books.check_rows_add_up(arguments)

        check_choice(f"'cards', '{since}', '{until}'", False, until)
        with books.db.transaction(force_rollback=True):
            books.rows("SELECT set_partner('cards', reconcile_from => %s)", since)
            check_choice("'cards'", True, "infinity")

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
            self.no_difference(f"{query}: after the close against before", rows, before[query])
        assert books.close(through, partner) == period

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
