"""Applications, senders, a network and people, each taking steps in a seeded order.

Senders keep their two duties and nothing else. People never lie about an inquiry, but try anything.
"""

import json
import random
from collections import namedtuple
from dataclasses import dataclass

import psycopg

from simulator import promises
from simulator.partner import REFUSALS, Partner

LEASE = 60
MAX_ATTEMPTS = 3
OUTCOMES = {"paid": "accepted", "held": "submitted", "returned": "returned", "duplicate": "duplicate", **REFUSALS}
REFUSED_ACTIONS = ("RC002", "RC003", "23505")

Payment = namedtuple(
    "Payment",
    "key order_id amount status refund_of replaced_by checkout batch_id lease_until due_at created_at listed",
)
PAYMENTS = """
    SELECT json_agg(json_build_array(
               idempotency_key, order_id, amount, status, refund_of, replaced_by, checkout, batch_id,
               date_part('epoch', lease_until), date_part('epoch', next_attempt_at), date_part('epoch', created_at),
               idempotency_key IN (SELECT item_id FROM work_items WHERE owner IS NOT NULL)) ORDER BY idempotency_key)
      FROM outbox"""


@dataclass
class Request:
    batch_id: str
    keys: list
    deadline: float  # a sender's timeout ends inside the lease


@dataclass
class Report:
    """On its way to the database. Without a batch it is a webhook, and without words only an HTTP status."""

    batch_id: str | None
    words: list  # of (transfer, word)
    http_status: int | None = 200


