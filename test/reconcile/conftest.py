from contextlib import ExitStack

import pytest

from reconcile.books import APRIL, MONDAY, Books


@pytest.fixture
def books(db):
    """Partner acme, at noon on a Monday."""
    books = Books(db)
    books.at(MONDAY)
    books.partner()
    return books


@pytest.fixture
def session(cluster, database):
    """Opens another connection to the same books, on the first of April."""

    def connect():
        other = Books(connections.enter_context(cluster.connect(database)))
        other.at(APRIL)
        return other

    with ExitStack() as connections:
        yield connect
