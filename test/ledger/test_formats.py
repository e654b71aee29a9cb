"""The description language."""

import time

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


def test_totals_and_a_trailer(ledger):
    content = "I,10.40,USD,2026-03-01\nI,-1,USD,2026-03-01\nL,3,USD,10.40\n"
    description = {"header": False, "only": {"column": 1, "equals": "I"}, "amount": 2, "currency": 3, "booked_on": 4}
    description["totals"] = {"column": 1, "equals": "L", "count": 2, "currency": 3, "credits": 4}
    description["trailer"] = {"column": 1, "equals": "L"}
    assert "cut off" in ledger.refusal(content[: content.index("L")], **description)
    assert ledger.read(content, "amount", **description) == ["10.40", "-1"]
    assert ledger.warnings == ["line 3: the file states the number of rows as 3, but its rows give 2"]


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


def test_a_slow_pattern_obeys_the_timeout(ledger):
    """Left to finish, it would compare some 10^11 characters, and take minutes."""
    rules = {"column": "Type", "map": [["%" + "a" * 200_000 + "b", "payment"]]}
    ledger.db.execute("SET statement_timeout = '100ms'")
    started = time.monotonic()
    with pytest.raises(psycopg.errors.QueryCanceled):
        ledger.load(f"Type,Date,Sum\n{'a' * 1_000_000},2026-03-01,1\n", kind=rules, amount="Sum", **BANK)
    assert time.monotonic() - started < 60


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
        ({"preset": "camt053", "item_id": "Invoice"}, "must name a value of an ISO 20022 camt message"),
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
        ({"timezone": "Asia/Seoul+9"}, '"timezone"'),
        ({"sign": "minus"}, '"by_kind" or "as_written"'),
        ({"sign": "by_kind", "amount": {"credit": "In", "debit": "Out"}}, '"sign"'),
        ({"implied_decimals": "cents"}, '"currency"'),
        ({"item_id": {"pattern": "a"}}, 'one of "column", "join" and "value"'),
        ({"item_id": {"column": "a", "with": "-"}}, '"with"'),
        ({"item_id": {"column": "a", "replace": [["(", ""]]}}, "invalid regular expression"),
        ({"item_id": {"column": "a", "map": [["a", None]]}}, '"map"'),
        ({"item_id": {"column": "a", "for": "sale"}}, '"for"'),
        ({"item_id": [[[[[[[[[["a"]]]]]]]]]]}, "at most 8 deep"),
        ({"cells": "`"}, '"cells"'),
        ({"fee": {"sum": []}}, '"sum"'),
        ({"original": {"amount": "a"}}, '"currency"'),
        ({"totals": {"column": "Type", "equals": "T", "count": 2}}, "a column's number"),
        ({"encoding": "\x1b" + "x" * 100_000}, '"\\u001bxxx'),
        ({"kind": {"column": "Type", "map": {"Sale": "payment"}}}, "[pattern, kind] pairs"),
    ],
)
def test_mistakes_are_found_when_a_format_is_checked(ledger, description, cause):
    with pytest.raises(psycopg.DataError) as caught:
        ledger.db.execute("SELECT batchrecon.check_ledger_format(%s)", [Jsonb(description)])
    assert cause in caught.value.diag.message_primary
