"""The daily run, over many days."""

import contextlib
import datetime as dt
import os
import random
import subprocess
from zoneinfo import ZoneInfo

import psycopg
import pytest
from harness import Cluster

from reconcile.books import MONDAY, Books

DAYS = [MONDAY + dt.timedelta(days=n) for n in range(60)]
PARTNERS = ["acme", "seoul"]
SIGN_ONE_OFF = """SELECT sign_off(partner, item_id, 'fine', discrepancy_id) FROM discrepancies
                  WHERE closed_at IS NULL ORDER BY md5(discrepancy_id::text) LIMIT 1"""


class Business:
    """Does everything that can be done to the books, with few enough names and amounts that they collide."""

    def __init__(self, books, seed):
        self.books, self.dice = books, random.Random(seed)
        self.payments, self.imports = [], []

    def reference(self):
        return self.dice.choice(
            [None, f"own{self.dice.random()}", f"own{self.dice.random()}", f"batch{self.dice.randrange(25)}"]
        )

    def outcome(self):
        return self.dice.choices(["accepted", "unknown", "submitted", "declined", "fix", None], [70, 8, 8, 5, 5, 4])[0]

    def request(self):
        key, amount, reference = f"p{len(self.payments)}", self.dice.randint(1, 3) * 10, self.reference()
        partner = self.dice.choice(PARTNERS)
        if self.payments and self.dice.random() < 0.25:
            partner, original, _, _ = self.dice.choice(self.payments)
            amount = -self.dice.randint(1, 2)
            self.books.refund(key, original, -amount, self.outcome(), reference)
        else:
            self.books.pay(key, amount, "USD", self.outcome(), reference, partner)
        self.payments.append((partner, key, amount, reference))

    def entry(self, day, partner):
        """Of a recent payment or any, named in any way, or of one that has yet to be requested."""
        dice = self.dice
        own = [payment for payment in self.payments if payment[0] == partner] or [(partner, "p0", 1, None)]
        _, key, amount, reference = dice.choice(own[-8:] if dice.random() < 0.7 else own)
        original = self.books.value("SELECT min(refund_of) FROM outbox WHERE idempotency_key = %s", key)
        if original and dice.random() < 0.3:
            reference = self.books.value("SELECT partner_reference FROM outbox WHERE idempotency_key = %s", original)
        item_id = dice.choices([key, None, original, f"p{len(self.payments) + 2}"], [55, 25, 15, 5])[0]
        kind = dice.choices(["refund" if amount < 0 else "payment", "return", "other"], [85, 10, 5])[0]
        if kind == "return":
            amount *= dice.choice([-1, -1, 1])
        booked_on = day + dt.timedelta(days=dice.choices([0, -1, -20, 2], [70, 15, 10, 5])[0])
        return (
            item_id,
            reference,
            kind,
            amount * dice.choices([1, 2], [92, 8])[0],
            dice.choices(["USD", "EUR"], [97, 3])[0],
            booked_on,
        )

    def book(self, day, books=None):
        partner = self.dice.choice(PARTNERS)
        item_id, reference, kind, amount, currency, booked_on = self.entry(day, partner)
        (books or self.books).book(item_id, amount, booked_on, currency, kind, reference, partner)

    def import_file(self, day):
        partner = self.dice.choice(PARTNERS)
        rows = [self.entry(day, partner) for _ in range(self.dice.randint(0, 6))]
        self.imports.append(self.books.import_rows(rows, self.dice.choice([day, None]), partner))

    def act(self, day):
        dice, rows, execute = self.dice, self.books.rows, self.books.db.execute
        key = dice.choice(self.payments)[1] if self.payments else "p0"
        some_entry = (
            f"ctid = (SELECT ctid FROM ledger_entries ORDER BY md5(ledger_entries::text || {dice.random()}) LIMIT 1)"
        )
        actions = {
            self.request: 40,
            lambda: self.book(day): 12,
            lambda: self.import_file(day): 8,
            lambda: self.imports and rows("SELECT void_import(%s)", dice.choice(self.imports[-6:])): 1.5,
            lambda: rows(
                "SELECT record_webhook(%s, %s, NULL, %s)", key, dice.choice(["returned", "accepted"]), self.reference()
            ): 5,
            lambda: rows(
                "SELECT resolve_payment(%s, 'accepted', 'asked', partner_reference => %s)", key, self.reference()
            ): 3,
            lambda: rows("SELECT resolve_payment(%s, %s, 'asked', true)", key, dice.choice(["retry", "declined"])): 5,
            lambda: rows("SELECT cancel_payment(%s, 'no')", key): 3,
            lambda: rows(SIGN_ONE_OFF): 3,
            lambda: execute(f"DELETE FROM ledger_entries WHERE {some_entry}"): 2,
            lambda: execute(f"UPDATE ledger_entries SET item_id = %s WHERE {some_entry}", [key]): 2,
            lambda: self.books.run(dice.choice(PARTNERS)): 1,
            lambda: self.change_settings(day): 0.3,
        }
        try:
            dice.choices(list(actions), list(actions.values()))[0]()
        except psycopg.Error as error:
            if error.sqlstate not in ("RC002", "RC003", "P0002"):
                raise

    def change_settings(self, day):
        changes = [
            {"timezone": self.dice.choice(["UTC", "Asia/Seoul", "America/Los_Angeles"])},
            {"settlement_days": self.dice.randint(0, 3)},
            {"reconcile_from": day - dt.timedelta(days=self.dice.randint(1, 30))},
        ]
        self.books.partner(self.dice.choice(PARTNERS), **self.dice.choice(changes))


