"""Files that partners really sent, from other projects' fixtures. They are not part of this tree."""

import csv
import json
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from harness import ROOT

FOLDER = ROOT.parent / "shared" / "ledgers"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="../shared/ledgers is not present")

EURO = {"value": "EUR"}
FORMATS = {
    "stripe/balance_activity.csv": {"preset": "stripe"},
    "stripe/payout_reconciliation.csv": {
        "preset": "stripe",
        "item_id": [f"payment_metadata[{key}]" for key in ("external_identifier", "orchestrator_tx_ref")],
    },
    "adyen/settlement_batch_380.csv": {"preset": "adyen"},
    "adyen/settlement_chargeback.csv": {"preset": "adyen"},
    "adyen/payment_accounting_lifecycle.csv": {
        "preset": "adyen",
        "amount": "Original Amount",
        "currency": "Payment Currency",
        "kind": {"column": "Record Type", "map": [["Settled", "payment"], ["%", "other"]]},
    },
    "paypal/activity_en.csv": {"preset": "paypal"},
    "paypal/statement_es.csv": {
        "item_id": "Id. de factura",
        "partner_reference": "Id. de transacción",
        "amount": "Bruto",
        "currency": "Divisa",
        "booked_on": "Fecha",
        "date_format": "DD/MM/YYYY",
    },
    "paypal/stl.csv": {"preset": "paypal_stl"},
    "trustly/funding_return.csv": {
        "header": False,
        "only": {"column": 1, "equals": "I"},
        "item_id": 21,
        "partner_reference": 2,
        "amount": 16,
        "currency": 15,
        "booked_on": 14,
        "kind": {"column": 20, "map": [["Sale", "payment"], ["Return", "return"]]},
    },
    "wise/statement.csv": {
        "item_id": "Payment Reference",
        "partner_reference": "TransferWise ID",
        "booked_on": "Date",
        "kind": {"column": "Description", "map": [["TransferWise Charges%", "other"], ["%", "payment"]]},
    },
    "bank_de/dkb.csv": {
        "item_id": "Kundenreferenz",
        "amount": "Betrag (€)",
        "decimal_mark": ",",
        "currency": EURO,
        "booked_on": "Buchungsdatum",
        "date_format": "DD.MM.YY",
        "kind": {"column": "Status", "map": [["Gebucht", "payment"]]},
    },
    "bank_de/comdirect.csv": {
        "encoding": "cp1252",
        "item_id": "Buchungstext",
        "item_id_pattern": r"Ref\. (\S+)",
        "amount": "Umsatz in EUR",
        "currency": EURO,
        "booked_on": "Buchungstag",
        "date_format": "DD.MM.YYYY",
        "kind": {"column": "Buchungstag", "map": [["offen", "other"], ["%", "payment"]]},
    },
    "bank_fr/title_and_footer.csv": {
        "partner_reference": "Operation Number",
        "amount": {"credit": "Credit", "debit": "Debit"},
        "currency": EURO,
        "booked_on": "Date",
        "date_format": "DD/MM/YY",
        "kind": {"column": "Date", "map": [["Balance at%", "skip"], ["%", "payment"]]},
    },
}


