"""Files that partners really sent, from other projects' fixtures. They are not part of this tree."""

import csv
from collections import Counter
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
