"""Sends the same 120 payments to the same kind of partner twice: trusting the status code, then through batchrecon.

It needs an empty database with the extension, which it finds through libpq's environment. `make demo` provides one.
"""

import json
import logging
import sys
import time
from collections import Counter
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

from mock_partner import Mishap, MockPartner
from sender import Database, call, send_batch

BATCH_SIZE = 30
REPORT = Path("build/report.html")


def make_item(number: int) -> dict[str, Any]:
    account = "invalid" if number % 15 == 0 else "held" if number % 20 == 7 else f"acct-{number}"
    amount = Decimal(1000 + number * 7919 % 24000).scaleb(-2)
    return {"item_id": f"pay_{number:03}", "amount": str(amount), "currency": "USD", "payload": {"account": account}}


ITEMS = [make_item(number) for number in range(1, 121)]


def third_batch_is_too_fast(number: int) -> Mishap | None:
    return Mishap.RATE_LIMIT if number == 3 else None


def show(label: str, count: int, amount: object) -> None:
    print(f"  {label:<22}{count:>4}   USD {amount:>10,}")


def send_trusting_the_status(partner: MockPartner) -> None:
    print("1. A sender that reads only the status code\n")
    for start in range(0, len(ITEMS), BATCH_SIZE):
        body = json.dumps({"items": ITEMS[start : start + BATCH_SIZE]})
        while (answer := call(f"{partner.url}/batches", body, time.monotonic() + 30)).status == 429:
            print(f"  HTTP 429: waits {answer.retry_after} s")
            time.sleep(float(answer.retry_after or 1))
        print(f"  HTTP {answer.status}: {BATCH_SIZE} marked as sent")

    print()
    show('"sent"', len(ITEMS), sum(Decimal(item["amount"]) for item in ITEMS))
    show("the partner booked", len(partner.ledger), sum(booking.amount for booking in partner.ledger))
    print(f"\n  {len(ITEMS) - len(partner.ledger)} payments are missing, and nobody knows which.\n")


def request_all(db: Database) -> int:
    """Returns how many of them were new."""
    request = "SELECT replayed FROM batchrecon.request_payment(%s, 'acme', %s, %s, %s, %s)"
    new = 0
    for order, item in enumerate(ITEMS, 1):
        details = item["amount"], item["currency"], json.dumps(item["payload"])
        [payment] = db.query(request, item["item_id"], f"order-{order}", *details)
        new += not payment.replayed
    return new


def send_through_batchrecon(db: Database, partner: MockPartner) -> None:
    print("2. The same work through batchrecon\n")
    db.query("SELECT batchrecon.set_partner('acme', owner => 'payments-oncall', backoff => '1 second')")
    print(f"  {len(ITEMS)} requests: {request_all(db)} payments")
    print(f"  the same requests again: {request_all(db)} more")

    while db.query("SELECT true FROM batchrecon.outbox WHERE status = 'pending' LIMIT 1"):
        if results := send_batch(db, "acme", f"{partner.url}/batches", BATCH_SIZE):
            tally = Counter(f"{row.outcome} ({row.reason})" if row.reason else row.outcome for row in results)
            print(f"  batch of {len(results):>2}:", ", ".join(f"{n} {what}" for what, n in tally.most_common()))
        else:
            time.sleep(1)

    print()
    for row in db.query("SELECT status, count(*) AS n, sum(amount) FROM batchrecon.outbox GROUP BY 1 ORDER BY 1"):
        show(row.status, row.n, row.sum)


def reconcile(db: Database, partner: MockPartner) -> bool:
    """Returns whether the books agree."""
    print("\n3. Against the partner's ledger\n")
    ledger = call(f"{partner.url}/ledger.csv", None, time.monotonic() + 30).body
    db.query("SELECT * FROM batchrecon.import_ledger('acme', %s, 'ledger.csv')", ledger)
    [totals] = db.query("SELECT * FROM batchrecon.reconcile_totals('acme')")
    differences = db.query("SELECT * FROM batchrecon.reconcile('acme')")
    show("accepted", totals.outbox_count, totals.outbox_amount)
    show("the partner booked", totals.ledger_count, totals.ledger_amount)
    print(f"\n  {len(differences)} items differ. What is left over, and whose it is:\n")

    [run] = db.query("SELECT * FROM batchrecon.run_reconciliation('acme')")
    for row in db.query("SELECT item_id, kind, reason, owner FROM batchrecon.work_items ORDER BY item_id"):
        print(f"  {row.item_id}  {row.kind}  {row.reason}  {row.owner}")

    [report] = db.query("SELECT batchrecon.reconciliation_report(%s) AS page", run.run_id)
    REPORT.parent.mkdir(exist_ok=True)
    REPORT.write_text(report.page, encoding="utf-8")
    print(f"\nThe report is in {REPORT}.")
    return bool(totals.balanced) and not differences


def main() -> None:
    logging.getLogger("sender").setLevel(logging.ERROR)  # The demo prints the results of each batch itself.
    with closing(Database(patience=0)) as db:
        if db.query("SELECT name FROM batchrecon.partners"):
            sys.exit("The demo makes up payments, so it runs only in a database that has no partners.")
        with MockPartner(third_batch_is_too_fast) as partner:
            send_trusting_the_status(partner)
        with MockPartner(third_batch_is_too_fast) as partner:
            send_through_batchrecon(db, partner)
            if not reconcile(db, partner):
                sys.exit("The books do not agree.")


if __name__ == "__main__":
    main()
