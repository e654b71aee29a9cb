"""Work that must not grow with what came before. Its cost is counted in pages and bytes of WAL, never in time."""

import pytest

pytestmark = pytest.mark.once


def cost(db, query, *args):
    """Pages read, and bytes of WAL."""
    [([explained],)] = db.execute(f"EXPLAIN (ANALYZE, BUFFERS, WAL, FORMAT JSON) {query}", args or None)
    plan = explained["Plan"]
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"], plan["WAL Bytes"]


def assert_steady(costs):
    """Between the cheapest of an early ten and of the last ten, since any one may split a page."""
    for early, late in zip(zip(*costs[10:20], strict=True), zip(*costs[-10:], strict=True), strict=True):
        assert min(late) <= 1.6 * min(early)


def test_a_send_costs_the_same_after_hundreds(db):
    db.execute("SELECT request_payment('k' || i, 'acme', i, 10, 'USD') FROM generate_series(1, 20) i")
    skip = (
        "SELECT * FROM (SELECT batch_id FROM claim_batch('acme') LIMIT 1) b, record_result(batch_id, NULL, 'skipped')"
    )
    costs = []
    for turn in range(300):
        db.execute(f"SET batchrecon.test_clock = {2_000_000_000 + turn}")
        costs.append(cost(db, skip))
    assert db.execute("SELECT count(*) FROM attempts").fetchone() == (6000,)
    assert_steady(costs)


def test_a_checkout_costs_the_same_after_hundreds_for_its_order(db):
    db.execute("SELECT set_partner('acme', one_per_order => true)")
    decline = """SELECT * FROM request_payment(%s::text, 'acme', 'order', 10, 'USD', claim => true) p,
                               record_result(p.batch_id, NULL, 'declined')"""
    assert_steady([cost(db, decline, number) for number in range(500)])


def test_the_views_read_no_payload(db):
    db.execute("SELECT set_partner('acme', dedupe_window => '1 day')")
    db.execute("""SELECT request_payment('k' || i, 'acme', i, 10, 'USD', payload)
                    FROM generate_series(1, 20) i,
                         (SELECT jsonb_agg(md5(n::text)) FROM generate_series(1, 20000) n) large (payload)""")
    db.execute("SELECT record_result(batch_id, item_id, 'unknown') FROM claim_batch('acme')")
    [(payload_pages,)] = db.execute(
        "SELECT pg_relation_size(reltoastrelid) / 8192 FROM pg_class WHERE oid = 'payment_requests'::regclass"
    )
    assert db.execute("SELECT count(next_attempt_at) FROM outbox").fetchone() == (20,)
    for view in ("outbox", "attempts", "work_items", "health"):
        db.execute(f"TABLE {view}")
        assert cost(db, f"TABLE {view}")[0] < payload_pages / 2, view


def test_many_claims_in_one_statement_keep_no_memory(db):
    peak = """SELECT max((SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE i > 0))
                FROM (SELECT i, (SELECT count(*) FROM claim_batch('acme', i))
                        FROM (SELECT generate_series(1, %s)) numbers (i) OFFSET 0) claims (i, claimed)
               WHERE claimed + i = %s"""
    few, many = (db.execute(peak, [count, count]).fetchone()[0] for count in (100, 10_000))
    assert many - few < 500_000