class World:
    def __init__(self, db, seed):
        self.db, self.random = db, random.Random(seed)
        self.now, self.stale_after = 1_800_000_000, 1500
        self.partner = Partner(self.random, window=self.random.choice([None, None, 90, 150, 2000]))
        self.one_per_order = self.random.random() < 0.5
        self.loss = self.random.choice([0.1, 0.3, 0.8])  # of what the partner says
        self.pace = self.random.choice([0.25, 0.5, 1])
        self.holding_time = self.random.choice([0, 100])
        self.fickle = self.random.random() < 0.4
        self.weights = [weight * self.random.choice([0.25, 1, 1, 2]) for weight in STEPS.values()]
        self.payments, self.requests, self.reports, self.inquiries = {}, [], [], []
        self.betrayed_orders, self.lost_batches, self.heard, self.granted = set(), set(), set(), {}
        self.journal, self.keys_used, self.touched = [], 0, False

        db.execute("""SET search_path = batchrecon; SET batchrecon.log_replays = off; SET jit = off;
                      SET log_min_messages = fatal;
                      TRUNCATE partners, payment_requests, orders, batches, responses, actions, changed_payments""")
        self.call(
            "set_partner('acme', 'mina', %s, %s::interval, '2 min', %s::interval, %s::interval, %s::interval,"
            " one_per_order => %s, outcomes => %s)",
            *(MAX_ATTEMPTS, self.random.choice(["0", "10"]), str(LEASE), str(self.partner.window or 0)),
            *(str(self.stale_after), self.one_per_order, json.dumps(OUTCOMES)),
        )

    def set_clock(self):
        if not self.touched:
            self.db.pgconn.exec_(f"SET batchrecon.test_clock = {self.now}".encode())
        self.touched = True

    def call(self, function, *args, columns="*", refusable=False):
        """The rows, or none if the extension refused an action that may be refused."""
        self.set_clock()
        self.journal.append(f"{self.now:.3f} {function} {args}")
        try:
            return self.db.execute(f"SELECT {columns} FROM {function}", args, prepare=True).fetchall()
        except psycopg.Error as error:
            if not refusable or error.sqlstate not in REFUSED_ACTIONS:
                raise
            self.journal[-1] += f" refused: {error.sqlstate}"
            return []

    def look(self):
        if self.touched:
            [(rows,)] = self.db.execute(PAYMENTS, prepare=True).fetchall()
            before, self.payments = self.payments, {row[0]: Payment(*row) for row in rows or []}
            changed = [new for key, new in self.payments.items() if key not in before or before[key] != new]
            self.journal += [f"    {new.key} is {new.status}{', listed' * new.listed}" for new in changed]
        self.touched = False

    def step(self):
        before = self.payments
        self.now += 1 / 64
        self.random.choices(list(STEPS), self.weights)[0](self)
        self.look()
        promises.check_state(self, before)

    def take(self, things, stays=0.0):
        """Any one of them, which may stay to be taken again."""
        index = self.random.randrange(len(things))
        return things[index] if self.random.random() < stays else things.pop(index)

    def some_payment(self, *likely):
        """Mostly one in a likely status."""
        payments = list(self.payments.values())
        if self.random.random() < 0.8:
            payments = [payment for payment in payments if payment.status in likely] or payments
        return self.random.choice(payments) if payments else None

    def new_key(self):
        self.keys_used += 1
        return f"pay_{self.keys_used}"

    def pass_time(self):
        self.now += self.pace * self.random.choice([1, 5, 5, 20, 20, 45, 70, 150])
        self.set_clock()

    # Applications

    def submit(self, function, *args):
        for batch_id, key, attempt in self.call(
            function, *args, columns="batch_id::text, idempotency_key, attempts", refusable=True
        ):
            if batch_id:
                self.send(batch_id, {key: attempt})

    def request(self):
        key, order_id = self.new_key(), f"order-{self.keys_used}"
        if self.one_per_order and self.payments and self.random.random() < 0.5:
            order_id = self.some_payment().order_id
        self.submit("request_payment(%s, 'acme', %s::text, 10, 'USD', claim => %s)", key, order_id, self.is_checkout())

    def is_checkout(self):
        return self.random.random() < 0.25

    def replay(self):
        if not (payment := self.some_payment("pending", "unknown")):
            return
        if payment.refund_of:
            self.submit("refund_payment(%s, %s, %s, claim => true)", payment.key, payment.refund_of, -payment.amount)
        else:
            self.submit(
                "request_payment(%s, 'acme', %s::text, 10, 'USD', claim => true)", payment.key, payment.order_id
            )

    def refund(self):
        if payment := self.some_payment("accepted"):
            amount = self.random.choice([None, 4, 6, 10])
            self.submit(
                "refund_payment(%s, %s, %s, claim => %s)", self.new_key(), payment.key, amount, self.is_checkout()
            )

    # Senders

    def send(self, batch_id, attempts):
        self.look()
        for key, attempt in attempts.items():
            assert attempt <= self.granted.get(key, 0) + MAX_ATTEMPTS, f"{key} was sent too often"
            promises.check_send(self, self.payments[key], self.now + LEASE)
        fate = self.random.random()
        if fate < 0.1:
            self.reports.append(Report(batch_id, [], self.random.choice([429, 400, 402])))
        elif fate < 0.9:
            self.requests.append(Request(batch_id, list(attempts), self.now + LEASE))
        if 0.7 < fate < 0.95:
            self.reports.append(Report(batch_id, [], self.random.choice([None, 500])))  # it gave up waiting

    def claim(self):
        size = self.random.randint(1, 4)
        [(paused_until,)] = self.call("paused_until('acme') until")
        rows = self.call("claim_batch('acme', %s)", size, columns="batch_id::text, item_id, attempt")
        if rows:
            self.send(rows[0][0], {key: attempt for _, key, attempt in rows})
        self.look()
        if len(rows) < size and not paused_until:
            for payment in self.payments.values():
                is_due = payment.due_at and payment.due_at <= self.now and not payment.checkout
                assert not is_due, f"{payment.key} is due, and was not claimed"
        return rows

    def extend(self):
        if batches := [request.batch_id for request in self.requests if request.batch_id not in self.lost_batches]:
            self.call("extend_lease(%s, '90 s')", self.random.choice(batches), refusable=True)

    def lose_a_claim(self):
        """A failover takes back a claim whose batch has been sent."""
        with self.db.transaction(force_rollback=True):
            self.lost_batches.update(row[0] for row in self.claim())
        self.call("hold_after_recovery()")
        self.call("set_partner('acme', paused => false)")

    # The partner and the network

    def arrive(self):
        self.requests = [request for request in self.requests if self.now < request.deadline]
        if self.requests:
            request = self.take(self.requests)
            words = [self.partner.receive(key, request.batch_id, self.now) for key in request.keys]
            self.journal.append(f"{self.now:.3f} the partner: {[(t.item_id, word) for t, word in words]}")
            self.random.shuffle(words)
            if self.random.random() > self.loss:
                self.reports.append(Report(request.batch_id, words[self.random.random() < 0.15 :]))
            self.reports += [Report(None, [word]) for word in words if self.random.random() < (1 - self.loss) / 3]

    def announce(self, transfer):
        if transfer:
            self.journal.append(f"{self.now:.3f} the partner: {transfer.item_id} is now {transfer.state}")
            for batch_id in (None, transfer.batch_id, *transfer.repeats):
                if self.random.random() > self.loss:
                    self.reports.append(Report(batch_id, [(transfer, transfer.state)]))

    def settle(self):
        self.announce(self.partner.change_one(["held"], ["paid", "paid", *REFUSALS], self.now - self.holding_time))

    def take_back(self):
        self.announce(self.partner.change_one(["paid"], ["returned"], self.now))

    def pay_after_all(self):
        if self.fickle and (transfer := self.partner.change_one(REFUSALS, ["paid"], self.now)):
            self.betrayed_orders.add(self.payments[transfer.item_id].order_id)
            self.announce(transfer)

    def record(self, report):
        if report.batch_id is None:
            [(transfer, word)] = report.words
            self.call("record_webhook(%s, %s)", transfer.item_id, OUTCOMES[word])
        elif report.words and self.random.random() < 0.3:
            for transfer, word in report.words:
                self.call("record_result(%s, %s, %s)", report.batch_id, transfer.item_id, OUTCOMES[word])
        else:
            body = json.dumps({"results": [{"item_id": t.item_id, "status": word} for t, word in report.words]})
            self.call("record_response(%s, %s, %s::text)", report.batch_id, report.http_status, body)

    def deliver(self):
        self.reports = [report for report in self.reports if report.batch_id not in self.lost_batches]
        if not self.reports:
            return
        report, before = self.take(self.reports, stays=0.2), self.payments
        self.record(report)
        self.look()
        for transfer, word in report.words:
            old, new = before[transfer.item_id], self.payments[transfer.item_id]
            if word in REFUSALS:
                promises.check_refusal(self, old, new, report.batch_id, is_news=(transfer, word) not in self.heard)
            elif word == "paid":
                promises.check_success(self, old, new, before)
                self.check_second_payment(new, transfer, report.batch_id)
            self.heard.add((transfer, word))

    def check_second_payment(self, payment, transfer, batch_id):
        if batch_id and not self.partner.window and (transfer, "paid by batch") not in self.heard:
            others = self.partner.transfers_of(payment.key, "paid")
            if any((other, "paid by batch") in self.heard for other in others) and transfer.state == "paid":
                assert payment.listed, f"two sends of {payment.key} were paid, and it is on no list"
            self.heard.add((transfer, "paid by batch"))

    # People

    def inquire(self):
        if payment := self.some_payment("unknown", "submitted"):
            found = self.partner.transfers_of(payment.key, "held", "paid", "returned")
            outcome = OUTCOMES[found[0].state] if found else self.random.choice(["retry", "retry", "fix", "declined"])
            self.inquiries.append((payment.key, outcome, not found, self.now))

    def resolve(self, key, outcome, confirmed, checked_at):
        function = "resolve_payment(%s, %s, 'asked', %s, to_timestamp(%s))"
        for (attempts,) in self.call(function, key, outcome, confirmed, checked_at, columns="attempts", refusable=True):
            if outcome == "retry":
                self.granted[key] = attempts

    def conclude(self):
        if self.inquiries:
            self.resolve(*self.take(self.inquiries))

    def guess(self):
        if payment := self.some_payment("needs_fix", "declined", "unknown"):
            self.resolve(payment.key, self.random.choice(["retry", "retry", "skipped", "fix"]), False, self.now)

    def cancel(self):
        if payment := self.some_payment("needs_fix", "unknown"):
            self.call("cancel_payment(%s, 'not wanted')", payment.key, refusable=True)

    def replace(self):
        if payment := self.some_payment("needs_fix", "declined", "cancelled", "unknown"):
            amount = self.random.choice([None, 10]) if payment.refund_of else None
            self.call("replace_payment(%s, %s, %s)", payment.key, self.new_key(), amount, refusable=True)


# How often each is taken. Every world skews these, so that some have a slow network, and some busy people.
STEPS = {
    World.pass_time: 10,
    World.request: 4,
    World.replay: 4,
    World.refund: 3,
    World.claim: 14,
    World.extend: 1,
    World.lose_a_claim: 0.15,
    World.arrive: 16,
    World.settle: 4,
    World.take_back: 0.7,
    World.pay_after_all: 2,
    World.deliver: 22,
    World.inquire: 5,
    World.conclude: 5,
    World.guess: 4,
    World.cancel: 1,
    World.replace: 2,
}
