"""Any field can be cut, mapped or joined; and the keys for signs, fees and row keys."""

import psycopg
import pytest

EUROS = {"amount": "sum", "currency": {"value": "EUR"}, "booked_on": "date"}
KINDS = {
    "column": "type",
    "map": [[name, name] for name in ["payment", "refund", "return", "reversal", "refund_return", "fee", "payout"]]
    + [["%", "other"]],
}


def table(header, *rows):
    return f"date;{header}\n" + "".join(f"2026-03-16;{row}\n" for row in rows)


def test_a_pattern_on_any_field(ledger):
    content = "date;sum\n03/16/2026 as of 03/13/2026;120.50(refunded 20.00) usd\n"
    description = {
        "booked_on": {"column": "date", "pattern": r"^\S+"},
        "amount": {"column": "sum", "pattern": r"^([\d.]+)\("},
        "currency": {"column": "sum", "pattern": r"\w+$"},
    }
    assert ledger.read(content, **description) == ["- - payment 120.50 USD 2026-03-16"]


def test_a_map_changes_only_what_it_matches(ledger):
    currency = {"column": "unit", "map": [["dollar%", "CAD"], ["", "EUR"], ["978", "EUR"]]}
    content = table("sum;unit", "1;Dollars", "1;", "1;978", "1;chf")
    assert ledger.read(content, "currency", **EUROS | {"currency": currency}) == ["CAD", "EUR", "EUR", "CHF"]


def test_joined_columns(ledger):
    content = "y;m;d;shop;no;sum\n2026;3;16;a;1;5\n2026;3;17;;2;5\n"
    description = EUROS | {
        "booked_on": {"join": ["y", "m", "d"], "with": "-"},
        "item_id": {"join": [{"value": "pay"}, "shop", "no"], "with": "_"},
    }
    assert ledger.read(content, "item_id, booked_on", **description) == ["pay_a_1 2026-03-16", "pay_2 2026-03-17"]
    assert 'lacks "shop"' in ledger.refusal(content.replace("shop", "store"), **description)


def test_a_date_a_time_and_a_zone_in_three_columns(ledger):
    content = table("time;zone;sum", "20:00;America/Los_Angeles;1", "20:00;Europe/Berlin;1")
    description = EUROS | {"booked_on": {"join": ["date", "time", "zone"]}}
    assert ledger.read(content, "booked_on", **description) == ["2026-03-17", "2026-03-16"]
    assert "time zone that is not known" in ledger.refusal(content.replace("Berlin", "Bonn"), **description)


def test_a_prefix_on_every_cell(ledger):
    content = "date;id;type;sum\n#2026-03-16;#pay_1;#refund;#-1.50\n"
    description = EUROS | {"item_id": "id", "kind": "type", "cells": {"replace": [["^#", ""]]}}
    assert ledger.read(content, **description) == ["pay_1 - refund -1.50 EUR 2026-03-16"]


def test_a_field_for_some_kinds_only(ledger):
    content = table("type;id;original;sum", "payment;a;x;1", "return;b;a;-1", "return;c;NONREF;-1")
    description = EUROS | {"kind": KINDS, "partner_reference": [{"column": "original", "for": "return"}, "id"]}
    assert ledger.read(content, "partner_reference", **description) == ["a", "a", "c"]


def test_several_flags(ledger):
    amount = {"column": "sum", "flag": "type", "credit": "payment", "debit": ["refund", "return"]}
    content = table("type;sum", "payment;8", "refund;3", "return;2", "neutral;500")
    rows = ledger.read(content, "kind, amount", **EUROS | {"amount": amount, "kind": KINDS})
    assert rows == ["payment 8", "refund -3", "return -2", "other 500"]


def test_a_dash_in_a_column_of_credits(ledger):
    description = EUROS | {"amount": {"credit": "in", "debit": "out"}}
    assert ledger.read(table("in;out", "-;2", "3;-"), "amount", **description) == ["-2", "3"]
    assert '"-" is not an amount' in ledger.refusal(table("in;out", "-;-"), **description)


@pytest.mark.parametrize("negate", [False, True])
def test_signs_by_kind(ledger, negate):
    kinds = ["payment", "refund", "return", "reversal", "refund_return", "fee", "payout"]
    content = table("type;sum", *(f"{kind};5" for kind in kinds))
    description = EUROS | {"kind": KINDS, "negate": negate}
    assert '"sign": "by_kind"' in ledger.refusal(content, **description)
    rows = ledger.read(content, "kind, amount", sign="by_kind", **description)
    assert rows == ["payment 5", "refund -5", "return -5", "return 5", "refund_return 5", "fee -5", "payout -5"]
    assert '"-5" has a sign' in ledger.refusal(table("type;sum", "refund;-5"), sign="by_kind", **description)


def test_files_whose_refunds_are_rightly_positive(ledger):
    content = table("type;sum", "refund;5")
    assert ledger.read(content, "amount", kind=KINDS, sign="as_written", **EUROS) == ["5"]
    assert ledger.read(content, "amount", kind=KINDS, negate=True, **EUROS) == ["-5"]


def test_decimals_by_currency(ledger):
    amounts = {"usd": "12.50", "JPY": "1250", "KWD": "1.250", "HUF": "12.50", "IQD": "1.250", "CLF": "0.1250"}
    description = EUROS | {"currency": "unit", "implied_decimals": "currency"}
    content = table("unit;sum", *(f"{currency};1250" for currency in amounts))
    assert ledger.read(content, "amount", **description) == list(amounts.values())
    assert "is in USDC, whose decimals" in ledger.refusal(table("unit;sum", "USDC;1"), **description)
    assert "has decimals" in ledger.refusal(table("unit;sum", "JPY;12.50"), **description)


def test_the_built_in_columns_for_fees_and_payouts(ledger):
    content = (
        "item_id,kind,amount,currency,booked_on,fee,net,net_currency,payout_id,description\n"
        "a,,50,EUR,2026-03-16,1.20,53.00,usd,po_1,Order 1\n,payout,-53.00,USD,2026-03-18,,,,po_1,\n"
    )
    rows = ledger.read(content, "kind, fee, net, net_currency, payout_id, description")
    assert rows == ["payment 1.20 53.00 USD po_1 Order 1", "payout - - - po_1 -"]


def test_a_described_file_has_only_the_fee_that_is_named(ledger):
    content = table("sum;fee;net", "10;-1;9")
    assert ledger.read(content, "fee, net", **EUROS) == ["- -"]
    assert '"negate": true' in ledger.refusal(content, fee="fee", net="net", **EUROS)
    assert ledger.read(content, "fee, net", fee={"column": "fee", "negate": True}, net="net", **EUROS) == ["1 9"]
    assert 'lacks "cost"' in ledger.refusal(content, fee={"sum": ["fee", "cost"]}, **EUROS)


def test_a_fee_can_settle_the_decimal_mark(ledger):
    assert ledger.read(table("sum;fee", "1.000;0,30"), "amount, fee", fee="fee", **EUROS) == ["1000 0.30"]


def test_a_row_key(ledger):
    description = EUROS | {"item_id": "id", "row_key": ["id"]}
    ledger.load(table("no;id;sum", "1;b;20.00", "2;a;10.00"), **description)
    later = table("no;id;sum", "1;c;30", "2;b;20", "3;a;11")
    with pytest.raises(psycopg.Error, match="overlap"):
        ledger.load(later, **description)
    assert ledger.load(later, overlap="merge", **description)[1:] == (3, 2, 1, 0)
    assert ledger.rows("item_id, amount") == ["b 20.00", "a 10.00", "c 30", "a 11"]
