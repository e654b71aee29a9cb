"""A shop at work: requests, checkouts, senders and imports, against a partner that would gladly pay twice."""

import itertools
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from decimal import Decimal

from books import amcheck, role, wait_until
from checkout import Order, pay
from mock_partner import Mishap, MockPartner, ledger_csv
from sender import Database, send_batch

MISHAPS = [Mishap.LOSE_REQUEST, Mishap.LOSE_ANSWER] + [None] * 18
ACCOUNTS = ["invalid", "held"] + ["good"] * 18


def order(number):
    return Order(f"pay_{number}", str(number), Decimal(100 + number * 7919 % 9000).scaleb(-2), "USD")


def account(number):
    return ACCOUNTS[number * 7 % len(ACCOUNTS)]


class Load(ExitStack):
    def __init__(self, dsn):
        super().__init__()
        self.dsn = dsn
        self.numbers = itertools.count(1)
        self.requested = []  # only once the database has said so
        self.checkouts = []
        self.imported = 0
        self.calm = False
        self.workers = []

    def __enter__(self):
        self.partner = self.enter_context(MockPartner(self.mishap))
        self.operator = self.enter_context(closing(self.connect("operator")))
        self.operator.query("SELECT batchrecon.set_partner('acme', 'mina', backoff => '0', lease => '2 seconds')")
        return self

    def connect(self, level):
        return Database(f"{self.dsn} user={role(level)}")

    def mishap(self, batch):
        return None if self.calm else random.Random(batch).choice(MISHAPS)

    def request(self, db, numbers):
        keys, ids, amounts, currencies = map(list, zip(*map(order, numbers), strict=True))
        payloads = [f'{{"account": "{account(number)}"}}' for number in numbers]
        call = "SELECT * FROM batchrecon.request_payments('acme', %s, %s, %s, %s, %s::jsonb[])"
        return db.query(call, keys, ids, amounts, currencies, payloads)

    def request_some(self, db):
        """With a replay among them."""
        numbers = [next(self.numbers) for _ in range(5)]
        self.request(db, numbers + self.requested[-1:])
        self.requested += numbers

    def check_out(self, db):
        number = next(self.numbers)
        pay(db, "acme", self.partner.url, order(number))
        self.checkouts.append(number)

    def send(self, db):
        return send_batch(db, "acme", f"{self.partner.url}/batches", 10)

    def keep_books(self, db):
        if bookings := self.partner.ledger[self.imported :]:
            db.query("SELECT batchrecon.import_ledger('acme', %s)", ledger_csv(bookings))
            self.imported += len(bookings)
        db.query("SELECT batchrecon.run_reconciliation('acme')")

    @contextmanager
    def running(self):
        def work(level, step, rest):
            with closing(self.connect(level)) as db:
                while not stop.wait(rest):
                    step(db)

        jobs = [("app", self.request_some, 0.01), ("app", self.check_out, 0.02), ("operator", self.keep_books, 0.1)]
        jobs += [("sender", self.send, 0.005)] * 2
        stop = threading.Event()
        with ThreadPoolExecutor(len(jobs)) as pool:
            self.workers = [pool.submit(work, *job) for job in jobs]
            try:
                self.wait_for_progress()
                yield
                self.wait_for_progress()
            finally:
                stop.set()
        for worker in self.workers:
            worker.result()

    def wait_for_progress(self):
        """Until every kind of work has been done again."""

        def done():
            for worker in filter(lambda worker: worker.done(), self.workers):
                worker.result()
            return len(self.requested), len(self.checkouts), len(self.partner.ledger), self.imported

        before = done()
        wait_until(lambda: all(now > then for now, then in zip(done(), before, strict=True)), "the load to go on")

    def settle(self):
        """The morning after: waits out the leases, lets the ledger prove what it can, and sends the rest."""
        self.calm = True
        db = self.operator
        db.query("SELECT pg_sleep(2)")
        self.keep_books(db)
        db.query(
            """SELECT batchrecon.resolve_payment(idempotency_key, 'retry', 'not booked', confirmed_not_paid => true)
                 FROM batchrecon.outbox WHERE status = 'unknown'"""
        )
        db.query("SELECT batchrecon.set_partner('acme', paused => false, lease => '5 minutes')")
        with closing(self.connect("app")) as app, closing(self.connect("sender")) as sender:
            for row in db.query("SELECT order_id FROM batchrecon.outbox WHERE checkout AND status = 'pending'"):
                pay(app, "acme", self.partner.url, order(int(row.order_id)))
            while self.send(sender):
                pass
        self.keep_books(db)

    def check(self, cluster):
        """Nothing is paid twice, nothing is lost, nothing is corrupt, and the books agree."""
        db = self.operator
        booked = Counter(booking.item_id for booking in self.partner.ledger)
        assert [key for key, times in booked.items() if times > 1] == []

        wanted = {order(n).key: "needs_fix" if account(n) == "invalid" else "accepted" for n in self.requested}
        wanted |= {order(n).key: "accepted" for n in self.checkouts}
        assert dict(db.query("SELECT idempotency_key, status FROM batchrecon.outbox")) == wanted
        assert set(booked) == {key for key, status in wanted.items() if status == "accepted"}

        assert db.query("SELECT * FROM batchrecon.reconcile()") == []
        assert db.query("SELECT * FROM batchrecon.discrepancies WHERE closed_at IS NULL") == []
        [totals] = db.query("SELECT * FROM batchrecon.reconcile_totals('acme')")
        assert (totals.balanced, totals.ledger_count) == (True, len(booked))
        assert totals.outbox_amount == sum(booking.amount for booking in self.partner.ledger)
        listed = {row.item_id for row in db.query("SELECT item_id FROM batchrecon.work_items")}
        assert listed == set(wanted) - set(booked)
        with cluster.connect("shop") as superuser:
            amcheck(superuser)
