"""One booking that a bank reports in several messages."""

import itertools
import random

import pytest
from bank_files import CAMT, booked_on, detail, entry, statement, zipped

PENDING = "<Sts>PDNG</Sts>"
MORE_TEXT = "<AddtlNtryInf>Credit transfer</AddtlNtryInf>"


def notification(*entries, **options):
    return statement(*entries, message=54, **options)


def report(*entries, **options):
    return statement(*entries, message=52, **options)


def assert_counts_follow_rows(ledger):
    query = """SELECT count(*) FROM batchrecon.ledger_imports i WHERE partner = %s AND voided_at IS NULL
               AND (rows_added, rows_known) <> (
                   (SELECT count(*) FROM batchrecon.ledger_entries e WHERE e.import_id = i.import_id),
                   (SELECT count(*) FROM batchrecon.ledger_overlaps o WHERE o.import_id = i.import_id))"""
    assert ledger.db.execute(query, [ledger.partner]).fetchone() == (0,)


def test_an_entry_that_comes_again_in_the_statement_is_one_row(ledger):
    first, *_ = ledger.load(notification(entry("10", detail("a"))), **CAMT)
    before = ledger.rows("entry_id, item_id")
    second, *counts = ledger.load(statement(entry("10.00", detail("a"), after=MORE_TEXT), entry("5")), **CAMT)
    assert counts == [2, 1, 1, 0] and ledger.rows("entry_id, item_id")[:1] == before

    assert ledger.void(first) == (1, 1)
    assert ledger.rows("import_id, amount") == [f"{second} 10.00", f"{second} 5"]


def test_equal_entries_merge_one_for_one(ledger):
    same = entry("1", reference=None)
    ledger.load(report(same), **CAMT)
    assert ledger.load(report(same, same), **CAMT)[1:] == (2, 1, 1, 0)
    assert ledger.load(statement(same, same, same), **CAMT)[1:] == (3, 1, 2, 0)


@pytest.mark.parametrize(
    "other",
    [
        statement(entry("10", detail("a"), reference="B2")),
        statement(entry("10", detail("b"))),
        statement(entry("-10", detail("a"))),
        statement(entry("100", detail("a"))),
        statement(entry("10", detail("a"), day=booked_on(3))),
        statement(entry("10", detail("a")), account="NL02"),
    ],
    ids=["reference", "id", "direction", "amount", "day", "account"],
)
def test_another_booking_is_another_row(ledger, other):
    ledger.load(notification(entry("10", detail("a"))), **CAMT)
    assert ledger.load(other, **CAMT)[1:] == (1, 1, 0, 0)
    assert len(ledger.rows()) == 2


def test_entries_without_references_go_by_their_text(ledger):
    def paid(text):
        return entry("1", f"<TxDtls><RmtInf><Ustrd>{text}</Ustrd></RmtInf></TxDtls>", reference=None)

    for content in notification(paid("b")), notification(paid("c")), statement(paid("a"), paid("b"), paid("c")):
        ledger.load(content, **CAMT)
    assert ledger.rows("description") == ["b", "c", "a"]


def test_a_booked_entry_supersedes_a_pending_one(ledger):
    ledger.load(report(entry("10", detail("a"), more=PENDING, day="", reference="temporary")), **CAMT)
    assert ledger.rows("kind, net") == ["other -"]
    booked, *counts = ledger.load(statement(entry("10", detail("a"), day=booked_on(5))), **CAMT)
    assert counts == [1, 1, 0, 0] and ledger.rows("kind, booked_on") == ["payment 2026-03-05"]
    assert ledger.void(booked) == (1, 1)
    assert ledger.rows("kind, booked_on") == ["other 2026-03-03"]


MESSAGES = {
    "pending": report(entry("3", more=PENDING)),
    "details": notification(entry("3", detail("b", "2"), detail("a", "1"))),
    "lump": statement(entry("3")),
    "lump again": statement(entry("3"), entry("4", reference="B2")),
}


