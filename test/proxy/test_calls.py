"""Calls through the proxy reach their one shard, and give what it gives."""

import csv
import datetime
import io
import itertools
import subprocess
from decimal import Decimal

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from proxy.shards import Shards, grant_levels, role, tenant_on

_numbers = itertools.count()


def rows(db, query, *args):
    return db.cursor(row_factory=namedtuple_row).execute(query, args or None).fetchall()


def value(db, query, *args):
    return rows(db, query, *args)[0][0]


def refusal(db, query, *args):
    with pytest.raises(psycopg.Error) as caught:
        db.execute(query, args or None)
    return caught.value


def new_partner(shards, n):
    """Returns the tenant, on shard n, and the name of its partner."""
    tenant = tenant_on(shards.db, n, f"tenant{next(_numbers)}-")
    shards.db.execute("SELECT batchrecon.set_partner(%s, 'mina')", [f"{tenant}:acme"])
    return tenant, f"{tenant}:acme"


def pay(db, key, partner, amount=10):
    batch = value(
        db, "SELECT batch_id FROM batchrecon.request_payment(%s, %s, 1, %s, 'USD', claim => true)", key, partner, amount
    )
    assert value(db, "SELECT status FROM batchrecon.record_result(%s, NULL, 'accepted')", batch) == "accepted"


def import_row(db, partner, item_id, amount=10):
    content = f"item_id,amount,currency,booked_on\n{item_id},{amount},USD,{datetime.date.today()}\n".encode()
    return value(db, "SELECT import_id FROM batchrecon.import_ledger(%s, %s)", partner, content)


@pytest.mark.parametrize("n", range(4))
def test_a_payment_lives_on_its_tenants_shard(shards, n):
    tenant, partner = new_partner(shards, n)
    app, sender = shards.connect("app"), shards.connect("sender")
    request = """SELECT * FROM batchrecon.request_payment(%s, %s, 'o1', 10.50, 'usd', '{"to": "it''s"}')"""
    assert [rows(app, request, f"{tenant}:1", partner)[0].replayed for _ in range(2)] == [False, True]

    [item] = rows(sender, "SELECT * FROM batchrecon.claim_batch(%s)", partner)
    assert (item.amount, item.payload) == (Decimal("10.50"), {"to": "it's"})

    # Another session has only the batch's id to go by.
    sender = shards.connect("sender")
    assert value(sender, "SELECT batchrecon.extend_lease(%s, '1 hour')", item.batch_id) > item.send_by
    body = f'{{"results": [{{"item_id": "{tenant}:1", "status": "accepted"}}]}}'.encode()
    assert (
        value(sender, "SELECT status FROM batchrecon.record_response(%s, 200, %s)", item.batch_id, body) == "accepted"
    )
    assert value(app, "SELECT amount FROM batchrecon.refund_payment(%s, %s, 3)", f"{tenant}:r", f"{tenant}:1") == -3

    for other in range(4):
        with shards.connect_to_shard(other) as shard:
            stored = rows(shard, "SELECT * FROM batchrecon.outbox WHERE partner = %s ORDER BY 1", partner)
        assert len(stored) == (2 if other == n else 0)
        if stored:
            assert stored == rows(shards.db, "SELECT * FROM batchrecon.outbox WHERE partner = %s ORDER BY 1", partner)
            assert stored[:1] == rows(shards.db, "SELECT * FROM batchrecon.outbox(%s, %s)", partner, f"{tenant}:1")


def test_the_hash_of_a_tenant_never_changes(shards):
    hashes = {"acme": 0x822B, "acme:stripe:eu": 0x822B, "": 0xE3B0}
    assert {name: value(shards.db, "SELECT (batchrecon_proxy.tenant(%s))[1]", name) for name in hashes} == hashes


@pytest.mark.parametrize("partner", ["plain", "가게:토스", ":nameless"])
def test_a_batch_finds_its_shard_whatever_its_partner_is_called(shards, partner):
    shards.db.execute("SELECT batchrecon.set_partner(%s, 'mina')", [partner])
    pay(shards.db, partner.split(":")[0] + ":1", partner)


