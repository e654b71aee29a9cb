"""Statements that disagree with their own figures, and gaps between statements."""

import itertools
import random

import pytest
from bank_files import BAI2, CAMT, MT940, bai2, bai2_account, balance, booked_on, entry, mt940, statement, zipped


def findings(ledger):
    query = """SELECT concat_ws(' ', kind, currency, partner_reference, booked_on, outbox_amount, ledger_amount)
               FROM batchrecon.statement_findings WHERE partner = %s ORDER BY booked_on"""
    return [row for (row,) in ledger.db.execute(query, [ledger.partner])]


def days(first, last=None, opening_dated=0, **options):
    """The balance after day n is 100 n."""
    last = last or first
    head = balance("OPBD", str(100 * (first - 1)), first + opening_dated) + balance("CLBD", str(100 * last), last)
    return statement(*(entry("100", day=booked_on(day)) for day in range(first, last + 1)), head=head, **options)


def test_a_mismatch_is_one_finding_until_its_file_is_voided(ledger):
    content = (
        days(2)
        .replace(">200<", ">4200<")
        .replace("</Acct>", "</Acct><TxsSummry><TtlNtries><Sum>1</Sum></TtlNtries></TxsSummry>")
    )
    import_id, *_ = ledger.load(content, **CAMT)
    assert len(ledger.warnings) == 2
    assert findings(ledger) == ["statement_mismatch EUR NL01 2026-03-02 4100 100"]
    ledger.void(import_id)
    assert findings(ledger) == []


def test_details_without_amounts_are_no_finding(ledger):
    ledger.load(statement(entry("9", "<TxDtls/><TxDtls/>")), **CAMT)
    assert len(ledger.warnings) == 1 and findings(ledger) == []


def test_a_gap_closes_when_the_missing_statement_comes(ledger):
    gap = ["statement_gap EUR NL01 2026-03-04 200 300"]
    for content in days(2), days(4), days(5), days(9, account="NL02"):
        ledger.load(content, **CAMT)
    assert findings(ledger) == gap
    missing, *_ = ledger.load(days(3), **CAMT)
    assert findings(ledger) == []
    ledger.void(missing)
    assert findings(ledger) == gap


def test_a_run_opens_and_closes_both_kinds(ledger):
    def open_kinds():
        ledger.db.execute("SELECT batchrecon.run_reconciliation(%s)", [ledger.partner])
        query = (
            "SELECT kind FROM batchrecon.discrepancies WHERE partner = %s AND closed_at IS NULL AND kind ~ '^statement'"
        )
        return sorted(kind for (kind,) in ledger.db.execute(query, [ledger.partner]))

    ledger.load(days(2), **CAMT)
    wrong, *_ = ledger.load(days(4).replace(">400<", ">401<"), **CAMT)
    assert open_kinds() == ["statement_gap", "statement_mismatch"]
    ledger.void(wrong)
    ledger.load(zipped(days(4), days(3)), **CAMT)
    assert open_kinds() == []


def test_intraday_reports_leave_no_gap(ledger):
    for content in days(2), days(7, message=52), days(3):
        ledger.load(content, **CAMT)
    assert findings(ledger) == []


@pytest.mark.parametrize("opening_dated", [0, -1])
@pytest.mark.parametrize("periods", [[(2, 10), (8, 15), (16, 16)], [(2, 2), (3, 3), (4, 4), (3, 5), (5, 5), (6, 6)]])
def test_periods_that_overlap_leave_no_gap(ledger, periods, opening_dated):
    for step, period in enumerate(periods * 2):
        ledger.load(days(*period, opening_dated) + "\n" * step, overlap="merge", **CAMT)
        assert findings(ledger) == []


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_one_days_statements_in_any_order(ledger, order, numbered):
    for n in order:
        balances = {"opening": f"C260302EUR{n},", "closing": f"C260302EUR{n + 1},", "number": f"7/{n * numbered}"}
        ledger.load(mt940(f":61:260302C1,NTRFpay_{n}", **balances), **MT940)
    assert findings(ledger) == []


def test_a_missing_page_is_a_gap(ledger):
    def page(number, opening, closing):
        head = balance("OPBD" if number == 1 else "ITBD", opening, 2) + balance(
            "CLBD" if number == 3 else "ITBD", closing, 2
        )
        numbers = f"<StmtPgntn><PgNb>{number}</PgNb><LastPgInd>{str(number == 3).lower()}</LastPgInd></StmtPgntn>"
        return statement(entry("1", reference=number), head=head, numbers=numbers)

    ledger.load(page(3, "2", "3"), **CAMT)
    ledger.load(page(1, "0", "1"), **CAMT)
    assert findings(ledger) == ["statement_gap EUR NL01 2026-03-02 1 2"]
    ledger.load(page(2, "1", "2"), **CAMT)
    assert findings(ledger) == []


def test_a_gap_in_bai2(ledger):
    for day, cents in (("260302", 100), ("260304", 300)):
        ledger.load(bai2(bai2_account(summaries=f"010,{cents},,,015,{cents},,"), day=day), **BAI2)
    assert findings(ledger) == ["statement_gap USD 1 2026-03-04 1.00 3.00"]


@pytest.mark.parametrize("opening_dated", [0, -1])
def test_gaps_are_those_of_the_days_that_are_left(ledger, opening_dated):
    rng = random.Random(opening_dated)
    imports = {}
    for _ in range(60):
        day = rng.randint(2, 12)
        if day in imports:
            ledger.void(imports.pop(day))
        else:
            imports[day] = ledger.load(days(day, day, opening_dated), **CAMT)[0]
        assert findings(ledger) == [
            f"statement_gap EUR NL01 2026-03-{after + opening_dated:02} {100 * before} {100 * (after - 1)}"
            for before, after in itertools.pairwise(sorted(imports))
            if after > before + 1
        ]


def test_findings_are_read_without_the_history(new_ledger, database):
    ledger = new_ledger(database=database)
    balances = [
        (f"C{year}{month:02}{day:02}EUR1,") for year in range(10, 26) for month in range(1, 13) for day in range(1, 29)
    ]
    ledger.load("".join(mt940(opening=balance, closing=balance) for balance in balances), **MT940)
    ledger.db.execute("ANALYZE")
    plan = ledger.db.execute("EXPLAIN (ANALYZE, BUFFERS, FORMAT json) TABLE batchrecon.statement_findings").fetchone()[
        0
    ][0]["Plan"]
    assert plan["Actual Rows"] == 0 and plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] < 10