@pytest.mark.parametrize("order", list(itertools.permutations(MESSAGES))[::3], ids=" / ".join)
def test_the_ledger_has_the_best_report_in_any_order(ledger, order):
    def expected(names):
        best = ["a 1", "b 2"] if "details" in names else ["- 3"] if names else []
        return sorted(best + ["- 4"] * ("lump again" in names))

    imports = {}
    for name in order:
        imports[name] = ledger.load(MESSAGES[name], overlap="merge", **CAMT)[0]
        assert sorted(ledger.rows("item_id, amount")) == expected(imports)
    for name in sorted(order, key=lambda name: (order.index(name) % 2, name)):
        ledger.void(imports.pop(name))
        assert sorted(ledger.rows("item_id, amount")) == expected(imports)
        assert_counts_follow_rows(ledger)


def test_details_that_come_after_a_close_change_no_total(ledger):
    ledger.load(MESSAGES["lump"], **CAMT)
    ledger.db.execute("SELECT batchrecon.close_period(%s, '2026-03-31')", [ledger.partner])
    ledger.load(MESSAGES["details"], **CAMT)
    query = "SELECT ledger_amount, closing_gap FROM batchrecon.close_period(%s, '2026-04-30')"
    assert ledger.db.execute(query, [ledger.partner]).fetchall() == [(0, 3)]
    assert ledger.rows("item_id") == ["b", "a"]


def test_a_statement_that_comes_twice_is_still_an_overlap(ledger):
    ledger.load(notification(entry("1")), **CAMT)
    ledger.load(statement(entry("1")), **CAMT)
    assert "overlap" in ledger.refusal(statement(entry("1"), entry("2")), **CAMT)


@pytest.mark.parametrize("order", [("details", "lump"), ("lump", "details")])
def test_messages_in_one_archive(ledger, order):
    assert ledger.load(zipped(*(MESSAGES[name] for name in order)), **CAMT)[1:] == (3, 2, 1, 0)
    assert ledger.rows("item_id") == ["b", "a"]


def test_many_entries_of_one_amount(ledger):
    def entries(numbers):
        return [entry("9.99", detail(f"pay_{n}"), reference=None) for n in numbers]

    ledger.db.execute("SET statement_timeout = '20s'")
    first, *_ = ledger.load(notification(*entries(range(10_000))), **CAMT)
    assert ledger.load(statement(*entries(range(5000, 15_000))), **CAMT)[1:] == (10_000, 5000, 5000, 0)
    assert ledger.void(first) == (10_000, 5000)


@pytest.mark.parametrize("seed", range(3))
def test_each_booking_that_some_file_reports_is_in_the_ledger_once(ledger, seed):
    """Bookings have two amounts and three days. Each message shows a booking's reference, and perhaps its id."""
    rng = random.Random(seed)
    files = {}
    for step in range(40):
        if files and rng.random() < 0.35:
            import_id = rng.choice(list(files))
            del files[import_id]
            ledger.void(import_id)
        else:
            message = rng.choice([52, 53, 54])
            reported = {n: message == 53 or rng.random() < 0.7 for n in rng.sample(range(12), rng.randint(1, 6))}
            entries = [
                entry(
                    str(n % 2 + 1),
                    *[detail(f"pay_{n}")] * (message == 53 or rng.random() < 0.5),
                    more="<Sts>BOOK</Sts>" if is_booked else PENDING,
                    day=booked_on(n % 3 + 2 if is_booked else 1),
                    reference=f"B{n}",
                )
                for n, is_booked in reported.items()
            ]
            files[ledger.load(statement(*entries, message=message) + "\n" * step, overlap="merge", **CAMT)[0]] = (
                reported
            )

        booked = {f"B{n}" for reported in files.values() for n, is_booked in reported.items() if is_booked}
        rows = [row.split() for row in ledger.rows("kind, partner_reference")]
        assert sorted(reference for kind, reference in rows if kind == "payment") == sorted(booked)
    assert_counts_follow_rows(ledger)
