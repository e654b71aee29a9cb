"""Cash management reports in BAI2."""

import pytest
from bank_files import BAI2, bai2
from bank_files import bai2_account as account

CREDIT = "16,165,1250,,B1,pay_1,Order 7"
GOOD = bai2(account(CREDIT, summaries="010,100,,,015,1350,,"))
ROW = "pay_1 B1 payment 12.50 USD 2026-03-02"


@pytest.mark.parametrize(
    "saved",
    [
        GOOD,
        GOOD.replace("\n", "\r\n") + "\x1a",
        "\ufeff" + GOOD.replace("\n", "   \n\n"),
        GOOD.replace("Order 7", "Order 7/").replace("\n", " "),
        GOOD.replace("/\n", "\n"),
    ],
    ids=range(5),
)
def test_layouts(ledger, saved):
    assert ledger.read(saved, "item_id, partner_reference, kind, amount, currency, booked_on, description", **BAI2) == [
        f"{ROW} Order 7"
    ]
    assert ledger.warnings == []


@pytest.mark.parametrize("funds", ["", "0", "Z", "V,260303,", "V,260303,1200", "S,1,2,3", "D,2,0,1000,1,250", "D,0"])
def test_funds_types(ledger, funds):
    assert ledger.read(bai2(account(f"16,165,1250,{funds},B1,pay_1,/")), **BAI2) == [ROW]
    assert ledger.warnings == []


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (["16,165,1250,V/", "88,260303,,B1/", "88,pay_1,a, b/c"], "pay_1 B1 a, b/c"),
        (["16,165,1250,,B1,AB/GS/1,due 1/02, 16,5"], "AB/GS/1 B1 due 1/02, 16,5"),
        (
            ["16,165,1250,,B1,short,Wire", "88,EREF: the_whole_id", "88:Thanks"],
            "the_whole_id B1 Wire EREF: the_whole_id Thanks",
        ),
        (["16,165,1250,,0000,," + "x" * 57 + " po_", "88,123"], "- - " + "x" * 57 + " po_123"),
        (["16,165,1250/"], "- - -"),
    ],
)
def test_continuations(ledger, records, expected):
    assert ledger.read(bai2(account(*records)), "item_id, partner_reference, description", **BAI2) == [expected]
    assert ledger.warnings == []


def test_kinds_go_by_type_code(ledger):
    content = bai2(
        account(*(f"16,{code},100,,,,/" for code in (165, 447, 557, 257, 552, 698, 960)), "16,890,,,,,Notice")
    )
    incoming = ["payment 1.00", "other -1.00", "return -1.00", "other 1.00", "return -1.00", "fee -1.00", "other -1.00"]
    outgoing = ["other -1.00", "payment 1.00", "other 1.00", "return -1.00", "return 1.00", "fee -1.00", "payment 1.00"]
    assert ledger.read(content, "kind, amount", **BAI2) == incoming
    assert ledger.read(content, "kind, amount", negate=True, **BAI2) == outgoing


def test_decimals_go_by_currency_and_an_account_can_be_chosen(ledger):
    content = bai2(*(account(CREDIT, number=code, currency=code) for code in ("JPY", "KWD", "")))
    assert ledger.read(content, "amount, currency", **BAI2) == ["1250 JPY", "1.250 KWD", "12.50 USD"]
    assert ledger.load(content, only={"column": "account", "equals": "KWD"}, **BAI2)[1:] == (3, 1, 0, 2)


@pytest.mark.parametrize(
    ("wrong", "figure"),
    [
        (
            bai2(account(CREDIT, total=1251)),
            "line 5: the file states the control total as 1251, but its rows give 1250",
        ),
        (GOOD.replace("49,2700,3", "49,2700,4"), "line 5: the file states the number of records as 4"),
        (GOOD.replace("98,2700,1", "98,2700,2"), "line 6: the file states the number of accounts as 2"),
        (GOOD.replace("99,2700", "99,-2700"), "line 7: the file states the control total as -2700"),
        (bai2(account(CREDIT, summaries="010,-100,,,015,100,,")), "closing balance as 2.00, but its rows give 12.50"),
    ],
    ids=range(5),
)
def test_figures_are_checked(ledger, wrong, figure):
    ledger.load(wrong, **BAI2)
    assert len(ledger.warnings) == 1 and figure in ledger.warnings[0]


def test_an_account_may_have_totals_alone(ledger):
    ledger.load(bai2(account(summaries="010,100,,,015,150,,,100,70,2,,400,20,1,")), **BAI2)
    assert ledger.warnings == []


def test_a_test_group_is_skipped(ledger):
    assert ledger.load(bai2(account(CREDIT), status=4), **BAI2)[1:] == (1, 0, 0, 1)


def test_an_intraday_report_merges_with_the_final_one(ledger):
    ledger.load(bai2(account("16,165,1250,,B1,pay_1,/"), modifier=3), **BAI2)
    assert ledger.load(GOOD, **BAI2)[1:] == (1, 0, 1, 0)
    assert "overlap" in ledger.refusal(GOOD + "\n", **BAI2)


def test_a_file_that_is_cut_anywhere_is_refused(ledger):
    for length in range(GOOD.index("\n"), GOOD.rindex(",") + 2):
        assert "cut off" in ledger.refusal(GOOD[:length], **BAI2), GOOD[:length]


REFUSED = {
    "decimal point": (GOOD.replace("1250", "12.50"), 'line 4, column "amount"'),
    "no amount": (GOOD.replace("1250", ""), "line 4: the transaction has no amount"),
    "a balance's code": (GOOD.replace("16,165", "16,015"), "neither a credit nor a debit"),
    "funds type": (GOOD.replace("1250,", "1250,X"), 'line 4, column "funds type"'),
    "currency": (GOOD.replace("USD", "US"), 'line 3, column "currency"'),
    "date": (GOOD.replace("260302", "260332"), 'line 2, column "as-of date"'),
    "no account trailer": (GOOD.replace("49,2700,3/\n", ""), "line 5: expected a transaction (16)"),
    "deletion": (bai2(account(CREDIT), status=2), "void_import"),
    "prose": ("Dear customer\nHello\n", "not a BAI2 report"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_refused(ledger, content, cause):
    assert cause in ledger.refusal(content, **BAI2)
