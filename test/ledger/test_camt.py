"""Bank statements in camt.053, and the other two camt messages."""

import re

import pytest
from bank_files import CAMT, balance, charges, coded, detail, entry, instructed, money, statement

COLUMNS = "item_id, kind, amount"
MONEY = "kind, amount, currency, fee, net, net_currency"
RETURNED = "<RtrInf><Rsn><Cd>AC04</Cd></Rsn></RtrInf>"
BATCH_ID = "0195aa11-2222-7333-8444-555566667777"


@pytest.mark.parametrize("version", range(2, 9))
def test_versions(ledger, version):
    status = "<Sts><Cd>BOOK</Cd></Sts>" if version >= 7 else "<Sts>BOOK</Sts>"
    content = statement(entry("1.000", detail("a&amp;b"), more=status), version=version)
    assert ledger.read(content, **CAMT) == ["a&b B1 payment 1.000 EUR 2026-03-02"]


def test_prefixes_and_encodings(ledger):
    content = statement(entry("1", detail("é")))
    prefixed = content.replace("<", "<c:").replace("<c:/", "</c:").replace("<c:?", "<?").replace("xmlns", "xmlns:c")
    assert ledger.read(prefixed, "item_id", **CAMT) == ["é"]
    assert ledger.read(content.replace("UTF-8", "ISO-8859-1").encode("latin-1"), "item_id", **CAMT) == ["é"]
    assert ledger.read(content.encode("latin-1"), "item_id", encoding="CP1252", **CAMT) == ["é"]


@pytest.mark.parametrize(
    ("booked", "expected", "differs"),
    [
        (entry("429.56", detail("a", "329.56"), detail("b", "100")), ["a payment 329.56", "b payment 100"], False),
        (entry("9.50", detail("a", "10")), ["a payment 9.50"], False),
        (entry("5", detail("NOTPROVIDED")), ["- payment 5"], False),
        (entry("5"), ["- payment 5"], False),
        (entry("7", detail("a", "10"), detail("b", more=money("-3"))), ["a payment 10", "b other -3"], False),
        (entry("9", detail("a", "4"), detail("b", "6")), ["a payment 4", "b payment 6", "- other -1"], True),
        (entry("9", detail("a", "4"), detail("b", "6", currency="USD")), ["a payment 4", "- payment 5"], True),
        (entry("9", detail("a"), detail("b")), ["- payment 9"], True),
    ],
)
def test_rows_add_up_to_their_entry(ledger, booked, expected, differs):
    assert ledger.read(statement(booked, entry("1", detail("z"))), COLUMNS, **CAMT) == [*expected, "z payment 1"]
    assert bool(ledger.warnings) == differs


def test_kinds_follow_the_direction_of_our_payments(ledger):
    content = statement(
        entry("1", detail("in")),
        entry("-2", detail("out")),
        entry("-3", detail("reversed"), more="<RvslInd>true</RvslInd><Sts>BOOK</Sts>"),
        entry("4", detail("bounced", more=RETURNED)),
        entry("5", detail("pending"), more="<Sts>PDNG</Sts>", day=""),
    )
    incoming = ["payment 1", "other -2", "return -3", "other 4", "other 5"]
    outgoing = ["other -1", "payment 2", "return 3", "return -4", "other -5"]
    assert ledger.read(content, "kind, amount", **CAMT) == incoming
    assert ledger.read(content, "kind, amount", negate=True, **CAMT) == outgoing


@pytest.mark.parametrize("preset", ["camt052", "camt053", "camt054"])
@pytest.mark.parametrize("message", [52, 53, 54])
def test_each_preset_reads_each_message(ledger, preset, message):
    assert ledger.read(statement(entry("1", detail("a")), message=message), COLUMNS, preset=preset) == ["a payment 1"]


