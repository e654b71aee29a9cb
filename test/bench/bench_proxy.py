"""What a call and a batch cost through batchrecon_proxy. The peer is the same work, straight on the shard.

The proxy and its four shards are on one server, so a real network adds its round trip to each call.
"""

import json
import statistics
import time

from proxy.shards import Shards, has_plproxy, tenant_on

BATCH = 500

REQUEST = "SELECT * FROM batchrecon.request_payment(%s, %s, 'order', 10.50, 'USD')"
REQUEST_MANY = """SELECT * FROM batchrecon.request_payments(
    %(partner)s, %(keys)s::text[], %(keys)s::text[],
    array_fill(10.50, ARRAY[%(n)s]), array_fill('USD'::text, ARRAY[%(n)s]))"""


def request(db, tenant, number):
    db.execute(REQUEST, [f"{tenant}:{number}", f"{tenant}:single"])


def pay_a_batch(db, tenant, number):
    keys = [f"{tenant}:{number}-{item}" for item in range(BATCH)]
    db.execute(REQUEST_MANY, {"partner": f"{tenant}:batch", "keys": "{" + ",".join(keys) + "}", "n": BATCH})
    batch_id = db.execute("SELECT * FROM batchrecon.claim_batch(%s, %s)", [f"{tenant}:batch", BATCH]).fetchone()[0]
    body = json.dumps({"results": [{"item_id": key, "status": "accepted"} for key in keys]})
    results = db.execute("SELECT status FROM batchrecon.record_response(%s, 200, %s::text)", [batch_id, body])
    assert results.fetchall() == [("accepted",)] * BATCH


def read_health(db, tenant, number):
    db.execute("SELECT * FROM batchrecon.health")


def medians(work, times, sides):
    """The sides take turns, so that both meet the same noise."""
    seconds = [[] for _ in sides]
    for number in range(times):
        for taken, side in zip(seconds, sides, strict=True):
            start = time.perf_counter()
            work(*side, number)
            taken.append(time.perf_counter() - start)
    return map(statistics.median, seconds)


def run(cluster, scale):
    if not has_plproxy(cluster.installation):
        print("This server has no PL/Proxy, so the proxy is left out.")
        return

    with Shards(cluster, [cluster] * 4) as shards, shards.connect_to_shard(0) as shard:
        sides = [(shards.db, tenant_on(shards.db, 0, "proxied")), (shard, tenant_on(shards.db, 0, "straight"))]
        for _, tenant in sides:
            for kind in ("single", "batch"):
                shards.db.execute("SELECT batchrecon.set_partner(%s, 'mina')", [f"{tenant}:{kind}"])

        for label, work, times in (
            ("health of four idle shards, beside one", read_health, 500),
            (f"request, claim and record a batch of {BATCH}", pay_a_batch, 300),
            ("one request", request, 10_000),
        ):
            proxied, straight = medians(work, max(int(times * scale), 5), sides)
            yield f"Through the proxy: {label}", proxied, straight
            yield "  of which the proxy's cost", proxied - straight
