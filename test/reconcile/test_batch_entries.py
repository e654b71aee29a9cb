"""Rows beside a batch entry are judged for what they are, before a close and after it."""

from decimal import Decimal

import pytest

from reconcile.books import APRIL, END_OF_MARCH, MONDAY

pytestmark = pytest.mark.parametrize("closed", [False, True], ids=["open", "closed"])


def send(books, **outcomes):
    """A batch of these items, of 10 each."""
    books.partner(backoff="0")
    for key in outcomes:
        books.rows("SELECT FROM request_payment(%s, 'acme', %s::text, 10, 'USD')", key, key)
    batch = books.value("SELECT batch_id::text FROM claim_batch('acme')")
    for key, outcome in outcomes.items():
        books.rows("SELECT FROM record_result(%s, %s, %s)", batch, key, outcome)
    return batch


def go_to_april(books, closed):
    books.at(APRIL)
    if closed:
        books.close(END_OF_MARCH)


@pytest.mark.parametrize("entry, of_the_batch", [(20, []), (26, [(None, "batch_mismatch")])])
def test_a_stray_refund_of_a_member_does_not_count_in_the_batch(books, closed, entry, of_the_batch):
    books.book(send(books, a="accepted", b="accepted"), entry, MONDAY)
    go_to_april(books, closed)
    books.book("a", -6, APRIL, kind="refund")
    assert books.findings() == [("a", "missing_in_outbox"), *of_the_batch]


@pytest.mark.parametrize("credit", ["return", "refund"])
def test_an_item_that_was_credited_back_is_paid_in_a_later_batch(books, closed, credit):
    books.book(send(books, a="accepted", b="retry"), 20, MONDAY)
    books.book("b", -10, MONDAY, kind=credit)
    go_to_april(books, closed)
    assert books.findings() == []

    books.book(send(books, b="accepted", c="accepted"), 20, APRIL)
    assert books.findings() == []


@pytest.mark.parametrize("returned", [10, 4])
@pytest.mark.parametrize("credit", ["return", "refund"])
@pytest.mark.parametrize("item_id, reference", [("b", None), (None, "ref")], ids=["by id", "by reference"])
def test_an_item_that_was_credited_back_is_really_returned_later(books, closed, returned, credit, item_id, reference):
    books.book(send(books, a="accepted", b="retry"), 20, MONDAY)
    books.book("b", -10, MONDAY, kind=credit)
    books.book(send(books, b="accepted", c="accepted"), 20, MONDAY)
    books.rows("SELECT FROM record_webhook('b', 'accepted', partner_reference => 'ref')")
    go_to_april(books, closed)

    books.rows("SELECT FROM record_return('b', 'bounce', %s)", returned)
    assert books.rows("SELECT item_id, kind, outbox_amount, ledger_amount FROM reconcile()") == [
        ("b", "status_mismatch", -returned, 0)
    ]
    books.book(item_id, -returned, APRIL, kind="return", reference=reference)
    assert books.findings() == []


def test_a_return_that_we_have_not_heard_of_is_not_taken_for_a_credit(books, closed):
    books.book(send(books, a="accepted", b="retry"), 20, MONDAY)
    books.book("b", -10, MONDAY, kind="return")
    books.book(send(books, b="accepted", c="accepted"), 20, MONDAY)
    go_to_april(books, closed)
    books.book("b", -10, APRIL, kind="return")
    assert books.rows("SELECT item_id, kind, ledger_amount FROM reconcile()") == [("b", "status_mismatch", -10)]


@pytest.mark.parametrize("second_answer", ["retry", "declined"])
def test_each_refusal_needs_a_credit_of_its_own(books, closed, second_answer):
    books.book(send(books, a="accepted", b="retry"), 20, MONDAY)
    books.book("b", -10, MONDAY, kind="return")
    go_to_april(books, closed)
    books.book(send(books, b=second_answer, c="accepted", d="accepted"), 30, APRIL)
    if second_answer == "retry":
        books.book(send(books, b="accepted"), 10, APRIL)
    assert books.findings() == [(None, "batch_mismatch")]

    books.book("b", -10, APRIL, kind="return")
    assert books.findings() == []


def test_a_credit_may_come_in_parts(books, closed):
    books.book(send(books, a="accepted", b="retry"), 20, MONDAY)
    for part in (-6, -4):
        books.book("b", part, MONDAY, kind="return")
    go_to_april(books, closed)
    books.book(send(books, b="accepted", c="accepted"), 20, APRIL)
    assert books.findings() == []