def test_a_debit_under_a_refunds_key_is_a_refund(ledger):
    payment, refund = f"{ledger.partner}_pay", f"{ledger.partner}_refund"
    ledger.db.execute("SELECT batchrecon.request_payment(%s, %s, %s, 80, 'EUR')", [payment, ledger.partner, payment])
    ledger.db.execute("SELECT batchrecon.claim_batch(%s)", [ledger.partner])
    ledger.db.execute("SELECT batchrecon.record_webhook(%s, 'accepted')", [payment])
    ledger.db.execute("SELECT batchrecon.refund_payment(%s, %s, 30)", [refund, payment])
    content = statement(
        entry("-30", detail(refund)),
        entry("30", detail(refund, more=RETURNED)),
        entry("-80", detail(payment)),
        entry("-900", detail("rent")),
    )
    assert ledger.read(content, "kind, amount", **CAMT) == ["refund -30", "refund_return 30", "other -80", "other -900"]


def test_a_fee_is_signed_as_money_moves(ledger):
    content = statement(entry("-2", more=coded("CHRG")), entry("1", more=coded("FEES") + "<RvslInd>true</RvslInd>"))
    for negate in (False, True):
        assert ledger.read(content, "kind, amount, fee", negate=negate, **CAMT) == ["fee -2 -", "fee 1 -"]


@pytest.mark.parametrize(
    ("booked", "expected"),
    [
        (
            entry("-42.50", detail("a", more=instructed("40") + charges("2.50") + RETURNED)),
            "return -40.00 EUR 2.50 -42.50",
        ),
        (entry("98", detail("a", more=charges("1.5") + charges("0.5"))), "payment 100.0 EUR 2.0 98"),
        (entry("98", detail("a", more=charges("2", included=True))), "payment 100 EUR 2 98"),
        (entry("98", detail("a"), more=charges("2", included=True)), "payment 100 EUR 2 98"),
        (entry("98", more='<Chrgs><TtlChrgsAndTaxAmt Ccy="EUR">2</TtlChrgsAndTaxAmt></Chrgs>'), "payment 100 EUR 2 98"),
        (entry("100", detail("a", more=charges("2", included=False))), "payment 100 EUR - 100"),
        (entry("100", detail("a", more=instructed("100") + charges("2"))), "payment 100 EUR - 100"),
        (entry("98", detail("a", more=instructed("100") + charges("2", "CRDT"))), "payment 100 EUR 2 98"),
        (entry("92.10", detail("a", more=instructed("100", "USD") + charges("1"))), "payment 100 USD 1 92.10"),
        # What no charge explains stays a difference.
        (entry("50", detail("a", more=instructed("100") + charges("1"))), "payment 51 EUR 1 50"),
        (entry("-92", detail("a", more=instructed("100", "USD"))), "other -92 EUR - -92"),
    ],
    ids=lambda value: "" if "<" in value else value,
)
def test_the_amount_is_as_instructed_and_a_charge_is_a_fee(ledger, booked, expected):
    assert ledger.read(statement(booked), MONEY, **CAMT) == [f"{expected} EUR"]


def test_a_payout_in_another_currency(ledger):
    content = statement(entry("-93.10", detail("a", more=instructed("100.00", "USD") + charges("1"))))
    assert ledger.read(content, MONEY, negate=True, **CAMT) == ["payment 100.00 USD 1 -93.10 EUR"]


def test_a_batchs_stated_charge_is_a_fee_and_no_mismatch(ledger):
    content = statement(entry("9", detail("a", "4"), detail("b", "6"), more=charges("1", included=True)))
    assert ledger.read(content, COLUMNS, **CAMT) == ["a payment 4", "b payment 6", "- fee -1"]
    assert ledger.warnings == []


def batch(message_id="", payment_id=""):
    return f"<Btch><MsgId>{message_id}</MsgId><PmtInfId>{payment_id}</PmtInfId></Btch>"