@pytest.mark.parametrize(
    "call",
    [
        "request_payment('{other}:2', '{tenant}:acme', 2, 10, 'USD')",
        "request_payment('no_colon', '{tenant}:acme', 'o2', 10, 'USD')",
        "request_payments('{tenant}:acme', '{{{tenant}:2, {other}:2}}', '{{2, 3}}', '{{1, 1}}', '{{USD, USD}}')",
        "adopt_payments('{tenant}:acme', '{{{other}:2}}', '{{2}}', '{{1}}', '{{USD}}')",
        "adopt_payments('{tenant}:acme', '{{{tenant}:2}}', '{{2}}', '{{1}}', '{{USD}}', refund_of => '{{{other}:1}}')",
        "refund_payment('{other}:2', '{tenant}:1')",
        "replace_payment('{tenant}:1', '{other}:2')",
        "erase_payments('{{{tenant}:1, {other}:1}}', 'asked to')",
        "set_partner('{tenant}:acme', pays_into => '{other}:acme')",
    ],
)
def test_another_tenants_key_is_refused_even_on_the_same_shard(shards, call):
    (tenant, partner), (other, _) = new_partner(shards, 1), new_partner(shards, 1)
    pay(shards.db, f"{tenant}:1", partner)
    error = refusal(shards.db, "SELECT batchrecon." + call.format(tenant=tenant, other=other))
    assert error.sqlstate == "22023" and f'does not belong to tenant "{tenant}"' in str(error)
    assert value(shards.db, "SELECT count(*) FROM batchrecon.outbox(%s)", partner) == 1


@pytest.mark.parametrize(
    "call, sqlstate",
    [
        ("request_payment('{tenant}:1', '{tenant}:acme', 1, 11, 'USD')", "RC001"),
        ("cancel_payment('{tenant}:1', 'paid already')", "RC002"),
        ("refund_payment('{tenant}:r', '{tenant}:1', 11)", "RC003"),
        ("request_payment(NULL, '{tenant}:acme', 1, 11, 'USD')", "22004"),
        ("request_payments('{tenant}:acme', NULL, NULL, NULL, NULL)", "22004"),
        ("claim_batch(NULL)", "22004"),
        ("record_response(NULL, 200)", "22004"),
        ("claim_batch('{tenant}:nobody')", "42704"),
        ("reconcile('{tenant}:nobody')", "42704"),
        ("void_import(1)", "42704"),
        ("void_import(-1)", "42704"),
        ("void_import(9223372036854775807)", "42704"),
        ("record_response(gen_random_uuid(), 200)", "P0002"),
        ("record_webhook('{tenant}:none', 'accepted')", "P0002"),
    ],
)
def test_an_error_keeps_its_sqlstate(shards, call, sqlstate):
    tenant, partner = new_partner(shards, 2)
    pay(shards.db, f"{tenant}:1", partner)
    query = "SELECT batchrecon." + call.format(tenant=tenant)
    with shards.connect_to_shard(2) as shard:
        assert refusal(shards.db, query).sqlstate == refusal(shard, query).sqlstate == sqlstate


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT batchrecon.begin_request('k')",
        "CALL batchrecon.retry_transaction('SELECT 1')",
        "SELECT batchrecon.hold_after_recovery()",
    ],
)
def test_what_cannot_work_through_a_proxy_says_where_to_call_it(shards, statement):
    error = refusal(shards.db, statement)
    assert error.sqlstate == "RC002" and "there" in error.diag.message_hint


def test_an_id_names_one_import_in_the_whole_cluster(shards):
    partners = [new_partner(shards, n)[1] for n in range(4)]
    imports = [import_row(shards.db, partner, "theirs") for partner in partners]
    assert len(set(imports)) == 4
    assert value(shards.db, "SELECT rows_removed FROM batchrecon.void_import(%s)", imports[2]) == 1
    left = rows(shards.db, "SELECT partner FROM batchrecon.ledger_entries WHERE partner = ANY (%s)", partners)
    assert {row.partner for row in left} == set(partners) - {partners[2]}


def test_each_shard_has_its_own_run_and_report(shards):
    partners = [new_partner(shards, n)[1] for n in range(4)]
    for partner in partners:
        import_row(shards.db, partner, "theirs")
    runs = {run.partner: run for run in rows(shards.db, "SELECT * FROM batchrecon.run_reconciliation()")}
    for partner in partners:
        assert (runs[partner].opened, runs[partner].ok) == (1, False)
        page = value(shards.connect("reader"), "SELECT batchrecon.reconciliation_report(%s)", runs[partner].run_id)
        assert [other for other in partners if other in page] == [partner]
    assert refusal(shards.db, "SELECT batchrecon.reconciliation_report()").sqlstate == "22004"

    leftovers = csv.DictReader(io.StringIO(value(shards.db, "SELECT batchrecon.leftovers_csv()")))
    work_items = rows(shards.db, "SELECT partner FROM batchrecon.work_items")
    assert sorted(line["partner"] for line in leftovers) == sorted(item.partner for item in work_items)


