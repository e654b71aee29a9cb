"""The state that the actors share: the database, the partner, the network between them, and the time."""

import itertools
import json
import random
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import psycopg

from simulator.evidence import Evidence
from simulator.partner import OUTCOMES, Partner

LEASE = 60
MAX_ATTEMPTS = 3
MAX_BACKOFF = 120
STALE_AFTER = 1500
REFUSED_ACTIONS = ("RC002", "RC003", "23505")

# A session remembers how far its claims have got, so each world begins a week after the last.
DAY = 86_400
BEGINNINGS = itertools.count(1_800_000_000, 7 * DAY)


class Payment(NamedTuple):
    """A row of the view payments, in world.sql."""

    key: str
    order_id: str
    amount: int
    status: str
    paid: int
    returned: int
    moved_paid: int
    moved_returned: int
    refund_of: str | None
    replaces: str | None
    replaced_by: str | None
    checkout: bool
    contradiction: str | None
    batch_id: str | None
    lease_until: float | None
    due_at: float | None
    listed: bool

    @property
    def is_paid(self):
        return self.status in ("accepted", "returned")

    def __str__(self):
        facts = [self.status, self.paid and f"paid {self.paid}", self.returned and f"returned {self.returned}"]
        return f"{self.key} is " + ", ".join(filter(None, [*facts, self.listed and "listed", self.contradiction]))


PAYMENTS = f"SELECT json_agg(json_build_array({', '.join(Payment._fields)}) ORDER BY key) FROM payments"


@dataclass
class Request:
    """A batch on its way to the partner."""

    batch_id: str
    amounts: dict
    sent_at: float

    @property
    def deadline(self):
        """A sender's timeout ends inside the lease."""
        return self.sent_at + LEASE


@dataclass
class Report:
    """On its way to the database. Without a batch it is a webhook, and without statements only an HTTP status."""

    batch_id: str | None
    statements: list
    http_status: int | None = 200


class World:
    def __init__(self, db, seed, scenario):
        self.db = db
        self.random = random.Random(seed)
        self.journal = []
        self.steps = 0  # not counting those that found nothing to do
        self.noted = 0  # the journal's length when this step began
        self.partner = Partner(
            self.random, self.random.choice(scenario.windows), self.random.choice(scenario.readiness)
        )
        self.one_per_order = self.chance(0.5)
        self.loss = self.random.choice(scenario.losses)
        self.pace = self.random.choice([0.25, 0.5, 1])
        self.most_under_way = self.random.choice(scenario.most_under_way)
        self.holding_time = self.random.choice([0, 100])

        self.now = self.beginning = next(BEGINNINGS)  # the true time
        self.clock_error = 0
        self.clock_stepped_at = self.restored_at = 0

        self.requests, self.reports, self.inquiries = [], [], []
        self.keys_used = 0
        self.arrivals = {}  # by batch, the transfer that each item's answer spoke of

        # What the database holds, which a restore takes back.
        self.payments = {}
        self.evidence = defaultdict(Evidence)
        self.batches = set()

        self.before = {}  # the payments when this step began
        self.disproved_key = None  # by a person, in this step
        self.requested_at, self.changed_at = {}, {}
        self.backup = None
        self.sent_since_backup = {}  # the payments, by key
        self.lost = {}  # likewise, those of which a restore has lost a send
        self.unheld_keys = set()  # those among them that the backup lacked, or had as finished
        self.is_restored = False  # and nobody has dealt with that yet
        self.all_clears = 0

        # No outbox can keep a partner from paying what it had refused, or from taking money again after
        # it was returned. The first set has the keys that may then be paid twice, and the second the orders
        # that two keys may pay.
        self.excused_keys, self.excused_orders = set(), set()

        self.clock_is_set = False
        db.execute("CALL pg_temp.empty_tables()")
        self.call(
            "set_partner('acme', 'mina', %s, %s::interval, %s::interval, %s::interval, %s::interval, %s::interval,"
            " one_per_order => %s, outcomes => %s)",
            MAX_ATTEMPTS,
            *map(str, (self.random.choice([0, 10]), MAX_BACKOFF, LEASE, self.partner.window or 0, STALE_AFTER)),
            self.one_per_order,
            json.dumps(OUTCOMES),
        )

    @property
    def clock(self):
        """The time that the server believes."""
        return self.now + self.clock_error

    def begin_step(self):
        self.now += 1 / 64
        self.noted = len(self.journal)
        self.before = self.payments
        self.disproved_key = None

    def set_clock(self):
        self.db.pgconn.exec_(f"SET batchrecon.test_clock = {self.clock}".encode())
        self.clock_is_set = True

    def note(self, event):
        self.journal.append(f"{self.now - self.beginning:.3f} {event}")

    def read(self, query, *args):
        return self.db.execute(query, args, prepare=True).fetchall()

    def call(self, function, *args, columns="*", refusable=False):
        """The rows, or None if the extension refused an action that may be refused."""
        if not self.clock_is_set:
            self.set_clock()
        self.note(f"{function} {args}")
        try:
            return self.read(f"SELECT {columns} FROM {function}", *args)
        except psycopg.Error as error:
            if not refusable or error.sqlstate not in REFUSED_ACTIONS:
                raise
            self.journal[-1] += f" refused: {error.diag.message_primary}"
            return None

    def look(self):
        """Reads the payments again, if anything was called or the time has moved."""
        if self.clock_is_set:
            [(rows,)] = self.read(PAYMENTS)
            before, self.payments = self.payments, {row[0]: Payment(*row) for row in rows or []}
            for key, payment in self.payments.items():
                if payment != before.get(key):
                    self.journal.append(f"    {payment}")
                    self.changed_at[key] = self.now
                    self.requested_at.setdefault(key, self.now)
        self.clock_is_set = False

    def chance(self, probability):
        return self.random.random() < probability

    def take(self, things, stays=0.0):
        """Any one of them, which may stay to be taken again."""
        index = self.random.randrange(len(things))
        return things[index] if self.chance(stays) else things.pop(index)

    def some_payment(self, *likely):
        """Mostly one in a likely status. A contradiction counts as a status."""
        payments = list(self.payments.values())
        if self.chance(0.8):
            wanted = [p for p in payments if p.status in likely or p.contradiction and "contradiction" in likely]
            payments = wanted or payments
        return self.random.choice(payments) if payments else None

    def payment_of(self, transfer):
        return self.payments.get(transfer.item_id) or self.lost[transfer.item_id]

    def new_key(self):
        self.keys_used += 1
        return f"pay_{self.keys_used}"
