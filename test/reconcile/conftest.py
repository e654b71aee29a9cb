import pytest

from reconcile.books import MONDAY, Books


@pytest.fixture
def books(db):
    """Partner acme, at noon on a Monday."""
    books = Books(db)
    books.at(MONDAY)
    books.partner()
    return books
