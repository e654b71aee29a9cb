"""A platform at work: each tenant requests, sends and reconciles, against a partner that would gladly pay twice."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

from mock_partner import MockPartner, ledger_csv
from sender import Database, send_batch

from proxy.shards import role


def partner_of(tenant):
    return f"{tenant}:acme"


def is_payable(number):
    return number % 13 != 0


def as_reported(booking):
    """The partner's ledger loses, doubles, changes and adds rows, the same ones in every run."""
    match int(booking.item_id.rpartition(":")[2]) % 17:
        case 1:
            return []
        case 2:
            return [booking, booking]
        case 3:
            return [booking._replace(amount=booking.amount + 1)]
        case 4:
            return [booking, booking._replace(item_id=f"{booking.item_id}-not-ours", partner_reference="")]
    return [booking]


class Load(ExitStack):
    def __init__(self, dsn, tenants):
        super().__init__()
        self.dsn = dsn
        self.requested = dict.fromkeys(tenants, 0)  # how many, once the database has said so
        self.imported = dict.fromkeys(tenants, 0)
        self.workers = []

    def __enter__(self):
        self.partner = self.enter_context(MockPartner())
        self.operator = self.enter_context(self.connect("operator"))
        for tenant in self.requested:
            settings = "SELECT batchrecon.set_partner(%s, 'mina', backoff => '0', lease => '2 seconds')"
            self.operator.query(settings, partner_of(tenant))
        return self

    def connect(self, level):
        return closing(Database(f"{self.dsn} user={role(level)}"))

    def bookings(self, tenant):
        return [booking for booking in self.partner.ledger[:] if booking.item_id.startswith(f"{tenant}:")]

    def request(self, db, tenant, count=5):
        """The next few, with a replay among them."""
        numbers = range(max(self.requested[tenant] - 1, 0), self.requested[tenant] + count)
        db.query(
            """SELECT * FROM batchrecon.request_payments(
                   %s, %s, %s::text[], %s::numeric[], array_fill('USD'::text, ARRAY[%s]), %s::jsonb[])""",
            partner_of(tenant),
            [f"{tenant}:{number}" for number in numbers],
            list(numbers),
            [10 + number % 90 for number in numbers],
            len(numbers),
            [f'{{"account": "{"good" if is_payable(number) else "invalid"}"}}' for number in numbers],
        )
        self.requested[tenant] += count

    def send(self, db, tenant):
        return send_batch(db, partner_of(tenant), f"{self.partner.url}/batches", 10)

    def keep_books(self, db, tenant):
        bookings = self.bookings(tenant)[self.imported[tenant] :]
        if rows := [row for booking in bookings for row in as_reported(booking)]:
            db.query("SELECT batchrecon.import_ledger(%s, %s)", partner_of(tenant), ledger_csv(rows))
        self.imported[tenant] += len(bookings)
        db.query("SELECT * FROM batchrecon.run_reconciliation(%s)", partner_of(tenant))

    @contextmanager
    def running(self):
        def work(tenant, level, step, rest):
            with self.connect(level) as db:
                while not stop.wait(rest):
                    step(db, tenant)

        steps = [("app", self.request, 0.05), ("sender", self.send, 0.01), ("operator", self.keep_books, 0.2)]
        jobs = [(tenant, *step) for tenant in self.requested for step in steps]
        stop = threading.Event()
        with ThreadPoolExecutor(len(jobs)) as pool:
            self.workers = [pool.submit(work, *job) for job in jobs]
            try:
                self.wait_for_progress(self.requested)
                yield
                self.wait_for_progress(self.requested)
            finally:
                stop.set()
        for worker in self.workers:
            worker.result()

    def wait_for_progress(self, tenants):
        """Until more of each tenant's payments have been requested, paid and imported."""

        def progress():
            return [(self.requested[t], len(self.bookings(t)), self.imported[t]) for t in tenants]

        before, give_up = progress(), time.monotonic() + 60
        while not all(
            a > b for now, then in zip(progress(), before, strict=True) for a, b in zip(now, then, strict=True)
        ):
            for worker in filter(lambda worker: worker.done(), self.workers):
                worker.result()
            assert time.monotonic() < give_up, "the load has stopped"
            time.sleep(0.02)

    def settle(self):
        """Waits out the leases, asks the partner about what is unknown, and sends the rest."""
        db = self.operator
        while db.query("SELECT FROM batchrecon.attempts WHERE (outcome IS NULL OR in_doubt) AND lease_until > now()"):
            time.sleep(0.1)
        booked = {booking.item_id for booking in self.partner.ledger}
        for (key,) in db.query("SELECT idempotency_key FROM batchrecon.outbox WHERE status = 'unknown'"):
            resolve = "SELECT batchrecon.resolve_payment(%s, %s, 'asked the partner', confirmed_not_paid => %s)"
            db.query(resolve, key, "accepted" if key in booked else "retry", key not in booked)
        with self.connect("sender") as sender:
            for tenant in self.requested:
                db.query("SELECT batchrecon.set_partner(%s, paused => false, lease => '5 minutes')", partner_of(tenant))
                while self.send(sender, tenant):
                    pass
                self.keep_books(db, tenant)

    def check(self):
        """Nothing is lost, and nothing is paid twice."""
        wanted = {
            f"{tenant}:{number}": "accepted" if is_payable(number) else "needs_fix"
            for tenant, count in self.requested.items()
            for number in range(count)
        }
        assert sorted(self.operator.query("SELECT idempotency_key, status FROM batchrecon.outbox")) == sorted(
            wanted.items()
        )
        booked = Counter(booking.item_id for booking in self.partner.ledger)
        assert booked == Counter(key for key, status in wanted.items() if status == "accepted")

    def findings(self):
        """All but references, ids and days, which differ from one partner's run to the next."""
        figures = "partner, item_id, kind, currency, outbox_count, outbox_amount, ledger_count, ledger_amount, status"
        queries = [
            "SELECT partner, ok FROM batchrecon.run_reconciliation()",
            f"SELECT {figures} FROM batchrecon.reconcile()",
            f"SELECT {figures} FROM batchrecon.discrepancies WHERE closed_at IS NULL",
            "SELECT * FROM batchrecon.reconcile_totals()",
            "SELECT partner, item_id, kind, amount, owner FROM batchrecon.work_items",
            "SELECT partner, pending, in_flight, unknown, needs_fix, work_items, last_run_ok FROM batchrecon.health",
        ]
        return [Counter(map(tuple, self.operator.query(query))) for query in queries]
