"""Calls about one payment, among many and among ten times as many. The peer is the same call among the fewer."""

from bench.timing import open_database, timed

CALLS = 200
ADOPT = """
    SELECT count(*)
      FROM (SELECT array_agg('pay_' || i), array_agg('order-' || i), array_agg('ch_' || i), count(*)::int
              FROM generate_series(%s::int, %s::int) i) k (keys, orders, refs, n),
           batchrecon.adopt_payments('acme', keys, orders, array_fill(10, ARRAY[n]), array_fill(text 'USD', ARRAY[n]),
                                     partner_reference => refs)"""
# As docs/requests.md advises.
INDEXES = """
    CREATE INDEX ON batchrecon.payment_requests (order_id);
    CREATE INDEX ON batchrecon.payment_requests (partner_reference) WHERE partner_reference IS NOT NULL"""
QUERIES = {
    "record_return": "SELECT status FROM batchrecon.record_return('pay_' || %s::text, 'dp_1', 4)",
    "by order_id, indexed": "SELECT status FROM batchrecon.outbox WHERE order_id = 'order-' || %s::text",
    "by reference, indexed": "SELECT status FROM batchrecon.outbox WHERE partner_reference = 'ch_' || %s::text",
}


def per_call(db, query, first, last):
    results = [timed(db, query, [number]) for number in range(first, last, (last - first) // CALLS)]
    assert all(rows == [("accepted",)] for _, rows in results)
    return sum(seconds for seconds, _ in results) / len(results)


def run(cluster, scale):
    size = max(1000, int(100_000 * scale))
    with open_database(cluster, "lookups") as db:
        db.execute(INDEXES)
        figures = []
        for first, last in ((1, size), (size + 1, 10 * size)):
            db.execute(ADOPT, [first, last])
            db.execute("VACUUM ANALYZE")
            figures.append([per_call(db, query, first, last) for query in QUERIES.values()])
        for name, fewer, more in zip(QUERIES, *figures, strict=True):
            yield f"{name} among {10 * size:,}, beside among {size:,}", more, fewer
