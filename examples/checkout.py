"""A checkout that calls the partner itself while the customer waits, under a role with the level "app".

    status = pay(Database(), "acme", "https://api.partner.example", Order("pay-42", "42", Decimal("10.50"), "USD"))

Call pay() again with the same order whenever you are unsure: on a second click, after a crash, or to poll. For
pending, in_flight, submitted and unknown, show "we are confirming your payment", and never a button that would pay
under a new key.
"""

import json
import time
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import quote

import psycopg
from sender import WRONG_STATE, Answer, Database, NotSent, call, send

REQUEST = """
SELECT status, batch_id, send_by - clock_timestamp() AS time_left
  FROM batchrecon.request_payment(%s, %s, %s, %s, %s, claim => true)
"""


class Order(NamedTuple):
    key: str  # made once, with the order, and stored with it
    order_id: str
    amount: Decimal
    currency: str


def pay(db: Database, partner: str, url: str, order: Order, timeout: float = 10) -> str:
    """Returns the payment's status."""
    status = charge(db, partner, url, order, timeout)
    if status in ("unknown", "submitted"):
        status = inquire(db, url, order.key, timeout)
        if status == "pending":
            status = charge(db, partner, url, order, timeout)
    return status


def charge(db: Database, partner: str, url: str, order: Order, timeout: float) -> str:
    # This commits before anything is sent. Were it still open, a rollback would forget a payment that was made.
    asked = time.monotonic()
    [payment] = db.query(REQUEST, order.key, partner, order.order_id, order.amount, order.currency)
    if payment.batch_id is None:
        # It is settled, or not due, or another caller has it.
        return str(payment.status)

    item = {"item_id": order.key, "amount": f"{order.amount:f}", "currency": order.currency}
    body = json.dumps({"batch_id": str(payment.batch_id), "items": [item]})
    deadline = min(asked + payment.time_left.total_seconds(), time.monotonic() + timeout)
    [result] = send(db, f"{url}/batches", payment.batch_id, body, deadline)
    return str(result.status)


def inquire(db: Database, url: str, key: str, timeout: float) -> str:
    """A timeout is no refusal. Ask the partner, and note the time first: "not found" counts only after the lease."""
    [before] = db.query("SELECT clock_timestamp() AS now")
    try:
        outcome, reference = read_inquiry(call(f"{url}/items/{quote(key, safe='')}", None, time.monotonic() + timeout))
        [found] = db.query("SELECT batchrecon.record_inquiry(%s, %s, %s, %s)", key, outcome, before.now, reference)
    except NotSent:
        return "unknown"
    except psycopg.Error as error:
        if error.sqlstate != WRONG_STATE:
            raise
        # The request may still be on its way to the partner.
        return "unknown"
    return str(found.record_inquiry)


def read_inquiry(answer: Answer) -> tuple[str, str | None]:
    """Only the partner's own word counts. A bare 404 could be a proxy's, or a wrong address."""
    try:
        record = json.loads(answer.body or b"")
    except ValueError:
        return "unknown", None
    match answer.status, record:
        case 200, {"status": "accepted", "partner_reference": str(reference)}:
            return "accepted", reference
        case 404, {"status": "not_found"}:
            return "retry", None
    return "unknown", None
