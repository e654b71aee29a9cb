"""Which findings since, until and reconcile_from choose."""

import datetime as dt

import pytest

from reconcile.books import APRIL, END_OF_APRIL, END_OF_MARCH, MAY, MONDAY

MID_MARCH = dt.date(2026, 3, 16)


def chosen(books, since, until):
    return [key for (key,) in books.rows("SELECT item_id FROM reconcile('acme', %s, %s) ORDER BY 1", since, until)]


@pytest.mark.parametrize("amount, expected", [(None, []), (8, ["a"])], ids=["a reference", "a further capture"])
def test_only_a_change_of_amount_gives_an_item_another_day(books, amount, expected):
    batch = books.value("SELECT batch_id FROM request_payment('a', 'acme', 1, 10, 'USD', claim => true)")
    books.rows("SELECT FROM record_result(%s, 'a', 'accepted', amount => 6)", batch)
    books.at(APRIL)
    books.rows("SELECT FROM record_webhook('a', 'accepted', partner_reference => 'late', amount => %s)", amount)
    assert chosen(books, MONDAY, END_OF_MARCH) == ["a"]
    assert chosen(books, APRIL, None) == expected

    books.partner(reconcile_from=APRIL)
    assert chosen(books, None, None) == expected


def test_a_close_changes_no_choice(books):
    for key in ("agrees", "booked_twice", "missing", "returned"):
        books.pay(key, 10, reference=f"ref-{key}")
    for key in ("agrees", "booked_twice", "returned"):
        books.book(key, 10, MID_MARCH)
    books.at(APRIL)
    books.book(None, 10, APRIL, reference="ref-booked_twice")
    books.rows("SELECT FROM record_return('returned', 'dispute')")
    books.at(MAY)

    expected = {
        (None, MONDAY): ["booked_twice", "missing", "returned"],
        (MID_MARCH, MID_MARCH): ["booked_twice", "returned"],
        (END_OF_MARCH, END_OF_MARCH): [],
        (APRIL, None): ["booked_twice", "returned"],
    }

    def totals():
        return [books.rows("SELECT * FROM reconcile_totals('acme', %s, %s)", *days) for days in expected]

    assert {days: chosen(books, *days) for days in expected} == expected
    before = totals()
    for through in (END_OF_MARCH, END_OF_APRIL):
        books.close(through)
        assert ("returned",) in books.rows("SELECT item_id FROM cleared_entries")
        assert {days: chosen(books, *days) for days in expected} == expected
        assert totals() == before
