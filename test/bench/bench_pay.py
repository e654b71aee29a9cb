"""Requests, checkouts and the batch cycle, beside plain.sql."""

import hashlib
import json
import statistics

from bench.pgbench import latencies
from bench.timing import open_database, timed

BATCH = 500
KEY = "'pay_' || left(md5(i::text), 20)"
OURS = "batchrecon.request_payment({key}, 'acme', 'order-' || {i}, 10.50, 'USD')"
PEER = "plain.{function}({key}, 'order-' || {i}, 10.50, 'USD', 'acme')"
CYCLES = {
    "ours": (
        "SELECT count(*) FROM batchrecon.request_payments('acme', %s::text[], %s::text[], %s::numeric[], %s::text[])",
        f"SELECT count(*), min(batch_id::text) FROM batchrecon.claim_batch('acme', {BATCH})",
        "SELECT count(*) FILTER (WHERE status = 'accepted')"
        " FROM batchrecon.record_response(%(batch)s::uuid, 200, %(body)s::text)",
    ),
    "peer": (
        "SELECT count(*) FROM plain.request_many(%s::text[], %s::text[], %s::numeric[], %s::text[], 'acme')",
        f"SELECT count(*), min(idempotency_key) FROM plain.claim('acme', {BATCH})",
        "SELECT count(*) FILTER (WHERE status = 'accepted') FROM plain.record(%(body)s::jsonb)",
    ),
}
CHECKOUTS = (
    r"""\set i random(1, 1000000000000)
        SELECT batch_id FROM batchrecon.request_payment('pay_' || :i::text, 'acme', 'order-' || :i::text, 10.50, 'USD',
                                                        claim => true) \gset
        SELECT * FROM batchrecon.record_result(:batch_id, 'pay_' || :i::text, 'accepted');""",
    r"""\set i random(1, 1000000000000)
        SELECT id FROM plain.checkout('pay_' || :i::text, 'order-' || :i::text, 10.50, 'USD', 'acme') \gset
        SELECT * FROM plain.finish_checkout('pay_' || :i::text, 'accepted', NULL);""",
)


def array(values):
    return "{" + ",".join(values) + "}"


def cycle(db, side, number, references=False):
    """Seconds for the request, the claim and the answer of one batch. One item in 100 is rejected."""
    request, claim, record = CYCLES[side]
    numbers = range(number * BATCH, (number + 1) * BATCH)
    keys = ["pay_" + hashlib.md5(f"cycle {i}".encode()).hexdigest()[:20] for i in numbers]
    results = [{"item_id": key, "status": "accepted"} for key in keys]
    for result in results[::100]:
        result.update(status="rejected", reason="invalid_account")
    if references:
        for result in results:
            result["partner_reference"] = "txn" + result["item_id"][3:]
    columns = keys, (f"order-{i}" for i in numbers), ["10.50"] * BATCH, ["USD"] * BATCH

    requesting, [(requested,)] = timed(db, request, [array(column) for column in columns])
    claiming, [(claimed, batch)] = timed(db, claim)
    recording, [(accepted,)] = timed(db, record, {"batch": batch, "body": json.dumps({"results": results})})
    assert (requested, claimed, accepted) == (BATCH, BATCH, BATCH - BATCH // 100)
    return requesting, claiming, recording


def wal_position(db):
    return int(db.execute("SELECT pg_current_wal_insert_lsn() - '0/0'").fetchone()[0])


def stored_bytes(db, schema):
    sizes = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
               WHERE relnamespace = %s::regnamespace AND relkind = 'r' AND relpersistence = 'p'"""
    return int(db.execute(sizes, [schema]).fetchone()[0])


def batch_cycle(cluster, batches, references):
    """The two sides take turns, so that the machine's moods fall on both."""
    with open_database(cluster, f"cycle_{references}".lower()) as db:
        times, wal = {"ours": [], "peer": []}, {"ours": 0, "peer": 0}
        for number in range(batches):
            for side in times:
                before = wal_position(db)
                times[side].append(cycle(db, side, number, references))
                wal[side] += wal_position(db) - before
        items = batches * BATCH
        steps = {side: [sum(step) / items for step in zip(*rows, strict=True)] for side, rows in times.items()}
        with_references = ", with references" if references else ""
        yield f"request, claim and record {items:,} in batches of {BATCH}{with_references}", *map(sum, steps.values())
        for name, ours, peer in zip(("request", "claim", "record"), *steps.values(), strict=True):
            yield f"  {name}", ours, peer

        # The peer has no column for a reference, so only here do both store the same facts.
        if not references:
            db.execute("VACUUM")
            yield "  stored per payment", stored_bytes(db, "batchrecon") / items, stored_bytes(db, "plain") / items, "B"
            yield "  WAL per payment", wal["ours"] / items, wal["peer"] / items, "B"


def per_call(db, function, key, count):
    """Ours and the peer's: many calls in one statement, less what that statement costs without them."""
    calls = OURS.format(key="key", i="n"), PEER.format(function=function, key="key", i="n")
    totals = [0, 0]
    for start in range(0, count, 10_000):
        keys = f"(SELECT {key} FROM generate_series({start}, {start + 9_999}) i OFFSET 0) keys (key, n)"
        empty, _ = timed(db, f"SELECT count(key || n) FROM {keys}")
        for side, call in enumerate(calls):
            seconds, rows = timed(db, f"SELECT count(*) FILTER (WHERE ({call}).status = 'pending') FROM {keys}")
            assert rows == [(10_000,)]
            totals[side] += seconds - empty
    return (total / count for total in totals)


def in_server(cluster, count):
    with open_database(cluster, "single") as db:
        db.execute("SET batchrecon.log_replays = off")
        yield "a new request, in the server", *per_call(db, "request_insert_first", f"{KEY}, i", count)
        yield "a replay, in the server", *per_call(db, "request_lookup_first", f"{KEY}, i", count)
        yield f"one key {count * 5:,} times", *per_call(db, "request_lookup_first", "'pay_' || i * 0, 0", count * 5)


def checkouts(cluster, rounds):
    """The request with its claim, and the result: two durable commits."""
    open_database(cluster, "clients").close()
    for clients in (1, 8, 32):
        sides = [[], []]
        for _ in range(rounds):
            for side, script in zip(sides, CHECKOUTS, strict=True):
                side += latencies(cluster, "clients", script, clients, 1)
        for name, measure in (("mean", statistics.fmean), ("p99", lambda x: statistics.quantiles(x, n=100)[98])):
            yield f"a whole checkout by pgbench, {clients} at once, durable: {name}", *map(measure, sides)


def run(cluster, scale):
    yield from batch_cycle(cluster, max(2, int(400 * scale)), references=True)
    yield from batch_cycle(cluster, max(2, int(400 * scale)), references=False)
    yield from in_server(cluster, max(1, int(20 * scale)) * 10_000)
    yield from checkouts(cluster, max(1, int(4 * scale)))