def restore(cluster, source, target):
    cluster.create_database(target, extension=False)
    dump = subprocess.run(["pg_dump"], env=cluster.env(source), check=True, capture_output=True).stdout
    subprocess.run(
        ["psql", "-Xq", "-v", "ON_ERROR_STOP=1"], input=dump, env=cluster.env(target), check=True, capture_output=True
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_every_run_equals_a_full_reconciliation(installation, seed):
    with Cluster(installation, jit="off") as cluster, contextlib.ExitStack() as connections:
        database = "books"
        cluster.create_database(database)
        books = Books(connections.enter_context(cluster.connect(database)))
        for partner in PARTNERS:
            books.partner(partner)
        business = Business(books, seed)

        for day in DAYS:
            if day == DAYS[25]:
                cluster.stop("immediate")
                cluster.start()
            if day == DAYS[45]:
                restore(cluster, database, database := "restored")
            if day in (DAYS[25], DAYS[45]):
                books.use(connections.enter_context(cluster.connect(database)))
                assert books.value("SELECT count(*) FROM baselines") == 0

            for hour in range(20):
                books.at(day, hour)
                business.act(day)

            # These commit only after the run.
            with cluster.connect(database, autocommit=False) as connection:
                late = Books(connection)
                late.at(day, 21)
                business.book(day, late)
                late.pay(f"late-{day}", 10, reference=business.reference())
                books.at(day, 22)
                books.run()
                books.check_run_equals_full()

        kinds = {kind for (kind,) in books.rows("SELECT DISTINCT kind FROM discrepancies")}
        assert kinds >= {"missing_in_ledger", "missing_in_outbox", "duplicate_in_ledger", "status_mismatch"}


def two_weekdays_after(day):
    following = (day + dt.timedelta(days=n) for n in range(1, 6))
    return [later for later in following if later.weekday() < 5][1]


@pytest.mark.parametrize("lost", [None, DAYS[18]], ids=["healthy", "one lost on a Friday"])
def test_a_partner_that_books_late_in_another_time_zone(books, lost):
    """Each weekday's file comes the next morning. The sixty days include a change of the clocks."""
    zone = ZoneInfo("America/Los_Angeles")
    books.partner(timezone=zone.key, settlement_days=2)
    books.db.execute("SET TimeZone = 'Pacific/Kiritimati'")
    due, opened = {}, []

    for day in DAYS:
        books.at(day, 1 / 60, zone)
        books.pay(f"first-{day}", 10)
        books.at(day, 7, zone)
        if (yesterday := day - dt.timedelta(days=1)).weekday() < 5:
            books.import_rows(
                [(key, None, "payment", 10, "USD", yesterday) for key in due.pop(yesterday, [])], yesterday
            )
        opened += [day] * books.run()["acme"][0]
        books.at(day, 24 - 1 / 60, zone)
        books.pay(f"last-{day}", 10)
        due.setdefault(two_weekdays_after(day), []).extend([f"first-{day}"] + [f"last-{day}"] * (day != lost))

    # Friday's payment is due in Tuesday's file, which comes on Wednesday.
    assert opened == ([lost + dt.timedelta(days=5)] if lost else [])
    assert books.open_discrepancies() == ([(f"last-{lost}", "missing_in_ledger")] if lost else [])


def test_a_signed_off_late_ledger_comes_back_when_more_items_wait(books):
    for day in DAYS[:2]:
        books.at(day)
        books.pay(f"paid-{day}", 10)
    books.at(DAYS[2])
    books.run()
    books.rows(SIGN_ONE_OFF)
    assert books.run() == {"acme": (0, 0, 1, True)}

    books.at(DAYS[3])
    assert books.run() == {"acme": (1, 0, 0, False)}
    assert books.rows("SELECT kind, outbox_count FROM discrepancies WHERE closed_at IS NULL") == [("ledger_overdue", 2)]
