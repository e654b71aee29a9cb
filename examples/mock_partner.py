"""A payment partner on loopback HTTP, for the demo and the tests. It books whatever it is sent, even twice.

POST /batches      {"items": [{"item_id", "amount", "currency", "payload"}]}: 200, and a result for each, shuffled
GET  /items/ID     whether that item is booked
GET  /ledger.csv   everything that is booked

An item whose payload has the account "invalid" is refused, and one with "held" is refused the first time.
"""

import csv
import io
import json
import random
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from decimal import Decimal
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import unquote


class Mishap(Enum):
    RATE_LIMIT = auto()  # 429 with Retry-After
    LOSE_REQUEST = auto()  # nothing is booked, and the line drops
    LOSE_ANSWER = auto()  # it is booked, and the line drops
    STALL = auto()  # it is booked, and the line stays silent


class Booking(NamedTuple):
    item_id: str
    partner_reference: str
    amount: Decimal
    currency: str
    booked_on: str


def ledger_csv(bookings: list[Booking]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([Booking._fields, *bookings])
    return text.getvalue().encode()


class MockPartner(ThreadingHTTPServer):
    """Serves inside a with block. mishap says what befalls the batch of a given number, counted from 1."""

    request_queue_size = 64

    def __init__(self, mishap: Callable[[int], Mishap | None] = lambda _: None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.mishap = mishap
        self.batches = 0
        self.ledger: list[Booking] = []
        self.held: set[str] = set()
        self.lock = threading.Lock()

    def __enter__(self) -> "MockPartner":
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def take(self, items: list[dict[str, Any]]) -> tuple[Mishap | None, list[dict[str, str]]]:
        with self.lock:
            self.batches += 1
            mishap = self.mishap(self.batches)
            if mishap in (Mishap.RATE_LIMIT, Mishap.LOSE_REQUEST):
                return mishap, []
            results = [{"item_id": item["item_id"], **self.book(item)} for item in items]
            random.Random(self.batches).shuffle(results)
            return mishap, results

    def book(self, item: dict[str, Any]) -> dict[str, str]:
        item_id, account = item["item_id"], (item.get("payload") or {}).get("account")
        if account == "invalid":
            return {"status": "rejected", "reason": "invalid_account"}
        if account == "held" and item_id not in self.held:
            self.held.add(item_id)
            return {"status": "rejected", "reason": "temporary_hold"}
        reference = f"ref-{len(self.ledger) + 1}"
        today = datetime.now(timezone.utc).date().isoformat()
        self.ledger.append(Booking(item_id, reference, Decimal(item["amount"]), item["currency"], today))
        return {"status": "accepted", "partner_reference": reference}


class Handler(BaseHTTPRequestHandler):
    server: MockPartner

    def handle(self) -> None:
        # A caller may hang up at any moment, even in the middle of its request.
        with suppress(ConnectionError, json.JSONDecodeError):
            super().handle()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        match self.server.take(request["items"]):
            case None, results:
                self.answer(200, {"results": results})
            case Mishap.RATE_LIMIT, _:
                self.answer(429, {"error": "slow down"}, ("Retry-After", "1"))
            case Mishap.STALL, _:
                self.rfile.read()

    def do_GET(self) -> None:
        if self.path == "/ledger.csv":
            return self.answer(200, ledger_csv(self.server.ledger))
        if not self.path.startswith("/items/"):
            return self.send_error(404)
        item_id = unquote(self.path.removeprefix("/items/"))
        for booking in self.server.ledger:
            if booking.item_id == item_id:
                return self.answer(200, {"status": "accepted", "partner_reference": booking.partner_reference})
        self.answer(404, {"status": "not_found"})

    def answer(self, status: int, content: bytes | dict[str, Any], *headers: tuple[str, str]) -> None:
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in [("Content-Length", str(len(body))), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        pass