def test_counts_over_all_shards_add_up(shards):
    for n in range(4):
        tenant, partner = new_partner(shards, n)
        shards.db.execute("SELECT batchrecon.log_retry(%s, 1, '40001', 'counted')", [f"{tenant}:1"])
    stats = rows(shards.db, "SELECT * FROM batchrecon.retry_stats WHERE cause = 'counted'")
    assert sum(row.retries for row in stats) == 4 and len({row.hour for row in stats}) == len(stats)
    assert rows(shards.db, "SELECT * FROM batchrecon.purge_history('0')")[0].retries == 4


def test_a_large_object_is_read_on_the_proxy(shards):
    _, partner = new_partner(shards, 3)
    content = b"item_id,amount,currency,booked_on\na,1,USD,2026-01-02\n"
    query = "SELECT rows_added FROM batchrecon.import_ledger_lo(%s, lo_from_bytea(0, %s))"
    assert value(shards.connect("operator"), query, partner, content) == 1


def test_a_call_commits_on_its_shard_whatever_the_caller_does(shards):
    tenant, partner = new_partner(shards, 0)
    with shards.db.transaction(force_rollback=True):
        shards.db.execute("SELECT batchrecon.request_payment(%s, %s, 1, 1, 'USD')", [f"{tenant}:1", partner])
    assert value(shards.db, "SELECT status FROM batchrecon.outbox(%s)", partner) == "pending"


def test_a_call_for_each_row_of_another_loses_no_row(shards):
    tenant, partner = new_partner(shards, 0)
    keys = [f"{tenant}:{i}" for i in range(5)]
    shards.db.execute(
        "SELECT batchrecon.request_payment(key, %s, key, 1, 'USD') FROM unnest(%s::text[]) key", [partner, keys]
    )
    query = """SELECT batchrecon.record_result((item).batch_id, (item).item_id, 'accepted')
                 FROM (SELECT batchrecon.claim_batch(%s) item) claimed"""
    assert len(rows(shards.db, query, partner)) == 5


def test_dates_and_intervals_mean_the_same_at_both_ends(shards):
    _, partner = new_partner(shards, 0)
    operator = shards.connect("operator")
    operator.execute("SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard")
    operator.execute(
        "SELECT batchrecon.set_partner(%s, reconcile_from => '2026-03-04', lease => '1 day -1 hour')", [partner]
    )
    settings = "SELECT (reconcile_from, lease) = ('2026-03-04', '23 hours') FROM batchrecon.partners WHERE name = %s"
    assert value(shards.db, settings, partner)

    shards.db.execute(f"ALTER ROLE {role('reader')} IN DATABASE {shards.shards[0][1]} SET DateStyle = 'SQL, DMY'")
    assert value(shards.connect("reader"), settings, partner)


def test_the_shard_checks_the_level_and_records_who_acted(shards):
    tenant, partner = new_partner(shards, 3)
    shards.db.execute("SELECT batchrecon.request_payment(%s, %s, 1, 1, 'USD')", [f"{tenant}:1", partner])
    cancel = f"SELECT batchrecon.cancel_payment('{tenant}:1', 'not wanted')"
    shards.db.execute(
        f"SELECT batchrecon_proxy.grant_by_name(n, '{role('sender')}') FROM unnest('{{cancel_payment}}'::text[]) n"
    )
    assert refusal(shards.connect("sender"), cancel).sqlstate == "42501"
    shards.connect("operator").execute(cancel)
    assert value(shards.db, "SELECT done_by FROM batchrecon.actions(%s)", partner) == role("operator")


def test_levels_hold_even_where_every_role_is_mapped_to_a_superuser(plproxy, cluster):
    with Shards(cluster, [cluster]) as shards:
        shards.db.execute("ALTER USER MAPPING FOR PUBLIC SERVER batchrecon OPTIONS (user 'postgres')")
        shards.db.execute("SELECT batchrecon.set_partner('acme', 'mina')")
        app, reader = shards.connect("app"), shards.connect("reader")
        assert rows(reader, "SELECT * FROM batchrecon.health")
        for query in (
            "SELECT batchrecon.claim_batch('acme')",
            "SELECT batchrecon_proxy.claim_batch_on_shards('{0}', 'acme', 1)",
            "SELECT batchrecon_proxy.start_ids_at(0, 5)",
            "SELECT batchrecon.grant_access('proxy_app', 'operator')",
            "SELECT * FROM batchrecon.outbox",
            "SELECT * FROM batchrecon.outbox('acme')",
        ):
            assert refusal(app, query).sqlstate == "42501"

        shards.db.execute("SELECT batchrecon.revoke_access(%s)", [role("reader")])
        assert refusal(reader, "SELECT * FROM batchrecon.health").sqlstate == "42501"