def test_an_item_that_went_again_takes_no_row_of_the_batch_that_refused_it(books, closed):
    books.rows("SELECT FROM request_payment('large', 'acme', 1, 25, 'USD')")
    first = send(books, a="accepted")
    books.rows("SELECT FROM record_result(%s, 'large', 'retry')", first)
    books.rows("SELECT FROM record_result(%s, 'large', 'accepted')", send(books))
    books.book("large", 25, MONDAY)
    go_to_april(books, closed)
    books.book(first, 25, APRIL)
    assert books.findings() == [("a", "amount_mismatch")]


def test_an_item_with_a_row_of_its_own_is_not_credited_back(books, closed):
    books.book(send(books, a="accepted", b="fix", c="accepted"), 30, MONDAY)
    books.book("b", -10, MONDAY, kind="return")
    go_to_april(books, closed)
    books.book("b", 10, APRIL, "GBP")
    assert books.findings() == [("b", "status_mismatch"), ("b", "status_mismatch"), (None, "batch_mismatch")]


def test_a_dispute_that_is_won_under_a_shared_reference_is_no_finding(books, closed):
    for key in "ab":
        books.pay(key, 10, reference="shared")
        books.book(key, 10, MONDAY)
    books.book(None, -10, MONDAY, kind="return", reference="shared")
    go_to_april(books, closed)
    assert books.findings() == [("a", "status_mismatch")]

    books.book(None, 10, APRIL, kind="return", reference="shared")
    assert books.findings() == []


def test_a_return_under_a_shared_reference_goes_to_the_item_that_was_paid_first(books, closed):
    books.pay("a_declined", 10, reference="shared", outcome="declined")
    books.pay("c_first", 10, reference="shared")
    books.book("c_first", 10, MONDAY)
    go_to_april(books, closed)
    books.pay("b_second", 10, reference="shared")
    books.book("b_second", 10, APRIL)
    books.book(None, -10, APRIL, kind="return", reference="shared")
    assert books.findings() == [("c_first", "status_mismatch")]


@pytest.mark.parametrize("as_reference", [False, True], ids=["as id", "as reference"])
def test_an_entry_that_is_not_the_whole_batch_proves_nothing(books, closed, as_reference):
    books.rows("SELECT FROM request_payment('large', 'acme', 1, 20, 'USD')")
    batch = send(books, a="unknown", b="unknown")
    books.rows("SELECT FROM record_result(%s, 'large', 'unknown')", batch)
    books.book(None if as_reference else batch, 20, MONDAY, reference=batch if as_reference else None)
    go_to_april(books, closed)
    books.run()
    assert books.rows("SELECT DISTINCT status FROM outbox") == [("unknown",)]


def test_a_refund_that_was_found_through_an_open_original_stays_matched(books, closed):
    books.pay("a", 20, reference="r")
    books.refund("x", "a", 3)
    books.pay("c", 20)
    books.book(None, 20, MONDAY, reference="r")
    books.book(None, -3, MONDAY, reference="r")
    books.rows("SELECT match_entries('acme', '{c}', ARRAY(SELECT entry_id FROM ledger_entries WHERE amount = 20), 'c')")
    go_to_april(books, closed)
    assert books.findings() == [("a", "missing_in_ledger")]


@pytest.mark.parametrize("sent_again", [False, True])
def test_a_negative_payment_credits_an_unpaid_item_back(books, closed, sent_again):
    books.book(send(books, a="accepted", c="accepted", b="retry" if sent_again else "declined"), 30, MONDAY)
    books.book("b", -10, MONDAY, kind="payment")
    if sent_again:
        send(books, b="declined")
    go_to_april(books, closed)
    assert books.findings() == []


def test_an_amount_of_many_decimals_is_credited_back(books, closed):
    amount = Decimal("1.000000001")
    books.rows("SELECT FROM request_payment('b', 'acme', 1, %s, 'USD')", amount)
    batch = send(books, a="accepted", c="accepted")
    books.rows("SELECT FROM record_result(%s, 'b', 'declined')", batch)
    books.book(batch, 20 + amount, MONDAY)
    books.book("b", -amount, MONDAY, kind="payment")
    go_to_april(books, closed)
    assert books.findings() == []