def test_a_batch_entry_names_its_batch(ledger):
    with_ids = "<TxDtls><Refs><MsgId>{}</MsgId><PmtInfId>theirs</PmtInfId></Refs></TxDtls>".format
    content = statement(
        entry("1", batch("file_1", "part_1")),
        entry("1", batch(BATCH_ID, "part_1")),
        entry("1", with_ids(BATCH_ID.replace("-", ""))),
        entry("1", with_ids("a payer's file")),
        entry("3", batch("file_1"), detail("a", "1"), detail("NOTPROVIDED", "2")),
    )
    expected = ["part_1", BATCH_ID, BATCH_ID.replace("-", ""), "-", "a", "-"]
    assert ledger.read(content, "item_id", **CAMT) == expected
    assert ledger.read(content, "item_id", item_id="MsgId", **CAMT)[-2:] == ["file_1", "file_1"]


def test_texts_become_the_description_and_can_hold_the_id(ledger):
    text = "<RmtInf><Ustrd>STRIPE</Ustrd><Ustrd>po_1</Ustrd></RmtInf><AddtlTxInf>SEPA</AddtlTxInf>"
    content = statement(entry("1", detail("x", more=text), after="<AddtlNtryInf>reference pay_1</AddtlNtryInf>"))
    rows = ledger.read(
        content, "item_id, description", item_id="AddtlNtryInf", item_id_pattern=r"reference (\S+)", **CAMT
    )
    assert rows == ["pay_1 STRIPE po_1 SEPA reference pay_1"]


def test_kind_rules_come_first_but_book_nothing_that_is_pending(ledger):
    content = statement(
        entry("-1", more=coded("SALA")),
        entry("-2", more=coded("ESCT")),
        entry("-3", more="<Sts>PDNG</Sts>"),
        entry("4"),
    )
    rules = [
        {"column": "BkTxCd", "map": [["PMNT/%/SALA", "skip"]]},
        {"column": "direction", "map": [["debit", "refund"]]},
    ]
    assert ledger.read(content, "kind, amount", kind=rules, **CAMT) == ["refund -2", "other -3", "payment 4"]


def test_one_account_of_several(ledger):
    wrong = balance("OPBD", "0") + balance("CLBD", "7")
    content = statement(entry("1")).replace(
        "<Stmt>", f"<Stmt><Acct><Id><Othr><Id>2</Id></Othr></Id></Acct>{wrong}{entry('2')}</Stmt><Stmt>"
    )
    assert ledger.load(content, only={"column": "Acct", "equals": "NL01"}, **CAMT)[1:] == (2, 1, 0, 1)
    assert ledger.rows("amount") == ["1"] and ledger.warnings == []
    assert "must name the column" in ledger.refusal(content, only={"column": "EndToEndId", "equals": "a"}, **CAMT)


def test_an_id_in_the_remittance_text(ledger):
    text = "<RmtInf><Ustrd>Thank you</Ustrd><Ustrd>order 42</Ustrd></RmtInf>"
    content = statement(entry("1", detail("x", more=text)), entry("1", detail("y")))
    assert ledger.read(content, "item_id", item_id="Ustrd", item_id_pattern=r"order (\d+)", **CAMT) == ["42", "-"]


def test_a_moment_is_booked_on_the_partners_day(ledger):
    ledger.set("timezone", "Asia/Seoul")
    content = statement(entry("1", day="<BookgDt><DtTm>2026-03-01T15:00:00.000Z</DtTm></BookgDt>"))
    assert ledger.read(content, "booked_on", **CAMT) == ["2026-03-02"]


def test_stated_totals_are_compared(ledger):
    summary = "<TxsSummry><TtlNtries><NbOfNtries>{}</NbOfNtries><Sum>13</Sum></TtlNtries></TxsSummry>"
    entries = entry("10"), entry("-3")
    ledger.read(statement(*entries, head=balance("OPBD", "-2") + balance("CLBD", "5") + summary.format(2)), **CAMT)
    assert ledger.warnings == []

    head = balance("PRCD", "0") + balance("CLBD", "8") + summary.format(3)
    import_id, *counts = ledger.load(statement(*entries, head=head), **CAMT)
    assert counts == [2, 2, 0, 0]
    assert ledger.warnings == [
        "line 3: the file states the change from opening to closing balance as 8, but its rows give 7",
        "line 3: the file states the number of entries as 3, but its rows give 2",
    ]
    query = "SELECT differences FROM batchrecon.ledger_imports WHERE import_id = %s"
    assert ledger.db.execute(query, [import_id]).fetchone() == (ledger.warnings,)


