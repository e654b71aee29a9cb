"""work_items and health."""

import datetime as dt

import pytest

from reconcile.books import MONDAY

FAILING = "SELECT reason, age, owner FROM work_items WHERE kind = 'partner_failing'"


def send_at(books, minute, http_status):
    books.at(MONDAY, 12 + minute / 60)
    batch = books.value("SELECT batch_id FROM claim_batch('acme')")
    books.rows("SELECT FROM record_response(%s, %s, '{}')", batch, http_status)
    return batch


def test_a_wrong_api_key_is_one_work_item(books):
    books.partner(backoff="1 second", max_backoff="1 second")
    books.pay("before", 1)
    noon = books.value("SELECT clock()")
    books.db.execute("SELECT FROM generate_series(1, 20) i, request_payment('k' || i, 'acme', 'o', i, 'USD')")
    for minute in (3, 6, 9):
        send_at(books, minute, 401)
    books.at(MONDAY, 12.25)
    assert books.rows(FAILING) == []

    books.at(MONDAY, 12.5)
    assert books.rows("SELECT count(*) FROM work_items") == [(1,)]
    assert books.rows(FAILING) == [("http_401", dt.timedelta(minutes=27), "mina")]
    assert books.rows("SELECT failing_since, last_accepted_at FROM health") == [(noon + dt.timedelta(minutes=3), noon)]
    books.run()
    assert "1 partner is failing" in books.value("SELECT reconciliation_report()")
    with books.db.transaction(force_rollback=True):
        books.partner(paused=True)
        assert books.rows(FAILING) == []

    books.rows("SELECT record_result(batch_id, NULL, 'accepted') FROM claim_batch('acme') LIMIT 1")
    assert books.rows("SELECT work_items, failing_since, last_accepted_at = clock() FROM health") == [(0, None, True)]


def test_two_failures_are_not_yet_a_failing_partner(books):
    books.partner(backoff="1 second", max_backoff="1 second")
    books.rows("SELECT request_payment('a', 'acme', 'o', 1, 'USD')")
    for minute in (0, 30):
        send_at(books, minute, 401)
    assert books.rows(FAILING) == []


@pytest.mark.parametrize("view", ["health", "work_items"])
def test_no_payload_is_read(books, view):
    books.partner(dedupe_window="1 day")
    payload = "(SELECT jsonb_agg(md5(n::text)) FROM generate_series(1, 500) n)"
    books.db.execute(
        f"SELECT FROM generate_series(1, 20) i, request_payment('k' || i, 'acme', 'o', 1, 'USD', {payload})"
    )
    books.rows("SELECT FROM claim_batch('acme')")
    books.at(MONDAY, 48)
    toast = (
        "SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) FROM pg_class WHERE oid = 'payment_requests'::regclass"
    )

    with books.db.transaction():
        before = books.value(toast)
        assert books.rows(f"SELECT * FROM {view}")
        assert books.value(toast) == before
        books.rows("SELECT payload FROM payment_requests")
        assert books.value(toast) > before


def test_a_strange_stale_after_does_not_break_them(books):
    books.rows("SELECT request_payment('a', 'acme', 'o', 1, 'USD')")
    books.db.execute("UPDATE partners SET stale_after = '-5000000 years 1800000001 days'")
    assert books.rows("SELECT work_items FROM health") == [(0,)]
    books.at(MONDAY, 36)
    assert books.rows("SELECT kind FROM work_items") == [("stale",)]


def test_a_payment_from_the_future_is_stale(books):
    books.at(MONDAY + dt.timedelta(days=365))
    books.rows("SELECT request_payment('a', 'acme', 'o', 1, 'USD')")
    books.at(MONDAY)
    assert books.rows("SELECT item_id, kind FROM work_items") == [("a", "stale")]
