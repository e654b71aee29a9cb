"""Bank statements in camt.053."""

import pytest

CAMT = {"preset": "camt053"}
COLUMNS = "item_id, kind, amount"


def statement(*entries, head="", version=2, account="NL01"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.0{version}"><BkToCstmrStmt>
<Stmt><CreDtTm>2026-03-03T06:00:00</CreDtTm><Acct><Id><IBAN>{account}</IBAN></Id></Acct>{head}
{"".join(entries)}</Stmt></BkToCstmrStmt></Document>
"""


def money(amount):
    direction = "DBIT" if amount.startswith("-") else "CRDT"
    return f'<Amt Ccy="EUR">{amount.lstrip("-")}</Amt><CdtDbtInd>{direction}</CdtDbtInd>'


def entry(amount, *details, more="<Sts>BOOK</Sts>", day="<BookgDt><Dt>2026-03-02</Dt></BookgDt>"):
    inside = f"<NtryDtls>{''.join(details)}</NtryDtls>" if details else ""
    return f"<Ntry>{money(amount)}{more}{day}<AcctSvcrRef>B1</AcctSvcrRef>{inside}</Ntry>\n"


def detail(item, amount=None, more="", currency="EUR"):
    amounts = f'<AmtDtls><TxAmt><Amt Ccy="{currency}">{amount}</Amt></TxAmt></AmtDtls>' if amount else ""
    return f"<TxDtls><Refs><EndToEndId>{item}</EndToEndId></Refs>{amounts}{more}</TxDtls>"


def balance(code, amount):
    return f"<Bal><Tp><CdOrPrtry><Cd>{code}</Cd></CdOrPrtry></Tp>{money(amount)}</Bal>"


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
        entry("4", detail("bounced", more="<RtrInf><Rsn><Cd>AC04</Cd></Rsn></RtrInf>")),
        entry("5", detail("pending"), more="<Sts>PDNG</Sts>", day=""),
    )
    incoming = ["payment 1", "other -2", "return -3", "other 4", "other 5"]
    outgoing = ["other -1", "payment 2", "return 3", "return -4", "other -5"]
    assert ledger.read(content, "kind, amount", **CAMT) == incoming
    assert ledger.read(content, "kind, amount", negate=True, **CAMT) == outgoing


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
