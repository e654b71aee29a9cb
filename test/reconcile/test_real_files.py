"""Reconciliation with files that partners really sent. They are not part of this tree."""

import datetime as dt
from decimal import Decimal

import pytest
from harness import ROOT

FOLDER = ROOT.parent / "shared" / "ledgers"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="../shared/ledgers is not present")


def import_file(books, name, preset):
    books.rows(
        "SELECT import_ledger('acme', %s, format => %s)", (FOLDER / name).read_bytes(), f'{{"preset": "{preset}"}}'
    )


def test_a_whole_adyen_batch(books):
    books.at(dt.date(2021, 1, 5))
    import_file(books, "adyen/settlement_batch_380.csv", "adyen")
    books.rows(
        "SELECT request_payment(item_id, 'acme', item_id, amount, currency) FROM ledger_entries WHERE kind = 'payment'"
    )
    [(batch,)] = books.rows("SELECT DISTINCT batch_id FROM claim_batch('acme', 1000)")
    books.rows("SELECT record_result(%s, NULL, 'accepted')", batch)
    books.at(dt.date(2021, 1, 8))

    paid = "SELECT count(*), sum(amount) FROM {} AND currency = 'USD'"
    assert books.rows(paid.format("outbox WHERE status = 'accepted'")) == [(220, Decimal("56827.75"))]
    assert books.rows(paid.format("ledger_entries WHERE kind = 'payment'")) == [(220, Decimal("56827.75"))]
    summary = "SELECT entry_kind, kind, count(*), sum(ledger_amount) FROM reconcile() GROUP BY 1, 2"
    assert books.rows(summary) == [("refund", "missing_in_outbox", 6, Decimal("-1091.95"))]

    refunds = set(books.rows("SELECT item_id, kind FROM reconcile()"))
    lost, doubled, changed = (key for (key,) in books.rows("SELECT idempotency_key FROM outbox ORDER BY 1 LIMIT 3"))
    books.db.execute("DELETE FROM ledger_entries WHERE item_id = %s", [lost])
    books.db.execute("INSERT INTO ledger_entries SELECT * FROM ledger_entries WHERE item_id = %s", [doubled])
    books.db.execute("UPDATE ledger_entries SET amount = amount + 0.01 WHERE item_id = %s", [changed])
    added = {(lost, "missing_in_ledger"), (doubled, "duplicate_in_ledger"), (changed, "amount_mismatch")}
    assert set(books.rows("SELECT item_id, kind FROM reconcile()")) == refunds | added
    books.check_rows_add_up()


def test_a_stripe_export_with_no_merchant_ids(books):
    books.at(dt.date(2020, 1, 23))
    import_file(books, "stripe/balance_activity.csv", "stripe")
    books.pay("order-1", "12.00", reference="txn_14G11HjubSIHf9IKrvJdwN")
    assert books.rows("SELECT item_id, kind, ledger_amount FROM reconcile()") == [
        (None, "missing_in_outbox", Decimal("-0.77"))
    ]

    books.refund("refund-1", "order-1", "0.77", reference="txn_14G11HjHgubIH9ZvbPgYO7")
    assert books.rows("SELECT ledger_count, ledger_amount, balanced FROM reconcile_totals()") == [
        (2, Decimal("11.23"), True)
    ]
