"""Requests and the batch cycle, beside plain.sql."""

import hashlib
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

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
        label = f"request, claim and record {items:,} in batches of {BATCH}, per item"
        yield "the same, with references in the answers" if references else label, *map(sum, steps.values())
        if not references:
            for name, ours, peer in zip(("request", "claim", "record"), *steps.values(), strict=True):
                yield f"  {name}", ours, peer
            db.execute("VACUUM")
            yield "  stored per payment", stored_bytes(db, "batchrecon") / items, stored_bytes(db, "plain") / items, "B"
            yield "  WAL per payment", wal["ours"] / items, wal["peer"] / items, "B"


def in_server(cluster, count):
    """Many calls in one statement, less what that statement costs without them."""
    with open_database(cluster, "single") as db:
        db.execute("SET batchrecon.log_replays = off")
        for label, function in (("a new request", "request_insert_first"), ("a replay", "request_lookup_first")):
            calls = OURS.format(key="key", i="i"), PEER.format(function=function, key="key", i="i")
            totals = [0, 0]
            for start in range(0, count, 10_000):
                keys = f"(SELECT i, {KEY} AS key FROM generate_series({start}, {start + 9_999}) i) keys"
                empty, _ = timed(db, f"SELECT count(key || i) FROM {keys}")
                for side, call in enumerate(calls):
                    seconds, rows = timed(db, f"SELECT count(*) FILTER (WHERE ({call}).status = 'pending') FROM {keys}")
                    assert rows == [(10_000,)]
                    totals[side] += seconds - empty
            yield f"{label}, in the server", *(total / count for total in totals)


def pgbench(cluster, call, clients, seconds):
    """Every latency, in seconds."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "script.sql"
        script.write_text(f"\\set i random(1, 1000000000000)\nSELECT * FROM {call};\n")
        options = ["-n", "-M", "prepared", "-c", str(clients), "-j", str(min(clients, 2)), "-T", str(seconds), "-l"]
        env = cluster.env("clients")
        subprocess.run(["pgbench", *options, "-f", script], cwd=folder, env=env, check=True, capture_output=True)
        lines = [line for log in Path(folder).glob("pgbench_log.*") for line in log.read_text().splitlines()]
        return [int(line.split()[2]) / 1e6 for line in lines]


def by_clients(cluster, rounds):
    arguments = {"key": "'pay_' || :i::text", "i": ":i::text"}
    calls = [OURS.format(**arguments)]
    calls += [PEER.format(function=name, **arguments) for name in ("request_insert_first", "request_lookup_first")]
    open_database(cluster, "clients").close()
    for clients in (1, 8):
        latencies = [[] for _ in calls]
        for _ in range(rounds):
            for side, call in zip(latencies, calls, strict=True):
                side += pgbench(cluster, call, clients, 1)
        for name, measure in (("mean", statistics.fmean), ("p99", lambda x: statistics.quantiles(x, n=100)[98])):
            ours, *peers = map(measure, latencies)
            yield f"a request by pgbench, {clients} at once, durable: {name}", ours, min(peers)


def run(cluster, scale):
    yield from batch_cycle(cluster, max(2, int(1000 * scale)), references=False)
    yield from batch_cycle(cluster, max(2, int(400 * scale)), references=True)
    yield from in_server(cluster, max(1, int(50 * scale)) * 10_000)
    yield from by_clients(cluster, max(1, int(6 * scale)))
