"""The description language, and the presets on small files in their providers' layouts."""

import psycopg
import pytest
from psycopg.types.json import Jsonb

BANK = {"currency": {"value": "eur"}, "booked_on": "Date"}


def test_the_first_id_that_is_there(ledger):
    content = "Invoice,Custom,Date,Sum\nRef. a x,Ref. b,2026-03-01,1\nnone,Ref. c,2026-03-01,1\n,,2026-03-01,1\n"
    description = {"item_id": ["Invoice", "Gone", "Custom"], "item_id_pattern": r"Ref\. (\S+)", "amount": "Sum"}
    assert ledger.read(content, "item_id, currency", **description, **BANK) == ["a EUR", "c EUR", "- EUR"]
    assert 'lacks "Gone"' in ledger.refusal(content, item_id="Gone", amount="Sum", **BANK)


@pytest.mark.parametrize("sign", ["", "-"])
def test_credit_and_debit_columns(ledger, sign):
    content = f"Date;In;Out\n2026-03-01;1.000;\n2026-03-01;;{sign}2,50\n2026-03-01;0,00;{sign}3\n"
    description = {"amount": {"credit": "In", "debit": "Out"}, **BANK}
    assert ledger.read(content, "kind, amount", **description) == ["payment 1000", "refund -2.50", "refund -3.00"]
    assert ledger.read(content, "amount", negate=True, **description) == ["-1000", "2.50", "3.00"]
    assert "another sign" in ledger.refusal(content + f"2026-03-01;;{'' if sign else '-'}1\n", **description)


def test_flags_and_implied_decimals(ledger):
    content = "Date,Sum,CD\n2026-03-01,5,C\n2026-03-01,1050,D\n"
    description = {"amount": {"column": "Sum", "flag": 3, "credit": "C", "debit": "D"}, "implied_decimals": 2, **BANK}
    assert ledger.read(content, "amount", **description) == ["0.05", "-10.50"]
    assert 'line 4, column "CD": "X"' in ledger.refusal(content + "2026-03-01,1,X\n", **description)
    assert "flagged as a credit" in ledger.refusal(content + "2026-03-01,-1,C\n", **description)
    assert "implied" in ledger.refusal(content + "2026-03-01,1.00,C\n", **description)


@pytest.mark.parametrize("delimiter", ",;|\t")
def test_records_without_a_header(ledger, delimiter):
    content = "H,1\nI,a,10.40,USD,2026-03-01T09:00:00Z\nI,b,1,USD,2026-03-01T09:00:00Z\nL,2".replace(",", delimiter)
    description = {"only": {"column": 1, "equals": "I"}, "item_id": 2, "amount": 3, "currency": 4, "booked_on": 5}
    assert "line 2: a row comes before any header" in ledger.refusal(content, **description)
    assert ledger.load(content, header=False, **description)[1:] == (4, 2, 0, 2)
    assert ledger.rows("item_id, amount") == ["a 10.40", "b 1"]


def test_a_header_on_a_given_line(ledger):
    content = "2026-03-01,99\nDate,Sum\n2026-03-02,1\n"
    assert ledger.read(content, "amount", header=2, amount="Sum", **BANK) == ["1"]


def test_the_first_matching_rule_gives_the_kind(ledger):
    rules = [["Fee%", "other"], ["%back", "return"], ["T0_", "by_sign"], ["10\\%", "refund"], ["Balance%", "skip"]]
    description = {"kind": {"column": "Type", "map": rules}, "amount": "Sum", **BANK}
    content = "Type,Date,Sum\n" + "".join(
        f"{word},2026-03-01,-1\n" for word in ["Feedback", "CHARGEBACK", "T0é", "10%"]
    )
    assert 'line 6, column "Type": "100"' in ledger.refusal(content + "100,2026-03-01,1\n", **description)
    assert ledger.load(content + "Balance at end,,99\n", **description)[1:] == (5, 4, 0, 1)
    assert ledger.rows("kind") == ["other", "return", "refund", "refund"]


def test_rows_that_are_not_booked_yet(ledger):
    description = {"kind": {"column": "Date", "map": [["open", "other"], ["%", "payment"]]}, "amount": "Sum", **BANK}
    rows = ledger.read("Date,Sum\nopen,1\n2026-03-02,2\n2026-03-01,3\nopen,4\n", "booked_on", **description)
    assert rows == ["2026-03-02", "2026-03-02", "2026-03-01", "2026-03-01"]
    assert ledger.load("Date,Sum\nopen,1\n", **description)[1:] == (1, 0, 0, 1)


