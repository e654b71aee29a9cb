"""Months of seeded business, held against the oracle after each step. SEEDS=100-200 tries more than the usual few."""

import datetime as dt
import os

import pytest

from reconcile.books import MONDAY, SETTINGS, Books
from reconcile.business import PARTNERS, UNHINDERED, Business
from reconcile.oracle import Oracle

SEEDS = range(*map(int, os.environ.get("SEEDS", "0-3").split("-")))
STEPS = int(os.environ.get("STEPS", 60))


class Story:
    def __init__(self, books, late, seed):
        self.books, self.late = books, late
        self.oracle = Oracle(books)
        self.business = Business(books, seed)
        self.closed_through = dict.fromkeys(PARTNERS, MONDAY - dt.timedelta(days=1))
        self.closed = set()

    def some_days(self):
        since = self.business.today - dt.timedelta(days=self.business.dice.randint(0, 60))
        return since, since + dt.timedelta(days=20)

    def choose_days(self):
        self.oracle.check_days(*self.some_days())

    def close(self):
        business = self.business
        partner, through = business.partner(), business.today - dt.timedelta(days=business.dice.randint(2, 5))
        if through > self.closed_through[partner]:
            self.oracle.check_close(partner, through, self.some_days())
            self.closed_through[partner] = through
            assert self.closed <= (closed := self.oracle.closed_periods())
            self.closed = closed

    def commit_late(self):
        """Something begins before a close or a run, and commits after it."""
        business = self.business
        with self.late.db.transaction():
            business.books = self.late
            business.wait(0)
            business.act(**UNHINDERED)
            business.books = self.books
            business.wait(72)
            self.oracle.check()
            self.close()
            self.oracle.check_run(others_hold_payments=True)

    def step(self):
        business = self.business
        actions = [business.act, self.close, self.oracle.check_run, self.commit_late, self.choose_days]
        [action] = business.dice.choices(actions, [76, 10, 7, 4, 3])
        print(business.today, action() or action.__name__)
        business.wait(business.dice.choice([0, 0, 1, 12, 24, 72]))
        self.oracle.check()
        assert self.oracle.closed_periods() == self.closed


@pytest.mark.parametrize("seed", SEEDS)
def test_months_of_business(db, session, seed):
    db.execute(f"SET {SETTINGS[seed % len(SETTINGS)]}; SET lock_timeout = '20s'")
    story = Story(Books(db), session(), seed)
    for _ in range(20):
        story.business.wait(1)
        story.business.act()
    story.oracle.check()
    for _ in range(STEPS):
        story.step()
    story.oracle.check_run()


NAMES = {
    "by id": "item_id, NULL",
    "by reference": "NULL, partner_reference",
    "by their own id and the reference": "'theirs-' || item_id, partner_reference",
    "half by id and half by reference": "CASE WHEN amount <= 20 THEN item_id END, partner_reference",
    "by batch": "batch_id::text, NULL",
    "by batch entry": "NULL, replace(batch_id::text, '-', '')",
}


@pytest.mark.once
@pytest.mark.parametrize("seed", SEEDS[:1] if "SEEDS" not in os.environ else SEEDS)
@pytest.mark.parametrize("naming", NAMES)
def test_a_large_ledger_that_is_keyed_in_one_way(db, session, naming, seed):
    """The engine chooses its first pass from a sample of the rows, so each way of naming them takes another path."""
    books = Books(db)
    db.execute(f"SET {SETTINGS[(seed + list(NAMES).index(naming)) % len(SETTINGS)]}")
    story = Story(books, session(), seed)
    business = story.business
    books.rows("SELECT setseed(%s)", 1 / (seed + 1))

    for prefix in ("march", "april"):
        db.execute(f"""
            SELECT count(*) FROM generate_series(1, 1200) i,
                   request_payment('{prefix}' || i, 'bank', i, 10 * (1 + i % 4), 'USD');
            CREATE TEMP TABLE sent AS
            SELECT c.*, CASE WHEN random() < 0.02 THEN 'shared' || n % 6 ELSE 'own-' || item_id END partner_reference,
                   CASE WHEN random() < 0.99 THEN 'accepted' WHEN random() < 0.5 THEN 'unknown' ELSE 'fix' END outcome
              FROM generate_series(1, 25) n, claim_batch('bank', 50 + 0 * n) c;
            SELECT count(*) FROM sent, record_result(batch_id, item_id, outcome, partner_reference => partner_reference)
        """)
        summed_by = "1, 2" if naming == "by batch entry" else "1, 2, sent.item_id, copy"
        db.execute(f"""
            INSERT INTO ledger_entries (item_id, partner_reference, partner, amount, currency, booked_on)
            SELECT {NAMES[naming].replace("NULL", "NULL::text")}, 'bank', sum(amount), 'USD', clock()::date
              FROM sent, generate_series(1, 2) copy
             WHERE outcome <> 'fix' AND random() + 0 * amount < CASE copy WHEN 1 THEN 0.995 ELSE 0.005 END
             GROUP BY {summed_by} ORDER BY min(sent.item_id);
            DROP TABLE sent""")
        business.wait(24 * 30)
        story.oracle.check()
        story.oracle.check_run()
        story.oracle.check_close("bank", business.today - dt.timedelta(days=2), (MONDAY, MONDAY))
        assert books.value("SELECT count(*) FROM cleared_entries") > 0
        for _ in range(6):
            business.act(hear_of_a_return=2, hear_late=2, refund=1, book_wrongly=3, edit_the_ledger=2)
        story.oracle.check()
