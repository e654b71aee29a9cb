"""SWIFT statements: MT940, and MT942."""

import pytest
from bank_files import MT940, mt940

ENTRY = ":61:2603020302C12,50NTRFpay_1//B1"
GOOD = mt940(ENTRY, ":86:Order 7", closing="C260302EUR12,50")
ROW = "pay_1 B1 payment 12.50 EUR 2026-03-02"


@pytest.mark.parametrize(
    "saved",
    [
        GOOD,
        GOOD.replace("\n", "\r\n"),
        GOOD.replace("\n", "\r"),
        GOOD.replace("\n", "  \n\n"),
        "\ufeff" + GOOD.removesuffix("\n-\n"),
        "\x01\n" + GOOD.replace("-\n", "-\x03\n"),
        "ABNANL2A\n940\nABNANL2A\n" + GOOD.replace("-\n", "-XXX\n"),
        ":940:\n" + GOOD.removesuffix("-\n") + ":64:C260302EUR12,50\n:86:The statement's own text\n",
        "{1:F01BANK}{2:O940}{3:{108:1}}{4:\n" + GOOD.replace("-\n", "-}{5:{CHK:1}}"),
        "{1:F01BANK}{2:O940}{4:" + GOOD.replace("-\n", "-}\n"),
    ],
    ids=range(10),
)
def test_envelopes_and_line_ends(ledger, saved):
    assert ledger.read(
        saved, "item_id, partner_reference, kind, amount, currency, booked_on, description", **MT940
    ) == [f"{ROW} Order 7"]
    assert ledger.warnings == []


def test_several_statements_and_one_account_of_them(ledger):
    other = mt940(":61:260302D3,NTRFNONREF", opening="C260301USD5,", closing="C260302USD2,", account="NL02")
    content = "".join("{1:F01BANK}{4:\n" + message.replace("-\n", "-}") for message in (GOOD, other))
    assert ledger.read(content, **MT940) == [ROW, "- - other -3 USD 2026-03-02"]
    assert ledger.load(content, only={"column": "account", "equals": "NL01"}, **MT940)[1:] == (2, 1, 0, 1)
    assert ledger.warnings == []


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("260302C5,NTRFa", "a - payment 5 EUR 2026-03-02"),
        ("260302CR000005,1NTRFa//b", "a b payment 5.1 EUR 2026-03-02"),
        ("260302C500NTRFNONREF//NONREF", "- - payment 500 EUR 2026-03-02"),
        ("260302C5,00 NTRFa//b", "a b payment 5.00 EUR 2026-03-02"),
        ("260302CR5,00//b", "- b payment 5.00 EUR 2026-03-02"),
        ("260302D5,N051", "- - other -5 EUR 2026-03-02"),
        ("260302RC5,NTRFa", "a - return -5 EUR 2026-03-02"),
        ("260302RDR5,NTRFa", "a - return 5 EUR 2026-03-02"),
        ("260302D5,NRTIa", "a - return -5 EUR 2026-03-02"),
        ("260302D5,NCHGNONREF", "- - fee -5 EUR 2026-03-02"),
        ("260302C5,NTRFKREF+//b\nmore", "- b payment 5 EUR 2026-03-02"),
        ("260302C5,N0440121470966      W. Jansen", "0121470966 - payment 5 EUR 2026-03-02"),
        ("2512310102C5,NTRFa", "a - payment 5 EUR 2026-01-02"),
        ("2601021231C5,NTRFa", "a - payment 5 EUR 2025-12-31"),
        ("260230C5,NTRFa", "a - payment 5 EUR 2026-02-28"),
    ],
)
def test_entries(ledger, field, expected):
    assert ledger.read(mt940(f":61:{field}"), **MT940) == [expected]


LONG_ID = "0195aa112222733384445555666677ab"