def test_the_partners_format_is_the_default(ledger):
    ledger.set("ledger_format", {"amount": "Sum", **BANK})
    content = "Date,Sum\n2026-03-01,1\n"
    assert ledger.read(content, "amount") == ["1"]
    assert ledger.read(content, "amount", negate=True) == ["-1"]
    assert ledger.read("item_id,amount,currency,booked_on\na,2,USD,2026-03-01\n", "amount", preset="csv") == ["2"]


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("stripe", "must be a JSON object"),
        ({"amout": "Gross"}, 'key "amout" is not known'),
        ({"preset": "square"}, 'preset "square" is not known'),
        ({"preset": "camt053", "delimiter": ";"}, 'key "delimiter" is not known'),
        ({"preset": "camt053", "item_id": "Invoice"}, "must name a reference of camt.053"),
        ({"encoding": "klingon"}, 'encoding "klingon" is not known'),
        ({"encoding": "UTF-8//IGNORE"}, "is not known"),
        ({"delimiter": ";;"}, '"delimiter"'),
        ({"delimiter": ""}, '"delimiter"'),
        ({"header": False}, "a column's number"),
        ({"header": "no"}, '"header"'),
        ({"overlap": "ignore"}, '"merge" or "keep"'),
        ({"amount": 0}, "from 1 to 2000"),
        ({"amount": []}, '"amount"'),
        ({"amount": {"credit": "In"}}, '"debit"'),
        ({"amount": {"column": "Sum", "flag": "CD", "credit": "C"}}, '"flag"'),
        ({"currency": {"constant": "EUR"}}, 'key "constant" is not known'),
        ({"currency": {"value": "€"}}, "a code such as EUR"),
        ({"decimal_mark": "'"}, '"decimal_mark"'),
        ({"implied_decimals": 1.5}, '"implied_decimals"'),
        ({"date_format": "YYYY-DD-MM"}, '"date_format"'),
        ({"timezone": "+09"}, '"timezone"'),
        ({"item_id_pattern": "("}, "invalid regular expression"),
        ({"only": {"column": 1}}, '"only"'),
        ({"kind": {"column": "Type", "map": [["Sale", "sale"]]}}, 'not "sale"'),
        ({"kind": {"column": "Type", "map": {"Sale": "payment"}}}, "[pattern, kind] pairs"),
    ],
)
def test_mistakes_are_found_when_a_format_is_checked(ledger, description, cause):
    with pytest.raises(psycopg.DataError) as caught:
        ledger.db.execute("SELECT batchrecon.check_ledger_format(%s)", [Jsonb(description)])
    assert cause in caught.value.diag.message_primary


PRESETS = {
    "stripe": (
        """balance_transaction_id,source_id,created_utc,currency,gross,fee,reporting_category,payment_metadata[item_id]
txn_1,ch_1,2026-03-01 10:00:00,usd,12.00,0.65,charge,pay_1
txn_2,re_1,2026-03-01 10:00:00,usd,-2.00,0,refund,pay_1
txn_3,du_1,2026-03-01 10:00:00,usd,-10.00,15,dispute,pay_1
txn_4,,2026-03-01 10:00:00,usd,-0.50,0,fee,
""",
        ["pay_1 ch_1 payment 12.00", "pay_1 re_1 refund -2.00", "pay_1 du_1 return -10.00", "- txn_4 fee -0.50"],
    ),
    "adyen": (
        """Psp Reference,Merchant Reference,Creation Date,Type,Gross Currency,Gross Debit (GC),Gross Credit (GC)
881,pay_1,2026-03-01 10:00:00,Settled,USD,,31.45
881,pay_1,2026-03-01 10:00:00,Chargeback,USD,31.45,
881,pay_1,2026-03-01 10:00:00,ChargebackReversed,USD,,31.45
,,2026-03-01 10:00:00,MerchantPayout,,,
""",
        ["pay_1 881 payment 31.45", "pay_1 881 return -31.45", "pay_1 881 return 31.45", "- - payout 0"],
    ),
    "paypal": (
        """Date,Type,Status,Currency,Gross,Transaction ID,Invoice Number
03/01/2026,Website Payment,Completed,USD,"1,084.00",T1,pay_1
03/01/2026,General Payment,Pending,USD,5.00,T2,pay_2
03/01/2026,General Currency Conversion,Completed,USD,-50.00,T3,pay_1
03/13/2026,Payment Refund,Completed,USD,-4.00,T4,pay_1
""",
        ["pay_1 T1 payment 1084.00", "pay_2 T2 other 5.00", "pay_1 T3 other -50.00", "pay_1 T4 refund -4.00"],
    ),
    "paypal_stl": (
        """"RH",2026/03/02 04:00:00 -0800,"X"
"CH","Transaction ID","Invoice ID","Transaction Event Code","Transaction Completion Date",\
"Transaction Debit or Credit","Gross Transaction Amount","Gross Transaction Currency"
"SB",T1,pay_1,T0006,2026/03/01 00:00:30 -0800,CR,5200,USD
"SB",T2,pay_1,T1201,2026/03/01 00:00:30 -0800,DR,5200,USD
"SB",T3,,T0400,2026/03/01 00:00:30 -0800,DR,100,USD
"SF","USD",5200,5300
""",
        ["pay_1 T1 payment 52.00", "pay_1 T2 return -52.00", "- T3 payout -1.00"],
    ),
}


@pytest.mark.parametrize("preset", PRESETS)
def test_presets(ledger, preset):
    content, expected = PRESETS[preset]
    assert ledger.read(content, "item_id, partner_reference, kind, amount", preset=preset) == expected
    assert set(ledger.read(content, "item_id", preset=preset, item_id=None)) == {"-"}
