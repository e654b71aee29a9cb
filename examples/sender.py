"""Sends a partner's payments in batches. Run as many as you like, under a role with the level "sender".

    PGDATABASE=shop python3 sender.py acme https://api.partner.example/batches

It keeps a sender's duties: it commits its claim first, sends once, and hangs up by send_by, which is half way
through the lease. What to send again is batchrecon's decision, so nothing here ever repeats a request.

With set_partner(notify => true), a new payment wakes it at once. It also polls, since nothing announces the end of a
backoff. batchrecon-sender@.service runs it under systemd.
"""

import argparse
import http.client
import logging
import select
import signal
import socket
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import psycopg
from psycopg.rows import namedtuple_row

log = logging.getLogger(__name__)

# Your partner's request goes here. The server writes the JSON, so that no amount passes through a float.
CLAIM = """
SELECT batch_id, send_by - clock_timestamp() AS time_left,
       json_build_object('batch_id', batch_id, 'items', json_agg(json_build_object(
           'item_id', item_id, 'amount', amount::text, 'currency', currency, 'payload', payload)))::text AS body
  FROM batchrecon.claim_batch(%s, %s)
 GROUP BY batch_id, send_by
"""
RECORD = "SELECT * FROM batchrecon.record_response(%s, %s, %s::bytea, jsonb_build_object('Retry-After', %s::text))"
SKIP = "SELECT * FROM batchrecon.record_result(%s, NULL, 'skipped', 'not_sent')"
WRONG_STATE = "RC002"


class Database:
    """Commits each statement, and repeats it through a restart or a failover, which all of ours can bear."""

    def __init__(self, dsn: str = "", patience: float = 60, listen: bool = False) -> None:
        self.dsn = dsn
        self.patience = patience
        self.listen = listen
        self.notified: set[str] = set()  # the partners that have new payments
        self.connection: psycopg.Connection[Any] | None = None

    def connect(self) -> psycopg.Connection[Any]:
        if self.connection is None:
            # With nothing prepared, it works behind any pooler.
            self.connection = psycopg.connect(
                self.dsn, autocommit=True, prepare_threshold=None, row_factory=namedtuple_row
            )
            if self.listen:
                self.connection.add_notify_handler(lambda notice: self.notified.add(notice.payload))
                self.connection.execute("LISTEN batchrecon")
        return self.connection

    def query(self, statement: str, *args: object) -> list[Any]:
        give_up = time.monotonic() + self.patience
        while True:
            try:
                return self.connect().execute(statement, args).fetchall()
            except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction):
                self.close()
                if time.monotonic() > give_up:
                    raise
                time.sleep(0.1)

    def wait(self, partner: str, seconds: float, stop: socket.socket) -> None:
        """Until the partner has new payments, the time is up, or there is something to read from stop."""
        deadline = time.monotonic() + seconds
        connection = self.connection
        # A new connection has missed whatever was announced before it.
        while connection and connection is self.connection and partner not in self.notified:
            ready, _, _ = select.select([connection, stop], [], [], max(deadline - time.monotonic(), 0))
            if stop in ready or not ready or time.monotonic() >= deadline:
                break
            self.query("SELECT 1")  # psycopg hands out notifications during a query
        self.notified.clear()

    def close(self) -> None:
        if self.connection:
            self.connection.close()
        self.connection = None


class Answer(NamedTuple):
    status: int | None = None  # None: no answer came, so the request may or may not have arrived
    body: bytes | None = None
    retry_after: str | None = None


class NotSent(Exception):
    """Not one byte of the request has left."""


def hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def call(url: str, body: str | None, deadline: float) -> Answer:
    """One request, with no retry or redirect, over by the deadline on time.monotonic()."""
    parts = urlsplit(url)
    kind = http.client.HTTPConnection if parts.scheme == "http" else http.client.HTTPSConnection
    with closing(kind(parts.netloc, timeout=max(deadline - time.monotonic(), 0.001))) as connection:
        try:
            connection.connect()
        except OSError as error:
            raise NotSent(error) from error
        if time.monotonic() >= deadline:
            raise NotSent("it is too late")

        # A socket's timeout starts again with every byte, so it does not bound the whole call.
        watchdog = threading.Timer(deadline - time.monotonic(), hang_up, [connection.sock])
        watchdog.start()
        try:
            # Add your partner's credentials to the headers.
            headers = {"Content-Type": "application/json"}
            path = parts._replace(scheme="", netloc="").geturl()
            connection.request("POST" if body else "GET", path, body.encode() if body else None, headers)
            response = connection.getresponse()
            answer = Answer(response.status, response.read(), response.getheader("Retry-After", "").replace("\0", "?"))
            return answer if time.monotonic() < deadline else Answer()
        except (OSError, http.client.HTTPException) as error:
            log.warning("no answer from %s: %s", parts.hostname, type(error).__name__)
            return Answer()
        finally:
            watchdog.cancel()


def log_refusals(batch_id: object, results: list[Any]) -> None:
    """One line for each way in which items failed. A wrong API key shows here as skipped, with http_401."""
    failures = Counter(
        (row.outcome, row.reason, row.status)
        for row in results
        if row.outcome not in ("accepted", "duplicate", "submitted")
    )
    for (outcome, reason, status), count in failures.items():
        # %r keeps a partner's line breaks out of the log.
        log.warning("batch %s: %d of %d %s (%r), now %s", batch_id, count, len(results), outcome, reason, status)


def send(db: Database, url: str, batch_id: object, body: str, deadline: float) -> list[Any]:
    """Sends a batch whose claim has committed, and returns what became of each item."""
    try:
        results = db.query(RECORD, batch_id, *call(url, body, deadline))
    except NotSent as error:
        log.warning("batch %s was not sent: %s", batch_id, error)
        return db.query(SKIP, batch_id)
    log_refusals(batch_id, results)
    return results


def send_batch(db: Database, partner: str, url: str, max_items: int = 100) -> list[Any]:
    """Returns no rows if nothing is due."""
    # The time left is the server's, counted from before we asked, so this host's clock need not agree with it.
    asked = time.monotonic()
    for batch in db.query(CLAIM, partner, max_items):
        return send(db, url, batch.batch_id, batch.body, asked + batch.time_left.total_seconds())
    return []


def serve(db: Database, partner: str, url: str, max_items: int, poll_seconds: float) -> None:
    """Finishes the batch in hand on SIGTERM or Ctrl-C."""
    stop, stopper = socket.socketpair()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopper.send(b"."))

    last_refusal = None
    while not select.select([stop], [], [], 0)[0]:
        try:
            sent, last_refusal = send_batch(db, partner, url, max_items), None
        except psycopg.Error as error:
            if error.sqlstate != WRONG_STATE:
                raise
            # After a restore, claims are refused until an operator has acted.
            if str(error) != last_refusal:
                log.error("cannot claim: %s", error)
            sent, last_refusal = [], str(error)
        if not sent:
            db.wait(partner, poll_seconds, stop)


def main() -> None:
    parser = argparse.ArgumentParser(description="Sends a partner's payments. PG* variables name the database.")
    parser.add_argument("partner")
    parser.add_argument("url")
    parser.add_argument("--max-items", type=int, default=100, help="in one batch (default: 100)")
    parser.add_argument("--poll", type=float, default=1, metavar="SECONDS", help="between idle claims (default: 1)")
    parser.add_argument("--no-listen", action="store_true", help="behind a transaction pooler, which cannot LISTEN")
    args = parser.parse_args()

    logging.basicConfig(level=logging.INFO)
    with closing(Database(listen=not args.no_listen)) as db:
        serve(db, args.partner, args.url, args.max_items, args.poll)


if __name__ == "__main__":
    main()