@pytest.mark.parametrize(
    ("text", "item_id"),
    [
        ("166?00GUTSCHRIFT?20EREF+pay_1?21SVWZ+Order 7?32Kim", "pay_1"),
        (f"166?00GUTSCHRIFT?20EREF+{LONG_ID[:22]}?2\n1{LONG_ID[22:]}?22MREF+m", LONG_ID),
        ("166?20EREF+pay_1?21Thank you?30BIC", "pay_1"),
        ("166?20EREF+pay_1?21MTLG:Konto", "pay_1"),
        ("166?20EREF+pay_1?30BIC", "pay_1"),
        ("166>20EREF+pay_1 SVWZ+Order", "pay_1"),
        ("191?20EREF+NOTPROVIDED?21KREF+batch_1", "batch_1"),
        ("/TRTP/SEPA/EREF/pay\n_1/REMI/Order 7", "pay_1"),
        ("/EREF/2026/INV/7//CNTP/NL02/", "2026/INV/7"),
        ("/PREF/batch_1/", "batch_1"),
        ("Order 7 EREF: pay_1 MREF: m", "pay_1"),
        ("Order 7\n:86:EREF: pay_1\n:86:Thank you", "pay_1"),
        ("THEREFORE: nothing", "-"),
    ],
)
def test_ids_in_the_text(ledger, text, item_id):
    assert ledger.read(mt940(":61:260302C5,NTRFNONREF", f":86:{text}"), "item_id", **MT940) == [item_id]


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("x" * 58 + " po_123\n456 end", "x" * 58 + " po_123456 end"),
        ("STRIPE\npo_1", "STRIPE po_1"),
        (
            "166?00CREDIT?20SVWZ+STRIPE PAYOUT NO. po_1?2123?22end?32Stripe",
            "SVWZ+STRIPE PAYOUT NO. po_123 end CREDIT Stripe",
        ),
        ("at 12\n:20:15\n-5 degrees", "at 12 :20:15 -5 degrees"),
    ],
)
def test_a_description_keeps_words_whole(ledger, text, description):
    assert ledger.read(mt940(ENTRY, f":86:{text}"), "description", **MT940) == [description]


def test_returns_charges_and_instructed_amounts(ledger):
    content = mt940(
        ":61:260302D42,50NTRFNONREF",
        ":86:109?20EREF+a?21OAMT+40,00?22SVWZ+Returned",
        ":61:260302D5,NTRFb",
        ":86:/RTRN/AM04/",
        ":61:260302C90,NTRFc\n/OCMT/USD100,//CHGS/EUR2,/",
    )
    assert ledger.read(content, "item_id, kind, amount, currency, fee, net", **MT940) == [
        "a return -40.00 EUR 2.50 -42.50",
        "b return -5 EUR - -5",
        "c payment 100 USD 2 90",
    ]


def test_a_pattern_and_kind_rules(ledger):
    content = mt940(":61:260302D5,NMSCNONREF", ":86:Payout for order 42", ":61:260302D1,N077")
    description = {
        "item_id": "text",
        "item_id_pattern": r"order (\d+)",
        "kind": {"column": "type", "map": [["N077", "fee"]]},
    }
    assert ledger.read(content, "item_id, kind, amount", negate=True, **description, **MT940) == [
        "42 payment 5",
        "- fee -1",
    ]


def test_an_interim_report_merges_with_the_statement(ledger):
    ledger.load(f":20:R\n:25:NL01\n:28C:1\n:34F:EUR0,\n:13D:2603021200+0100\n{ENTRY}\n:90C:2EUR12,50\n-\n", **MT940)
    assert ledger.warnings == ["line 7: the file states the number of credits as 2, but its rows give 1"]
    assert ledger.load(GOOD, **MT940)[1:] == (1, 0, 1, 0)
    assert ledger.rows() == [ROW]


def test_statements_that_overlap(ledger):
    ledger.load(GOOD, **MT940)
    assert "overlap" in ledger.refusal(GOOD.replace(":20:S1", ":20:S2").replace("\n", "\r\n"), **MT940)
    assert ledger.load(GOOD.replace("NL01", "NL02"), **MT940)[1:] == (1, 1, 0, 0)


def test_a_file_that_is_cut_anywhere_is_refused(ledger):
    content = "{1:F01BANK}{4:\n" + GOOD.replace("-\n", "-}")
    for length in range(1, len(content)):
        assert ledger.refusal(content[:length], **MT940)
    for length in range(GOOD.index(":25:"), GOOD.rindex(",") + 1):
        assert "cut off" in ledger.refusal(GOOD[:length], **MT940), GOOD[:length]


REFUSED = {
    "no closing balance": (GOOD.replace(":62F:C260302EUR12,50\n", "") + GOOD, "line 1: the statement has no closing"),
    "no opening balance": (GOOD.replace(":60F:C260301EUR0,\n", ""), "line 4: no opening balance"),
    "no account": (GOOD.replace(":25:NL01\n", ""), "line 1: the statement has no account"),
    "decimal point": (GOOD.replace("C12,50N", "C12.50N"), 'line 5, column ":61:"'),
    "bad date": (GOOD.replace("2603020302", "2613020302"), 'line 5, column ":61:": "261302" is not a date'),
    "bad balance": (GOOD.replace("EUR0,", "EUR1.000,00"), 'line 4, column ":60F:"'),
    "two currencies": (GOOD.replace("EUR12", "USD12"), "not in the currency"),
    "not UTF-8": (GOOD.replace("Order", "Für").encode("cp1252"), '"encoding"'),
    "long line": (GOOD.replace("Order", "x" * 1_100_000), "line 6: the line is too long"),
    "long field": (GOOD.replace("Order", "x\n" * 600_000), "a field is too long"),
    "prose": ("Dear customer\n", "not an MT940 statement"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_refused(ledger, content, cause):
    assert cause in ledger.refusal(content, **MT940)