def test_shards_that_were_not_prepared_or_were_mixed_up_are_refused(plproxy, cluster):
    def is_refused(shards, partner, calls=("set_partner(%s, 'mina')", "reconcile(%s)")):
        queries = [("SELECT batchrecon." + call, partner) for call in calls] + [("SELECT * FROM batchrecon.health",)]
        return {refusal(shards.db, *query).sqlstate for query in queries} == {"RC002"}

    with Shards(cluster, [cluster] * 2, prepare=False) as shards:
        first, second = shards.shards
        partner = tenant_on(shards.db, 1)
        assert is_refused(shards, partner)
        for _ in range(2):
            shards.db.execute("SELECT batchrecon.prepare_shards()")
            shards.db.execute("SELECT batchrecon.set_partner(%s, 'mina')", [partner])

        shards.point(1, *first)
        assert is_refused(shards, partner)
        shards.point(0, *second)
        assert is_refused(shards, partner)
        assert refusal(shards.db, "SELECT batchrecon.prepare_shards()").sqlstate == "RC002"

        shards.point(0, *first)
        shards.db.execute("ALTER SERVER batchrecon OPTIONS (DROP p1)")
        assert is_refused(shards, partner)
        assert refusal(shards.db, "SELECT batchrecon.prepare_shards()").sqlstate == "RC002"
        assert (
            refusal(
                shards.db, "SELECT batchrecon.request_payment(%s, %s, 1, 1, 'USD')", f"{partner}:1", partner
            ).sqlstate
            == "42704"
        )


def test_a_database_that_is_in_use_cannot_become_a_shard(plproxy, cluster):
    with Shards(cluster, [cluster], prepare=False) as shards, shards.connect_to_shard(0) as shard:
        shard.execute("SELECT batchrecon.set_partner('acme', 'mina')")
        assert refusal(shards.db, "SELECT batchrecon.prepare_shards()").sqlstate == "RC002"


def test_a_proxy_can_be_restored_from_a_dump_and_made_anew(plproxy, cluster):
    with Shards(cluster, [cluster]) as shards:
        shards.db.execute("SELECT batchrecon.set_partner('acme', 'mina')")
        copy = f"{shards.name}_copy"
        shards.create_database(cluster, copy, extension=False)
        restore = f"pg_dump --format=custom {shards.name} | pg_restore --exit-on-error --dbname={copy}"
        subprocess.run(["bash", "-o", "pipefail", "-c", restore], env=cluster.env(), check=True)
        with cluster.connect(copy, role("app")) as app:
            pay(app, "acme:1", "acme")

        shards.db.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON ROUTINES TO {role('app')}")
        shards.db.execute("DROP EXTENSION batchrecon_proxy; CREATE EXTENSION batchrecon_proxy")
        shards.db.execute("SELECT batchrecon.prepare_shards()")
        grant_levels(shards.db)
        assert value(shards.connect("reader"), "SELECT status FROM batchrecon.outbox") == "accepted"
        may_claim = "SELECT has_function_privilege(%s, 'batchrecon.claim_batch(text, integer)', 'EXECUTE')"
        assert not value(shards.db, may_claim, role("app"))


def test_peoples_ids_find_their_shard(shards):
    """The same steps on every shard would give the same ids, if each did not have a range of its own."""
    operator = shards.connect("operator")
    partners, signed_off, matches = [], [], []
    for n in range(4):
        tenant, partner = new_partner(shards, n)
        partners.append(partner)
        pay(shards.db, f"{tenant}:1", partner)
        import_row(operator, partner, "misspelt")
        import_row(operator, partner, "theirs", 99)
        entries = "ARRAY(SELECT entry_id FROM batchrecon.ledger_entries(%(partner)s) WHERE item_id = 'misspelt')"
        match = f"SELECT batchrecon.match_entries(%(partner)s, ARRAY[%(key)s], {entries}, 'a slip')"
        matches += operator.execute(match, {"partner": partner, "key": f"{tenant}:1"}).fetchone()
        operator.execute("SELECT batchrecon.run_reconciliation(%s)", [partner])
        signed_off.append(value(operator, "SELECT batchrecon.sign_off(%s, 'theirs', 'known')", partner))

    operator.execute("SELECT batchrecon.reopen(%s, 'not known after all')", [signed_off[1]])
    operator.execute("SELECT batchrecon.unmatch(%s, 'no slip after all')", [matches[2]])
    operator.execute("SELECT batchrecon.run_reconciliation()")
    strangers = (
        "SELECT partner, item_id FROM batchrecon.work_items WHERE kind = 'missing_in_outbox' AND partner = ANY (%s)"
    )
    assert set(rows(operator, strangers, partners)) == {(partners[1], "theirs"), (partners[2], "misspelt")}
