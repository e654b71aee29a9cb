"""The daily run, over many days."""

import datetime as dt
from zoneinfo import ZoneInfo

import pytest

from reconcile.books import MONDAY

DAYS = [MONDAY + dt.timedelta(days=n) for n in range(60)]
SIGN_ONE_OFF = """SELECT sign_off(partner, item_id, 'fine', discrepancy_id) FROM discrepancies
                  WHERE closed_at IS NULL ORDER BY md5(discrepancy_id::text) LIMIT 1"""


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
