"""A session keeps its writers between calls, and must still obey whatever is done to their tables."""

import psycopg
import pytest

REQUEST = "SELECT request_payment(%s, 'acme', %s, 10, 'USD')"


def test_an_index_counts_from_when_it_is_made_until_it_is_dropped(connect, db):
    db.execute(REQUEST, ["a", "first"])
    with connect() as other:
        other.execute("CREATE UNIQUE INDEX CONCURRENTLY by_order ON payment_requests (order_id)")
        db.execute(REQUEST, ["b", "second"])
        with pytest.raises(psycopg.errors.UniqueViolation):
            db.execute(REQUEST, ["c", "second"])
        db.execute(REQUEST, ["c", "third"])

        other.execute("REINDEX TABLE CONCURRENTLY payment_requests")
        db.execute(REQUEST, ["d", "fourth"])
        other.execute("DROP INDEX CONCURRENTLY by_order")
        db.execute(REQUEST, ["e", "second"])
    assert [item for (item,) in db.execute("SELECT item_id FROM claim_batch('acme')")] == list("abcde")


def test_a_change_that_is_rolled_back_is_forgotten(db):
    db.execute(REQUEST, ["a", "order"])
    with db.transaction(force_rollback=True):
        db.execute("ALTER TABLE payment_requests ADD note text; CREATE INDEX ON payment_requests (note)")
        db.execute(REQUEST, ["b", "order"])
    db.execute(REQUEST, ["c", "order"])
    assert db.execute("SELECT idempotency_key FROM outbox ORDER BY 1").fetchall() == [("a",), ("c",)]