def expected_files():
    if not FOLDER.is_dir():
        return []
    with open(FOLDER / "expected.tsv", encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [pytest.param(row, id=row["file"]) for row in rows]


def pairs(cell):
    return {name: Decimal(value) for name, _, value in (pair.partition("=") for pair in cell.split()) if value}


def sums(rows):
    total = Counter()
    for _, currency, amount in rows:
        total[currency] += Decimal(amount)
    return dict(total)


@pytest.mark.parametrize("expected", expected_files())
def test_public_file(ledger, expected):
    is_camt = expected["file"].startswith("camt053/")
    description = {"preset": "camt053"} if is_camt else FORMATS.get(expected["file"])
    if description is None:
        pytest.skip("no description is written for this file")
    ledger.load((FOLDER / expected["file"]).read_bytes(), **description)
    rows = [row.split() for row in ledger.rows("kind, currency, amount")]
    kinds = Counter("other" if kind in ("fee", "payout") else kind for kind, _, _ in rows)
    if expected["file"].startswith("adyen/"):
        # The expected sum is that of the gross columns, which are empty for Adyen's fees and payouts.
        rows = [row for row in rows if row[0] not in ("fee", "payout")]
    stated = pairs(expected["rows_by_kind"])

    assert sums(rows) == pairs(expected["signed_sum"])
    if is_camt:
        assert len(rows) == stated["items_after_splitting_batches"]
        assert kinds["return"] == stated["reversals"]
        assert bool(ledger.warnings) == ("DIFFERS" in expected["own_totals"])
    else:
        assert kinds == {{"reversal": "return", "pending": "other"}.get(kind, kind): n for kind, n in stated.items()}
        assert sums(row for row in rows if row[0] == "payment") == pairs(expected["payment_sum"])


def test_adyens_whole_batch(ledger):
    ledger.load((FOLDER / "adyen/settlement_batch_380.csv").read_bytes(), preset="adyen")
    query = """SELECT payout_id, net_currency, sum(fee) - sum(amount) FILTER (WHERE kind = 'fee'),
                      sum(net) FILTER (WHERE kind <> 'payout'), -sum(amount) FILTER (WHERE kind = 'payout')
               FROM batchrecon.ledger_entries WHERE partner = %s GROUP BY 1, 2"""
    found = ledger.db.execute(query, [ledger.partner]).fetchall()
    assert found == [("TX635094301XT", "USD", Decimal("427.73"), Decimal("55308.07"), Decimal("55308.07"))]


def test_a_banks_workbook(ledger):
    description = {"amount": "Belopp", "currency": {"value": "SEK"}, "booked_on": "Bokföringsdatum"}
    content = (FOLDER.parent / "samples/xlsx/seb.xlsx").read_bytes()
    rows = ledger.read(content, "partner_reference, amount", partner_reference="Verifikationsnummer", **description)
    assert sum(Decimal(row.split()[1]) for row in rows) == Decimal("750.63")
    assert "5490990666" in [row.split()[0] for row in rows]


CASES = FOLDER.parent / "cases"

# For the cases that no description of 0.1.0 could read.
ADDED_KEYS = {
    "amount-with-remark": {"amount": {"column": "amount", "pattern": "^[0-9.]+"}},
    "date-as-of": {"booked_on": {"column": "date", "pattern": r"^\S+"}},
    "minor-units-by-currency": {"implied_decimals": "currency"},
    "overlap-renumbered": {"row_key": ["ref"]},
    "unsigned-by-type": {"sign": "by_kind"},
}


def accept(ledger, payment):
    key, partner = payment["key"], ledger.partner
    if payment["refund_of"]:
        ledger.db.execute(
            "SELECT batchrecon.refund_payment(%s, %s, %s)", [key, payment["refund_of"], payment["amount"]]
        )
    else:
        query = "SELECT batchrecon.request_payment(%s, %s, %s, %s, %s)"
        ledger.db.execute(query, [key, partner, key, payment["amount"], payment["currency"]])
    ledger.db.execute("SELECT batchrecon.claim_batch(%s)", [partner])
    for outcome in dict.fromkeys(["accepted", payment["status"]]):
        query = "SELECT batchrecon.record_webhook(%s, %s, partner_reference => %s)"
        ledger.db.execute(query, [key, outcome, payment["partner_reference"]])


@pytest.mark.parametrize("name", sorted(path.stem for path in CASES.glob("*.csv")))
def test_case(ledger, name):
    case = json.loads((CASES / f"{name}.json").read_text())
    description = case["format"] | ADDED_KEYS.get(name, {})
    with ledger.db.transaction(force_rollback=True):
        ledger.db.execute(f"SET batchrecon.test_clock = {datetime(2026, 3, 16, 12, tzinfo=UTC).timestamp()}")
        ledger.set("timezone", case.get("timezone", "UTC"))
        for payment in case.get("payments", []):
            accept(ledger, payment)
        if "earlier" in case:
            ledger.load(case["earlier"], **description)
        ledger.load((CASES / case["file"]).read_bytes(), **description)

        rows = [row.split() for row in ledger.rows("item_id, kind, amount, currency, booked_on")]
        if "rows" in case:
            assert [row for row in rows if row[1] not in ("fee", "payout", "other")] == case["rows"]
        if "findings" in case:
            findings = ledger.db.execute("SELECT * FROM batchrecon.reconcile(%s)", [ledger.partner]).fetchall()
            assert bool(findings) == bool(case["findings"]), findings
