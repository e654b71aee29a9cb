"""Four shards on two servers, while a server is killed or a shard is moved."""

import re
import subprocess
from contextlib import ExitStack

import psycopg
import pytest
from harness import ROOT, Cluster

from proxy.load import Load, partner_of
from proxy.shards import Shards, create_roles, grant_levels, tenant_on

pytestmark = pytest.mark.once


@pytest.fixture
def servers(plproxy, installation):
    with Cluster(installation) as first, Cluster(installation) as second:
        yield first, second


def findings_of_one_installation(dsn, requested):
    with Load(dsn, requested) as load:
        with load.connect("app") as app:
            for tenant, count in requested.items():
                load.request(app, tenant, count)
        load.settle()
        load.check()
        return load.findings()


def test_a_killed_server_loses_nothing_and_stops_only_its_own_tenants(cluster, servers, database, db):
    doomed, spared = servers
    with Shards(cluster, [doomed, spared, doomed, spared]) as shards:
        tenants = [tenant_on(shards.db, n) for n in range(4)]
        with Load(shards.dsn(), tenants) as load:
            with load.running():
                # A claim whose sender is gone, so that the kill always leaves something unknown.
                app = shards.connect("app")
                with load.connect("sender") as sender:
                    while not sender.query("SELECT * FROM batchrecon.claim_batch(%s)", partner_of(tenants[0])):
                        pass
                operator = shards.connect("operator")
                operator.execute("SELECT * FROM batchrecon.health")

                doomed.stop("immediate")
                load.wait_for_progress(tenants[1::2])
                for source in ("health", "work_items", "reconcile()", "run_reconciliation()", "leftovers_csv()"):
                    with pytest.raises(psycopg.errors.ConnectionFailure):
                        operator.execute(f"SELECT * FROM batchrecon.{source}")
                assert operator.execute("SELECT * FROM batchrecon.health(%s)", [partner_of(tenants[1])]).fetchall()
                assert app.execute("SELECT action FROM batchrecon.classify_sqlstate('08006')").fetchone() == (
                    "reconnect",
                )
                doomed.start()
            load.settle()
            load.check()
            findings = load.findings()

    assert "automatic recovery in progress" in doomed.log.read_text()
    assert {kind for _, _, kind, *_ in findings[1]} >= {"duplicate_in_ledger", "amount_mismatch", "missing_in_outbox"}
    grant_levels(db)
    assert findings == findings_of_one_installation(cluster.dsn(database), load.requested)


def test_the_manuals_steps_set_up_shards_and_move_one_under_load(installation, servers, tmp_path):
    set_up, move = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/scaling.md").read_text(), re.MULTILINE | re.DOTALL)

    with ExitStack() as stack:
        front = stack.enter_context(Cluster(installation))
        hosts = {"db1": servers[0], "db2": servers[1], "front": front}

        def follow(steps):
            script = re.sub(r"\b(db1|db2|front)\b", lambda host: str(hosts[host[0]].folder), steps)
            done = subprocess.run(
                ["bash", "-ec", script], cwd=tmp_path, env=front.env(), capture_output=True, text=True
            )
            assert done.returncode == 0 and "ERROR" not in done.stderr, done.stderr

        follow(set_up)
        with front.connect("payments", "shop") as shop:
            shop.execute("SELECT batchrecon.shard_of('shop7')")
            with pytest.raises(psycopg.errors.UndefinedObject, match="shop7:nobody"):
                shop.execute("SELECT batchrecon.request_payment('shop7:1', 'shop7:nobody', 1, 1, 'USD')")

        for host in hosts.values():
            create_roles(host)
        db = stack.enter_context(front.connect("payments"))
        db.execute("CREATE USER MAPPING FOR PUBLIC SERVER batchrecon")
        grant_levels(db)
        tenants = [tenant_on(db, n) for n in (1, 2)]

        with Load(front.dsn("payments"), tenants) as load:
            with load.running():
                follow(move)
            load.settle()
            load.check()

        with servers[1].connect("shard1") as moved:
            [(count, first_import)] = moved.execute(
                "SELECT (SELECT count(*) FROM batchrecon.outbox), min(import_id) FROM batchrecon.ledger_imports"
            )
        assert count == load.requested[tenants[0]]
        assert db.execute("SELECT rows_removed FROM batchrecon.void_import(%s)", [first_import]).fetchone() > (0,)
        with pytest.raises(psycopg.OperationalError, match="not currently accepting connections"):
            servers[0].connect("shard1")
