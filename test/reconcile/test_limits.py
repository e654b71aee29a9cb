"""What is stored can always be reconciled."""

import hashlib
from decimal import Decimal

import psycopg
import pytest

from reconcile.books import MONDAY


def incompressible(seed):
    return hashlib.shake_128(seed).hexdigest(512)


@pytest.mark.parametrize(
    "cell", [{"item_id": "x" * 1025}, {"reference": "x" * 1025}, {"currency": "X" * 17}, {"amount": Decimal("1e1000")}]
)
def test_the_ledger_refuses_a_row_that_is_too_large(books, cell):
    with pytest.raises(psycopg.errors.CheckViolation, match="must be at most"):
        books.book(**{"item_id": "a", "amount": 1, "day": MONDAY} | cell)


def test_a_request_refuses_an_amount_that_is_too_long(books):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="at most 1000"):
        books.pay("a", Decimal("1e1000"))


def test_the_largest_rows_reconcile(books):
    books.pay("a", Decimal("9" * 1000))
    books.book(incompressible(b"id"), Decimal("1e-998"), MONDAY, "X" * 16, reference=incompressible(b"reference"))
    assert books.run() == {"acme": (2, 0, 0, False)}
    books.check_run_equals_full()
