from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from checkout import Order, charge, inquire, pay
from mock_partner import Mishap, MockPartner

ORDER = Order("pay/42 é", "42", Decimal("10.50"), "USD")


def first_meets(mishap):
    return MockPartner(lambda number: mishap if number == 1 else None)


def wait_out_the_lease(db):
    db.execute("SELECT pg_sleep_until(max(lease_until)) FROM batchrecon.attempts")


def test_many_clicks_pay_once(db, as_level):
    links = [as_level("app") for _ in range(8)]
    with MockPartner() as partner, ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda link: pay(link, "acme", partner.url, ORDER), links)) <= {"accepted", "in_flight"}
        assert pay(links[0], "acme", partner.url, ORDER) == "accepted"
    assert partner.batches == 1


def test_it_commits_before_it_calls_out(db, as_level):
    link, seen = as_level("app"), []
    with MockPartner(lambda _: seen.extend(db.execute("SELECT status FROM batchrecon.outbox"))) as partner:
        pay(link, "acme", partner.url, ORDER)
    assert seen == [("in_flight",)]


@pytest.mark.parametrize("mishap", [Mishap.STALL, Mishap.LOSE_ANSWER])
def test_an_inquiry_finds_what_was_paid(database, db, as_level, mishap):
    with first_meets(mishap) as partner:
        assert pay(as_level("app"), "acme", partner.url, ORDER, timeout=3) == "accepted"
    assert partner.batches == 1
    assert db.execute("SELECT partner_reference FROM batchrecon.outbox").fetchall() == [("ref-1",)]
    assert db.execute("SELECT done_by, outcome FROM batchrecon.actions").fetchall() == [(f"{database}_app", "accepted")]


def test_not_found_means_nothing_while_the_request_may_still_arrive(as_level):
    link = as_level("app")
    with first_meets(Mishap.LOSE_REQUEST) as partner:
        assert [pay(link, "acme", partner.url, ORDER) for _ in range(3)] == ["unknown"] * 3
    assert partner.batches == 1


def test_what_never_arrived_is_sent_again_after_the_lease(db, as_level):
    link = as_level("app")
    db.execute("SELECT batchrecon.set_partner('acme', lease => '4 seconds')")
    with first_meets(Mishap.LOSE_REQUEST) as partner:
        assert charge(link, "acme", partner.url, ORDER, 10) == "unknown"
        wait_out_the_lease(db)
        assert inquire(link, f"{partner.url}/wrong", ORDER.key, 10) == "unknown"
        assert pay(link, "acme", partner.url, ORDER) == "accepted"
    assert (partner.batches, len(partner.ledger)) == (2, 1)


def test_a_checkout_that_died_after_its_claim_is_picked_up(db, as_level):
    link = as_level("app")
    db.execute("SELECT batchrecon.set_partner('acme', lease => '1 millisecond')")
    db.execute("SELECT batchrecon.request_payment(%s, 'acme', %s, %s, %s, claim => true)", ORDER)
    db.execute("SELECT batchrecon.set_partner('acme', lease => '5 minutes')")
    wait_out_the_lease(db)
    with MockPartner() as partner:
        assert pay(link, "acme", partner.url, ORDER) == "accepted"
    assert len(partner.ledger) == 1
