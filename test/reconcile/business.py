"""A seeded business that does everything that can be done to the books.

Its partners mostly book what happened, so that closes have much to clear. Its references and amounts are so few that
they collide, with each other and with what was cleared. It avoids what docs/matching.md lists under "After a close".
"""

import datetime as dt
import random
from collections import Counter, namedtuple
from contextlib import suppress
from decimal import Decimal

import psycopg
from psycopg.rows import namedtuple_row

from reconcile.books import MONDAY

GATEWAYS = ["cards", "wallet"]
PARTNERS = [*GATEWAYS, "bank"]
REFUSALS = ("RC002", "RC003", "P0002")
COLUMNS = "item_id partner_reference kind amount currency booked_on fee net net_currency payout_id description"
Row = namedtuple("Row", COLUMNS, defaults=[None] * 5)


class Business:
    def __init__(self, books, seed):
        self.books, self.dice = books, random.Random(seed)
        self.moment = dt.datetime.combine(MONDAY, dt.time(9), dt.UTC)
        self.keys, self.imports = [], []
        self.booked = Counter()  # what the partners have booked of each item, and of its returns
        self.payouts = Counter()  # how many each gateway has made
        self.balances = Counter()
        self.wait(0)
        books.partner("bank", settlement_days=1, holidays=[dt.date(2026, 4, 3), dt.date(2026, 4, 6)], backoff="0")
        books.partner("cards", settlement_days=2, pays_into="bank", payout_days=3, backoff="0")
        books.partner("wallet", timezone="Asia/Seoul", pays_into="bank", payout_days=2, backoff="0")

    @property
    def today(self):
        return self.moment.date()

    def wait(self, hours):
        self.moment += dt.timedelta(hours=hours, seconds=1)
        self.books.at(self.today, (self.moment.timestamp() % 86400) / 3600)

    def chance(self, percent):
        return self.dice.random() * 100 < percent

    def pick(self, **weights):
        return self.dice.choices(list(weights), list(weights.values()))[0]

    def query(self, statement, *parameters):
        """The rows, or none if batchrecon refuses that in this state."""
        try:
            with self.books.db.transaction(), self.books.db.cursor(row_factory=namedtuple_row) as cursor:
                return cursor.execute(statement, parameters or None).fetchall()
        except psycopg.Error as error:
            if error.sqlstate not in REFUSALS:
                raise
            return []

    def new_key(self):
        self.keys.append(f"p{len(self.keys)}")
        return self.keys[-1]

    def some_item(self, condition="true"):
        """A recent one as often as any."""
        items = self.query(f"SELECT * FROM outbox WHERE {condition} ORDER BY created_at, idempotency_key")
        return self.dice.choice(items[-6:] if self.chance(50) else items)

    def reference(self, key):
        return self.dice.choices([None, f"own-{key}", f"shared{self.dice.randrange(6)}"], [20, 45, 35])[0]

    def amount(self):
        return Decimal(self.dice.choice([10, 20, 30, 40]))

    def partner(self):
        return self.pick(cards=5, wallet=1, bank=4)

    def answer(self, batch, key, reference):
        outcome = self.pick(accepted=70, unknown=7, submitted=6, declined=4, fix=5, retry=6, none=2)
        if outcome != "none":
            self.query("SELECT FROM record_result(%s, %s, %s, partner_reference => %s)", batch, key, outcome, reference)

    # What we do.

    def check_out(self):
        key, currency = self.new_key(), self.pick(USD=9, EUR=1)
        request = "SELECT batch_id FROM request_payment(%s, %s, %s::text, %s, %s, claim => true)"
        for (batch,) in self.query(request, key, self.partner(), key, self.amount(), currency):
            if self.chance(15):
                self.query("SELECT FROM record_result(%s, %s, 'accepted', amount => 5)", batch, key)
            elif batch:
                self.answer(batch, key, self.reference(key))

    def send_batch(self):
        partner = self.partner()
        for _ in range(self.dice.randint(1, 4)):
            key = self.new_key()
            self.query("SELECT FROM request_payment(%s, %s, %s::text, %s, 'USD')", key, partner, key, self.amount())
        claimed = self.query("SELECT * FROM claim_batch(%s) ORDER BY item_id", partner)
        shared = self.chance(30) and self.reference(f"batch-{key}")
        for item in claimed:
            self.answer(item.batch_id, item.item_id, shared or self.reference(item.item_id))
        if claimed and self.chance(60):
            self.book_batch(partner, claimed[0].batch_id, shared)

    def refund(self):
        original = self.some_item("status = 'accepted' AND refund_of IS NULL").idempotency_key
        for _ in range(self.dice.randint(1, 3)):
            key, amount = self.new_key(), self.dice.randint(1, 3)
            request = "SELECT batch_id FROM refund_payment(%s, %s, %s, claim => %s)"
            for (batch,) in self.query(request, key, original, amount, self.chance(80)):
                if batch:
                    self.answer(batch, key, self.reference(key))

    def hear_of_a_return(self):
        item = self.some_item("status IN ('accepted', 'returned')")
        amount = self.dice.choice([None, None, 1, abs(item.paid_amount) / 2])
        if self.chance(15):
            self.query("SELECT FROM record_webhook(%s, 'returned')", item.idempotency_key)
        else:
            self.query("SELECT FROM record_return(%s, %s, %s)", item.idempotency_key, self.pick(d1=3, d2=1), amount)

    def hear_of_a_reversal(self):
        key = self.some_item("returned_amount <> 0").idempotency_key
        self.query("SELECT FROM record_return(%s, %s, reversed => true)", key, self.pick(d1=3, d2=1))

    def hear_late(self):
        """A success, perhaps with a new reference or a larger capture."""
        item = self.some_item()
        key, amount = item.idempotency_key, abs(item.amount) if self.chance(50) else None
        late = "SELECT FROM record_webhook(%s, 'accepted', partner_reference => %s, amount => %s)"
        self.query(late, key, self.reference(key), amount)

    def resolve(self):
        key = self.some_item("NOT settled OR reason = 'proved_by_ledger'").idempotency_key
        outcome = self.pick(accepted=2, retry=2, declined=1)
        resolve = "SELECT FROM resolve_payment(%s, %s, 'asked', true, partner_reference => %s)"
        if self.query(resolve, key, outcome, self.reference(key) if outcome == "accepted" else None):
            disproved = "INSERT INTO oracle.disproved SELECT %s, max(entry_id) FROM ledger_entries WHERE %s"
            self.books.db.execute(disproved, [key, outcome != "accepted"])
            self.books.db.execute("DELETE FROM oracle.proved WHERE item_id = %s AND %s", [key, outcome != "accepted"])

    def cancel_or_replace(self):
        key = self.some_item("status IN ('pending', 'needs_fix', 'declined', 'returned')").idempotency_key
        if self.chance(50):
            self.query("SELECT FROM cancel_payment(%s, 'withdrawn')", key)
        else:
            self.query("SELECT FROM replace_payment(%s, %s)", key, self.new_key())

    def match_by_hand(self):
        """Mostly what found no counterpart."""
        partner, doubtful = self.partner(), self.chance(80)
        keys = """SELECT idempotency_key FROM outbox WHERE partner = %s
                     AND (NOT %s OR idempotency_key IN (SELECT item_id FROM oracle.findings)) ORDER BY 1"""
        rows = """SELECT entry_id FROM oracle.entries WHERE partner = %s AND (NOT %s OR taken_by IS NULL) ORDER BY 1"""
        keys, rows = (
            sorted({self.dice.choice(found)[0] for _ in range(self.dice.choice([1, 1, 2]))})
            for found in (self.query(keys, partner, doubtful), self.query(rows, partner, doubtful))
        )
        for (match,) in self.query("SELECT match_entries(%s, %s, %s::bigint[], 'by eye') AS id", partner, keys, rows):
            self.books.db.execute("INSERT INTO oracle.hand_matches VALUES (%s, %s, %s)", [match, keys, rows])

    def unmatch(self):
        (match,) = self.dice.choice(self.query("SELECT match_id FROM oracle.hand_matches ORDER BY 1"))
        self.books.rows("SELECT unmatch(%s, 'wrong')", match)
        self.books.db.execute("DELETE FROM oracle.hand_matches WHERE match_id = %s", [match])

    def sign_off(self):
        still_open = (
            "SELECT * FROM discrepancies WHERE closed_at IS NULL ORDER BY partner, item_id, kind, ledger_amount"
        )
        chosen = self.dice.choice(self.query(still_open))
        self.query("SELECT sign_off(%s, %s, 'fine', %s)", chosen.partner, chosen.item_id, chosen.discrepancy_id)

    def void(self):
        self.query("SELECT FROM void_import(%s)", self.dice.choice(self.imports))

    def edit_the_ledger(self):
        (entry,) = self.dice.choice(
            self.query("""SELECT entry_id FROM ledger_entries EXCEPT SELECT unnest(entry_ids) FROM oracle.hand_matches
                          ORDER BY 1""")
        )
        edits = [f"item_id = '{self.dice.choice(self.keys)}'", "item_id = NULL", "amount = 2 * amount"]
        if self.chance(50):
            self.books.db.execute(f"UPDATE ledger_entries SET {self.dice.choice(edits)} WHERE entry_id = {entry}")
        else:
            self.books.db.execute(f"DELETE FROM ledger_entries WHERE entry_id = {entry}")

    def change_settings(self):
        zone = self.dice.choice(["UTC", "Asia/Seoul", "America/Los_Angeles"])
        change = self.dice.choice([{"timezone": zone}, {"settlement_days": self.dice.randint(0, 3)}])
        self.books.partner(self.partner(), **change)

    # What the partners book.

    def day(self):
        return self.today + dt.timedelta(days=self.dice.choices([0, -1, -25, 2], [80, 12, 4, 4])[0])

    def deliver(self, partner, rows):
        """As a file, or by INSERT. A gateway lists each row in its next payout."""
        if partner in GATEWAYS:
            rows = [row if row.kind == "payout" else self.with_fee(partner, row) for row in rows]
        if self.chance(60) and self.books.db.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            through = self.dice.choice([self.today, None])
            self.imports.append(self.books.import_rows(rows, through, partner, Row._fields))
            return
        insert = (
            f"INSERT INTO ledger_entries (partner, {', '.join(Row._fields)}) VALUES (%s{', %s' * len(Row._fields)})"
        )
        for row in rows:
            self.books.db.execute(insert, [partner, *row])

    def with_fee(self, gateway, row):
        fee = Decimal("0.5") if row.kind == "payment" else None
        self.balances[gateway] += (net := row.amount - (fee or 0))
        return row._replace(fee=fee, net=net, net_currency="USD", payout_id=f"po_{gateway}{self.payouts[gateway]}")

    def row_for(self, item, is_return, amount):
        """Under any of the names by which the item can be found."""
        key, reference = item.idempotency_key, item.partner_reference
        names = [(key, None), (key, reference), (None, reference), (f"theirs-{key}", reference)]
        item_id, reference = self.dice.choices(names, [30, 25, 35, 10] if reference else [9, 0, 1, 0])[0]
        kind = "return" if is_return else "payment"
        if item.refund_of:
            kind = self.pick(refund_return=4, **{"return": 1}) if is_return else "refund"
            if kind != "return" and self.chance(50):
                [original] = self.query("SELECT * FROM outbox WHERE idempotency_key = %s", item.refund_of)
                by_original = [(item.refund_of, None), (item.refund_of, reference)]
                if "shared" not in (original.partner_reference or ""):
                    by_original.append((None, original.partner_reference))
                item_id, reference = self.dice.choice(by_original)
        return Row(item_id, reference, kind, amount, item.currency, self.day())

    def unbooked(self, item):
        """What the partner has yet to book of the item, and of its returns. It pays some that we are in doubt of."""
        sign, key = 1 if item.amount > 0 else -1, item.idempotency_key
        paid = sign * abs(item.paid_amount) if item.status in ("accepted", "returned") else self.booked[key, False]
        if item.status in ("unknown", "submitted") and self.chance(50):
            paid = item.amount
        for is_return, total in ((False, paid), (True, -sign * abs(item.returned_amount or 0))):
            if amount := total - self.booked[key, is_return]:
                self.booked[key, is_return] = total
                yield is_return, amount

    def book_what_happened(self):
        partner, rows = self.partner(), []
        for item in self.query("SELECT * FROM outbox WHERE partner = %s ORDER BY 1", partner):
            for is_return, amount in self.unbooked(item):
                row = self.row_for(item, is_return, amount)
                parts = [[1], [Decimal("0.25"), Decimal("0.75")], [1, 1, -1], []]
                rows += [row._replace(amount=amount * part) for part in self.dice.choices(parts, [84, 8, 4, 4])[0]]
        self.deliver(partner, rows)

    def book_batch(self, partner, batch, shared_reference=None):
        """As one entry, perhaps beside a row of its own for one item, or with its refusals credited back."""
        members = "SELECT o.* FROM attempts a JOIN outbox o USING (idempotency_key) WHERE a.batch_id = %s ORDER BY 1"
        name = self.dice.choice([str(batch), batch.hex, batch.hex.upper()])
        names = (None, shared_reference) if shared_reference else self.dice.choice([(name, None), (None, name)])
        total, rows, credits_back = 0, [], self.chance(40) and not shared_reference
        for item in self.query(members, batch):
            if credits_back and item.status in ("needs_fix", "declined", "pending") and item.amount > 0:
                total += item.amount
                kind = self.dice.choice(["return", "return", "refund"])
                rows.append(Row(item.idempotency_key, None, kind, -item.amount, item.currency, self.day()))
            for is_return, amount in self.unbooked(item):
                if is_return or self.chance(12):
                    own = self.row_for(item, is_return, amount)
                    rows.append(self.dice.choice([own, own._replace(item_id=names[0], partner_reference=names[1])]))
                else:
                    total += amount
        if total := total + 10 * self.chance(8):
            rows.append(Row(*names, "payment" if total > 0 else "refund", total, "USD", self.day()))
        self.deliver(partner, rows)

    def book_a_batch_again(self):
        item = self.some_item("NOT checkout AND batch_id IS NOT NULL")
        for (key,) in self.query("SELECT idempotency_key FROM attempts WHERE batch_id = %s", item.batch_id):
            del self.booked[key, False]
        self.book_batch(item.partner, item.batch_id)

    def book_wrongly(self):
        item, is_return = self.some_item(), self.chance(20)
        row = self.row_for(item, is_return, item.amount * self.dice.choice([-1, -1, 1] if is_return else [1]))
        mistakes = [
            {},
            {"amount": row.amount * 2},
            {"currency": "GBP"},
            {"kind": self.pick(other=1, fee=1)},
            {"item_id": f"p{len(self.keys) + 1}", "partner_reference": None},
            {"item_id": None, "partner_reference": self.reference(f"p{len(self.keys)}")},
        ]
        self.deliver(item.partner if self.chance(90) else self.partner(), [row._replace(**self.dice.choice(mistakes))])

    def pay_out(self):
        gateway = self.pick(cards=2, wallet=1)
        if self.balances[gateway] <= 0:
            return
        payout, amount = f"po_{gateway}{self.payouts[gateway]}", self.balances.pop(gateway) + self.chance(10)
        self.payouts[gateway] += 1
        if self.chance(30):
            self.deliver(gateway, [Row(None, None, "payout", -amount, "USD", self.today, payout_id=payout)])
            payout, amount = f"{payout}_extra", self.amount()
        self.deliver(gateway, [Row(None, None, "payout", -amount, "USD", self.today, payout_id=payout)])

        text = self.dice.choice([f"PAYOUT {payout.upper()}", payout, f"{payout}0", None, None])
        day = self.today + dt.timedelta(days=self.dice.choice([0, 1, 1, 9]))
        credit = Row(None, None, self.pick(payment=2, other=1), amount - self.chance(10), "USD", day, description=text)
        self.deliver("bank", [credit] * self.dice.choices([1, 0, 2], [80, 10, 10])[0])

    def act(self, **weights):
        """Does one thing, or nothing if there is nothing to choose from. Returns the action's name."""
        action = self.pick(**weights or EVERYTHING)
        with suppress(IndexError):
            getattr(self, action)()
        return action


# These take no lock that a run or a close waits for.
UNHINDERED = {"check_out": 3, "hear_of_a_return": 2, "hear_late": 2, "refund": 1, "book_wrongly": 3}
EVERYTHING = {
    "check_out": 14,
    "send_batch": 10,
    "refund": 7,
    "hear_of_a_return": 6,
    "hear_of_a_reversal": 3,
    "hear_late": 5,
    "resolve": 4,
    "cancel_or_replace": 3,
    "match_by_hand": 3,
    "unmatch": 1,
    "sign_off": 1,
    "void": 1.5,
    "edit_the_ledger": 2,
    "change_settings": 1,
    "book_what_happened": 20,
    "book_a_batch_again": 2,
    "book_wrongly": 6,
    "pay_out": 5,
}