def test_overlap_goes_by_account_and_content(ledger):
    batch = entry("3", detail("a", "1"), detail("b", "2"))
    ledger.load(statement(batch, entry("1")), **CAMT)
    again = statement(entry("1"), batch.replace("><", ">\n  <"), entry("1", more="<Sts>BOOK</Sts><X>y</X>"))
    assert ledger.load(again, overlap="merge", **CAMT)[1:] == (4, 1, 3, 0)
    assert ledger.load(statement(batch, account="NL02"), **CAMT)[1:] == (2, 2, 0, 0)


def test_fingerprints_are_those_that_version_0_1_0_stored(ledger):
    text = "<RmtInf><Ustrd> a longer text, é </Ustrd></RmtInf><X Ccy='USD'>1</X>"
    entries = (
        entry("1"),
        entry("2", detail("a", "2", text), after="<Y>z</Y>"),
        entry("9", detail("a", "4"), detail("b", "6")),
    )
    ledger.load(statement(*entries), **CAMT)
    query = "SELECT unnest(fingerprints)::text FROM batchrecon.ledger_fingerprints WHERE partner = %s ORDER BY 1"
    assert [value for (value,) in ledger.db.execute(query, [ledger.partner])] == [
        "255bed6e-8cff-bbbb-2e12-250e75e32b7d",
        "2ba9609b-cc4f-5101-3ebc-ccb96a90351f",
        "439d0513-871f-e0f3-de10-79a777b59216",
        "4dfa44b2-2631-3663-e2e1-7287d50b7350",
        "f6288ed9-5d5e-f93d-ee65-8733d77ff34e",
    ]


def test_bad_bytes_stay_out_of_the_log(ledger, cluster):
    content = GOOD.replace("UTF-8", "EUC-JP").encode().replace(b">a<", b">\xa4\x20<")
    assert "line" in ledger.refusal(content, **CAMT)
    assert not re.search("encoder error|conversion failed", cluster.log.read_text(errors="replace"))


def test_a_large_batch(ledger):
    content = statement(entry("20000", *(detail(f"pay_{n}", "1") for n in range(20_000))))
    assert ledger.read(content, "item_id", **CAMT) == [f"pay_{n}" for n in range(20_000)]


GOOD = statement(entry("1", detail("a")))
REFUSED = {
    "cut off": (GOOD[:-40], "cut off"),
    "mismatched tags": (GOOD.replace("</Refs>", ""), "line 4: the file is not well-formed"),
    "CSV": ("item_id,amount\n", "is CSV, not an ISO 20022 camt message"),
    "another message": (GOOD.replace("BkToCstmrStmt", "CstmrPmtStsRpt"), "neither camt.052, camt.053 nor camt.054"),
    "DOCTYPE": (GOOD.replace("<Document", '<!DOCTYPE d [<!ENTITY e "x">]><Document'), "DOCTYPE is not allowed"),
    "overlong UTF-8": (GOOD.encode().replace(b">a<", b"><![CDATA[\xc0\xaf]]><"), "line 4"),
    "deep": (statement("<a>" * 100 + "</a>" * 100), "at most 64 deep"),
    "long value": (statement(f"<a>{'x' * 300_000}</a>"), "too long"),
    "long tag": (statement("<a " + " ".join(f'b{n}=""' for n in range(100_000)) + "/>"), "too long"),
    "bad amount": (statement(entry("1,000")), 'line 4, column "Amt": "1,000"'),
    "no direction": (GOOD.replace("CRDT", ""), 'line 4, column "CdtDbtInd"'),
    "no currency": (GOOD.replace(' Ccy="EUR"', ""), 'line 4, column "Ccy"'),
    "no date": (statement(entry("1", day="")), 'line 4, column "BookgDt"'),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_refused(ledger, content, cause):
    assert cause in ledger.refusal(content, **CAMT)
